#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "access/caller.hpp"
#include "object/selector.hpp"
#include "server/own/fleet_entry.hpp"

// The matrix of applications by clusters, as one user sees it. docs/console.md describes its JSON.
namespace drover::server::own {

struct FleetFilter {
  std::vector<std::string> words;  ///< each is part of the name, set, project or cluster
  Selector labels;
  Selector cluster_labels;
  std::string set;
  std::string cluster;
  // These narrow the matrix, and leave the totals and problems as they are.
  std::string status;
  std::string problem;

  /// From a FleetQuery. Throws Error.
  static FleetFilter from(const Value& query);
};

struct FleetView {
  Value head = Value::map();          ///< a Fleet without its rows
  std::map<std::string, Value> rows;  ///< by id

  /// `entries` are sorted by name.
  static FleetView of(std::span<const FleetEntry* const> entries, const fleet::HubObjects& hub,
                      const fleet::Clusters& clusters, const FleetFilter& filter, const access::Caller& caller,
                      Time now);

  /// A Fleet with only the fields and rows that differ, and the ids of the rows that went. Empty if nothing differs.
  Value changes_since(const FleetView& earlier) const;
};

}  // namespace drover::server::own
