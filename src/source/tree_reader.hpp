#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "source/file_tree.hpp"
#include "value/position.hpp"

namespace drover::source {

/// Answers that a tree gave, by path.
struct Observations {
  std::map<std::string, FileKind> kinds;
  std::map<std::string, Digest> contents;
  std::map<std::string, std::vector<FolderEntry>> listings;

  /// False too where the tree can no longer tell.
  bool hold_in(const FileTree& tree) const;
};

/// Everything that one stage read from a tree. While it holds, the stage would answer the same.
class Footprint {
 public:
  bool holds_in(const FileTree& tree) const { return seen_.hold_in(tree); }
  const Observations& seen() const { return seen_; }
  /// Keeps a source alive, so that positions in the stage's answer lead somewhere.
  void keep(SourcePtr source) { kept_.push_back(std::move(source)); }
  /// The size of the sources held.
  size_t bytes() const;

 private:
  friend class TreeReader;

  Observations seen_;
  std::map<std::string, SourcePtr> sources_;
  std::vector<SourcePtr> kept_;
};

/// The one way to read a tree: it follows links, refuses to leave the root, and records what was read.
///
/// `asked_at` is where the path was written, for the Error that a bad one throws. For use on one thread.
class TreeReader {
 public:
  explicit TreeReader(FileTreePtr tree) : tree_(std::move(tree)) {}

  /// Where `relative` leads from `folder`, with links followed. It need not exist.
  std::string resolve(std::string_view folder, std::string_view relative, Position asked_at = {});

  /// Never Link, since links are followed.
  FileKind kind(std::string_view path, Position asked_at = {});
  SourcePtr read(std::string_view path, Position asked_at = {});
  /// Links are listed as links.
  const std::vector<FolderEntry>& list(std::string_view path, Position asked_at = {});

  std::string display_name(const std::string& path) const { return tree_->display_name(path); }
  Footprint& footprint() { return footprint_; }

 private:
  FileKind own_kind(const std::string& path);
  const SourcePtr& own_content(const std::string& path);
  std::string require(std::string_view path, FileKind wanted, Position asked_at);

  FileTreePtr tree_;
  Footprint footprint_;
};

}  // namespace drover::source
