#pragma once

#include "value/value.hpp"

namespace drover {

/// The same value, made as far as it can be of the parts of `model` that are equal and at the same place. That
/// saves the memory of those parts. It is for values that have no positions.
Value sharing_with(const Value& model, Value value);

}  // namespace drover
