#include "fleet/placement/board.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "fleet/placement/conclusion.hpp"
#include "fleet/placement/decisions.hpp"
#include "object/identity.hpp"

namespace drover::fleet {
namespace placement {
namespace {

/// Another scheduler's reasons are not known, so any cluster's outage may be why it is left out.
SettledPlacement as_stored(const Value& placement, const std::vector<Value>& decisions, const Candidates& candidates) {
  ClusterList in_outage;
  for (ClusterIndex index = 0; index < candidates.size(); ++index) {
    if (candidates[index].in_outage) in_outage.push_back(index);
  }
  return {.placement = placement,
          .decisions = decisions,
          .lost_to_outage = names_left_out(in_outage, clusters_in(decisions, candidates), candidates)};
}

}  // namespace

bool is_switched_off(const Value& placement) {
  return annotations_of(placement)["cluster.open-cluster-management.io/experimental-scheduling-disable"] == "true";
}

bool Board::take_placements(const HubObjects& hub, const Delta& delta, Stored& stored) {
  std::map<std::string, Entrant> earlier = std::exchange(entrants_, {});
  for (const Value& placement : hub.all(HubKind::Placement)) {
    if (is_terminating(placement) || is_switched_off(placement)) continue;
    const std::string key = key_of(placement);
    Offer offer = offer_in(hub, namespace_of(placement));
    auto known = earlier.extract(key);
    if (!known || uid_of(known.mapped().placement) != uid_of(placement)) {
      entrants_.try_emplace(key, placement, std::move(offer), clusters_in(stored[key], candidates_), candidates_);
      if (decider_ == Decider::Drover) entrants_.at(key).set_aside = set_aside_in(stored[key], candidates_);
      followers_.erase(key);
    } else if (Entrant& entrant = known.mapped(); entrant.is_for(placement, offer)) {
      entrant.placement = placement;
      entrant.notice(delta, candidates_);
      entrants_.insert(std::move(known));
    } else {
      entrants_.try_emplace(key, placement, std::move(offer), delta.follow(entrant.contest.chosen), candidates_);
      entrants_.at(key).set_aside = delta.follow(entrant.set_aside);
    }
  }
  for (const auto& [key, entrant] : earlier) followers_.erase(key);
  return !earlier.empty();
}

std::vector<int64_t> Board::count_others(const Stored& stored) const {
  std::vector<int64_t> uses(candidates_.size());
  std::map<std::string_view, int64_t> gone;
  for (const auto& [key, decisions] : stored) {
    if (entrants_.contains(key)) continue;
    for (const std::string_view name : names_in(decisions)) {
      const std::optional<ClusterIndex> index = candidates_.find(name);
      ++(index ? uses[*index] : gone[name]);
    }
  }
  for (const auto& [name, count] : gone) uses.push_back(count);
  return uses;
}

void Board::choose(bool uses_changed, Time now) {
  for (auto& [key, entrant] : entrants_) {
    if (!entrant.is_stale(now)) continue;
    const ClusterList earlier = entrant.contest.chosen;
    entrant.enter(candidates_, now);
    recomputed_.insert(key);
    Contest& contest = entrant.contest;
    if (!contest.has_losers()) contest.chosen = contest.eligible;
    if (contest.has_losers() || contest.chosen != earlier) uses_changed = true;
  }
  std::vector<Contest*> open;
  std::vector<int64_t> uses = other_uses_;
  for (auto& [key, entrant] : entrants_) {
    Contest& contest = entrant.contest;
    if (contest.has_losers() && (recomputed_.contains(key) || (uses_changed && contest.balance_weight != 0))) {
      open.push_back(&contest);
      recomputed_.insert(key);
    } else {
      count_uses(uses, contest.chosen, 1);
    }
  }
  schedule(open, uses);
}

std::vector<SettledPlacement> Board::decide(const HubObjects& hub, Time now) {
  Stored stored;
  for (const Value& decision : hub.all(HubKind::PlacementDecision)) {
    stored[placement_key_of(decision)].push_back(decision);
  }
  const Delta delta = candidates_.update(hub);
  const bool some_went = take_placements(hub, delta, stored);
  recomputed_.clear();
  if (decider_ == Decider::Ocm) {
    for (auto& [key, entrant] : entrants_) {
      if (followers_[key].follow(entrant, stored[key], candidates_, now)) recomputed_.insert(key);
    }
  } else {
    const std::vector<int64_t> earlier = std::exchange(other_uses_, count_others(stored));
    choose(some_went || delta.renumbered || earlier != other_uses_, now);
    for (const std::string& key : recomputed_) {
      Entrant& entrant = entrants_.at(key);
      entrant.result = conclude(entrant, candidates_, hub, now);
      entrant.remember(candidates_);
    }
  }

  std::vector<SettledPlacement> results;
  for (const Value& placement : hub.all(HubKind::Placement)) {
    if (is_terminating(placement)) continue;
    const std::string key = key_of(placement);
    results.push_back(is_switched_off(placement) ? as_stored(placement, stored[key], candidates_)
                                                 : entrants_.at(key).result);
  }
  return results;
}

const Entrant* Board::entrant(const std::string& key) const {
  const auto found = entrants_.find(key);
  return found == entrants_.end() ? nullptr : &found->second;
}

std::vector<int64_t> Board::uses_apart_from(const Entrant& entrant) const {
  std::vector<int64_t> uses = other_uses_;
  for (const auto& [key, other] : entrants_) {
    if (&other != &entrant) count_uses(uses, other.contest.chosen, 1);
  }
  return uses;
}

}  // namespace placement

std::string placement_key_of(const Value& decision) {
  return fmt::format("{}/{}", namespace_of(decision), labels_of(decision)[placement_label].text());
}

std::vector<SettledPlacement> decide_placements(const HubObjects& hub, Time now) {
  return placement::Board().decide(hub, now);
}

}  // namespace drover::fleet
