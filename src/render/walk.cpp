#include "render/walk.hpp"

#include <set>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "source/path.hpp"
#include "value/diagnostic.hpp"

namespace drover::render {

using source::FileKind;

void walk(source::TreeReader& files, const std::string& folder,
          const std::function<bool(const std::string& path, FileKind kind)>& visit) {
  constexpr size_t longest_path = 4096;
  std::vector<std::pair<std::string, FileKind>> waiting;  // last first
  const auto enter = [&](const std::string& path) {
    const std::vector<source::FolderEntry>& entries = files.list(path);
    for (size_t i = entries.size(); i-- > 0;)
      waiting.emplace_back(source::child_path(path, entries[i].name), entries[i].kind);
  };
  enter(folder);
  for (size_t seen = 1; !waiting.empty(); ++seen) {
    const auto [path, kind] = std::move(waiting.back());
    waiting.pop_back();
    if (seen > max_walked_entries || path.size() > longest_path) {
      throw Error({}, "the folder \"{}\" holds more than {} files, or a path of more than {} bytes",
                  files.display_name(folder), max_walked_entries, longest_path);
    }
    if (visit(path, kind) && kind == FileKind::Folder) enter(path);
  }
}

std::vector<std::string> find_files(source::TreeReader& files, const std::string& folder, std::string_view pattern) {
  std::vector<std::string> found{folder};
  const std::string whole = pattern.ends_with("**") ? std::string(pattern) + "/*" : std::string(pattern);
  for (const std::string_view step : split(whole, '/')) {
    const bool is_literal = step.find_first_of("*?[{\\") == std::string_view::npos;
    const Glob glob(step, Glob::Syntax::Separated);
    std::vector<std::string> next;
    std::set<std::string> seen;
    const auto add = [&](const std::string& path) {
      if (seen.insert(path).second) next.push_back(path);
    };
    for (const std::string& parent : found) {
      if (files.kind(parent) != FileKind::Folder) continue;
      if (is_literal) {
        add(files.resolve(parent, step));
      } else if (step == "**") {
        add(parent);
        walk(files, parent, [&](const std::string& path, FileKind kind) {
          if (kind == FileKind::Folder) add(path);
          return true;
        });
      } else {
        for (const source::FolderEntry& entry : files.list(parent)) {
          if (glob.matches(entry.name)) add(files.resolve(parent, entry.name));
        }
      }
    }
    found = std::move(next);
  }
  std::erase_if(found, [&](const std::string& path) { return files.kind(path) != FileKind::File; });
  return found;
}

}  // namespace drover::render
