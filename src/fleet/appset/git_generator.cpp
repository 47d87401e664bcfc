#include <algorithm>
#include <set>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "fleet/appset/generators.hpp"
#include "fleet/appset/parameters.hpp"
#include "fleet/remote_sources.hpp"
#include "source/path.hpp"
#include "value/yaml.hpp"

namespace drover::fleet::appset {
namespace {

using source::FileKind;
using source::TreeReader;
using Paths = std::vector<std::string>;

constexpr std::string_view wildcards = "*?[\\";

/// The deepest folder that holds all that the pattern can match.
std::string_view fixed_folder(std::string_view pattern) {
  return source::parent_path(pattern.substr(0, pattern.find_first_of(wildcards)));
}

/// Git follows no link on the way to a path.
bool is_real_folder(TreeReader& tree, std::string_view path) {
  std::string folder;
  if (path.empty()) return true;
  for (const std::string_view step : split(path, '/')) {
    if (!std::ranges::binary_search(tree.list(folder), source::FolderEntry{std::string(step), FileKind::Folder})) {
      return false;
    }
    folder = source::child_path(folder, step);
  }
  return true;
}

/// Adds the folders, or else the files and links, down to `depth` levels below a folder.
void walk(TreeReader& tree, std::string_view folder, size_t depth, bool folders, Paths& found) {
  for (const source::FolderEntry& entry : tree.list(folder)) {
    const std::string path = source::child_path(folder, entry.name);
    const bool is_folder = entry.kind == FileKind::Folder;
    if (is_folder == folders) found.push_back(path);
    if (is_folder && depth > 1) walk(tree, path, depth - 1, folders, found);
  }
}

Paths match_folders(Generation& /*generation*/, TreeReader& tree, const Value& entry) {
  const std::string_view pattern = entry["path"].text();
  const Glob glob(pattern, Glob::Syntax::Path);
  const std::string_view top = fixed_folder(pattern);
  Paths found;
  if (!is_real_folder(tree, top)) return found;
  const auto slashes = static_cast<size_t>(std::ranges::count(pattern.substr(top.size()), '/'));
  walk(tree, top, top.empty() ? slashes + 1 : slashes, true, found);
  std::erase_if(found, [&](const std::string& path) {
    return path.starts_with('.') || contains(path, "/.") || !glob.matches(path);
  });
  return found;
}

/// As `git ls-files` matches: a wildcard crosses folders, and a folder stands for all that is in it.
Paths match_files(Generation& generation, TreeReader& tree, const Value& entry) {
  const std::optional<std::string> pattern = source::join_path("", entry["path"].text());
  if (!pattern) throw Error(entry.position_of("path"), "the path {} leaves the repository", entry["path"].text());
  Paths found;
  const std::string_view top = fixed_folder(*pattern);
  if (!is_real_folder(tree, top)) return found;
  if (pattern->find_first_of(wildcards) == std::string::npos) {
    if (is_real_folder(tree, *pattern)) {
      walk(tree, *pattern, SIZE_MAX, false, found);
    } else if (tree.kind(*pattern) == FileKind::File) {
      found.push_back(*pattern);
    }
    return found;
  }

  const Glob glob(replace_all(replace_all(*pattern, "{", "\\{"), "[^", "[!"), Glob::Syntax::Text);
  walk(tree, top, SIZE_MAX, false, found);
  std::erase_if(found, [&](const std::string& path) { return !glob.matches(path); });
  const auto deeper = std::ranges::find_if(found, [&](const std::string& path) {
    return std::ranges::count(path, '/') > std::ranges::count(*pattern, '/');
  });
  if (deeper != found.end() && !contains(*pattern, "**") && !entry["exclude"].boolean()) {
    generation.templating.warn(entry.position_of("path"), "* crosses a folder, and also matches " + *deeper);
  }
  return found;
}

/// What some entry matches and no entry with `exclude` does.
template <class Match>
std::set<std::string> select(Generation& generation, TreeReader& tree, const Value& entries, Match match) {
  std::set<std::string> included;
  Paths excluded;
  for (const Value& entry : entries.items()) {
    try {
      const Paths paths = match(generation, tree, entry);
      if (entry["exclude"].boolean()) {
        excluded.insert(excluded.end(), paths.begin(), paths.end());
      } else {
        included.insert(paths.begin(), paths.end());
      }
    } catch (const std::exception& problem) {
      throw Error(diagnose(problem, entry.position_of("path")));
    }
  }
  for (const std::string& path : excluded) included.erase(path);
  return included;
}

/// The row with the parameters that describe a folder and, for the files generator, a file in it.
Value with_path(Generation& generation, const Value& generator, Value row, std::string_view folder,
                std::string_view file) {
  if (folder.empty()) folder = ".";
  const std::string_view base = source::base_name(folder);
  const std::vector<std::string_view> segments = split(folder, '/');
  Value path = Value::map({{"basename", base}, {"basenameNormalized", normalize_name(base)}});
  if (!file.empty()) {
    path.set("filename", file);
    path.set("filenameNormalized", normalize_name(file));
  }

  const std::string prefix = generator["pathParamPrefix"].string();
  if (generation.templating.is_go()) {
    path.set("path", folder);
    path.set("segments", to_list(segments));
    row.set(prefix.empty() ? "path" : prefix, prefix.empty() ? path : Value::map({{"path", path}}));
  } else {
    const std::string name = prefix.empty() ? "path" : prefix + ".path";
    row = flatten(row);
    row.set(name, folder);
    for (const auto& [key, value] : path.entries()) row.set(name + "." + key.string(), value);
    for (size_t i = 0; i < segments.size(); ++i) row.set(fmt::format("{}[{}]", name, i), segments[i]);
  }
  return generation.finish(row, generator["values"]);
}

/// A file holds one row or a list of them. An empty file is a row with no parameters of its own.
Rows read_rows(TreeReader& tree, const std::string& path, Position asked_at) {
  const Value content = parse_yaml(*tree.read(path, asked_at));
  Rows rows = content.is_list() ? Rows(content.items().begin(), content.items().end()) : Rows{content};
  for (const Value& row : rows) {
    if (!row.is_map() && !row.is_null()) {
      throw Error(row.position(), "the git generator needs a map or a list of maps, not {}", describe(row.kind()));
    }
  }
  return rows;
}

TreeReader& open_tree(Generation& generation, const Value& generator) {
  // As in Argo CD, the project's own repository Secrets count unless a parameter chooses the project.
  const std::string project = generation.result.set["spec"]["template"]["spec"]["project"].string();
  const source::Address address{.url = generator["repoURL"].string(),
                                .revision = generator["revision"].string(),
                                .project = contains(project, "{{") ? "" : project};
  if (const auto known = generation.trees.find(address); known != generation.trees.end()) return known->second;
  generation.result.repositories.insert(address.url);
  try {
    if (is_remote_only(generation.result.set)) generation.inputs.repositories.require_remote(address);
    const source::Snapshot snapshot = generation.inputs.repositories.open(address);
    return generation.trees.try_emplace(address, snapshot.tree).first->second;
  } catch (const std::exception& problem) {
    throw Error(diagnose(problem, generator.position_of("repoURL")));
  }
}

}  // namespace

Rows generate_git(Generation& generation, const Value& generator) {
  const Value& folders = generator["directories"];
  const Value& files = generator["files"];
  if (folders.empty() && files.empty()) throw Error(generator.position(), "a git generator needs directories or files");
  if (!folders.empty() && !files.empty()) {
    generation.templating.warn(generator.position_of("files"), "files has no effect beside directories");
  }
  if (const int64_t seconds = generator["requeueAfterSeconds"].integer(); seconds > 0) {
    generation.result.requeues.emplace(generator["repoURL"].text(), seconds);
  }
  TreeReader& tree = open_tree(generation, generator);
  Rows rows;
  for (const std::string& folder : select(generation, tree, folders, match_folders)) {
    rows.push_back(with_path(generation, generator, {}, folder, ""));
  }
  if (!folders.empty()) return rows;
  for (const std::string& file : select(generation, tree, files, match_files)) {
    for (const Value& row : read_rows(tree, file, generator.position_of("files"))) {
      rows.push_back(with_path(generation, generator, row, source::parent_path(file), source::base_name(file)));
    }
  }
  return rows;
}

}  // namespace drover::fleet::appset
