#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace drover {

std::string gzip(std::string_view bytes);

/// Stops after `max_bytes + 1`, so a longer answer than `max_bytes` means too large. Empty if it is damaged.
std::optional<std::string> gunzip(std::string_view bytes, size_t max_bytes);

}  // namespace drover
