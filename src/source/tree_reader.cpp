#include "source/tree_reader.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "source/path.hpp"
#include "value/diagnostic.hpp"

namespace drover::source {
namespace {

bool is_lfs_pointer(std::string_view text) {
  constexpr size_t largest_pointer = 1024;
  return text.size() < largest_pointer && text.starts_with("version https://git-lfs.github.com/spec/v1");
}

}  // namespace

bool Observations::hold_in(const FileTree& tree) const try {
  // Kinds come first, parents before children, so nothing is looked up through what has become a link.
  return std::ranges::all_of(kinds, [&](const auto& seen) { return tree.kind(seen.first) == seen.second; }) &&
         std::ranges::all_of(listings, [&](const auto& seen) { return tree.list(seen.first) == seen.second; }) &&
         std::ranges::all_of(contents, [&](const auto& seen) { return tree.content_id(seen.first) == seen.second; });
} catch (const std::exception&) {
  return false;
}

size_t Footprint::bytes() const {
  size_t total = 0;
  for (const auto& [path, source] : sources_) total += source->text().size();
  for (const SourcePtr& source : kept_) total += source->text().size();
  return total;
}

FileKind TreeReader::own_kind(const std::string& path) {
  const auto known = footprint_.seen_.kinds.find(path);
  return known != footprint_.seen_.kinds.end() ? known->second : footprint_.seen_.kinds[path] = tree_->kind(path);
}

const SourcePtr& TreeReader::own_content(const std::string& path) {
  if (const auto known = footprint_.sources_.find(path); known != footprint_.sources_.end()) return known->second;
  // The id is taken first, so a file that changes in between fails the next comparison.
  footprint_.seen_.contents[path] = tree_->content_id(path);
  SourcePtr source = Source::make(display_name(path), tree_->content(path));
  if (is_lfs_pointer(source->text()))
    throw Error({}, "{} is stored in Git LFS, which is not supported", source->name());
  return footprint_.sources_[path] = std::move(source);
}

std::string TreeReader::resolve(std::string_view folder, std::string_view relative, Position asked_at) {
  constexpr int max_links = 40;
  constexpr size_t longest_path = 4096;  // each step is recorded, so memory grows with the square of this
  std::vector<std::string_view> steps;   // last first
  std::string path;
  std::string link;
  const auto leave = [&] {
    if (link.empty()) return Error(asked_at, "the path {} leaves the repository", relative);
    return Error(asked_at, "the link {} leaves the repository", display_name(link));
  };
  const auto push_steps = [&](std::string_view text) {
    if (text.starts_with('/') || text.find('\0') != std::string_view::npos) throw leave();
    const std::vector<std::string_view> pieces = split(text, '/');
    steps.insert(steps.end(), pieces.rbegin(), pieces.rend());
  };

  push_steps(relative);
  push_steps(folder);
  for (int links = 0; !steps.empty();) {
    const std::string_view step = steps.back();
    steps.pop_back();
    if (step.empty() || step == ".") continue;
    if (step == "..") {
      if (path.empty()) throw leave();
      path.resize(parent_path(path).size());
      continue;
    }
    const bool in_folder = path.empty() || own_kind(path) == FileKind::Folder;
    std::string next = child_path(path, step);
    if (next.size() > longest_path) throw Error(asked_at, "this path is longer than {} bytes", longest_path);
    if (!in_folder) footprint_.seen_.kinds.emplace(next, FileKind::Missing);
    if (own_kind(next) != FileKind::Link) {
      path = std::move(next);
      continue;
    }
    link = std::move(next);
    if (++links > max_links) throw Error(asked_at, "the link {} leads in a circle", display_name(link));
    push_steps(own_content(link)->text());
  }
  return path;
}

FileKind TreeReader::kind(std::string_view path, Position asked_at) {
  return own_kind(resolve("", path, asked_at));
}

std::string TreeReader::require(std::string_view path, FileKind wanted, Position asked_at) {
  std::string resolved = resolve("", path, asked_at);
  const FileKind found = own_kind(resolved);
  if (found == wanted) return resolved;
  throw Error(asked_at, "{} {}", display_name(resolved),
              found == FileKind::Missing ? "does not exist"
              : found == FileKind::File  ? "is a file, not a folder"
                                         : "is a folder, not a file");
}

SourcePtr TreeReader::read(std::string_view path, Position asked_at) {
  return own_content(require(path, FileKind::File, asked_at));
}

const std::vector<FolderEntry>& TreeReader::list(std::string_view path, Position asked_at) {
  const std::string folder = require(path, FileKind::Folder, asked_at);
  const auto known = footprint_.seen_.listings.find(folder);
  return known != footprint_.seen_.listings.end() ? known->second
                                                  : footprint_.seen_.listings[folder] = tree_->list(folder);
}

}  // namespace drover::source
