#pragma once

#include <string>
#include <string_view>

#include "base/digest.hpp"
#include "value/value.hpp"

namespace drover {

/// For what programs send: the values have no positions. Throws Error, which never quotes the text.
Value parse_json(std::string_view text);

/// Byte for byte what Go's encoding/json writes: sorted keys, and `<`, `>` and `&` escaped.
/// With an indent, one member a line. Throws Error for NaN and infinities.
std::string to_json(const Value& value, std::string_view indent = {});

/// Equal values have equal digests.
inline Digest digest_of(const Value& value) {
  return Digest::of(to_json(value));
}

}  // namespace drover
