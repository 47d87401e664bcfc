#include "fleet/placement/conclusion.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/conditions.hpp"
#include "fleet/placement/decisions.hpp"
#include "object/identity.hpp"

namespace drover::fleet::placement {
namespace {

bool is_any_set_bound(const Entrant& entrant) {
  return std::ranges::any_of(entrant.offer, [](const auto& bound) { return bound.second.is_map(); });
}

size_t count_members(const Entrant& entrant) {
  return entrant.fits.size() - std::ranges::count(entrant.fits, Fit::Outside);
}

Condition satisfaction(const Entrant& entrant) {
  constexpr std::string_view type = "PlacementSatisfied";
  if (entrant.sets) {
    if (!is_any_set_bound(entrant)) {
      return {type, "False", "NoManagedClusterSetBindings", "No ManagedClusterSet is bound to the namespace"};
    }
    if (entrant.sets->empty()) {
      return {type, "False", "NoIntersection", "None of its clusterSets is bound to the namespace"};
    }
    if (count_members(entrant) == 0) {
      return {type, "False", "AllManagedClusterSetsEmpty", "Its ManagedClusterSets have no members"};
    }
  }
  const size_t chosen = entrant.contest.chosen.size();
  if (chosen == 0) return {type, "False", "NoManagedClusterMatched", "No cluster was chosen"};
  const size_t wanted = entrant.contest.wanted;
  if (wanted <= chosen) return {type, "True", "AllDecisionsScheduled", "Chose " + count_of(chosen, "cluster")};
  return {type, "False", "NotAllDecisionsScheduled", fmt::format("Chose {} of {} clusters", chosen, wanted)};
}

// The message has no position, so that the status is the same whether the Placement came from a file or not.
Condition misconfiguration(const Diagnostics& diagnostics) {
  constexpr std::string_view type = "PlacementMisconfigured";
  const auto error = std::ranges::find(diagnostics, Severity::Error, &Diagnostic::severity);
  if (error == diagnostics.end()) return {type, "False", "Succeedconfigured", "The spec is valid"};
  return {type, "True", "Misconfigured", error->message};
}

void warn_of_unbound_sets(const Entrant& entrant, const HubObjects& hub, Diagnostics& diagnostics) {
  const Value& placement = entrant.placement;
  const std::string_view ns = namespace_of(placement);
  const Value& named = placement["spec"]["clusterSets"];
  for (const Value& name : named.items()) {
    if (std::ranges::count(*entrant.sets, name.text(), &ClusterSet::name) > 0) continue;
    const bool has_binding = hub.find(HubKind::ManagedClusterSetBinding, ns, name.text()) != nullptr;
    Diagnostic& warning = diagnostics.emplace_back(
        has_binding ? warning_at("unbound-set", name.position(), "there is no ManagedClusterSet \"{}\"", name.text())
                    : warning_at("unbound-set", name.position(), "the set \"{}\" is not bound to the namespace {}",
                                 name.text(), ns));
    if (!has_binding) warning.hint = fmt::format("add a ManagedClusterSetBinding named {} there", name.text());
  }
  if (named.empty() && !is_any_set_bound(entrant)) {
    diagnostics.push_back(warning_at("unbound-set", position_of_name(placement),
                                     "Placement \"{}\" selects nothing: no set is bound to the namespace {}",
                                     name_of(placement), ns));
  }
}

/// Where the choice ends up empty, and why.
std::pair<Position, std::string> why_empty(const Entrant& entrant, const Candidates& candidates) {
  const Value& placement = entrant.placement;
  if (count_members(entrant) == 0) return {position_of_name(placement), "its sets have no members"};
  if (std::ranges::count(entrant.fits, Fit::Matched) > 0) {
    return {position_of_name(placement), "each cluster that matches has a taint that it does not tolerate"};
  }
  // The cluster that gets furthest shows the requirement that none passes.
  const ClusterSelector& predicate = entrant.rules->predicates.front();
  const Requirement* hurdle = nullptr;
  const Candidate* furthest = nullptr;
  for (ClusterIndex index = 0; index < candidates.size(); ++index) {
    const Requirement* unmet = entrant.fits[index] == Fit::Outside ? nullptr : predicate.first_unmet(candidates[index]);
    if (unmet == nullptr || (hurdle != nullptr && unmet <= hurdle)) continue;
    hurdle = unmet;
    furthest = &candidates[index];
  }
  return {hurdle->position(),
          fmt::format("no cluster {}meets {} (on {}, {})", hurdle == predicate.requirements.data() ? "" : "also ",
                      hurdle->text(), furthest->name.text(), hurdle->found_in(*furthest))};
}

void warn(const Entrant& entrant, const Candidates& candidates, SettledPlacement& result) {
  const Value& placement = entrant.placement;
  if (!result.lost_to_outage.empty()) {
    Diagnostic& warning = result.diagnostics.emplace_back(warning_at(
        "outage", position_of_name(placement), "Placement \"{}\" leaves out {} in an outage, such as {}",
        name_of(placement), count_of(result.lost_to_outage.size(), "cluster"), *result.lost_to_outage.begin()));
    warning.hint = "nothing is uninstalled there; to keep them selected, tolerate the unreachable taint";
  } else if (entrant.contest.eligible.empty() && entrant.rules->wanted != 0 && !entrant.sets->empty() &&
             candidates.size() > 0) {
    const auto [position, reason] = why_empty(entrant, candidates);
    result.diagnostics.push_back(
        warning_at("empty-placement", position, "Placement \"{}\" selects nothing: {}", name_of(placement), reason));
  }
  if (entrant.contest.restless) {
    result.diagnostics.push_back(warning_at("restless-placement", placement["spec"].position_of("prioritizerPolicy"),
                                            "these weights never settle, so Placement \"{}\" keeps its clusters",
                                            name_of(placement)));
  }
}

}  // namespace

std::set<std::string> names_left_out(const ClusterList& clusters, const ClusterList& chosen,
                                     const Candidates& candidates) {
  std::set<std::string> names;
  for (const ClusterIndex index : clusters) {
    if (!std::ranges::binary_search(chosen, index)) names.insert(candidates[index].name.string());
  }
  return names;
}

SettledPlacement conclude(const Entrant& entrant, const Candidates& candidates, const HubObjects& hub, Time now) {
  const ClusterList& chosen = entrant.contest.chosen;
  SettledPlacement result{.placement = entrant.placement,
                          .diagnostics = entrant.faults,
                          .lost_to_outage = names_left_out(entrant.in_outage, chosen, candidates)};
  if (entrant.again != Time::max()) result.again = entrant.again;
  Decisions decisions = write_decisions(entrant.placement, chosen, candidates, hub, result.diagnostics);
  result.decisions = std::move(decisions.objects);
  // Without any cluster, the inputs are not those that describe the fleet.
  if (entrant.sets && candidates.size() > 0) warn_of_unbound_sets(entrant, hub, result.diagnostics);
  if (entrant.rules) warn(entrant, candidates, result);

  set_condition(result.placement, misconfiguration(result.diagnostics), now);
  set_condition(result.placement, satisfaction(entrant), now);
  Value& status = result.placement.edit("status");
  status.set("decisionGroups", std::move(decisions.groups));
  status.erase("numberOfSelectedClusters");
  if (!chosen.empty()) status.set("numberOfSelectedClusters", chosen.size());
  return result;
}

}  // namespace drover::fleet::placement
