#include <algorithm>

#include "fleet/appset/generators.hpp"
#include "fleet/appset/parameters.hpp"
#include "object/identity.hpp"
#include "object/selector.hpp"

namespace drover::fleet::appset {
namespace {

/// The ConfigMap that Advanced Cluster Management creates to point the generator at PlacementDecisions.
constexpr std::string_view standard_config_map = "acm-placement";

Value name_and_server(const Cluster& cluster, Position position) {
  if (cluster.server.empty()) throw Error(position, "the Secret of the cluster \"{}\" is broken", cluster.name);
  return Value::map({{"name", cluster.name}, {"server", cluster.server}});
}

void require_placement_decisions(const Inputs& inputs, const Value& name) {
  const Value* config = inputs.hub.find(HubKind::ConfigMap, inputs.clusters.hub_namespace(), name.text());
  if (config == nullptr) {
    if (name.text() == standard_config_map) return;
    throw Error(name.position(), "there is no ConfigMap \"{}\" in the namespace {}", name.text(),
                inputs.clusters.hub_namespace());
  }
  const Value& data = (*config)["data"];
  const HubType& type = type_of(HubKind::PlacementDecision);
  if (group_of(data) != type.group || data["kind"].text() != type.plural || data["statusListKey"] != "decisions" ||
      data["matchKey"] != "clusterName") {
    throw Error(name.position(),
                "the ConfigMap \"{}\" must give kind: placementdecisions, statusListKey: decisions and matchKey: "
                "clusterName; other resources are not implemented",
                name.text());
  }
}

/// Picks PlacementDecisions by name or by labels.
class DecisionFilter {
 public:
  explicit DecisionFilter(const Value& generator)
      : name_(generator["name"].string()), selector_(Selector::from(generator["labelSelector"])) {
    if (name_.empty() == selector_.empty()) {
      throw Error(generator.position(), "a clusterDecisionResource needs either a name or a labelSelector");
    }
  }

  bool operator()(const Value& decision) const {
    return name_.empty() ? selector_.matches(labels_of(decision)) : name_of(decision) == name_;
  }

  /// Also true for a decision that the Placement had, or would have if it were not misconfigured.
  bool concerns(const SettledPlacement& settled, const HubObjects& hub) const {
    const std::string_view name = name_of(settled.placement);
    const auto was_picked = [&](const Value& decision) {
      return placement_key_of(decision) == key_of(settled.placement) && (*this)(decision);
    };
    return std::ranges::any_of(settled.decisions, *this) ||
           (name_.empty() && selector_.matches(Value::map({{placement_label, name}}))) ||
           std::ranges::any_of(hub.all(HubKind::PlacementDecision, namespace_of(settled.placement)), was_picked);
  }

 private:
  std::string name_;
  Selector selector_;
};

std::vector<Value> pick_decisions(Generation& generation, const Value& generator) {
  const Inputs& inputs = generation.inputs;
  const DecisionFilter filter(generator);
  const Position position = generator.position_of(generator.contains("name") ? "name" : "labelSelector");
  std::vector<Value> picked;
  for (const auto& [key, snapshot] : inputs.decisions) {
    const size_t before = picked.size();
    std::ranges::copy_if(snapshot.decisions, std::back_inserter(picked), std::cref(filter));
    const SettledPlacement* settled = snapshot.placement;
    if (settled == nullptr) continue;
    if (has_errors(settled->diagnostics) && filter.concerns(*settled, inputs.hub)) {
      throw Error(position, "the Placement \"{}\" is misconfigured: {}", name_of(settled->placement),
                  describe_errors(settled->diagnostics));
    }
    if (picked.size() == before) continue;
    for (const std::string& name : settled->lost_to_outage) {
      if (const Cluster* cluster = inputs.clusters.named(name)) generation.result.kept_clusters.emplace(cluster->id());
    }
  }
  generation.result.reads_decisions = true;
  if (picked.empty()) {
    const std::string& home = inputs.clusters.hub_namespace();
    Diagnostic error = error_at(position, "this matches no PlacementDecision in the namespace {}", home);
    const std::string_view own = namespace_of(generation.result.set);
    if (own != home) error.hint = fmt::format("if Argo CD's namespace is {0}, pass --hub-namespace {0}", own);
    throw Error(error);
  }
  return picked;
}

}  // namespace

Rows generate_clusters(Generation& generation, const Value& generator) {
  generation.result.reads_clusters = true;
  const Selector selector = Selector::from(generator["selector"]);
  Rows rows;
  for (const Cluster& cluster : generation.inputs.clusters.all()) {
    // Any selector leaves out the hub, unless an object declares it. With none, the hub comes once.
    const bool second_name_of_hub = cluster.is_hub && cluster.secret.is_null() && cluster.server != hub_server;
    if (selector.empty() ? second_name_of_hub : !cluster.is_declared() || !selector.matches(cluster.labels)) continue;
    Value row = name_and_server(cluster, generator.position());
    row.set("nameNormalized", normalize_name(cluster.name));
    row.set("project", cluster.project);
    if (!cluster.labels.empty()) row.edit("metadata").set("labels", cluster.labels);
    if (!cluster.annotations.empty()) row.edit("metadata").set("annotations", cluster.annotations);
    rows.push_back(generation.finish(row, generator["values"]));
  }
  if (generator["flatList"].boolean()) return {Value::map({{"clusters", Value::list(std::move(rows))}})};
  return rows;
}

Rows generate_decisions(Generation& generation, const Value& generator) {
  generation.result.reads_clusters = true;
  require_placement_decisions(generation.inputs, generator["configMapRef"]);
  Rows rows;
  for (const Value& decision : pick_decisions(generation, generator)) {
    for (const Value& entry : decision["status"]["decisions"].items()) {
      const std::string_view name = entry["clusterName"].text();
      const Cluster* cluster = generation.inputs.clusters.named(name);
      if (cluster == nullptr) {
        generation.templating.warn(generator.position(), fmt::format("the cluster \"{}\" is not declared", name));
        continue;
      }
      Value row = overlay(name_and_server(*cluster, generator.position()), flatten(entry), Overlay::All);
      // This generator's values are not templates.
      if (!generator["values"].empty()) row.set("values", generator["values"]);
      rows.push_back(generation.finish(row, {}));
    }
  }
  return rows;
}

}  // namespace drover::fleet::appset
