#include "source/git_objects.hpp"

#include <algorithm>
#include <unordered_map>

#include <git2.h>

#include "base/guarded.hpp"
#include "base/text.hpp"
#include "source/path.hpp"
#include "source/submodules.hpp"
#include "value/diagnostic.hpp"

namespace drover::source {
namespace {

void check(const GitObjects::Alarm& alarm, int status) {
  if (status >= 0) return;
  *alarm = true;
  const git_error* error = git_error_last();
  throw Error({}, "cannot read the Git repository: {}", error == nullptr ? "no reason given" : error->message);
}

/// Calls a libgit2 function that makes an object.
template <class T, class... Parameters, class... Arguments>
std::shared_ptr<T> make(const GitObjects::Alarm& alarm, void (*free)(T*), int (*function)(T**, Parameters...),
                        Arguments... arguments) {
  T* made = nullptr;
  check(alarm, function(&made, arguments...));
  return {made, free};
}

std::string hex_of(const git_oid& id) {
  return to_hex({reinterpret_cast<const char*>(id.id), sizeof id.id});
}

FileKind kind_of_entry(const git_tree_entry* entry) {
  if (entry == nullptr) return FileKind::Missing;
  if (git_tree_entry_type(entry) != GIT_OBJECT_BLOB) return FileKind::Folder;
  return git_tree_entry_filemode(entry) == GIT_FILEMODE_LINK ? FileKind::Link : FileKind::File;
}

class CommitTree final : public FileTree {
 public:
  CommitTree(std::shared_ptr<git_repository> repository, GitObjects::Alarm alarm, const git_oid& id,
             GitObjects::OpenSubmodule open_submodule)
      : repository_(std::move(repository)), alarm_(std::move(alarm)), open_submodule_(std::move(open_submodule)) {
    const auto commit = make(alarm_, git_commit_free, git_commit_lookup, repository_.get(), &id);
    folders_.lock()->emplace("", Folder{make(alarm_, git_tree_free, git_commit_tree, commit.get())});
  }

  FileKind kind(const std::string& path) const override {
    if (path.empty()) return FileKind::Folder;
    const Folder parent = folder_at(parent_path(path));
    if (parent.submodule) return parent.submodule->kind(parent.inner_path(path));
    return kind_of_entry(parent.entry(path));
  }

  std::string content(const std::string& path) const override {
    const Folder parent = folder_at(parent_path(path));
    if (parent.submodule) return parent.submodule->content(parent.inner_path(path));
    const git_oid* id = blob_id(parent, path);
    const auto database = make(alarm_, git_odb_free, git_repository_odb, repository_.get());
    size_t size = 0;
    git_object_t type = GIT_OBJECT_ANY;
    check(alarm_, git_odb_read_header(&size, &type, database.get(), id));
    if (size > max_file_size) throw Error({}, "{} is larger than {} MiB", path, max_file_size >> 20);
    const auto blob = make(alarm_, git_odb_object_free, git_odb_read, database.get(), id);
    return {static_cast<const char*>(git_odb_object_data(blob.get())), git_odb_object_size(blob.get())};
  }

  Digest content_id(const std::string& path) const override {
    const Folder parent = folder_at(parent_path(path));
    if (parent.submodule) return parent.submodule->content_id(parent.inner_path(path));
    Digest digest;
    std::copy_n(blob_id(parent, path)->id, digest.bytes.size(), digest.bytes.begin());
    return digest;
  }

  std::vector<FolderEntry> list(const std::string& path) const override {
    const Folder folder = folder_at(path);
    if (folder.submodule) return folder.submodule->list(folder.inner);
    if (!folder.tree) throw Error({}, "{} is not a folder", path);
    std::vector<FolderEntry> entries;
    for (size_t i = 0; i < git_tree_entrycount(folder.tree.get()); ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(folder.tree.get(), i);
      const std::string name = git_tree_entry_name(entry);
      if (name == "." || name == ".." || contains(name, "/")) {
        throw Error({}, "the commit holds a file called \"{}\", which Git does not allow", name);
      }
      entries.push_back({name, kind_of_entry(entry)});
    }
    std::ranges::sort(entries);
    return entries;
  }

  bool is_commit() const override { return true; }

  std::optional<std::vector<std::string>> changes_since(const FileTree& earlier) const override {
    const auto* other = dynamic_cast<const CommitTree*>(&earlier);
    if (other == nullptr) return std::nullopt;
    std::vector<std::string> changes;
    add_changes(*other, "", changes);
    // It says where each submodule comes from.
    if (std::ranges::count(changes, ".gitmodules") > 0) return std::nullopt;
    return changes;
  }

 private:
  /// A submodule counts as a whole, and is not fetched.
  void add_changes(const CommitTree& earlier, const std::string& path, std::vector<std::string>& changes) const {
    const std::shared_ptr<git_tree> before = earlier.folder_at(path).tree;
    const std::shared_ptr<git_tree> after = folder_at(path).tree;
    size_t kept = 0;
    for (size_t i = 0; i < git_tree_entrycount(after.get()); ++i) {
      const git_tree_entry* is = git_tree_entry_byindex(after.get(), i);
      const git_tree_entry* was = git_tree_entry_byname(before.get(), git_tree_entry_name(is));
      if (was != nullptr) ++kept;
      const bool is_alike = was != nullptr && git_tree_entry_filemode(was) == git_tree_entry_filemode(is);
      if (is_alike && std::ranges::equal(git_tree_entry_id(was)->id, git_tree_entry_id(is)->id)) continue;
      const std::string child = child_path(path, git_tree_entry_name(is));
      is_alike&& git_tree_entry_type(is) == GIT_OBJECT_TREE ? add_changes(earlier, child, changes)
                                                            : changes.push_back(child);
    }
    if (kept == git_tree_entrycount(before.get())) return;
    for (size_t i = 0; i < git_tree_entrycount(before.get()); ++i) {
      const char* name = git_tree_entry_name(git_tree_entry_byindex(before.get(), i));
      if (git_tree_entry_byname(after.get(), name) == nullptr) changes.push_back(child_path(path, name));
    }
  }

  /// One of this commit's trees, or a folder in a submodule, or with neither, no folder at all.
  struct Folder {
    std::shared_ptr<git_tree> tree;
    FileTreePtr submodule;
    std::string inner;

    const git_tree_entry* entry(std::string_view path) const {
      return tree ? git_tree_entry_byname(tree.get(), std::string(base_name(path)).c_str()) : nullptr;
    }
    std::string inner_path(std::string_view path) const { return child_path(inner, base_name(path)); }
  };

  static const git_oid* blob_id(const Folder& parent, const std::string& path) {
    const git_tree_entry* entry = parent.entry(path);
    if (entry == nullptr) throw Error({}, "{} does not exist", path);
    return git_tree_entry_id(entry);
  }

  // Folders are kept here because libgit2 parses a large one again on every lookup.
  Folder folder_at(std::string_view path) const {
    if (const auto known = folders_.lock(); known->contains(std::string(path))) return known->at(std::string(path));
    const Folder parent = folder_at(parent_path(path));
    const git_tree_entry* entry = parent.entry(path);
    Folder folder;
    if (parent.submodule) {
      folder = {.submodule = parent.submodule, .inner = parent.inner_path(path)};
    } else if (entry != nullptr && git_tree_entry_type(entry) == GIT_OBJECT_TREE) {
      folder.tree = make(alarm_, git_tree_free, git_tree_lookup, repository_.get(), git_tree_entry_id(entry));
    } else if (entry != nullptr && git_tree_entry_type(entry) == GIT_OBJECT_COMMIT) {
      const std::string url = submodules_of(*this)[std::string(path)];
      if (url.empty()) throw Error({}, "the submodule {} has no url in .gitmodules", path);
      folder.submodule = open_submodule_(url, hex_of(*git_tree_entry_id(entry)));
    }
    return folders_.lock()->emplace(path, std::move(folder)).first->second;
  }

  std::shared_ptr<git_repository> repository_;
  GitObjects::Alarm alarm_;
  GitObjects::OpenSubmodule open_submodule_;
  mutable Guarded<std::unordered_map<std::string, Folder>> folders_;
};

}  // namespace

GitObjects::GitObjects(const std::filesystem::path& objects_folder, Alarm alarm) : alarm_(std::move(alarm)) {
  static const int started = git_libgit2_init();
  check(alarm_, started);
  // Going by the objects alone leaves settings and extensions that libgit2 does not know to git.
  const auto database = make(alarm_, git_odb_free, git_odb_open, objects_folder.c_str());
  repository_ = make(alarm_, git_repository_free, git_repository_wrap_odb, database.get());
}

std::optional<std::string> GitObjects::find_commit(std::string_view id) const {
  git_oid start{};
  check(alarm_, git_oid_fromstrn(&start, id.data(), id.size()));
  git_object* found = nullptr;
  const int status = git_object_lookup_prefix(&found, repository_.get(), &start, id.size(), GIT_OBJECT_ANY);
  const std::unique_ptr<git_object, decltype(&git_object_free)> object(found, git_object_free);
  if (status == GIT_ENOTFOUND) return std::nullopt;
  if (status == GIT_EAMBIGUOUS) throw Error({}, "several objects start with {}: give more of the commit's id", id);
  check(alarm_, status);
  if (git_object_type(found) != GIT_OBJECT_COMMIT && git_object_type(found) != GIT_OBJECT_TAG) {
    throw Error({}, "{} is not a commit", id);
  }
  return hex_of(*git_object_id(make(alarm_, git_object_free, git_object_peel, found, GIT_OBJECT_COMMIT).get()));
}

FileTreePtr GitObjects::files_of(const std::string& commit, OpenSubmodule open_submodule) const {
  git_oid id{};
  check(alarm_, git_oid_fromstr(&id, commit.c_str()));
  return std::make_shared<CommitTree>(repository_, alarm_, id, std::move(open_submodule));
}

}  // namespace drover::source
