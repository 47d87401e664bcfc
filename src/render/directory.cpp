#include "render/directory.hpp"

#include <algorithm>
#include <array>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "object/manifest.hpp"
#include "render/job.hpp"
#include "render/walk.hpp"
#include "value/json.hpp"

namespace drover::render {
namespace {

using source::FileKind;

constexpr std::string_view skip_marker = "+argocd:skip-file-rendering";
constexpr std::array<std::string_view, 3> object_keys{"apiVersion", "kind", "metadata"};

std::optional<Glob> pattern_option(const Value& options, std::string_view key) try {
  const std::string pattern = text_option(options, key);
  return pattern.empty() ? std::nullopt : std::optional(Glob(pattern, Glob::Syntax::Text));
} catch (const std::invalid_argument& malformed) {
  throw Error(diagnose(malformed, options[key].position()));
}

/// Which files count, by their path below the folder.
class FileFilter {
 public:
  explicit FileFilter(const Value& options)
      : any_extension_(flag_option(options, "disableExtensionFilter")),
        include_(pattern_option(options, "include")),
        exclude_(pattern_option(options, "exclude")) {}

  bool takes(std::string_view path) const {
    constexpr std::array extensions{".yaml", ".yml", ".json", ".jsonnet"};
    return (any_extension_ || std::ranges::any_of(extensions, [&](const char* end) { return path.ends_with(end); })) &&
           !(exclude_ && exclude_->matches(path)) && (!include_ || include_->matches(path));
  }

 private:
  bool any_extension_;
  std::optional<Glob> include_;
  std::optional<Glob> exclude_;
};

/// Other files, such as a chart's values, are passed over. A manifest with one key mistyped must not be, since its
/// objects would be pruned.
bool holds_manifests(const Source& file, const std::vector<Value>& documents) {
  const auto looks_like_object = [](const Value& document) {
    const auto is_whole_object = [](const Value& item) {
      return std::ranges::all_of(object_keys, [&](std::string_view key) { return item.contains(key); });
    };
    const bool lost_its_head =
        document["metadata"].contains("name") && (document.contains("spec") || document.contains("data"));
    return document.contains("kind") || lost_its_head ||
           (document.contains("apiVersion") && document.contains("metadata")) ||
           std::ranges::any_of(document.items(), is_whole_object);
  };
  return std::ranges::any_of(documents, looks_like_object) ||
         std::ranges::all_of(object_keys,
                             [&](std::string_view key) { return contains(file.text(), std::string(key) + ":"); });
}

/// YAML gives positions, but lacks some of JSON, such as the surrogate pairs that many programs write for emoji.
std::vector<Value> parse_documents(const Source& file, Diagnostics& repeated_keys) try {
  return parse_yaml_documents(file, {.repeated_keys = &repeated_keys});
} catch (const Error&) {
  const Outcome<Value> json = attempt({}, [&](Diagnostics&) { return parse_json(without_bom(file.text())); });
  if (!json.value) throw;
  return {json.value->at(file.position(1, 1))};
}

void read_manifests(const Source& file, std::vector<Value>& objects, Diagnostics& diagnostics) {
  Diagnostics repeated_keys;
  const std::vector<Value> documents = parse_documents(file, repeated_keys);
  if (!holds_manifests(file, documents)) return;
  append(diagnostics, repeated_keys);
  for (const Value& document : documents) {
    try {
      collect_objects(document, objects);
    } catch (const Error& error) {
      diagnostics.push_back(error.diagnostic);
    }
  }
}

}  // namespace

std::vector<Value> read_directory(source::TreeReader& files, const std::string& folder, const Value& options,
                                  const BuildVariables& variables, Diagnostics& diagnostics) {
  require_known_options(options, {"recurse", "include", "exclude", "jsonnet", "disableExtensionFilter"});
  const bool recurse = flag_option(options, "recurse");
  const FileFilter filter(options);
  std::vector<Value> objects;
  const auto read = [&](const std::string& path, FileKind listed) {
    const bool wanted = filter.takes(std::string_view(path).substr(folder.empty() ? 0 : folder.size() + 1));
    // Following a link refuses one that leaves the repository, whatever it is called.
    const FileKind kind = listed == FileKind::Link ? files.kind(path) : listed;
    if (wanted && kind == FileKind::Missing) throw Error({}, "the link {} leads nowhere", files.display_name(path));
    if (!wanted || kind != FileKind::File) return;
    const SourcePtr file = files.read(path);
    if (contains(file->text(), skip_marker)) return;
    if (!path.ends_with(".jsonnet")) return read_manifests(*file, objects, diagnostics);
    std::ranges::move(evaluate_jsonnet(files, path, folder, options["jsonnet"], variables),
                      std::back_inserter(objects));
  };
  walk(files, folder, [&](const std::string& path, FileKind kind) {
    try {
      if (kind != FileKind::Folder) read(path, kind);
    } catch (const std::exception& exception) {
      Diagnostic& problem = diagnostics.emplace_back(diagnose(exception));
      if (problem.location.file.empty()) problem.location.file = files.display_name(path);
    }
    return recurse;
  });
  return objects;
}

ObjectsPtr render_directory(const Job& job) {
  return job.cache.get<Objects>(job.key("directory"), job.context, [&](Recorder& recorder, Objects& objects) {
    objects.items =
        read_directory(recorder.files(), job.folder, job.source["directory"], job.variables, objects.warnings);
  });
}

}  // namespace drover::render
