#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fleet/holds.hpp"
#include "sync/health.hpp"

namespace drover::server::own {

enum class SyncState : uint8_t { Synced, OutOfSync, Unknown };

struct Problem {
  std::string id;  ///< the same wherever the cause is the same
  std::string message;
  std::string cause;  ///< the message without what differs from cluster to cluster
  Severity severity = Severity::Error;
};

/// What the fleet's overview needs of one Application.
struct FleetEntry {
  std::string name;
  std::string project;
  std::string set;      ///< empty if none owns it
  std::string cluster;  ///< the destination as it is written, if that names no known cluster
  std::string pattern;  ///< the name with "*" for the cluster's; empty if that is no part of it
  Value labels;
  Value destination;
  sync::Health::Status health = sync::Health::Status::Unknown;
  SyncState sync = SyncState::Unknown;
  std::optional<fleet::Hold> hold;
  std::vector<Problem> problems;

  static FleetEntry of(const Value& application, const fleet::Clusters& clusters, Time now);
};

/// Null if it names none.
const fleet::Cluster* cluster_at(const Value& destination, const fleet::Clusters& clusters);
/// As in FleetEntry.
std::string_view cluster_name_at(const Value& destination, const fleet::Clusters& clusters);

}  // namespace drover::server::own
