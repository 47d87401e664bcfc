// Each contender gets a namespace of its own on each round's cluster, with the same four objects for each application.
#include <algorithm>
#include <list>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "delay_proxy.hpp"
#include "kube/discovery.hpp"
#include "kube/watch.hpp"
#include "object/manifest.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "usage.hpp"
#include "value/json.hpp"
#include "workbench.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct Times {
  std::vector<double> bare_writes;
  std::vector<double> drover_apply;
  std::vector<double> kubectl_apply;
  std::vector<double> distant_drover;
  std::vector<double> distant_kubectl;
  std::vector<double> drover_plan;
  std::vector<double> kubectl_diff;
  std::vector<double> tofu_plan;
};

class Bench {
 public:
  Bench(fs::path drover, int count, int rounds) : drover_(std::move(drover)), count_(count), rounds_(rounds) {}

  void run() {
    commit_applications(work_.path() / "repo", count_);
    std::string all;
    for (int number = 0; number < count_; ++number) all += objects_of(number, "0");
    write_file(work_.path() / "all.yaml", all);

    kube::Client hub(work_.connection("hub"));
    const auto connection = [&](int number) { return work_.connection(fmt::format("cluster{:02}", number)); };
    for (int round = 1; round <= rounds_; ++round) compare_commands(kube::Client(connection(round)));
    kube::Client last(connection(rounds_ + 1));
    measure_opentofu(last);
    compare_at_a_distance(hub, last);
    print_times();
    measure_controller(hub, last);
  }

 private:
  void write_set(const kube::Client& cluster, const std::string& ns) const {
    write_file(work_.path() / "set.yaml",
               fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: {0}, namespace: argocd}}
spec:
  generators: [{{git: {{repoURL: "{1}", revision: main, directories: [{{path: "apps/*"}}]}}}}]
  template:
    metadata: {{name: "{0}-{{{{path.basename}}}}"}}
    spec:
      project: default
      source: {{repoURL: "{1}", targetRevision: main, path: "{{{{path}}}}"}}
      destination: {{name: {2}, namespace: {0}}}
      syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}
)",
                           ns, "file://" + (work_.path() / "repo").string(), cluster.connection().name));
  }

  /// Also waits until the cluster's own controllers have finished with the contender before.
  static std::string fresh_namespace(kube::Client& cluster, const std::string& name) {
    net::run(cluster.create(kube::namespaces().path(), kube::namespace_object(name)));
    await_quiet(cluster);
    return name;
  }

  void time(std::vector<double>& samples, const std::vector<std::string>& arguments) const {
    samples.push_back(seconds_for([&] { execute(work_.command(arguments)); }));
  }

  static std::vector<std::string> kubectl(const char* verb, const kube::Client& cluster, const std::string& ns) {
    return {"kubectl", "--context", cluster.connection().name, "-n", ns, verb, "--server-side", "-f", "all.yaml"};
  }

  /// kubectl comes first, and warms the server up for the two that are compared closely.
  void compare_commands(kube::Client cluster) {
    time(times_.kubectl_apply, kubectl("apply", cluster, fresh_namespace(cluster, "kubectl")));

    const std::string ns = fresh_namespace(cluster, "bare");
    kube::Discovery discovery(cluster);
    std::vector<std::pair<std::string, Value>> writes;
    for (const Value& object : parse_manifests(*Source::make("", read_file(work_.path() / "all.yaml")))) {
      const auto resource = net::run(discovery.find_any(GroupKind::of(object)));
      writes.emplace_back(resource->path(ns, name_of(object)), object);
    }
    times_.bare_writes.push_back(seconds_for([&] {
      net::run(net::for_each(
          writes, [&](const auto& write) { return net::discard(cluster.apply(write.first, write.second)); }));
    }));

    write_set(cluster, fresh_namespace(cluster, "drover"));
    time(times_.drover_apply, {drover_, "apply", "set.yaml", "--yes"});

    fresh_namespace(cluster, "quiet");
    for (int run = 0; run < 5; ++run) time(times_.drover_plan, {drover_, "plan", "set.yaml", "--detailed-exitcode"});
    time(times_.kubectl_diff, kubectl("diff", cluster, "kubectl"));
  }

  /// A first plan, which has no state to refresh.
  void measure_opentofu(kube::Client& cluster) {
    write_file(work_.path() / "tofu/main.tf", fmt::format(R"(terraform {{
  required_providers {{
    kubernetes = {{ source = "registry.terraform.io/hashicorp/kubernetes" }}
  }}
}}
provider "kubernetes" {{
  config_path    = "{}"
  config_context = "{}"
}}
)",
                                                          kubeconfig_.string(), cluster.connection().name));
    // Each is a resource of its own: OpenTofu would evaluate a whole `for_each` again for each of its instances.
    const std::string ns = fresh_namespace(cluster, "tofu");
    Value manifests = Value::map();
    for (Value object : parse_manifests(*Source::make("", read_file(work_.path() / "all.yaml")))) {
      object.edit("metadata").set("namespace", ns);
      manifests.edit(fmt::format("{}_{}", kind_of(object), name_of(object))).set("manifest", object);
    }
    write_file(work_.path() / "tofu/objects.tf.json",
               to_json(Value::map({{"resource", Value::map({{"kubernetes_manifest", manifests}})}})));
    execute(work_.command({"tofu", "-chdir=tofu", "init"}));
    time(times_.tofu_plan, {"tofu", "-chdir=tofu", "plan"});
  }

  /// The hub is far away too.
  void compare_at_a_distance(const kube::Client& hub, kube::Client& cluster) {
    std::string config = read_file(kubeconfig_);
    std::list<DelayProxy> proxies;
    for (const std::string& server : {hub.connection().server, cluster.connection().server}) {
      const size_t port = server.rfind(':') + 1;
      const DelayProxy& proxy = proxies.emplace_back(std::stoi(server.substr(port)), 20ms);
      config = replace_all(config, server, server.substr(0, port) + std::to_string(proxy.port()));
    }
    write_file(work_.path() / "distant.kubeconfig", config);
    const auto distant = [](std::vector<std::string> arguments) {
      arguments.emplace_back("--kubeconfig=distant.kubeconfig");
      return arguments;
    };
    time(times_.distant_kubectl, distant(kubectl("apply", cluster, fresh_namespace(cluster, "kubectl"))));
    write_set(cluster, fresh_namespace(cluster, "drover"));
    time(times_.distant_drover, distant({drover_, "apply", "set.yaml", "--yes"}));
  }

  void print_times() const {
    using namespace table;
    const auto compare = [](const std::string& job, const std::vector<double>& ours, std::string_view peer,
                            const std::vector<double>& theirs, double least) {
      const double sooner = median(theirs) / median(ours);
      row({job, job.empty() ? "" : duration(median(ours)), fmt::format("{}: {}", peer, duration(median(theirs))),
           rounded(sooner) + "x sooner", least > 0 ? goal(fmt::format("{}x", least), sooner >= least) : ""});
    };
    constexpr std::string_view kubectl_apply = "`kubectl apply --server-side`";
    head({fmt::format("{} applications, {}", number(count_), runs(rounds_)), "Drover", "Beside it", "Ratio", "Goal"});
    compare("An empty plan", times_.drover_plan, "`kubectl diff --server-side`", times_.kubectl_diff, 20);
    compare("", times_.drover_plan, "`tofu plan`, one run", times_.tofu_plan, 100);
    const double apply = median(times_.drover_apply);
    const double bare = median(times_.bare_writes);
    row({"A first apply", duration(apply), "bare parallel writes: " + duration(bare), ratio(apply, bare) + " the time",
         goal("1.25x at most", apply <= 1.25 * bare)});
    compare("", times_.drover_apply, kubectl_apply, times_.kubectl_apply, 0);
    compare("A first apply at 20 ms, one run", times_.distant_drover, kubectl_apply, times_.distant_kubectl, 10);
  }

  void measure_controller(kube::Client& hub, kube::Client& cluster) const {
    const std::string ns = fresh_namespace(cluster, "served");
    const fs::path log = work_.path() / "controller.log";
    const Process controller(work_.command({drover_, "serve", "--poll", "100ms", "--listen", "127.0.0.1:0"}), log);
    await_serving(log);
    execute(work_.command({"kubectl", "apply", "-n", "argocd", "-f", work_.sandbox().cluster_secrets()}));

    std::set<std::string> settled;
    const kube::Watch applications(
        hub, application_resource(), {},
        {.changed =
             [&](const Value& one) {
               const Value& status = one["status"];
               if (status["sync"]["status"] == "Synced" && status["health"]["status"] == "Healthy")
                 settled.emplace(name_of(one));
             },
         .removed = [](const ObjectId&) {}});
    write_set(cluster, ns);
    const Value set = parse_yaml(*Source::make("", read_file(work_.path() / "set.yaml")));
    const double first = seconds_for([&] {
      net::run(hub.create("/apis/argoproj.io/v1alpha1/namespaces/argocd/applicationsets", set));
      await([&] { return std::ssize(settled) == count_; });
    });
    table::head({"The controller", "Measured"});
    table::row({"From a new ApplicationSet until all are Synced and Healthy, one run", table::duration(first)});
    fresh_namespace(cluster, "quiet");

    std::string tag;
    const kube::Watch maps(cluster, kube::config_maps(), {.ns = ns},
                           {.changed =
                                [&](const Value& map) {
                                  if (name_of(map) == "app-0") tag = map["data"]["tag"].text();
                                },
                            .removed = [](const ObjectId&) {}});
    std::vector<double> round_trips;
    std::vector<double> heals;
    const std::string path = kube::config_maps().path(ns, "app-0");
    for (int round = 0; round < 21; ++round) {
      net::run(net::pause(100ms));
      round_trips.push_back(seconds_for([&] {
        net::run(cluster.patch(path, kube::Patch::Merge, Value::map({{"data", Value::map({{"tag", "drift"}})}})));
      }));
      heals.push_back(seconds_for([&] {
        await([&] { return tag == "drift"; });
        await([&] { return tag == "0"; });
      }));
    }
    table::row({"From a drift to its repair, " + table::runs(heals.size()),
                table::duration(median(heals)) + ", where one write takes " + table::duration(median(round_trips))});

    std::vector<double> rollouts;
    for (int round = 1; round <= 5; ++round) {
      fresh_namespace(cluster, fmt::format("quiet-commit-{}", round));
      write_file(work_.path() / "repo/apps/app-0/all.yaml", objects_of(0, std::to_string(round)));
      commit_all(work_.path() / "repo");
      rollouts.push_back(seconds_for([&] { await([&] { return tag == std::to_string(round); }); }));
    }
    table::row(
        {"From a commit to one application until it is live, with `--poll 100ms`", table::duration(median(rollouts))});
    table::row({"Peak memory", table::mib(Usage({controller.id()}).peak_mib())});
  }

  fs::path drover_;
  int count_;
  int rounds_;
  Workbench work_{drover_, rounds_ + 1};
  fs::path kubeconfig_ = work_.sandbox().kubeconfig();
  Times times_;
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw std::invalid_argument("usage: delivery_bench DROVER APPLICATIONS ROUNDS");
  Bench(arguments[0], positive(arguments[1]), positive(arguments[2])).run();
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::run);
}
