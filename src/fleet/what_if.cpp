#include "fleet/what_if.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "fleet/application.hpp"
#include "fleet/gitops_cluster.hpp"
#include "fleet/placement/decisions.hpp"
#include "fleet/settle.hpp"
#include "object/identity.hpp"
#include "object/selector.hpp"

namespace drover::fleet {
namespace {

using Kind = Consequences::Move::Kind;

void collect_generators(const Value& entries, std::string_view kind, std::vector<Value>& found) {
  for (const Value& entry : entries.items()) {
    if (entry.contains(kind)) found.push_back(entry[kind]);
    for (const std::string_view nest : {"matrix", "merge"}) collect_generators(entry[nest]["generators"], kind, found);
  }
}

/// The hub on one side of the change.
struct Side {
  Side(HubObjects hub, const std::string& hub_namespace, source::Repositories& repositories, Time now) {
    for (const Value& set : hub.all(HubKind::ApplicationSet)) {
      if (generators_of(set, "clusters").empty() && generators_of(set, "clusterDecisionResource").empty()) {
        hub.erase(HubKind::ApplicationSet, namespace_of(set), name_of(set));
      }
    }
    import_clusters(hub, hub_namespace, now);
    clusters = Clusters(hub, hub_namespace);
    settled = settle(hub, clusters, repositories, decide_placements(hub, now));
  }

  /// Unnamed if the destination leads nowhere.
  Cluster cluster_of(const Value& application) const {
    return clusters.destination_of(application).value_or(Cluster());
  }

  Clusters clusters;
  Settled settled;
};

void compare_choices(const Side& before, const Side& after, Consequences& result) {
  std::map<std::string, std::set<std::string_view>> earlier;
  for (const SettledPlacement& one : before.settled.placements) {
    const std::vector<std::string_view> names = placement::names_in(one.decisions);
    earlier[key_of(one.placement)] = {names.begin(), names.end()};
  }
  for (const SettledPlacement& one : after.settled.placements) {
    std::set<std::string_view>& dropped = earlier[key_of(one.placement)];
    for (const std::string_view name : placement::names_in(one.decisions)) {
      if (dropped.erase(name) == 0) result.choices.push_back({one.placement, std::string(name), true});
    }
    for (const std::string_view name : dropped) result.choices.push_back({one.placement, std::string(name), false});
  }
}

void compare_applications(const std::vector<Value>& earlier, const SettledSet& set, const Side& side,
                          Consequences& result) {
  const auto add = [&](Kind kind, const Value& application) {
    result.moves.push_back({kind, application, side.cluster_of(application).name, std::string(name_of(set.set))});
  };
  std::map<std::string_view, const Value*> dropped;
  for (const Value& application : earlier) dropped[name_of(application)] = &application;
  for (const Value& application : *set.applications.value) {
    const auto same = dropped.extract(name_of(application));
    if (!same) {
      add(Kind::Arrives, application);
    } else if (set.policy.may_update && *same.mapped() != application) {
      add(Kind::Changes, application);
    }
  }
  for (const auto& [name, application] : dropped) {
    if (!set.policy.may_delete || set.kept_clusters.contains(side.clusters.destination_id(*application))) continue;
    add(deletes_objects(*application, set.set) ? Kind::Leaves : Kind::LeavesObjects, *application);
  }
}

Value coordinate_of(std::string_view prioritizer) {
  constexpr std::string_view add_on = "AddOn ";
  if (!prioritizer.starts_with(add_on)) return Value::map({{"builtIn", prioritizer}});
  prioritizer.remove_prefix(add_on.size());
  const size_t slash = prioritizer.find('/');
  if (slash == std::string_view::npos) throw Error({}, "an add-on's score is named as \"AddOn RESOURCE/SCORE\"");
  const Value score =
      Value::map({{"resourceName", prioritizer.substr(0, slash)}, {"scoreName", prioritizer.substr(slash + 1)}});
  return Value::map({{"addOn", score}, {"type", "AddOn"}});
}

}  // namespace

Consequences foresee(HubObjects before, HubObjects after, const std::string& hub_namespace,
                     source::Repositories& repositories, Time now) {
  const Side was(std::move(before), hub_namespace, repositories, now);
  const Side will(std::move(after), hub_namespace, repositories, now);
  Consequences result;
  compare_choices(was, will, result);
  for (size_t index = 0; index < will.settled.sets.size(); ++index) {
    const SettledSet& earlier = was.settled.sets.at(index);
    const SettledSet& later = will.settled.sets[index];
    if (earlier.applications.value && later.applications.value) {
      compare_applications(*earlier.applications.value, later, will, result);
      continue;
    }
    const SettledSet& unknown = later.applications.value ? earlier : later;
    result.unknown.push_back({later.set, unknown.is_waiting ? "its generators ask a server"
                                                            : describe_errors(unknown.applications.diagnostics)});
  }
  std::ranges::stable_sort(result.moves, {}, &Consequences::Move::kind);
  return result;
}

Value with_weights(Value placement, const Value& weights) {
  constexpr int64_t heaviest = 10;
  for (const auto& [name, weight] : weights.entries()) {
    if (!weight.is_int() || weight.integer() < -heaviest || weight.integer() > heaviest) {
      throw Error({}, "the weight of {0} must be a whole number from -{1} to {1}", name.text(), heaviest);
    }
    const Value coordinate = coordinate_of(name.text());
    std::vector<Value>& entries = placement.edit("spec").edit("prioritizerPolicy").edit("configurations").edit_items();
    // A later weight replaces an earlier one for a built-in prioritizer, but would add to it for an add-on.
    std::erase_if(entries, [&](const Value& entry) {
      return coordinate.contains("addOn") && entry["scoreCoordinate"]["addOn"] == coordinate["addOn"];
    });
    entries.push_back(Value::map({{"scoreCoordinate", coordinate}, {"weight", weight}}));
  }
  return placement;
}

bool deletes_objects(const Value& application, const Value& remover) {
  // A set takes the finalizer off those that date from before it came to preserve their objects.
  if (SetPolicy::of(remover).preserve_resources && remover["spec"]["template"]["metadata"]["finalizers"].empty())
    return false;
  Diagnostics unsupported;
  const Application settings = Application::parse(application, unsupported);
  return settings.cascades && !settings.options.never_delete;
}

std::vector<Value> generators_of(const Value& set, std::string_view kind) {
  std::vector<Value> found;
  collect_generators(set["spec"]["generators"], kind, found);
  return found;
}

bool reads_placement(const Value& set, const Value& placement) {
  const Value labels = Value::map({{placement_label, name_of(placement)}});
  const auto picks_it = [&](const Value& generator) {
    const auto selector = attempt({}, [&](Diagnostics&) { return Selector::from(generator["labelSelector"]); });
    return selector.value && !selector.value->empty() && selector.value->matches(labels);
  };
  return namespace_of(set) == namespace_of(placement) &&
         std::ranges::any_of(generators_of(set, "clusterDecisionResource"), picks_it);
}

}  // namespace drover::fleet
