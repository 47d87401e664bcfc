#include "source/disk_cache.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "value/diagnostic.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Each poll marks what it is asked for.
constexpr auto in_use_for = 10min;
constexpr auto longest_kept = std::chrono::days(30);
constexpr uintmax_t usual_mib = 2048;
constexpr uintmax_t least_free_bytes = uintmax_t{64} << 20;
/// They tell the server what need not be sent again.
constexpr size_t fewest_references = 16;

struct Kept {
  fs::file_time_type::duration age;
  fs::path path;
  uintmax_t bytes = 0;

  friend auto operator<=>(const Kept&, const Kept&) = default;
};

// Another process may remove any file at any moment, so nothing here throws for one that has gone.

template <class Iterator>
std::vector<fs::path> paths_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code gone;
  for (Iterator entry(folder, gone); entry != Iterator(); entry.increment(gone)) paths.push_back(entry->path());
  return paths;
}

/// Whatever else lies there, or behind a link, is not drover's to remove.
std::vector<fs::path> own_entries_in(const fs::path& folder, const RE2& own_name) {
  std::vector<fs::path> paths = paths_in<fs::directory_iterator>(folder);
  std::erase_if(paths, [&](const fs::path& path) {
    std::error_code gone;
    return !RE2::FullMatch(path.filename().string(), own_name) || fs::is_symlink(path, gone);
  });
  return paths;
}

fs::file_time_type::duration age_of(const fs::path& path) {
  std::error_code gone;
  const fs::file_time_type time = fs::last_write_time(path, gone);
  return gone ? longest_kept : fs::file_time_type::clock::now() - time;
}

uintmax_t bytes_of(const fs::path& path) {
  std::vector<fs::path> paths = paths_in<fs::recursive_directory_iterator>(path);
  paths.push_back(path);
  uintmax_t total = 0;
  for (const fs::path& one : paths) {
    if (struct stat facts{}; lstat(one.c_str(), &facts) == 0) total += facts.st_blocks * S_BLKSIZE;
  }
  return total;
}

void discard(const fs::path& path) {
  std::error_code gone;
  fs::remove_all(path, gone);
}

bool is_nearly_full(const fs::path& folder) {
  std::error_code absent;
  const fs::space_info space = fs::space(folder, absent);
  return !absent && space.available < std::min(least_free_bytes, space.capacity / 10);
}

Descriptor lock(const fs::path& folder, int how) {
  Descriptor file(open((folder.string() + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  return file && TEMP_FAILURE_RETRY(flock(file.get(), how)) == 0 ? std::move(file) : Descriptor();
}

/// Git never writes an empty object or reference, but a machine that loses power can leave one.
bool is_debris(const fs::path& path) {
  const std::string name = path.filename();
  std::error_code gone;
  if (name.starts_with("tmp_") || name.starts_with(".tmp-") || name.ends_with(".lock") || name.ends_with(".keep") ||
      name == "gc.log")
    return fs::is_regular_file(path, gone);
  if (name.ends_with(".pack")) return !fs::exists(fs::path(path).replace_extension(".idx"), gone);
  return fs::file_size(path, gone) == 0;
}

}  // namespace

uintmax_t configured_cache_bytes() {
  const std::string text = environment("DROVER_CACHE_MIB");
  uint32_t mib = usual_mib;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), mib);
  if (!text.empty() && (error != std::errc() || end != text.data() + text.size()))
    throw Error({}, "DROVER_CACHE_MIB must be a whole number of MiB, and is \"{}\"", text);
  return uintmax_t{mib} << 20;
}

Descriptor lock_cached_repository(const fs::path& folder) {
  fs::create_directories(folder.parent_path());
  // Private repositories lie below.
  fs::permissions(folder.parent_path(), fs::perms::owner_all);
  Descriptor held = lock(folder, LOCK_EX);
  if (!held) throw_errno("cannot lock " + folder.string());
  return held;
}

void mark_as_used(const fs::path& entry) {
  utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
}

void tidy_cached_repository(const fs::path& folder) {
  for (const fs::path& path : paths_in<fs::recursive_directory_iterator>(folder)) {
    if (is_debris(path)) discard(path);
  }
  std::vector<Kept> references;
  for (const fs::path& path : paths_in<fs::directory_iterator>(folder / "refs/fetched"))
    references.push_back({age_of(path), path});
  std::ranges::sort(references);
  for (const Kept& reference : std::span(references).subspan(std::min(fewest_references, references.size()))) {
    if (reference.age > in_use_for) discard(reference.path);
  }
}

void drop_cached_repository_if_loose(const fs::path& folder) {
  if (bytes_of(folder) > 2 * bytes_of(folder / "objects/pack")) discard(folder);
}

void trim_cache(const fs::path& cache, uintmax_t max_bytes) {
  std::vector<Kept> entries;
  uintmax_t total = 0;
  const auto add = [&](const fs::path& path) {
    entries.push_back({age_of(path), path, bytes_of(path)});
    total += entries.back().bytes;
  };
  // The locks stay, as one that is removed could be held twice.
  static const RE2 repository(R"([0-9a-f]{32}(\.new)?)");
  static const RE2 download(R"([0-9a-f]{64}|index\.json|\.draft-\w{6})");
  std::ranges::for_each(own_entries_in(cache / "git", repository), add);
  for (const fs::path& folder : own_entries_in(cache / "charts", repository))
    std::ranges::for_each(own_entries_in(folder, download), add);

  std::ranges::sort(entries, std::greater());
  for (const Kept& entry : entries) {
    const bool is_crowded = total > max_bytes || is_nearly_full(cache);
    if (entry.age < (is_crowded ? in_use_for : longest_kept)) break;
    const bool is_repository = entry.path.parent_path() == cache / "git";
    const Descriptor held =
        is_repository ? lock(fs::path(entry.path).replace_extension(), LOCK_EX | LOCK_NB) : Descriptor();
    // It may have been taken up while the others were being measured.
    if ((is_repository && !held) || age_of(entry.path) < in_use_for) continue;
    discard(entry.path);
    total -= entry.bytes;
  }
}

void trim_cache_if_due(const fs::path& cache, uintmax_t max_bytes) {
  if (std::error_code absent; !fs::exists(cache / "git", absent) && !fs::exists(cache / "charts", absent)) return;
  const fs::path stamp = cache / "trimmed";
  if (age_of(stamp) < in_use_for && !is_nearly_full(cache)) return;
  const Descriptor made(open(stamp.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  mark_as_used(stamp);
  trim_cache(cache, max_bytes);
}

}  // namespace drover::source
