#include "source/submodules.hpp"

#include "base/text.hpp"
#include "source/path.hpp"
#include "source/url.hpp"

namespace drover::source {

std::map<std::string, std::string> submodules_of(const FileTree& tree, std::string_view folder) {
  const std::string file = child_path(folder, ".gitmodules");
  std::map<std::string, std::string> urls;
  if (tree.kind(file) != FileKind::File) return urls;
  const std::string text = tree.content(file) + "\n[";
  std::map<std::string, std::string> section;
  for (const std::string_view written : split(text, '\n')) {
    const std::string_view line = trim(written);
    if (line.starts_with('[')) {
      if (section.contains("path")) urls[section["path"]] = section["url"];
      section.clear();
    } else if (const size_t equals = line.find('='); equals != std::string_view::npos) {
      section[to_lower(trim(line.substr(0, equals)))] = trim(line.substr(equals + 1), " \t\"");
    }
  }
  return urls;
}

std::string submodule_url(std::string_view parent, const std::string& written) {
  return written.starts_with("./") || written.starts_with("../") ? resolve_url(parent, written) : written;
}

}  // namespace drover::source
