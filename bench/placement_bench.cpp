// Everything is on the hub before a controller starts, so its figures include its start and its first lists.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "fleet/placement/board.hpp"
#include "hub/installer.hpp"
#include "kube/watch.hpp"
#include "object/manifest.hpp"
#include "sync/hub_reader.hpp"
#include "table.hpp"
#include "usage.hpp"
#include "workbench.hpp"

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

/// A row for each figure: what it is, and its value.
using Figures = std::vector<std::pair<std::string, std::string>>;

class Bench {
 public:
  explicit Bench(const fs::path& drover) : work_(drover, 0) {
    net::run(hub::install_missing(hub_, discovery_, "argocd"));
    load(many(cluster_count, cluster).append(bound_set));
  }

  Figures measure(std::vector<std::string> command) {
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

    std::ranges::replace(command, std::string("@"), work_.sandbox().kubeconfig().string());
    const net::Instant start = net::now();
    const Process controller(work_.command(command), work_.path() / "controller.log");
    Usage usage({controller.id()});
    await_of(controller, [&] { return std::ssize(selected) == placement_count; });
    const std::chrono::duration<double> elapsed = net::now() - start;
    net::run(net::pause(1s));
    Figures figures{{"To decide and write them all: CPU", table::duration(usage.cpu_seconds())},
                    {"To decide and write them all: time", table::duration(elapsed.count())},
                    {"Peak memory", table::mib(usage.peak_mib())}};

    const auto note = [&](const Value& one) { rewritten.insert(fleet::placement_key_of(one)); };
    kube::Watch decisions(hub_, resource_of(HubKind::PlacementDecision), {}, {note, ignore});
    net::run(decisions.ready());
    rewritten.clear();
    const double idle = usage.cpu_seconds();
    const net::Instant changed = relabel("d1");
    await_of(controller,
             [&] { return selected["p35"] + selected["p70"] == 198 && selected["p36"] + selected["p71"] == 202; });
    const std::chrono::duration<double> reaction = net::now() - changed;
    net::run(net::pause(1s));
    figures.emplace_back("A cluster changes its district: CPU", table::duration(usage.cpu_seconds() - idle));
    figures.emplace_back("A cluster changes its district: time", table::duration(reaction.count()));
    figures.emplace_back("A cluster changes its district: Placements rewritten", std::to_string(rewritten.size()));
    return figures;
  }

  /// From the library, since the controller does not say.
  Figures count_recomputed() {
    Figures figures;
    fleet::HubObjects objects = net::run(sync::read_hub(hub_, discovery_, "argocd"));
    fleet::placement::Board board;
    board.decide(objects, current_time());
    for (const auto& [key, what] : {std::pair("district", "A cluster changes its district"),
                                    std::pair("owner", "It gets a label that no Placement reads")}) {
      Value one = *objects.find(HubKind::ManagedCluster, "", "site-0000");
      one.edit("metadata").edit("labels").set(key, "d2");
      objects.put(one);
      board.decide(objects, current_time());
      figures.emplace_back(fmt::format("{}: Placements recomputed", what), std::to_string(board.recomputed().size()));
    }
    return figures;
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
  static void await_of(const Process& controller, const std::function<bool()>& condition) {
    bool ended = false;
    const net::Subscription watch = net::on_ready(controller.descriptor(), true, false, [&](bool) { ended = true; });
    await([&] { return ended || condition(); });
    if (ended) throw std::runtime_error("the controller has ended");
  }

  Workbench work_;
  kube::Client hub_{work_.connection("hub")};
  kube::Discovery discovery_{hub_};
  net::Semaphore turns_{16};
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.empty()) throw std::invalid_argument("usage: placement_bench DROVER [COMMAND...]");
  Bench bench(arguments[0]);
  const Figures ours = bench.measure({arguments[0], "serve", "--listen", "none", "--kubeconfig", "@"});
  const Figures recomputed = bench.count_recomputed();
  const Figures theirs = arguments.size() > 1 ? bench.measure({arguments.begin() + 1, arguments.end()}) : Figures();
  table::head({fmt::format("{} Placements, {} clusters, one run", placement_count, table::number(cluster_count)),
               "Drover", "OCM's controller"});
  for (size_t index = 0; index < ours.size(); ++index)
    table::row({ours[index].first, ours[index].second, theirs.empty() ? "not run" : theirs[index].second});
  for (const auto& [what, count] : recomputed) table::row({what, count, ""});
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::run);
}
