#pragma once

#include <string_view>

#include "base/text.hpp"

namespace drover {

/// Whether an annotation has the name that charts give to a Secret's checksum, which would let its values be guessed.
/// It is hidden without a mark, so that the many charts that have one are delivered as they are.
inline bool is_secret_checksum(std::string_view key) {
  return key.starts_with("checksum/") && (contains(key, "secret") || contains(key, "password"));
}

}  // namespace drover
