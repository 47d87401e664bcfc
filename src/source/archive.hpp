#pragma once

#include <string>
#include <string_view>

#include "source/file_tree.hpp"

namespace drover::source {

/// Helm's own limit for a chart is 100 MiB.
constexpr size_t max_archive_bytes = size_t{128} << 20;
constexpr size_t max_archive_entries = 100'000;

/// The files in a .tgz or .tar, unpacked in memory with their paths as stored, so a chart lies in one folder below
/// the root. Messages call them `name/path`. Throws Error, with no position, for a damaged archive, a path that
/// leaves it, or more than `max_bytes` once unpacked.
FileTreePtr open_archive(std::string name, std::string_view bytes, size_t max_bytes = max_archive_bytes);

/// As `open_archive`, with the one folder of a packaged chart as the root.
FileTreePtr open_chart_archive(std::string name, std::string_view bytes);

}  // namespace drover::source
