#pragma once

#include <optional>

#include "value/value.hpp"

namespace drover {

/// A number, or a Kubernetes quantity such as "500m" or "96Gi", as near as a double comes.
std::optional<double> parse_quantity(const Value& quantity);

}  // namespace drover
