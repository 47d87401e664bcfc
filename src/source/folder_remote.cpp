#include <set>

#include "base/guarded.hpp"
#include "source/path.hpp"
#include "source/remote.hpp"
#include "source/submodules.hpp"
#include "source/tree_reader.hpp"

namespace drover::source {
namespace {

/// A folder that remembers its answers, so that finding changes costs nothing for the files that nobody reads.
class WatchedFolder final : public FileTree {
 public:
  WatchedFolder(const std::filesystem::path& root, std::set<std::string> hidden)
      : folder_(open_folder(root)), hidden_(std::move(hidden)) {
    for (const auto& [path, url] : submodules_of(*folder_)) {
      if (join_path("", path) == path) submodules_.insert(path);
    }
  }

  FileKind kind(const std::string& path) const override {
    require_checked_out(std::string(parent_path(path)));
    return hidden_.contains(path) ? FileKind::Missing : remember(&Observations::kinds, path, &FileTree::kind);
  }
  std::string content(const std::string& path) const override {
    const Digest promised = content_id(path);
    std::string text = folder_->content(path);
    if (Digest::of(text) == promised) return text;
    // A render of this text would be remembered under the other's id, and stand in for it once the edit is undone.
    failed_ = true;
    throw Error({}, "{} changed while it was being read", display_name(path));
  }
  Digest content_id(const std::string& path) const override {
    return remember(&Observations::contents, path, &FileTree::content_id);
  }
  std::vector<FolderEntry> list(const std::string& path) const override {
    require_checked_out(path);
    std::vector<FolderEntry> entries = remember(&Observations::listings, path, &FileTree::list);
    std::erase_if(entries, [&](const FolderEntry& entry) { return hidden_.contains(child_path(path, entry.name)); });
    return entries;
  }
  std::string display_name(const std::string& path) const override { return folder_->display_name(path); }

  bool changed() const {
    const Observations seen = *seen_.lock();
    return failed_ || !seen.hold_in(*folder_);
  }

 private:
  template <class Answer>
  Answer remember(std::map<std::string, Answer> Observations::* part, const std::string& path,
                  Answer (FileTree::*ask)(const std::string&) const) const {
    if (const auto seen = seen_.lock(); ((*seen).*part).contains(path)) return ((*seen).*part).at(path);
    try {
      Answer answer = ((*folder_).*ask)(path);
      return ((*seen_.lock()).*part).emplace(path, std::move(answer)).first->second;
    } catch (...) {
      failed_ = true;
      throw;
    }
  }

  void require_checked_out(const std::string& path) const {
    if (submodules_.contains(path) && remember(&Observations::listings, path, &FileTree::list).empty()) {
      throw Error({}, "the submodule {} is not checked out: run `git submodule update --init`", display_name(path));
    }
  }

  FileTreePtr folder_;
  std::set<std::string> hidden_;
  std::set<std::string> submodules_;
  mutable Guarded<Observations> seen_;
  mutable std::atomic<bool> failed_ = false;
};

class FolderRemote final : public Remote {
 public:
  FolderRemote(std::filesystem::path root, std::set<std::string> hidden)
      : root_(std::move(root)), hidden_(std::move(hidden)) {}

  Resolved resolve(const Address& /*address*/) override {
    if (!std::filesystem::is_directory(root_)) throw Error({}, "the folder {} does not exist", root_.string());
    if (!files_) {
      files_ = std::make_shared<WatchedFolder>(root_, hidden_);
      ++generation_;
    }
    return {"", std::to_string(generation_), [files = files_] { return files; }};
  }

  void forget() override {
    if (files_ && files_->changed()) files_.reset();
  }

 private:
  std::filesystem::path root_;
  std::set<std::string> hidden_;
  std::shared_ptr<const WatchedFolder> files_;
  size_t generation_ = 0;
};

}  // namespace

std::unique_ptr<Remote> folder_remote(const std::filesystem::path& folder, std::set<std::string> hidden) {
  return std::make_unique<FolderRemote>(folder, std::move(hidden));
}

}  // namespace drover::source
