#pragma once

#include <string>
#include <string_view>

namespace drover::cli::remote {

/// As the `diff` program prints them by default.
std::string normal_diff(std::string_view before, std::string_view after);

}  // namespace drover::cli::remote
