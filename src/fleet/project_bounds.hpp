#pragma once

#include <string_view>

#include "fleet/clusters.hpp"
#include "value/value.hpp"

// Whether one AppProject stays within another.
namespace drover::fleet {

/// On an AppProject: patterns, separated by commas, for the projects that its Applications' children may take even if
/// those are wider.
constexpr std::string_view child_projects_annotation = "drover.io/child-projects";

/// The first rule by which `inner` may allow something that `outer` does not, or "". Patterns are compared as they are
/// written, so one that cannot be shown to be within another counts as wider. Both must have passed Project::parse.
std::string_view wider_rule(const Value& inner, const Value& outer, const Clusters& clusters);

/// For a project that a parent defines, where it also counts who else gets to use it.
std::string_view wider_definition(const Value& inner, const Value& outer, const Clusters& clusters);

/// Whether it allows every repository, destination and kind.
bool is_unbounded(const Value& project, const Clusters& clusters);

/// Whether the project's annotation hands out the project of this name.
bool delegates_to(const Value& project, std::string_view name);

}  // namespace drover::fleet
