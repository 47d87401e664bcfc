#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "source/file_tree.hpp"

struct git_repository;

namespace drover::source {

/// The objects of a Git repository on this machine, read without a checkout. Safe on any thread.
class GitObjects {
 public:
  using OpenSubmodule = std::function<FileTreePtr(const std::string& url, const std::string& commit)>;

  /// Raised when an object cannot be read, also by the files of a commit that were handed out earlier.
  using Alarm = std::shared_ptr<std::atomic<bool>>;

  explicit GitObjects(const std::filesystem::path& objects_folder, Alarm alarm = std::make_shared<std::atomic<bool>>());

  /// The full id of the commit that an id, the start of one or a tag's id stands for.
  /// Throws Error if several objects start so, or if the object is no commit.
  std::optional<std::string> find_commit(std::string_view id) const;
  /// Submodules are opened when first looked into, with their URL as `.gitmodules` has it.
  FileTreePtr files_of(const std::string& commit, OpenSubmodule open_submodule) const;

 private:
  Alarm alarm_;
  std::shared_ptr<git_repository> repository_;
};

}  // namespace drover::source
