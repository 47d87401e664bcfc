#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

// The alphabet of URLs and JSON Web Tokens, without padding.
namespace drover {

inline std::string to_base64url(std::string_view bytes) {
  return replace_all(replace_all(trim(to_base64(bytes), "="), "+", "-"), "/", "_");
}

/// Empty if malformed.
inline std::optional<std::string> from_base64url(std::string_view text) {
  std::string padded = replace_all(replace_all(text, "-", "+"), "_", "/");
  return from_base64(padded.append((4 - text.size() % 4) % 4, '='));
}

}  // namespace drover
