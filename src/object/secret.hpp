#pragma once

#include <string>
#include <string_view>

#include "value/value.hpp"

namespace drover {

bool is_secret(const Value& object);

/// One of a Secret's values, from `stringData` or else `data`. Empty if absent. Throws Error if it is malformed.
std::string secret_field(const Value& secret, std::string_view key);

/// The Secret with `stringData` moved into `data`, as the server stores it. Throws Error for a malformed value.
Value with_data_only(Value secret);

}  // namespace drover
