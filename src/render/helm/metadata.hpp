#pragma once

#include <string>
#include <vector>

#include "value/value.hpp"

namespace drover::render::helm {

struct Dependency {
  Value fields;  ///< by the names that templates see: Name, Version, Repository, Condition, Tags, ImportValues, Alias

  std::string_view name() const { return fields["Name"].text(); }
  /// The alias, or else the name.
  std::string_view known_as() const;
  /// Whether the version is in its range.
  bool allows(std::string_view version) const;
};

/// Chart.yaml.
struct Metadata {
  Value fields;  ///< `.Chart`, without Dependencies and IsRoot
  std::vector<Dependency> dependencies;
  /// Even an empty list makes Helm look at the subcharts' own conditions.
  bool lists_dependencies = false;

  std::string_view name() const { return fields["Name"].text(); }
  std::string_view version() const { return fields["Version"].text(); }
  bool is_library() const { return fields["Type"].text() == "library"; }
};

/// Throws Error for what Helm refuses.
Metadata read_metadata(const Value& document);
std::vector<Dependency> read_dependencies(const Value& list);

bool in_range(std::string_view range, std::string_view version);

}  // namespace drover::render::helm
