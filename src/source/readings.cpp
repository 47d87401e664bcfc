#include "source/readings.hpp"

#include <algorithm>

#include "source/path.hpp"

namespace drover::source {

void Readings::add(Reading reading) {
  const auto is_same = [&](const Reading& known) {
    return known.address == reading.address && known.named_in == reading.named_in &&
           known.snapshot.content == reading.snapshot.content && known.paths.contains("");
  };
  if (std::ranges::none_of(all_, is_same)) all_.push_back(std::move(reading));
}

void Readings::note(const FileTree& tree, const std::string& path) {
  const auto covers = [&](const std::string& known) { return is_within(path, known); };
  for (Reading& reading : all_) {
    if (reading.read_as.get() == &tree && std::ranges::none_of(reading.paths, covers)) reading.paths.insert(path);
  }
}

void Readings::note(const FileTree& tree, const Footprint& footprint) {
  const Observations& seen = footprint.seen();
  for (const auto& [folder, entries] : seen.listings) note(tree, folder);
  for (const auto& [path, kind] : seen.kinds) {
    // A folder that was only passed through is stood for by what was found in it.
    const auto next = seen.kinds.lower_bound(child_path(path, ""));
    const bool was_passed = path.empty() || (next != seen.kinds.end() && is_within(next->first, path));
    if (kind != FileKind::Folder || !was_passed) note(tree, path);
  }
}

}  // namespace drover::source
