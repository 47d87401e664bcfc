#pragma once

#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "fleet/appset/appset.hpp"
#include "fleet/clusters.hpp"
#include "fleet/hub_objects.hpp"
#include "fleet/placement/placement.hpp"
#include "source/repositories.hpp"

namespace drover::fleet {

/// What the hub should hold. Objects that are being deleted are left out.
struct Settled {
  std::vector<SettledPlacement> placements;
  std::vector<SettledSet> sets;
  /// When the answer may change with no change to an object or a repository.
  std::optional<Time> again;
};

/// One pass over the ApplicationSets, once the Placements are decided. It blocks while Git generators fetch.
///
/// Stored Applications are read only for their ownerReferences: of two sets that yield one name, the owner keeps it.
Settled settle(const HubObjects& hub, const Clusters& clusters, source::Repositories& repositories,
               std::vector<SettledPlacement> placements, const Answers& answers = {});

}  // namespace drover::fleet
