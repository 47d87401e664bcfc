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

  bool has_losers() const { return wanted < eligible.size(); }
};

struct FixedScores {
  std::vector<int64_t> values;  ///< one for each eligible cluster, before weighting
  Time expire = Time::max();    ///< when the first of them runs out
};

FixedScores fixed_scores(const Prioritizer& prioritizer, const ClusterList& eligible, const Candidates& candidates,
                         Time now);
/// For Steady or Balance. Here and below, `uses` counts everyone else's decisions for each cluster. It may run past the
/// last candidate, for clusters that are gone.
std::vector<int64_t> moving_scores(Prioritizer::Kind kind, const ClusterList& eligible, const ClusterList& current,
                                   const std::vector<int64_t>& uses);

/// Fills in the weights and `scores`. Answers when an add-on's score next runs out, or Time::max().
Time add_scores(Contest& contest, std::span<const Prioritizer> prioritizers, const Candidates& candidates, Time now);

/// Each total is negated, so that sorting puts the best first, and then the smaller name.
using Ranking = std::vector<std::pair<int64_t, ClusterIndex>>;
/// Not yet sorted.
Ranking ranking_of(const Contest& contest, const ClusterList& current, const std::vector<int64_t>& uses);
ClusterList choose(const Contest& contest, const ClusterList& current, const std::vector<int64_t>& uses);
void count_uses(std::vector<int64_t>& uses, const ClusterList& chosen, int64_t change);

/// Chooses for contests that have losers, until none would choose differently.
void schedule(std::span<Contest* const> contests, const std::vector<int64_t>& uses);

}  // namespace drover::fleet::placement
