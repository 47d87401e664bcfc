#pragma once

#include <set>
#include <string>

#include "fleet/placement/entrant.hpp"

namespace drover::fleet::placement {

/// The entrant's choice as decisions, status and diagnostics.
SettledPlacement conclude(const Entrant& entrant, const Candidates& candidates, const HubObjects& hub, Time now);

/// The names of those in `clusters` that are not in `chosen`.
std::set<std::string> names_left_out(const ClusterList& clusters, const ClusterList& chosen,
                                     const Candidates& candidates);

}  // namespace drover::fleet::placement
