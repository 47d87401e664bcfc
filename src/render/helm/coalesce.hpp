#pragma once

#include <string>
#include <vector>

#include "render/helm/chart.hpp"

namespace drover::render::helm {

/// A chart where it stands in a release. One chart may stand in several places, under aliases.
struct Instance {
  const Chart* chart;
  std::string name;
  Defaults defaults;
  std::vector<Dependency> dependencies;  ///< without those that are turned off
  std::vector<Instance> children;
};

enum class Nulls : uint8_t { Remove, Keep };

/// The values over the defaults of the chart and its subcharts, with the globals handed down. Throws Error.
Value coalesce(const Instance& chart, const Value& values, Nulls nulls);

/// Fills what `values` lacks from `defaults`. With Remove, a null in `values` takes a default away.
Value coalesce_tables(const Value& values, const Value& defaults, Nulls nulls);

}  // namespace drover::render::helm
