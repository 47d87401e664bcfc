#pragma once

#include <string_view>
#include <vector>

#include "value/value.hpp"

namespace drover::fleet::site {

/// Whether drover has templates that stand in for a ConfigMap of this name.
bool is_built_in_template(std::string_view name);

/// Their objects, whose fields have the positions of those in `spec` that they came from, and otherwise `position`.
/// `node` is null at the cluster's level.
std::vector<Value> render_built_in(std::string_view name, const Value& spec, const Value& node,
                                   std::string_view install_overrides, Position position);

}  // namespace drover::fleet::site
