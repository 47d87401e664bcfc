#pragma once

#include <string>
#include <string_view>

#include "value/value.hpp"

namespace drover {

/// A Secret's value from `stringData`, or else decoded from `data`; "" if absent. Throws Error for bad base64.
std::string secret_field(const Value& secret, std::string_view key);

}  // namespace drover
