#include <algorithm>

#include "base/files.hpp"
#include "source/file_tree.hpp"
#include "source/path.hpp"
#include "value/diagnostic.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;

FileKind kind_from(fs::file_type type) {
  switch (type) {
    case fs::file_type::regular:
      return FileKind::File;
    case fs::file_type::directory:
      return FileKind::Folder;
    case fs::file_type::symlink:
      return FileKind::Link;
    case fs::file_type::not_found:
    default:
      return FileKind::Missing;
  }
}

class FolderTree final : public FileTree {
 public:
  explicit FolderTree(const fs::path& root) : root_(fs::canonical(root)), working_directory_(fs::current_path()) {}

  FileKind kind(const std::string& path) const override {
    return base_name(path) == ".git" ? FileKind::Missing : kind_from(fs::symlink_status(root_ / path).type());
  }

  std::string content(const std::string& path) const override {
    const fs::path file = root_ / path;
    if (!fs::is_symlink(file)) {
      if (fs::file_size(file) <= max_file_size) return read_file(file);
      throw Error({}, "{} is larger than {} MiB", display_name(path), max_file_size >> 20);
    }
    // An absolute link is as good as a relative one while it stays under the root.
    const fs::path target = fs::read_symlink(file);
    return target.is_absolute() ? target.lexically_relative(file.parent_path()) : target;
  }

  std::vector<FolderEntry> list(const std::string& path) const override {
    std::vector<FolderEntry> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator(root_ / path)) {
      FolderEntry listed{entry.path().filename(), kind_from(entry.symlink_status().type())};
      if (listed.name != ".git" && listed.kind != FileKind::Missing) entries.push_back(std::move(listed));
    }
    std::ranges::sort(entries);
    return entries;
  }

  std::string display_name(const std::string& path) const override {
    const fs::path file = path.empty() ? root_ : root_ / path;
    const std::string relative = file.lexically_relative(working_directory_);
    return relative.size() < file.native().size() ? relative : file.native();
  }

 private:
  fs::path root_;
  fs::path working_directory_;
};

}  // namespace

FileTreePtr open_folder(const fs::path& root) {
  return std::make_shared<FolderTree>(root);
}

}  // namespace drover::source
