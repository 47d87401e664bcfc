#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/digest.hpp"

namespace drover::source {

enum class FileKind : uint8_t { Missing, File, Folder, Link };

struct FolderEntry {
  std::string name;
  FileKind kind;

  friend auto operator<=>(const FolderEntry&, const FolderEntry&) = default;
};

constexpr size_t max_file_size = size_t{128} << 20;

/// Read-only files: a folder, a Git commit or an archive. Safe on any thread.
///
/// Paths are clean and pass through no link. TreeReader sees to that, and is what everything else reads through.
class FileTree {
 public:
  virtual ~FileTree() = default;

  virtual FileKind kind(const std::string& path) const = 0;
  /// A file's bytes or a link's target. Throws for a file over `max_file_size`.
  virtual std::string content(const std::string& path) const = 0;
  /// Stands for what `content` gives, and is cheaper where the tree already knows it.
  virtual Digest content_id(const std::string& path) const { return Digest::of(content(path)); }
  /// Sorted by name.
  virtual std::vector<FolderEntry> list(const std::string& path) const = 0;
  /// What messages call the path.
  virtual std::string display_name(const std::string& path) const { return path; }

  virtual bool is_commit() const { return false; }
  /// The paths that differ, each with all that is below it. Only two commits can tell.
  virtual std::optional<std::vector<std::string>> changes_since(const FileTree& /*earlier*/) const { return {}; }
};

using FileTreePtr = std::shared_ptr<const FileTree>;

/// The files under a folder of this machine, without `.git`. Messages name them as seen from the working directory.
FileTreePtr open_folder(const std::filesystem::path& root);

}  // namespace drover::source
