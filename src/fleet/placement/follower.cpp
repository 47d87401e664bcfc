#include "fleet/placement/follower.hpp"

#include <algorithm>

#include "fleet/placement/conclusion.hpp"
#include "fleet/placement/decisions.hpp"
#include "object/identity.hpp"

namespace drover::fleet::placement {
namespace {

/// Decisions that have stood for this long are no longer being written.
constexpr std::chrono::seconds quiet_time(10);

/// Whether the decisions are those that the status describes.
bool add_up(const std::vector<Value>& decisions, const Value& status) {
  std::vector<std::string_view> names = names_in(decisions);
  std::ranges::sort(names);
  if (std::ranges::adjacent_find(names) != names.end()) return false;
  if (static_cast<int64_t>(names.size()) != status["numberOfSelectedClusters"].integer()) return false;
  return std::ranges::all_of(status["decisionGroups"].items(), [&](const Value& group) {
    std::vector<Value> own = decisions;
    std::erase_if(own, [&](const Value& decision) { return !lists(group["decisions"], name_of(decision)); });
    return own.size() == group["decisions"].size() &&
           static_cast<int64_t>(names_in(own).size()) == group["clusterCount"].integer();
  });
}

/// The clusters whose absence from the decisions is no decision against them.
std::set<std::string> not_given_up(const Entrant& entrant, const Candidates& candidates) {
  const Contest& contest = entrant.contest;
  ClusterList clusters = entrant.in_outage;
  // OCM is about to choose these, as after an outage.
  if (!contest.has_losers()) clusters.insert(clusters.end(), contest.eligible.begin(), contest.eligible.end());
  for (ClusterIndex index = 0; !entrant.rules && index < candidates.size(); ++index) {
    const Candidate& cluster = candidates[index];
    if (cluster.in_outage || entrant.result.lost_to_outage.contains(cluster.name.string())) clusters.push_back(index);
  }
  return names_left_out(clusters, contest.chosen, candidates);
}

}  // namespace

// The counts cannot show it when one cluster has come in and pushed another out of a full decision.
bool Follower::may_be_moving(const Entrant& entrant, const Candidates& candidates) const {
  if (!believed_ || std::max(believed_->size(), seen_.size()) < 2) return false;
  ClusterList missing;
  std::ranges::set_difference(clusters_in(*believed_, candidates), clusters_in(seen_, candidates),
                              std::back_inserter(missing));
  return std::ranges::any_of(missing, [&](ClusterIndex index) {
    return !entrant.rules || std::ranges::binary_search(entrant.contest.eligible, index);
  });
}

bool Follower::follow(Entrant& entrant, const std::vector<Value>& stored, const Candidates& candidates, Time now) {
  const Value& placement = entrant.placement;
  const bool due = entrant.result.again && *entrant.result.again <= now;
  // Without rules that drover can read, any cluster's outage may matter.
  if (entrant.rules && !entrant.is_stale(now) && !due && stored == seen_ && placement["status"] == status_)
    return false;
  status_ = placement["status"];
  if (std::exchange(seen_, stored) != stored) seen_at_ = now;

  entrant.enter(candidates, now);
  SettledPlacement result{placement};
  Time again = Time::max();
  if (const Value& fault = condition_of(placement, "PlacementMisconfigured"); fault["status"] == "True") {
    result.diagnostics.push_back(error_at(position_of_name(placement), "{}", fault["message"].text()));
  } else if (!add_up(stored, status_)) {
    if (!believed_) result.diagnostics.push_back(error_at({}, "its decisions do not agree with its status yet"));
  } else if (now < seen_at_ + quiet_time && may_be_moving(entrant, candidates)) {
    again = seen_at_ + quiet_time;
  } else {
    believed_ = stored;
  }
  result.decisions = believed_.value_or(stored);
  entrant.contest.chosen = clusters_in(result.decisions, candidates);
  if (entrant.contest.chosen != entrant.chosen_before) entrant.enter(candidates, now);
  result.lost_to_outage = not_given_up(entrant, candidates);
  if (again = std::min(again, entrant.again); again != Time::max()) result.again = again;
  entrant.result = std::move(result);
  return true;
}

}  // namespace drover::fleet::placement
