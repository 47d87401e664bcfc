#pragma once

#include <cstdint>
#include <filesystem>

#include "base/files.hpp"

// The folder of what was fetched: `git/NAME` is a bare repository, and `charts/NAME/DIGEST` a download. Several
// processes may share it. Each entry's time of modification says when it was last used.
namespace drover::source {

/// Keeps other processes from changing a repository of the cache, for as long as it lives.
Descriptor lock_cached_repository(const std::filesystem::path& folder);

void mark_as_used(const std::filesystem::path& entry);

/// Under the lock: removes what a killed or failed git has left, and the references of commits that are out of use.
void tidy_cached_repository(const std::filesystem::path& folder);

/// Removes it if it would take far less room when fetched anew. Small fetches leave a file for each object, and git
/// cannot pack those on a full disk. The caller holds its lock.
void drop_cached_repository_if_loose(const std::filesystem::path& folder);

/// Removes the entries that are long out of use, and then the least recently used ones while the rest is larger than
/// `max_bytes` or the disk is nearly full. Those that are in use stay.
void trim_cache(const std::filesystem::path& cache, uintmax_t max_bytes);

/// Trims it if the disk is nearly full, or no process has done so for a while.
void trim_cache_if_due(const std::filesystem::path& cache, uintmax_t max_bytes);

/// From `DROVER_CACHE_MIB`. Throws Error if that is no number.
uintmax_t configured_cache_bytes();

}  // namespace drover::source
