#pragma once

#include <span>
#include <string_view>

namespace drover::server {

/// A file that the console's build made. One whose name ends in ".gz" is compressed.
struct Asset {
  std::string_view name;
  std::string_view bytes;
};

/// console/embed.cmake writes the file that defines this.
std::span<const Asset> console_assets();

}  // namespace drover::server
