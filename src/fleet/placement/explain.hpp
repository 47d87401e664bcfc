#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "fleet/hub_objects.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet {

/// Why one Placement does or does not choose one cluster. The steps after the one that ruled it out are empty.
struct ClusterVerdict {
  enum class Reason : uint8_t {
    Chosen,
    Misconfigured,     ///< the Placement chooses nothing; see its diagnostics
    DecidedElsewhere,  ///< scheduling is switched off, and the stored decisions leave the cluster out
    BeingDeleted,
    OutsideSets,
    NoPredicateMatches,
    Tainted,
    Outranked,
  };

  /// A ManagedClusterSet that holds the cluster.
  struct Set {
    std::string name;
    Position position;
    bool bound = false;  ///< to the Placement's namespace
    bool named = false;  ///< by `clusterSets`, or that is empty
  };
  /// The first requirement of one predicate that the cluster does not meet.
  struct Unmet {
    size_t predicate = 0;     ///< its place in `predicates`, from 0
    std::string requirement;  ///< "label env in (prod, stage)", or a CEL expression
    std::string found;        ///< "it is dev", "it is absent", or how the expression failed
    Position position;
  };
  struct Taint {
    Value taint;
    bool bars = false;
    std::optional<Time> tolerated_until;  ///< if only for a time, which may have passed
  };
  struct Score {
    std::string prioritizer;
    int64_t score = 0;
    int64_t weight = 0;
  };

  std::string cluster;
  Reason reason = Reason::Chosen;
  std::string summary;  ///< the reason as a clause: "it is in none of the sets that are bound to the namespace"
  Position position;    ///< the line that settles it

  std::vector<Set> sets;
  std::optional<size_t> matched_predicate;
  std::vector<Unmet> unmet;  ///< for each predicate before the one that matched, or for all
  std::vector<Taint> taints;
  /// These three are filled in only where more clusters are eligible than wanted.
  std::vector<Score> scores;
  int64_t total = 0;
  std::optional<size_t> rank;  ///< from 1

  bool chosen() const { return reason == Reason::Chosen; }
};

struct PlacementExplanation {
  Diagnostics diagnostics;
  std::optional<size_t> wanted;  ///< `numberOfClusters`
  size_t eligible = 0;
  std::vector<ClusterVerdict> clusters;  ///< one for each ManagedCluster, by name
};

/// Decides as `decide_placements` does, and gives one Placement's reasons. Throws Error if `hub` does not hold it.
PlacementExplanation explain_placement(const HubObjects& hub, std::string_view ns, std::string_view name, Time now);

}  // namespace drover::fleet
