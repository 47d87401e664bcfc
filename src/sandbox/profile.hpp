#pragma once

#include <string>
#include <vector>

#include "value/value.hpp"

namespace drover::sandbox {

/// What a practice cluster pretends to be. Each is larger than the one before, and regions take turns.
struct Profile {
  std::string name;
  std::string region;
  int node_count;
  int smallest_node_cpus;

  /// Number 0 is the hub.
  static Profile of(int number);

  std::vector<Value> nodes() const;
  /// With the status that the nodes add up to.
  Value managed_cluster(const std::string& server) const;
};

}  // namespace drover::sandbox
