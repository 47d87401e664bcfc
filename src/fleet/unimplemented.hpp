#pragma once

#include <initializer_list>
#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// Reports each of these fields that asks for something. Null and an empty list ask for nothing.
inline void refuse_fields(const Value& map, std::initializer_list<std::string_view> keys, Diagnostics& diagnostics) {
  for (const std::string_view key : keys) {
    const Value& value = map[key];
    if (value.is_null() || (value.is_list() && value.empty())) continue;
    diagnostics.push_back(error_at(map.position_of(key), "{} is not implemented", key));
  }
}

}  // namespace drover::fleet
