// Everything is on the hub before a controller starts, so its figures include its start and its first lists.
#include <algorithm>
#include <ctime>
#include <iostream>

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "fleet/placement/board.hpp"
#include "hub/installer.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/watch.hpp"
#include "object/manifest.hpp"
#include "sandbox/sandbox.hpp"
#include "sync/hub_reader.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using fleet::HubKind;

constexpr int cluster_count = 3500;
constexpr int placement_count = 100;

std::string cluster(int number) {
  return fmt::format(R"(---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: site-{0:04}
  labels: {{cluster.open-cluster-management.io/clusterset: fleet, vendor: OpenShift, quarter: q{1}, district: d{2}}}
spec: {{hubAcceptsClient: true}}
status:
  allocatable: {{cpu: "{3}", memory: {4}Gi}}
  capacity: {{cpu: "{3}", memory: {4}Gi}}
  clusterClaims: [{{name: region.open-cluster-management.io, value: r{2}}}]
)",
                     number, number % 4, number % 35, 4 + number * 37 % 125, 16 + number * 53 % 499);
}

std::string placement(int number) {
  const auto matching = [](const std::string& label) {
    return fmt::format("predicates: [{{requiredClusterSelector: {{labelSelector: {{matchLabels: {{{}}}}}}}}}]", label);
  };
  std::string spec;
  if (number >= 80) {
    spec =
        "numberOfClusters: 10, prioritizerPolicy: {configurations: [{scoreCoordinate: {builtIn: "
        "ResourceAllocatableCPU}}, {scoreCoordinate: {builtIn: ResourceAllocatableMemory}}]}";
  } else if (number >= 30) {
    spec = matching(fmt::format("district: d{}", number % 35));
  } else if (number >= 10) {
    spec = matching(fmt::format("quarter: q{}", number % 4));
  }
  return fmt::format(
      "--- {{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, "
      "metadata: {{name: p{:02}, namespace: argocd}}, spec: {{{}}}}}\n",
      number, spec);
}

constexpr std::string_view bound_set = R"(
--- {apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSet, metadata: {name: fleet}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: fleet, namespace: argocd}
spec: {clusterSet: fleet}
)";

template <class Make>
std::string many(int count, Make make) {
  std::string text;
  for (int number = 0; number < count; ++number) text += make(number);
  return text;
}

double cpu_seconds_of(const Process& process) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(process.id(), &clock) != 0 || clock_gettime(clock, &time) != 0) {
    throw std::runtime_error("the controller has ended");
  }
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

class Bench {
 public:
  explicit Bench(const sandbox::Sandbox& sandbox)
      : kubeconfig_(sandbox.kubeconfig()), hub_(kube::Kubeconfig::load(kubeconfig_).connection("hub")) {
    net::run(hub::install_missing(hub_, discovery_, "argocd"));
    load(many(cluster_count, cluster).append(bound_set));
  }

  void measure(std::vector<std::string> command) {
    relabel("d0");
    for (const HubKind kind : {HubKind::Placement, HubKind::PlacementDecision}) clear(kind);
    load(many(placement_count, placement));
    std::map<std::string, int64_t> selected;
    std::set<std::string> rewritten;
    const auto ignore = [](const ObjectId&) {};
    const auto count = [&](const Value& one) {
      const int64_t number = one["status"]["numberOfSelectedClusters"].integer();
      if (number > 0) selected[std::string(name_of(one))] = number;
    };
    const kube::Watch placements(hub_, resource_of(HubKind::Placement), {}, {count, ignore});

    std::ranges::replace(command, std::string("@"), kubeconfig_.string());
    const net::Instant start = net::now();
    const Process controller({.arguments = command, .environment = {{"XDG_CACHE_HOME", work_.path()}}},
                             work_.path() / "controller.log");
    await(controller, [&] { return std::ssize(selected) == placement_count; });
    const std::chrono::duration<double> elapsed = net::now() - start;
    net::run(net::pause(1s));
    const double first = cpu_seconds_of(controller);
    const std::string facts = read_file(fmt::format("/proc/{}/status", controller.id()));
    std::cout << fmt::format("| {} | |\n|---|---|\n", fs::path(command.front()).filename().string())
              << fmt::format("| All decided and written: CPU | {:.2f} s |\n", first)
              << fmt::format("| All decided and written: elapsed | {:.1f} s |\n", elapsed.count())
              << fmt::format("| Peak memory | {} MiB |\n", std::stol(facts.substr(facts.find("VmHWM:") + 6)) / 1024);

    const auto note = [&](const Value& one) { rewritten.insert(fleet::placement_key_of(one)); };
    kube::Watch decisions(hub_, resource_of(HubKind::PlacementDecision), {}, {note, ignore});
    net::run(decisions.ready());
    rewritten.clear();
    const double idle = cpu_seconds_of(controller);
    const net::Instant changed = relabel("d1");
    await(controller,
          [&] { return selected["p35"] + selected["p70"] == 198 && selected["p36"] + selected["p71"] == 202; });
    const std::chrono::duration<double, std::milli> reaction = net::now() - changed;
    net::run(net::pause(1s));
    std::cout << fmt::format("| One label changed: written after | {:.0f} ms |\n", reaction.count())
              << fmt::format("| One label changed: CPU | {:.0f} ms |\n", (cpu_seconds_of(controller) - idle) * 1e3)
              << fmt::format("| One label changed: Placements rewritten | {} |\n\n", rewritten.size());
  }

  /// From the library, since the controller does not say.
  void count_recomputed() {
    fleet::HubObjects objects = net::run(sync::read_hub(hub_, discovery_, "argocd"));
    fleet::placement::Board board;
    board.decide(objects, current_time());
    for (const auto& [key, value] : {std::pair("owner", "kim"), std::pair("district", "d2")}) {
      Value one = *objects.find(HubKind::ManagedCluster, "", "site-0000");
      one.edit("metadata").edit("labels").set(key, value);
      objects.put(one);
      board.decide(objects, current_time());
      std::cout << fmt::format("Setting the label {} recomputes {} of {} Placements.\n", key, board.recomputed().size(),
                               placement_count);
    }
  }

 private:
  kube::Resource resource_of(HubKind kind) {
    return net::run(sync::find_collection(discovery_, kind, "argocd")).value().resource;
  }

  net::Task<> create(kube::Resource resource, const Value& object) {
    const net::Semaphore::Permit turn = co_await turns_.acquire();
    Value stored = co_await hub_.create(resource.path(namespace_of(object)), object);
    if (!object.contains("status")) co_return;
    stored.set("status", object["status"]);
    co_await hub_.replace(resource.path_of(stored) + "/status", stored);
  }

  void load(const std::string& text) {
    std::vector<std::pair<kube::Resource, Value>> objects;
    for (const Value& object : parse_manifests(*Source::make("", text))) {
      objects.emplace_back(resource_of(*fleet::hub_kind(object)), object);
    }
    net::run(net::for_each(objects, [&](const auto& one) { return create(one.first, one.second); }));
  }

  void clear(HubKind kind) {
    const kube::Resource resource = resource_of(kind);
    const std::vector<Value> objects = net::run(hub_.list(resource));
    net::run(net::for_each(objects, [&](const Value& object) {
      return net::discard(hub_.remove(resource.path_of(object), std::string(uid_of(object))));
    }));
  }

  /// Moves one cluster to a district, and answers when it asked for that.
  net::Instant relabel(std::string_view district) {
    Value patch;
    patch.edit("metadata").edit("labels").set("district", district);
    const std::string path = resource_of(HubKind::ManagedCluster).path("", "site-0000");
    const net::Instant asked = net::now();
    net::run(hub_.patch(path, kube::Patch::Merge, patch));
    return asked;
  }

  /// Throws if the controller ends first.
  static void await(const Process& controller, const std::function<bool()>& condition) {
    bool ended = false;
    const net::Subscription watch = net::on_ready(controller.descriptor(), true, false, [&](bool) { ended = true; });
    net::run_until([&] { return ended || condition(); });
    if (ended) throw std::runtime_error("the controller has ended");
  }

  fs::path kubeconfig_;
  kube::Client hub_;
  kube::Discovery discovery_{hub_};
  net::Semaphore turns_{16};
  TemporaryFolder work_;
};

void run(const fs::path& drover, const std::vector<std::string>& peer) {
  const TemporaryFolder folder;
  const sandbox::Sandbox sandbox(folder.path());
  net::run(sandbox.up(0, drover));
  const auto take_down = [](const sandbox::Sandbox* running) { running->down(); };
  const std::unique_ptr<const sandbox::Sandbox, decltype(take_down)> running(&sandbox, take_down);
  Bench bench(sandbox);
  bench.measure({drover, "serve", "--listen", "none", "--kubeconfig", "@"});
  bench.count_recomputed();
  if (!peer.empty()) bench.measure(peer);
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: placement_bench DROVER [COMMAND...]");
  drover::run(argv[1], {argv + 2, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
