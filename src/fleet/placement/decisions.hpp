#pragma once

#include <vector>

#include "fleet/placement/candidates.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet::placement {

/// On a Placement's first decision: the clusters that it has only set aside, so that a restart does not forget them.
constexpr std::string_view set_aside_annotation = "drover.io/set-aside";

/// Each entry's cluster, in order.
std::vector<std::string_view> names_in(const std::vector<Value>& decisions);
/// Those of them that are candidates.
ClusterList clusters_in(const std::vector<Value>& decisions, const Candidates& candidates);

ClusterList set_aside_in(const std::vector<Value>& decisions, const Candidates& candidates);
void write_set_aside(std::vector<Value>& decisions, const ClusterList& clusters, const Candidates& candidates);

struct Decisions {
  std::vector<Value> objects;
  Value groups = Value::list();  ///< for `status.decisionGroups`
};

/// Divides the chosen clusters into groups, and the groups into PlacementDecisions.
/// A bad group setting is reported, and leaves only the groups before it.
Decisions write_decisions(const Value& placement, const ClusterList& chosen, const Candidates& candidates,
                          const HubObjects& hub, Diagnostics& diagnostics);

/// What `clustersPerDecisionGroup` comes to when `total` clusters are chosen. Throws Error.
size_t group_size(const Value& setting, size_t total);

}  // namespace drover::fleet::placement
