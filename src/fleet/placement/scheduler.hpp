#pragma once

#include <span>
#include <vector>

#include "fleet/placement/candidates.hpp"
#include "fleet/placement/rules.hpp"

namespace drover::fleet::placement {

/// One Placement's part in the choice.
struct Contest {
  ClusterList eligible;  ///< in its sets, matching its predicates, and with every taint tolerated
  size_t wanted = 0;
  /// For each eligible cluster, the scores that no decision changes. Needed only if some must lose.
  std::vector<int64_t> scores;
  int64_t steady_weight = 0;
  int64_t balance_weight = 0;

  ClusterList chosen;     ///< the earlier decisions going in, and the new ones coming out
  bool restless = false;  ///< its scores would move it for ever, so it was made to stay
};

/// Fills in the weights and `scores`. Answers when an add-on's score next runs out, or Time::max().
Time add_scores(Contest& contest, std::span<const Prioritizer> prioritizers, Candidates& candidates, Time now);

/// Chooses for all contests, until none would choose differently.
///
/// `other_uses` counts, for each cluster, the decisions that belong to no contest. It may run past the last
/// candidate, for clusters that are gone.
void schedule(std::span<Contest> contests, const std::vector<int64_t>& other_uses);

}  // namespace drover::fleet::placement
