// Each contender gets a namespace of its own on each round's cluster, with the same four objects for each application.
#include <algorithm>
#include <csignal>
#include <iostream>
#include <list>

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "delay_proxy.hpp"
#include "kube/discovery.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/watch.hpp"
#include "object/manifest.hpp"
#include "sandbox/sandbox.hpp"
#include "timing.hpp"
#include "value/json.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* bare_writes = "First apply: bare parallel writes";
constexpr const char* drover_apply = "First apply: `drover apply --yes`";
constexpr const char* kubectl_apply = "First apply: `kubectl apply --server-side`";
constexpr const char* distant_drover = "First apply at 20 ms: `drover apply --yes`";
constexpr const char* distant_kubectl = "First apply at 20 ms: `kubectl apply --server-side`";
constexpr const char* drover_plan = "Empty plan: `drover plan`";
constexpr const char* kubectl_diff = "Empty plan: `kubectl diff --server-side`";
constexpr const char* tofu_plan = "First plan: `tofu plan`";

/// No replicas, so that the figures are not those of the node simulator.
std::string objects_of(int number, std::string_view tag) {
  return fmt::format(R"(---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: app-{0}}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: app-{0}}}, data: {{tag: "{1}"}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: app-{0}}}, spec: {{clusterIP: None, ports: [{{port: 80}}]}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: app-{0}}}
spec:
  replicas: 0
  selector: {{matchLabels: {{app: app-{0}}}}}
  template:
    metadata: {{labels: {{app: app-{0}}}}}
    spec: {{containers: [{{name: main, image: "registry.example.test/app:1"}}]}}
)",
                     number, tag);
}

class Bench {
 public:
  Bench(fs::path drover, int count) : drover_(std::move(drover)), count_(count) {}

  void run() {
    net::run(sandbox_.up(rounds + 1, drover_));
    const auto take_down = [](const sandbox::Sandbox* running) { running->down(); };
    const std::unique_ptr<const sandbox::Sandbox, decltype(take_down)> running(&sandbox_, take_down);
    const kube::Kubeconfig config = kube::Kubeconfig::load(sandbox_.kubeconfig());
    kube::Client hub(config.connection("hub"));
    write_repository();

    const auto connection = [&](int number) { return config.connection(fmt::format("cluster{:02}", number)); };
    for (int round = 1; round <= rounds; ++round) compare_commands(kube::Client(connection(round)));
    kube::Client last(connection(rounds + 1));
    measure_opentofu(last);
    compare_at_a_distance(hub, last);
    print_times();
    measure_controller(hub, last);
  }

 private:
  static constexpr int rounds = 5;

  void execute(std::vector<std::string> arguments) const {
    const Completed done = run_command(command(std::move(arguments)));
    if (done.status != 0) throw std::runtime_error(done.errors);
  }

  Command command(std::vector<std::string> arguments) const {
    return {.arguments = std::move(arguments),
            .environment = {{"KUBECONFIG", sandbox_.kubeconfig()}, {"HOME", work_.path()}, {"XDG_CACHE_HOME", {}}},
            .folder = work_.path(),
            .timeout = 30min};
  }

  void commit() const {
    execute({"git", "-C", "repo", "add", "."});
    execute({"git", "-C", "repo", "-c", "user.name=bench", "-c", "user.email=bench@example.test", "commit", "-qm."});
  }

  void write_repository() const {
    std::string all;
    for (int number = 0; number < count_; ++number) {
      write_file(work_.path() / fmt::format("repo/apps/app-{}/all.yaml", number), objects_of(number, "0"));
      all += objects_of(number, "0");
    }
    write_file(work_.path() / "all.yaml", all);
    execute({"git", "init", "-q", "-b", "main", "repo"});
    commit();
  }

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
    const auto revision = [&] {
      return net::run(cluster.get("/apis/apps/v1/deployments?limit=1"))["metadata"]["resourceVersion"];
    };
    for (Value before, after = revision(); before != after; before = std::exchange(after, revision()))
      net::run(net::pause(500ms));
    return name;
  }

  void time(const std::string& name, const std::vector<std::string>& arguments) {
    times_[name].push_back(seconds_for([&] { execute(arguments); }));
  }

  static std::vector<std::string> kubectl(const char* verb, const kube::Client& cluster, const std::string& ns) {
    return {"kubectl", "--context", cluster.connection().name, "-n", ns, verb, "--server-side", "-f", "all.yaml"};
  }

  /// kubectl comes first, and warms the server up for the two that are compared closely.
  void compare_commands(kube::Client cluster) {
    time(kubectl_apply, kubectl("apply", cluster, fresh_namespace(cluster, "kubectl")));

    const std::string ns = fresh_namespace(cluster, "bare");
    kube::Discovery discovery(cluster);
    std::vector<std::pair<std::string, Value>> writes;
    for (const Value& object : parse_manifests(*Source::make("", read_file(work_.path() / "all.yaml")))) {
      const auto resource = net::run(discovery.find_any(GroupKind::of(object)));
      writes.emplace_back(resource->path(ns, name_of(object)), object);
    }
    times_[bare_writes].push_back(seconds_for([&] {
      net::run(net::for_each(
          writes, [&](const auto& write) { return net::discard(cluster.apply(write.first, write.second)); }));
    }));

    write_set(cluster, fresh_namespace(cluster, "drover"));
    time(drover_apply, {drover_, "apply", "set.yaml", "--yes"});

    fresh_namespace(cluster, "quiet");
    for (int run = 0; run < rounds; ++run) time(drover_plan, {drover_, "plan", "set.yaml", "--detailed-exitcode"});
    time(kubectl_diff, kubectl("diff", cluster, "kubectl"));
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
    execute({"tofu", "-chdir=tofu", "init"});
    time(tofu_plan, {"tofu", "-chdir=tofu", "plan"});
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
    time(distant_kubectl, distant(kubectl("apply", cluster, fresh_namespace(cluster, "kubectl"))));
    write_set(cluster, fresh_namespace(cluster, "drover"));
    time(distant_drover, distant({drover_, "apply", "set.yaml", "--yes"}));
  }

  void print_times() const {
    std::cout << fmt::format("| {} applications, {} objects | Median |\n|---|---|\n", count_, count_ * 4);
    for (const auto& [name, samples] : times_) {
      std::cout << fmt::format("| {} | {:.3f} s, of {} |\n", name, median(samples), count_of(samples.size(), "run"));
    }
    const auto print_ratio = [&](std::string_view what, const char* slower, const char* faster, std::string_view goal) {
      std::cout << fmt::format("| {} | {:.2f}x, for a goal of {} |\n", what,
                               median(times_.at(slower)) / median(times_.at(faster)), goal);
    };
    print_ratio("An empty plan is sooner than `kubectl diff` by", kubectl_diff, drover_plan, "20x");
    print_ratio("An empty plan is sooner than `tofu plan` by", tofu_plan, drover_plan, "100x");
    print_ratio("A first apply takes, of the time of bare writes,", drover_apply, bare_writes, "1.25x at most");
    print_ratio("At 20 ms, a first apply is sooner than kubectl's by", distant_kubectl, distant_drover, "10x");
  }

  void measure_controller(kube::Client& hub, kube::Client& cluster) const {
    const std::string ns = fresh_namespace(cluster, "served");
    Process controller(command({drover_, "serve", "--poll", "100ms", "--listen", "127.0.0.1:0"}),
                       work_.path() / "controller.log");
    while (!contains(read_file(work_.path() / "controller.log"), "serving")) net::run(net::pause(50ms));
    execute({"kubectl", "apply", "-n", "argocd", "-f", sandbox_.cluster_secrets()});

    std::set<std::string> settled;
    const kube::Watch applications(
        hub, {{"argoproj.io", "Application"}, "v1alpha1", "applications"}, {},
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
      net::run_until([&] { return std::ssize(settled) == count_; });
    });
    std::cout << fmt::format("| Controller: all Synced and Healthy (one run) | {:.3f} s |\n", first);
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
        net::run_until([&] { return tag == "drift"; });
        net::run_until([&] { return tag == "0"; });
      }));
    }
    std::cout << fmt::format(
        "| Controller: a drift healed (median of 21) | {:.1f} ms, where one write takes {:.1f} ms |\n",
        median(heals) * 1e3, median(round_trips) * 1e3);

    std::vector<double> rollouts;
    for (int round = 1; round <= rounds; ++round) {
      fresh_namespace(cluster, fmt::format("quiet-commit-{}", round));
      write_file(work_.path() / "repo/apps/app-0/all.yaml", objects_of(0, std::to_string(round)));
      commit();
      rollouts.push_back(seconds_for([&] { net::run_until([&] { return tag == std::to_string(round); }); }));
    }
    std::cout << fmt::format("| Controller: a commit to one application is live, with `--poll 100ms` | {:.3f} s |\n",
                             median(rollouts));

    const std::string facts = read_file(fmt::format("/proc/{}/status", controller.id()));
    std::cout << fmt::format("| Controller: peak memory | {} MiB |\n",
                             std::stol(facts.substr(facts.find("VmHWM:") + 6)) / 1024);
  }

  fs::path drover_;
  int count_;
  TemporaryFolder work_;
  sandbox::Sandbox sandbox_{work_.path() / "sandbox"};
  fs::path kubeconfig_ = sandbox_.kubeconfig();
  std::map<std::string, std::vector<double>> times_;
};

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: delivery_bench DROVER APPLICATIONS");
  drover::Bench(argv[1], std::stoi(argv[2])).run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
