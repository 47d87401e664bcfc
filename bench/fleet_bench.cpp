// What `drover serve` costs on simulated fleets of several sizes. Each application is one ConfigMap.
#include <csignal>
#include <iostream>

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "net/coordination.hpp"
#include "simulator/simulator.hpp"
#include "value/yaml.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Value yaml(const std::string& text) {
  return parse_yaml(*Source::make("", text));
}

class Fleet {
 public:
  /// As in Argo CD's published runs: 50,000 applications have 3,500 clusters.
  Fleet(fs::path drover, int applications)
      : drover_(std::move(drover)), applications_(applications), clusters_(std::max(1, applications * 7 / 100)) {}

  /// A row of the table.
  std::string measure() {
    declare();
    const Process controller(
        {.arguments = {drover_, "serve", "--listen", "127.0.0.1:0", "--poll", "1s"},
         .environment = {{"KUBECONFIG", work_.path() / "kubeconfig"}, {"XDG_CACHE_HOME", work_.path()}}},
        work_.path() / "controller.log");
    controller_ = controller.id();
    const Cost first = cost_of([&] { await([&] { return settled_ == applications_; }); });
    await_quiet();
    const Cost idle = cost_of([] { net::run(net::pause(15s)); });
    write_file(work_.path() / "repo/single/map.yaml", config_map("single", "changed"));
    commit();
    double until_live = 0;
    const Cost change = cost_of([&] {
      until_live = cost_of([&] { await([&] { return is_changed_; }); }).seconds;
      await_quiet();
    });
    const std::string facts = read_file(fmt::format("/proc/{}/status", controller_));
    return fmt::format("| {} | {} | {:.1f} s, {:.2f} s of CPU | {} MiB | {:.1f}% | {:.2f} s, {:.2f} s of CPU, {} |",
                       applications_, clusters_, first.seconds, first.cpu,
                       std::stol(facts.substr(facts.find("VmHWM:") + 6)) / 1024, 100 * idle.cpu / idle.seconds,
                       until_live, change.cpu, count_of(change.writes, "write"));
  }

 private:
  struct Cost {
    double seconds = 0;
    double cpu = 0;
    size_t writes = 0;
  };

  static std::string config_map(std::string_view name, std::string_view value) {
    return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}, data: {{key: {}}}}}\n", name, value);
  }

  double cpu() const {
    clockid_t clock = 0;
    timespec used{};
    clock_getcpuclockid(controller_, &clock);
    clock_gettime(clock, &used);
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }

  Cost cost_of(const std::function<void()>& action) const {
    const net::Instant start = net::now();
    const Cost before{0, cpu(), servers_.writes};
    action();
    return {std::chrono::duration<double>(net::now() - start).count(), cpu() - before.cpu,
            servers_.writes - before.writes};
  }

  void await(const std::function<bool()>& condition) const {
    for (const net::Instant deadline = net::now() + 15min; !condition(); net::run(net::pause(10ms))) {
      if (net::now() > deadline) throw std::runtime_error(read_file(work_.path() / "controller.log").substr(0, 4000));
    }
  }

  void await_quiet() const {
    for (size_t before = 0; std::exchange(before, servers_.writes) != servers_.writes;) net::run(net::pause(2s));
  }

  void commit() const {
    for (std::vector<std::string> arguments :
         {std::vector<std::string>{"init", "-q", "-b", "main"}, {"add", "."}, {"commit", "-qm."}}) {
      arguments.insert(arguments.begin(), {"git", "-c", "user.name=bench", "-c", "user.email=bench@example.test"});
      const Completed done = run_command({.arguments = arguments, .folder = work_.path() / "repo"});
      if (done.status != 0) throw std::runtime_error(done.errors);
    }
  }

  std::string spec(std::string_view path, std::string_view cluster) const {
    return fmt::format(R"({{project: default, source: {{repoURL: "file://{}/repo", targetRevision: main, path: {}}},
      destination: {{name: "{}", namespace: default}}, syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}}})",
                       work_.path().string(), path, cluster);
  }

  /// Sets that each reach every cluster, a last one that reaches some, and one Application with a folder to itself.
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
      servers_.put(
          "hub",
          yaml(fmt::format(
              R"({{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {{name: {0}, namespace: argocd}},
        spec: {{generators: [{{clusters: {{selector: {{matchExpressions: [{{key: extra, operator: In, values: ["yes", "{1}"]}}]}}}}}}],
                template: {{metadata: {{name: "{0}-{{{{name}}}}"}}, spec: {2}}}}}}})",
              name, (number + 1) * clusters_ <= generated ? "no" : "yes", spec(name, "{{name}}"))));
    }
    write_file(work_.path() / "repo/single/map.yaml", config_map("single", "first"));
    servers_.put("hub", yaml(fmt::format("{{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: "
                                         "single, namespace: argocd}}, spec: {}}}",
                                         spec("single", "c0000"))));
    commit();
    servers_.on_write = [this](const std::string&, const Value& before, const Value& after) {
      const auto count = [](const Value& one) {
        return one["status"]["sync"]["status"] == "Synced" && one["status"]["health"]["status"] == "Healthy" ? 1 : 0;
      };
      if (kind_of(after) == "Application") settled_ += count(after) - count(before);
      is_changed_ |= after["data"]["key"] == "changed";
    };
  }

  fs::path drover_;
  int applications_;
  int clusters_;
  TemporaryFolder work_;
  simulator::Simulator servers_;
  pid_t controller_ = 0;
  int settled_ = 0;
  bool is_changed_ = false;
};

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc < 3) throw std::invalid_argument("usage: fleet_bench DROVER APPLICATIONS...");
  std::signal(SIGPIPE, SIG_IGN);
  std::cout << "| Applications | Simulated clusters | All Synced and Healthy | Peak memory | Idle, of a core | A "
               "commit to one application |\n|---|---|---|---|---|---|\n";
  for (int index = 2; index < argc; ++index)
    std::cout << drover::Fleet(argv[1], std::stoi(argv[index])).measure() << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
