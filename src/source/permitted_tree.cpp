#include "source/permitted_tree.hpp"

#include <map>

#include "base/guarded.hpp"
#include "source/path.hpp"
#include "source/submodules.hpp"
#include "source/url.hpp"
#include "value/diagnostic.hpp"

namespace drover::source {
namespace {

class PermittedTree final : public FileTree {
 public:
  PermittedTree(FileTreePtr tree, std::string url, std::function<bool(std::string_view)> permits)
      : tree_(std::move(tree)), permits_(std::move(permits)) {
    (*unchecked_.lock())[""] = std::move(url);
  }

  FileKind kind(const std::string& path) const override { return enter(parent_path(path)).kind(path); }
  std::string content(const std::string& path) const override { return enter(parent_path(path)).content(path); }
  Digest content_id(const std::string& path) const override { return enter(parent_path(path)).content_id(path); }
  std::vector<FolderEntry> list(const std::string& path) const override { return enter(path).list(path); }
  std::string display_name(const std::string& path) const override { return tree_->display_name(path); }

 private:
  const FileTree& enter(std::string_view folder) const {
    if (!folder.empty()) enter(parent_path(folder));
    const auto unchecked = unchecked_.lock();
    const auto found = unchecked->find(folder);
    if (found == unchecked->end()) return *tree_;
    const auto& [root, url] = *found;
    if (!root.empty() && !permits_(url)) {
      throw Error({}, "the project does not allow the repository {} of the submodule {}", without_credentials(url),
                  root);
    }
    for (const auto& [path, written] : submodules_of(*tree_, root)) {
      // Where a repository and its submodule both speak of a path, the nearer one counts.
      if (!path.empty()) (*unchecked)[child_path(root, path)] = submodule_url(url, written);
    }
    unchecked->erase(found);
    return *tree_;
  }

  FileTreePtr tree_;
  std::function<bool(std::string_view)> permits_;
  /// URLs by folder, of the repositories that have yet to be looked into.
  mutable Guarded<std::map<std::string, std::string, std::less<>>> unchecked_;
};

}  // namespace

FileTreePtr with_permitted_submodules(FileTreePtr tree, std::string url,
                                      std::function<bool(std::string_view)> permits) {
  if (!permits || tree->kind(".gitmodules") != FileKind::File) return tree;
  return std::make_shared<PermittedTree>(std::move(tree), std::move(url), std::move(permits));
}

}  // namespace drover::source
