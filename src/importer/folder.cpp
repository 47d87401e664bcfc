#include "importer/folder.hpp"

#include <vector>

#include <re2/re2.h>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "object/secret.hpp"
#include "value/yaml.hpp"

namespace drover::importer {

namespace fs = std::filesystem;

std::string file_name_of(const ObjectId& id) {
  constexpr size_t longest = 180;
  static const RE2 unusual("[^a-z0-9.-]");
  static const RE2 built_in(
      R"([a-z]*|(admissionregistration|apiextensions|networking|rbac\.authorization|storage)\.k8s\.io)");
  std::string name = id.name;
  const bool is_altered = RE2::GlobalReplace(&(name = to_lower(name)), unusual, "-") > 0 || name != id.name;
  std::string stem = fmt::format("{}{}{}_{}", id.ns.empty() ? "" : id.ns + "_", to_lower(id.type.kind),
                                 RE2::FullMatch(id.type.group, built_in) ? "" : "." + id.type.group, name);
  if (is_altered || stem.size() > longest) {
    stem = fmt::format("{}_{}", stem.substr(0, longest), Digest::of(stem + id.name).hex().substr(0, 8));
  }
  return stem + ".yaml";
}

void write_manifests(const fs::path& folder, std::span<const Value> manifests, bool overwrite) {
  struct File {
    fs::path path;
    std::string text;
    bool is_secret;
  };
  std::vector<File> files;
  std::vector<fs::path> in_the_way;
  for (const Value& manifest : manifests) {
    File file{folder / file_name_of(ObjectId::of(manifest)), to_yaml(manifest), is_secret(manifest)};
    if (fs::is_regular_file(file.path) && read_file(file.path) == file.text) continue;
    if (fs::exists(fs::symlink_status(file.path))) in_the_way.push_back(file.path);
    files.push_back(std::move(file));
  }
  if (!in_the_way.empty() && !overwrite) {
    Diagnostic error{
        .message = fmt::format("nothing was written, as {} would be overwritten", count_of(in_the_way.size(), "file")),
        .hint = "choose another --out, or overwrite with --force"};
    for (const fs::path& path : in_the_way) error.trace.push_back({.text = path.string()});
    throw Error(error);
  }
  for (const File& file : files) {
    write_file(file.path, file.text);
    if (file.is_secret) continue;
    fs::permissions(file.path, fs::perms::group_read | fs::perms::others_read, fs::perm_options::add);
  }
}

}  // namespace drover::importer
