#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "fleet/appset/generators.hpp"
#include "fleet/appset/parameters.hpp"
#include "fleet/placement/decisions.hpp"
#include "object/identity.hpp"
#include "object/selector.hpp"
#include "value/patch.hpp"

namespace drover::fleet::appset {
namespace {

/// The ConfigMap that Advanced Cluster Management creates to point the generator at PlacementDecisions.
constexpr std::string_view standard_config_map = "acm-placement";

Value name_and_server(const Cluster& cluster, Position position) {
  if (cluster.server.empty()) throw Error(position, "the Secret of the cluster \"{}\" is broken", cluster.name);
  const Value name = Value(cluster.name).at(cluster.managed_cluster["metadata"]["name"].position());
  return Value::map({{"name", name}, {"server", cluster.server}});
}

/// Where a kind of resource lists its clusters, as the generator's ConfigMap says.
struct DuckType {
  std::string api_version;
  std::string resource;
  std::string list_key;
  std::string match_key;
  bool is_placement_decision = false;

  static DuckType named(const Generation& generation, const Value& name) {
    const HubType& type = type_of(HubKind::PlacementDecision);
    const std::string& ns = generation.inputs.clusters.hub_namespace();
    if (name == standard_config_map && generation.inputs.hub.find(HubKind::ConfigMap, ns, name.text()) == nullptr) {
      return {.resource = std::string(type.plural),
              .list_key = "decisions",
              .match_key = "clusterName",
              .is_placement_decision = true};
    }
    const Value& data = find_config(generation, ns, name);
    const std::vector<std::string_view> parts = split(data["apiVersion"].text(), '/');
    if (parts.size() != 2 || !std::ranges::all_of(parts, is_dns_subdomain) || !is_dns_subdomain(data["kind"].text()) ||
        data["matchKey"].text().empty()) {
      throw Error(name.position(),
                  "the ConfigMap \"{}\" must give an apiVersion with a group, a kind in the lower-case plural and a "
                  "matchKey",
                  name.text());
    }
    return {data["apiVersion"].string(), data["kind"].string(),
            data["statusListKey"].text().empty() ? "clusters" : data["statusListKey"].string(),
            data["matchKey"].string(), parts[0] == type.group && data["kind"] == type.plural};
  }
};

/// Picks decision resources by name or by labels.
class DecisionFilter {
 public:
  explicit DecisionFilter(const Value& generator)
      : name_(generator["name"].string()),
        selector_(Selector::from(generator["labelSelector"])),
        position_(generator.position_of(name_.empty() ? "labelSelector" : "name")) {
    if (name_.empty() == selector_.empty()) {
      throw Error(generator.position(), "a clusterDecisionResource needs either a name or a labelSelector");
    }
  }

  Position position() const { return position_; }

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
  Position position_;
};

std::span<const Value> named_groups(const Value& placement) {
  return placement["spec"]["decisionStrategy"]["groupStrategy"]["decisionGroups"].items();
}

DecisionGroup group_in(const Value& decision, const Value& placement, size_t order) {
  constexpr std::string_view prefix = "cluster.open-cluster-management.io/decision-group";
  const Value& name = labels_of(decision)[fmt::format("{}-name", prefix)];
  const std::string_view index = labels_of(decision)[fmt::format("{}-index", prefix)].text();
  const std::span<const Value> named = named_groups(placement);
  const auto rank = std::ranges::find_if(named, [&](const Value& group) { return group["groupName"] == name; });
  DecisionGroup group{.placement = order, .rank = static_cast<size_t>(rank - named.begin()), .name = name.string()};
  std::from_chars(index.begin(), index.end(), group.index);
  return group;
}

void note_group(Generation& generation, const Value& decision, const DecisionGroup& group) {
  for (const Value& entry : decision["status"]["decisions"].items()) {
    generation.groups.try_emplace(entry["clusterName"].string(), group);
  }
}

/// An outage moves the clusters behind it up a group, so they are divided anew together with those that it took out.
void regroup(Generation& generation, const SettledPlacement& settled, std::vector<Value> lost, size_t order) {
  const Value& spec = settled.placement["spec"];
  // Nobody knows where a score would have put the lost ones. In front, they hold back the most.
  std::vector<Value> decisions = std::move(lost);
  decisions.insert(decisions.end(), settled.decisions.begin(), settled.decisions.end());
  std::map<DecisionGroup, std::vector<std::string>> by_name;
  size_t total = 0;
  for (const Value& decision : decisions) {
    DecisionGroup group = group_in(decision, settled.placement, order);
    group.index = 0;
    for (const Value& entry : decision["status"]["decisions"].items()) {
      by_name[group].push_back(entry["clusterName"].string());
      ++total;
    }
  }
  const size_t size =
      placement::group_size(spec["decisionStrategy"]["groupStrategy"]["clustersPerDecisionGroup"], total);
  for (auto& [named, clusters] : by_name) {
    if (spec["sortBy"] != "Score") std::ranges::sort(clusters);
    DecisionGroup group = named;
    for (size_t place = 0; place < clusters.size(); ++place) {
      group.index = static_cast<int>(place / size);
      generation.groups.try_emplace(clusters[place], group);
    }
  }
}

/// The decision that a cluster would be in without its outage. Claims are taken to match, which can only make a
/// rollout wait earlier.
Value decision_for_lost(const Cluster& cluster, const Value& placement) {
  Value decision;
  for (const Value& group : named_groups(placement)) {
    if (!Selector::from(group["groupClusterSelector"]["labelSelector"]).matches(labels_of(cluster.managed_cluster))) {
      continue;
    }
    decision.edit("metadata")
        .edit("labels")
        .set("cluster.open-cluster-management.io/decision-group-name", group["groupName"]);
    break;
  }
  decision.edit("status").set("decisions", Value::list({Value::map({{"clusterName", cluster.name}, {"reason", ""}})}));
  return decision;
}

std::vector<Value> pick_decisions(Generation& generation, const DecisionFilter& filter) {
  const Inputs& inputs = generation.inputs;
  const Position position = filter.position();
  std::vector<Value> picked;
  for (const auto& [key, snapshot] : inputs.decisions) {
    const size_t before = picked.size();
    std::ranges::copy_if(snapshot.decisions, std::back_inserter(picked), std::cref(filter));
    const SettledPlacement* settled = snapshot.placement;
    if (settled != nullptr && has_errors(settled->diagnostics) && filter.concerns(*settled, inputs.hub)) {
      throw Error(position, "the Placement \"{}\" is misconfigured: {}", name_of(settled->placement),
                  describe_errors(settled->diagnostics));
    }
    if (picked.size() == before) continue;
    const Value placement = settled == nullptr ? Value() : settled->placement;
    const size_t present = picked.size();
    for (const std::string& name : settled == nullptr ? std::set<std::string>() : settled->lost_to_outage) {
      const Cluster* cluster = inputs.clusters.named(name);
      if (cluster == nullptr) continue;
      generation.result.kept_clusters.emplace(cluster->id());
      if (generation.undoes_outages) picked.push_back(decision_for_lost(*cluster, placement));
    }
    if (!generation.result.strategy.goes_by_groups()) continue;
    const size_t order = generation.placements.try_emplace(key, generation.placements.size()).first->second;
    if (settled != nullptr && picked.size() > present) {
      regroup(generation, *settled, {picked.begin() + static_cast<ptrdiff_t>(present), picked.end()}, order);
      continue;
    }
    for (const Value& decision : std::span(picked).subspan(before)) {
      note_group(generation, decision, group_in(decision, placement, order));
    }
  }
  generation.result.reads_decisions = true;
  if (picked.empty()) {
    const std::string& home = inputs.clusters.hub_namespace();
    generation.result.lacks_decision = true;
    Diagnostic error = error_at(position, "this matches no PlacementDecision in the namespace {}", home);
    const std::string_view own = namespace_of(generation.result.set);
    if (own != home) error.hint = fmt::format("if Argo CD's namespace is {0}, pass --hub-namespace {0}", own);
    throw Error(error);
  }
  return picked;
}

std::vector<Value> pick_resources(Generation& generation, const DuckType& type, const DecisionFilter& filter) {
  const std::string& ns = generation.inputs.clusters.hub_namespace();
  const Rows* all = generation.ask(about_hub(type.api_version, type.resource, ns), filter.position());
  std::vector<Value> picked;
  if (all == nullptr) return picked;
  std::ranges::copy_if(*all, std::back_inserter(picked), std::cref(filter));
  if (picked.empty())
    throw Error(filter.position(), "this matches none of the {} in the namespace {}", type.resource, ns);
  for (const Value& resource : picked) {
    if (!resource["status"].is_null()) continue;
    throw Error(filter.position(), "{}/{} has no status yet", type.resource, name_of(resource));
  }
  return picked;
}

/// A misspelt key must not look like a decision for no cluster.
std::span<const Value> entries_of(const Value& resource, const DuckType& type, Position position) {
  const Value& entries = resource["status"][type.list_key];
  const auto names_cluster = [&](const Value& entry) { return !scalar_text(entry[type.match_key]).empty(); };
  if (type.is_placement_decision && resource["status"].empty()) return {};
  if (!entries.is_list() || !std::ranges::all_of(entries.items(), names_cluster)) {
    throw Error(position, "status.{} of {}/{} is not a list of entries with {}", type.list_key, type.resource,
                name_of(resource), type.match_key);
  }
  return entries.items();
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
  const DuckType type = DuckType::named(generation, generator["configMapRef"]);
  const DecisionFilter filter(generator);
  const std::vector<Value> picked =
      type.is_placement_decision ? pick_decisions(generation, filter) : pick_resources(generation, type, filter);
  Rows rows;
  for (const Value& decision : picked) {
    for (const Value& entry : entries_of(decision, type, generator.position_of("configMapRef"))) {
      const std::string name = scalar_text(entry[type.match_key]);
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
