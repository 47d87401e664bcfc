#pragma once

#include <string_view>

#include "value/value.hpp"

namespace drover::fleet {

/// Whether an ApplicationSet's templates could give an Application this name, whatever its generators answer.
/// While such a set is unknown, an Application that its owner lets go may only have moved there.
bool may_generate(const Value& set, std::string_view name);

}  // namespace drover::fleet
