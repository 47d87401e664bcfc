#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "value/value.hpp"

// What a cluster says about itself, and what that makes of its ManagedCluster.
namespace drover::hub {

struct ClusterReport {
  enum class State : uint8_t { Available, Unavailable, Unreachable };

  State state = State::Available;
  std::string problem;  ///< unless it is available; the rest is only for one that is
  std::string version;
  std::optional<std::vector<Value>> nodes;   ///< unless they may not be read
  std::optional<std::vector<Value>> claims;  ///< its ClusterClaims, if it has that kind
  bool is_recent = false;  ///< the problem shows, and is too young to bring the taint that moves Placements
};

/// A Node with only the fields that a report needs, so that a heartbeat is no change.
Value node_facts(const Value& node);

/// The ManagedCluster with its status, outage taints and vendor label made true. Doing it again changes nothing.
Value with_report(Value managed_cluster, const ClusterReport& report, Time now);

/// Whether OCM's hub or agent has taken the ManagedCluster on.
bool is_kept_by_ocm(const Value& managed_cluster);

}  // namespace drover::hub
