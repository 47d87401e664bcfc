#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "fleet/hub_objects.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet {

/// On a PlacementDecision: the name of its Placement.
constexpr std::string_view placement_label = "cluster.open-cluster-management.io/placement";
/// The key of the Placement that a PlacementDecision belongs to.
std::string placement_key_of(const Value& decision);

struct SettledPlacement {
  Value placement;  ///< as given, with its new status. A condition that still holds keeps its time
  /// All that it should have, with labels and status and no ownerReferences. Any other with its label is obsolete.
  std::vector<Value> decisions;
  /// An error means that it is misconfigured, and that generators must not believe its decisions.
  Diagnostics diagnostics;
  /// Clusters that it could have chosen, were they not unreachable or unavailable. Where OCM decides, also those
  /// that OCM has yet to choose.
  std::set<std::string> lost_to_outage;
  /// When a toleration or a score that it relies on runs out.
  std::optional<Time> again;
};

/// Decides every Placement, in order of key. Deciding again on the result changes nothing.
std::vector<SettledPlacement> decide_placements(const HubObjects& hub, Time now);

}  // namespace drover::fleet
