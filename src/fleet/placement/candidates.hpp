#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/clock.hpp"
#include "fleet/hub_objects.hpp"

namespace drover::fleet::placement {

/// A place in Candidates. A smaller one means a smaller name, so sorting by it sorts by name.
using ClusterIndex = uint32_t;
/// Sorted, with no repeats.
using ClusterList = std::vector<ClusterIndex>;

enum class Resource : uint8_t { Cpu, Memory };

/// A ManagedCluster, in the form that every Placement reads.
struct Candidate {
  Value name;
  Value labels;
  Value claims;  ///< as a map
  Value taints;
  std::array<std::optional<double>, 2> allocatable;  ///< by Resource
  bool in_outage = false;
  Value decision;  ///< its entry in a PlacementDecision, shared by all of them
};

bool is_outage(const Value& taint);

struct AddOnScore {
  int64_t value = 0;
  std::optional<Time> expires;  ///< the first second at which it counts 0
};

/// The hub's ManagedClusters, and what is worked out once for all Placements.
class Candidates {
 public:
  explicit Candidates(const HubObjects& hub);

  size_t size() const { return clusters_.size(); }
  const Candidate& operator[](ClusterIndex index) const { return clusters_[index]; }
  std::optional<ClusterIndex> find(std::string_view name) const;

  /// Throws Error for a set with a bad selector.
  const ClusterList& members(const Value& set);
  /// One for each cluster.
  const std::vector<AddOnScore>& scores(const std::string& resource, const std::string& score);

 private:
  const HubObjects& hub_;
  std::vector<Candidate> clusters_;
  std::unordered_map<std::string_view, ClusterIndex> by_name_;
  std::map<std::string, ClusterList> members_;
  std::map<std::pair<std::string, std::string>, std::vector<AddOnScore>> scores_;
};

}  // namespace drover::fleet::placement
