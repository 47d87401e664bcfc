#pragma once

#include <optional>
#include <vector>

#include "fleet/placement/entrant.hpp"

namespace drover::fleet::placement {

/// Reads the decisions that OCM writes for one Placement as one snapshot.
///
/// OCM writes them one by one, and the status last, so a cluster that moves between two is in neither for a moment.
class Follower {
 public:
  /// Sets the entrant's result from the stored decisions. False if there was nothing to do.
  bool follow(Entrant& entrant, const std::vector<Value>& stored, const Candidates& candidates, Time now);

 private:
  bool may_be_moving(const Entrant& entrant, const Candidates& candidates) const;

  Value status_;
  std::vector<Value> seen_;
  Time seen_at_;
  std::optional<std::vector<Value>> believed_;
};

}  // namespace drover::fleet::placement
