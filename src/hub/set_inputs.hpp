#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "fleet/appset/appset.hpp"
#include "hub/placement_keeper.hpp"

namespace drover::hub {

/// What the sets last read, besides the hub's objects. Most commits, and most changes to a cluster's status, leave it
/// as it is, and then no set need be generated again.
class SetInputs {
 public:
  /// Nothing holds.
  SetInputs() = default;
  SetInputs(PlacementKeeper::Placements placements, const std::vector<fleet::SettledSet>& sets);

  bool decisions_hold(const std::vector<fleet::SettledPlacement>& placements) const;
  net::Task<bool> files_hold(std::shared_ptr<source::Repositories> repositories) const;

 private:
  PlacementKeeper::Placements placements_;
  std::vector<std::function<bool(source::Repositories&)>> files_;
};

/// Whether a change to an Application is only one of those that no set reads: to its release, or a request to its
/// worker.
bool concerns_no_set(const Value& before, const Value& after);

}  // namespace drover::hub
