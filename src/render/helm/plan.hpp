#pragma once

#include <string>
#include <vector>

#include "gotemplate/syntax.hpp"
#include "render/helm/coalesce.hpp"

namespace drover::render::helm {

/// All that follows from which subcharts are enabled. Renders that agree on that share one.
struct Plan {
  /// An enabled chart. A parent comes before its subcharts.
  struct Part {
    const Instance* instance;
    size_t parent;
    std::string path;            ///< "shop/charts/db"
    std::string templates_path;  ///< `.Template.BasePath`
    Value metadata;              ///< `.Chart`
  };
  struct File {
    std::string path;
    size_t part;
    const gotemplate::Syntax* syntax;
  };
  /// A null in a chart's values.yaml over a default of its subchart.
  struct Removal {
    std::vector<std::string> keys;
    Position position;
  };

  Instance root;
  std::vector<Part> parts;
  std::vector<File> files;  ///< in the order that Helm runs them
  gotemplate::Definitions definitions;
  std::vector<Removal> removals;
};

/// Applies aliases, conditions, tags and import-values. Throws Error.
std::shared_ptr<const Plan> plan_for(const Chart& chart, const Value& values);

}  // namespace drover::render::helm
