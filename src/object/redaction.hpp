#pragma once

#include <string_view>

#include "value/value.hpp"

namespace drover {

/// What stands in for a Secret's values.
struct Masks {
  std::string_view same;
  std::string_view changed;
};

/// Hides a Secret's values, and any object's sensitive fields, in a way that still shows which differ from `other`'s.
Value redact(Value object, const Value& other, Masks masks);

}  // namespace drover
