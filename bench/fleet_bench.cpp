// What `drover serve` costs on simulated fleets of several sizes. Each application is one ConfigMap.
#include <fmt/format.h>

#include "base/text.hpp"
#include "hub/metadata_edits.hpp"
#include "simulator/simulator.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "usage.hpp"
#include "workbench.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct Cost {
  double seconds = 0;
  double cpu = 0;
  double writes = 0;
};

struct Figures {
  int applications;
  int clusters;
  Cost first_sync;
  Cost commit;
  std::optional<Cost> idle;
  double peak_mib = 0;
};

class Fleet {
 public:
  /// As in Argo CD's published runs: 50,000 applications have 3,500 clusters.
  Fleet(fs::path drover, int applications)
      : drover_(std::move(drover)), applications_(applications), clusters_(std::max(1, applications * 7 / 100)) {}

  Figures measure(bool with_idle) {
    declare();
    Process& controller = controller_.emplace(
        Command{.arguments = {drover_, "serve", "--listen", "127.0.0.1:0"},
                .environment = {{"KUBECONFIG", work_.path() / "kubeconfig"}, {"XDG_CACHE_HOME", work_.path()}}},
        work_.path() / "controller.log");
    usage_ = Usage({controller.id()});
    Figures figures{applications_, clusters_};
    figures.first_sync = cost_of([&] { await([&] { return settled_ == applications_; }); });
    figures.first_sync.cpu += cost_of([&] { await_quiet(); }).cpu;
    figures.commit = measure_commits();
    // Each cluster is asked how it is every 60 to 75 s.
    if (with_idle) figures.idle = cost_of([] { net::run(net::pause(75s)); });
    figures.peak_mib = usage_.peak_mib();
    return figures;
  }

 private:
  /// The median time, and the mean CPU and writes. A refresh tells the controller of each, as a webhook would.
  Cost measure_commits() {
    constexpr int count = 40;
    std::vector<double> times;
    const Cost all = cost_of([&] {
      for (int number = 0; number < count; ++number) {
        write_file(work_.path() / "repo/single/map.yaml", config_map("single", fmt::format("v{}", number)));
        const std::string revision = commit_all(work_.path() / "repo");
        Value refreshed = single_;
        refreshed.edit("metadata").edit("annotations").set(hub::refresh_annotation, "normal");
        times.push_back(seconds_for([&] {
          servers_.put("hub", refreshed);
          await([&] { return is_settled(single_) && single_["status"]["sync"]["revision"] == revision; });
        }));
      }
    });
    // What a commit sets off after its application is live counts too.
    const Cost tail = cost_of([] { net::run(net::pause(500ms)); });
    return {median(times), (all.cpu + tail.cpu) / count, (all.writes + tail.writes) / count};
  }

  static bool is_settled(const Value& application) {
    const Value& status = application["status"];
    return status["sync"]["status"] == "Synced" && status["health"]["status"] == "Healthy";
  }

  static std::string config_map(std::string_view name, std::string_view value) {
    return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}, data: {{key: {}}}}}\n", name, value);
  }

  Cost cost_of(const std::function<void()>& action) const {
    const double cpu = usage_.cpu_seconds();
    const size_t writes = servers_.writes;
    const double seconds = seconds_for(action);
    return {seconds, usage_.cpu_seconds() - cpu, static_cast<double>(servers_.writes - writes)};
  }

  void await(const std::function<bool()>& condition) {
    for (const net::Instant deadline = net::now() + 15min; !await_within(1s, condition);) {
      if (net::now() > deadline || controller_->wait({}))
        throw std::runtime_error(read_file(work_.path() / "controller.log").substr(0, 4000));
    }
  }

  void await_quiet() const {
    for (size_t before = 0; std::exchange(before, servers_.writes) != servers_.writes;) net::run(net::pause(2s));
  }

  std::string spec(std::string_view path, std::string_view cluster) const {
    return fmt::format(R"({{project: default, source: {{repoURL: "file://{}/repo", targetRevision: main, path: {}}},
      destination: {{name: "{}", namespace: default}}, syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}}})",
                       work_.path().string(), path, cluster);
  }

  /// Sets that each take a folder from Git to every cluster, a last one that reaches some, and one more Application.
  void declare() {
    write_file(work_.path() / "kubeconfig", servers_.kubeconfig());
    const int generated = applications_ - 1;
    for (int number = 0; number < clusters_; ++number) {
      const std::string name = fmt::format("c{:04}", number);
      Value secret = servers_.cluster_secret(name, "argocd");
      secret.edit("metadata").edit("labels").set("extra", number < generated % clusters_ ? "yes" : "no");
      servers_.put("hub", secret);
      servers_.put("hub", yaml(fmt::format("{{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, "
                                           "metadata: {{name: {}}}, spec: {{hubAcceptsClient: true}}}}",
                                           name)));
      servers_.put(name, kube::namespace_object("default"));
    }
    for (int number = 0; number * clusters_ < generated; ++number) {
      const std::string name = fmt::format("app{}", number);
      write_file(work_.path() / "repo" / name / "map.yaml", config_map(name, "first"));
      servers_.put("hub", yaml(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet,
        metadata: {{name: {0}, namespace: argocd}},
        spec: {{generators: [{{matrix: {{generators: [
          {{git: {{repoURL: "file://{3}/repo", revision: main, directories: [{{path: {0}}}]}}}},
          {{clusters: {{selector: {{matchExpressions: [{{key: extra, operator: In, values: ["yes", "{1}"]}}]}}}}}}]}}}}],
          template: {{metadata: {{name: "{0}-{{{{name}}}}"}}, spec: {2}}}}}}})",
                                           name, (number + 1) * clusters_ <= generated ? "no" : "yes",
                                           spec("\"{{path}}\"", "{{name}}"), work_.path().string())));
    }
    write_file(work_.path() / "repo/single/map.yaml", config_map("single", "first"));
    servers_.put("hub", yaml(fmt::format("{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: "
                                         "single, namespace: argocd}}, spec: {}}}",
                                         spec("single", "c0000"))));
    commit_all(work_.path() / "repo");
    servers_.on_write = [this](const std::string&, const Value& before, const Value& after) {
      if (kind_of(after) != "Application") return;
      settled_ += (is_settled(after) ? 1 : 0) - (is_settled(before) ? 1 : 0);
      if (name_of(after) == "single") single_ = after;
    };
  }

  fs::path drover_;
  int applications_;
  int clusters_;
  TemporaryFolder work_;
  simulator::Simulator servers_;
  std::optional<Process> controller_;
  Usage usage_{{}};
  int settled_ = 0;
  Value single_;
};

void print_goals(const std::vector<Figures>& all) {
  using namespace table;
  const Figures& largest = all.back();
  head({fmt::format("{} applications, simulated", number(largest.applications)), "Measured", "Goal"});
  row({"Peak memory", mib(largest.peak_mib), goal("2,048 MiB at most", largest.peak_mib <= 2048)});
  if (largest.idle) {
    const double share = 100 * largest.idle->cpu / largest.idle->seconds;
    row({"Idle, of one core", rounded(share) + "%", goal("under 5%", share < 5)});
  }
  if (all.size() < 2) return;
  row({fmt::format("A commit's CPU, against {} applications", number(all.front().applications)),
       ratio(largest.commit.cpu, all.front().commit.cpu),
       goal("about the same, taken as 1.5x at most", largest.commit.cpu <= 1.5 * all.front().commit.cpu)});
  const Figures& smaller = all[all.size() - 2];
  const double allowed = 1.2 * largest.applications / smaller.applications;
  const auto growth = [&](std::string_view what, double more, double less) {
    row({fmt::format("{}, against {} applications", what, number(smaller.applications)), ratio(more, less),
         goal(number(allowed) + "x at most", more <= allowed * less)});
  };
  growth("The first sync's CPU", largest.first_sync.cpu, smaller.first_sync.cpu);
  growth("Peak memory", largest.peak_mib, smaller.peak_mib);
}

void measure_fleets(const std::vector<std::string>& arguments) {
  using namespace table;
  if (arguments.size() < 2) throw std::invalid_argument("usage: fleet_bench DROVER APPLICATIONS...");
  head({"Applications", "Simulated clusters", "All Synced and Healthy", "Its CPU", "Peak memory", "A commit is live",
        "Its CPU", "Its writes"});
  std::vector<Figures> all;
  for (size_t index = 1; index < arguments.size(); ++index) {
    const Figures& one =
        all.emplace_back(Fleet(arguments[0], positive(arguments[index])).measure(index + 1 == arguments.size()));
    row({number(one.applications), number(one.clusters), duration(one.first_sync.seconds), duration(one.first_sync.cpu),
         mib(one.peak_mib), duration(one.commit.seconds), duration(one.commit.cpu), number(one.commit.writes)});
  }
  print_goals(all);
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::measure_fleets);
}
