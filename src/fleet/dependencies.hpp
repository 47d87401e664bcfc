#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// Applications that wait for others on their cluster.
namespace drover::fleet {

/// Names Applications, separated by commas, as NAME or NAMESPACE/NAME.
constexpr std::string_view depends_on_annotation = "drover.io/depends-on";

/// Their keys, sorted.
std::vector<std::string> dependencies_of(const Value& application);

struct Neighbour {
  Value application;
  std::string cluster;  ///< its Cluster::id, or empty if that is unknown
};

using FindNeighbour = std::function<std::optional<Neighbour>(const std::string& key)>;

/// What makes waiting hopeless: a malformed name, a dependency on another cluster, or a circle through this one.
/// An Application that `find` does not know may yet come.
Diagnostics check_dependencies(const Neighbour& dependent, const FindNeighbour& find);

}  // namespace drover::fleet
