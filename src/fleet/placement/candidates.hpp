#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "fleet/hub_objects.hpp"

namespace drover::fleet::placement {

/// A place in Candidates. A smaller one means a smaller name, so sorting by it sorts by name.
using ClusterIndex = uint32_t;
/// Sorted, with no repeats.
using ClusterList = std::vector<ClusterIndex>;

enum class Resource : uint8_t { Cpu, Memory };

/// A ManagedCluster, in the form that every Placement reads.
struct Candidate {
  Value object;
  Value scores;  ///< the status of each of its AddOnPlacementScores, by name
  Value name;
  Value labels;
  Value claims;  ///< as a map
  Value taints;
  std::array<std::optional<double>, 2> allocatable;  ///< by Resource
  bool in_outage = false;
  Value decision;  ///< its entry in a PlacementDecision, shared by all of them
};

/// How the candidates differ from those before.
struct Delta {
  /// A cluster that came, went or was edited.
  struct Change {
    std::optional<ClusterIndex> before;
    std::optional<ClusterIndex> after;
    bool health = false;  ///< its taints, or whether it is in an outage
    bool merits = false;  ///< what prioritizers read
    bool traits = false;  ///< its labels or claims
  };

  std::vector<Change> changes;
  /// Whether clusters came or went, so that the others have new places.
  bool renumbered = false;
  std::vector<std::optional<ClusterIndex>> places;  ///< each earlier cluster's new place

  /// The list in the new places, without the clusters that went.
  ClusterList follow(const ClusterList& earlier) const;
};

/// The hub's ManagedClusters, apart from those that are being deleted.
class Candidates {
 public:
  Delta update(const HubObjects& hub);

  size_t size() const { return clusters_.size(); }
  const Candidate& operator[](ClusterIndex index) const { return clusters_[index]; }
  std::optional<ClusterIndex> find(std::string_view name) const;

 private:
  std::vector<Candidate> clusters_;
};

}  // namespace drover::fleet::placement
