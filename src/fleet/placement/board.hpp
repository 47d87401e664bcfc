#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "fleet/placement/entrant.hpp"
#include "fleet/placement/follower.hpp"

namespace drover::fleet::placement {

/// Who writes the PlacementDecisions.
enum class Decider : uint8_t { Drover, Ocm };

/// Decides all Placements time after time, and does again only what a change can affect.
///
/// The stored decisions are only where it starts. From then on it goes by its own, so it is not misled by a write
/// that is half done.
class Board {
 public:
  explicit Board(Decider decider = Decider::Drover) : decider_(decider) {}

  /// Every Placement, in order of key. One that was not worked out again shares its values with the last answer.
  std::vector<SettledPlacement> decide(const HubObjects& hub, Time now);

  /// The keys of the Placements that the last call worked out again.
  const std::set<std::string>& recomputed() const { return recomputed_; }
  const Candidates& candidates() const { return candidates_; }
  /// Null for one whose scheduling is switched off.
  const Entrant* entrant(const std::string& key) const;
  /// How often everyone else chose each cluster.
  std::vector<int64_t> uses_apart_from(const Entrant& entrant) const;

 private:
  using Stored = std::map<std::string, std::vector<Value>>;

  /// Answers whether a Placement went.
  bool take_placements(const HubObjects& hub, const Delta& delta, Stored& stored);
  std::vector<int64_t> count_others(const Stored& stored) const;
  void choose(bool uses_changed, Time now);

  Decider decider_;
  Candidates candidates_;
  std::map<std::string, Entrant> entrants_;
  std::map<std::string, Follower> followers_;
  std::vector<int64_t> other_uses_;  ///< by the decisions that are no entrant's
  std::set<std::string> recomputed_;
};

/// Whether an annotation leaves the Placement to some other scheduler.
bool is_switched_off(const Value& placement);

}  // namespace drover::fleet::placement
