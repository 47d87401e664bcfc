#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fleet/placement/placement.hpp"
#include "fleet/placement/scheduler.hpp"

namespace drover::fleet::placement {

/// How far a cluster gets through a Placement's sets and predicates.
enum class Fit : uint8_t {
  Outside,
  Unmatched,
  Unwell,  ///< unmatched, but perhaps only for its outage
  Matched,
};

/// The bindings in a Placement's namespace, each with its set, or with null if that does not exist.
using Offer = std::vector<std::pair<Value, Value>>;
Offer offer_in(const HubObjects& hub, std::string_view ns);

/// Whether a Placement's spec lets it use a set of this name.
bool names_set(const Value& spec, std::string_view name);

/// Whether two versions of a Placement differ in no more than their status.
bool asks_the_same(const Value& one, const Value& other);

/// One Placement, and what has been worked out for it. It is kept up to date cluster by cluster.
class Entrant {
 public:
  Entrant(Value given, Offer offered, ClusterList chosen, const Candidates& candidates);

  /// Whether these are still what it was made from.
  bool is_for(const Value& given, const Offer& offered) const;
  /// Looks at the clusters that changed, and becomes stale only if one of them can change its result.
  void notice(const Delta& delta, const Candidates& candidates);
  bool is_stale(Time now) const { return stale || again <= now; }
  /// Makes `contest` anew, with its last choice as the one to start from.
  void enter(const Candidates& candidates, Time now);
  /// Notes in `set_aside` and in `result` which clusters the result has only set aside.
  void remember(const Candidates& candidates);

  Value placement;
  Offer offer;
  std::optional<std::vector<ClusterSet>> sets;  ///< those that it may use, unless they could not be read
  std::optional<Rules> rules;                   ///< unless it is misconfigured
  Diagnostics faults;
  std::vector<Fit> fits;  ///< by ClusterIndex

  bool stale = true;
  /// Dropped only for a misconfiguration, or for an outage that would make them new. They still count as chosen before.
  ClusterList set_aside;
  ClusterList chosen_before;
  Contest contest;
  ClusterList spared;     ///< eligible only because they were chosen before
  ClusterList in_outage;  ///< that it could choose, but for their outage
  Time again = Time::max();
  SettledPlacement result;

 private:
  void read(const Candidates& candidates);
  Fit fit_of(const Candidate& cluster) const;
  void renumber(const Delta& delta, size_t count);
  void admit(ClusterIndex index, const Candidate& cluster, Time now);

  bool too_costly_ = false;  ///< on some cluster, which the next change may mend
};

}  // namespace drover::fleet::placement
