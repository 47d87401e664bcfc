#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "render/helm/chart.hpp"
#include "render/helm/engine.hpp"
#include "render/helm/ignore.hpp"
#include "render/helm/values.hpp"
#include "source/archive.hpp"
#include "source/path.hpp"
#include "value/yaml.hpp"

namespace drover::render::helm {
namespace {

using source::child_path;
using source::FileKind;
using source::TreeReader;
using Files = std::vector<ChartFile>;

SourcePtr find_file(const Files& files, std::string_view name) {
  const auto found = std::ranges::find(files, name, &ChartFile::name);
  return found == files.end() ? nullptr : found->source;
}

/// An archive has its chart in a folder.
std::string chart_folder(TreeReader& reader, const std::string& path, Position asked_at) {
  if (reader.kind(child_path(path, "Chart.yaml"), asked_at) == FileKind::File) return path;
  if (const auto& entries = reader.list(path, asked_at); entries.size() == 1 && entries[0].kind == FileKind::Folder) {
    const std::string inner = child_path(path, entries[0].name);
    if (reader.kind(child_path(inner, "Chart.yaml")) == FileKind::File) return inner;
  }
  throw Error(asked_at, "{} has no Chart.yaml", reader.display_name(path));
}

/// What Chart.lock pins the dependency to, or else its range.
std::string wanted_version(const Dependency& dependency, const std::vector<Dependency>& locked) {
  const Value& range = dependency.fields["Version"];
  for (const Dependency& pinned : locked) {
    const Value& version = pinned.fields["Version"];
    if (pinned.name() == dependency.name() && (range.text().empty() || dependency.allows(version.text())))
      return version.string();
  }
  if (locked.empty()) return range.string();
  Diagnostic stale =
      error_at(dependency.fields.position(), "the lock file has no version of {} that fits", dependency.name());
  stale.hint = "run `helm dependency update`";
  throw Error(stale);
}

class Loader {
 public:
  explicit Loader(const FetchChart& fetch) : fetch_(fetch) {}

  /// A chart that is being worked on: .helmignore applies, and absent dependencies are found.
  ChartPtr load_path(TreeReader& reader, const std::string& path, Position asked_at, size_t depth) {
    if (reader.kind(path, asked_at) == FileKind::File) return load_archive(*reader.read(path), depth);
    const std::string folder = chart_folder(reader, path, asked_at);
    const std::string ignore_file = child_path(folder, ".helmignore");
    const IgnoreRules rules =
        reader.kind(ignore_file) == FileKind::File ? IgnoreRules(*reader.read(ignore_file)) : IgnoreRules();
    Files files;
    collect(reader, folder, "", &rules, files, depth);
    const auto chart = assemble(files, reader.display_name(folder), depth);
    add_absent_dependencies(*chart, files, reader, folder, depth);
    return chart;
  }

 private:
  static void check_depth(size_t depth, std::string_view name) {
    if (depth > max_chart_depth) {
      throw Error({}, "{}: folders, links or charts are nested more than {} levels deep", name, max_chart_depth);
    }
  }

  ChartPtr load_archive(const Source& archive, size_t depth) {
    return load_packaged(source::open_archive(archive.name(), archive.text(), max_chart_bytes - bytes_), depth);
  }

  ChartPtr load_packaged(source::FileTreePtr tree, size_t depth) {
    TreeReader reader(std::move(tree));
    const std::string folder = chart_folder(reader, "", {});
    Files files;
    collect(reader, folder, "", nullptr, files, depth);
    return assemble(files, reader.display_name(folder), depth);
  }

  void collect(TreeReader& reader, const std::string& folder, const std::string& prefix, const IgnoreRules* rules,
               Files& files, size_t depth) {
    check_depth(depth, reader.display_name(folder));
    for (const source::FolderEntry& entry : reader.list(folder)) {
      const std::string path = child_path(folder, entry.name);
      std::string name = child_path(prefix, entry.name);
      const bool is_folder = (entry.kind == FileKind::Link ? reader.kind(path) : entry.kind) == FileKind::Folder;
      if (rules != nullptr && rules->ignores(name, is_folder)) continue;
      if (++count_ > max_chart_files) throw Error({}, "the chart has more than {} files", max_chart_files);
      if (is_folder) {
        collect(reader, reader.resolve(folder, entry.name), name, rules, files, depth + 1);
        continue;
      }
      files.push_back({std::move(name), reader.read(path)});
      bytes_ += files.back().source->text().size();
      if (bytes_ > max_chart_bytes) throw Error({}, "the chart is larger than {} MiB", max_chart_bytes >> 20);
    }
  }

  static Metadata load_metadata(const Files& files, std::string_view where) {
    const SourcePtr file = find_file(files, "Chart.yaml");
    if (!file) throw Error({}, "{} has no Chart.yaml", where);
    Value document = parse_yaml(*file);
    if (document.is_null()) document = Value::map().at(file->position(1, 1));
    if (const SourcePtr requirements = find_file(files, "requirements.yaml"); requirements && document.is_map()) {
      const Value more = parse_yaml(*requirements);
      for (const Entry& entry : more.entries()) document.set(entry);
    }
    return read_metadata(document);
  }

  std::shared_ptr<Chart> assemble(const Files& files, const std::string& where, size_t depth) {
    check_depth(depth, where);
    auto chart = std::make_shared<Chart>();
    chart->metadata = load_metadata(files, where);
    const bool is_old = chart->metadata.fields["APIVersion"].text() == "v1";
    std::map<std::string, Files> subcharts;
    for (const ChartFile& file : files) {
      const std::string& name = file.name;
      if (name.starts_with("charts/") && !name.ends_with(".prov")) {
        const std::string inner = name.substr(name.find('/') + 1);
        subcharts[inner.substr(0, inner.find('/'))].push_back({inner.substr(inner.find('/') + 1), file.source});
        continue;
      }
      chart->sources.push_back(file.source);
      chart->bytes += file.text().size();
      if (name.starts_with("templates/")) {
        add_template(*chart, file);
      } else if (name == "values.yaml") {
        chart->defaults = Defaults(parse_values(*file.source, &chart->repeated_keys));
      } else if (name == "values.schema.json") {
        chart->schema_file = file.source;
      } else if (name != "Chart.yaml" && name != "Chart.lock" &&
                 (is_old || (name != "requirements.yaml" && name != "requirements.lock"))) {
        chart->files.push_back(file);
      }
    }
    std::ranges::sort(chart->files, {}, &ChartFile::name);
    for (const auto& [name, inner] : subcharts) {
      if (name.starts_with('_') || name.starts_with('.')) continue;
      chart->subcharts.push_back(name.ends_with(".tgz")
                                     ? load_archive(*inner[0].source, depth + 1)
                                     : assemble(inner, child_path(where, "charts/" + name), depth + 1));
    }
    return chart;
  }

  void add_template(Chart& chart, const ChartFile& file) {
    if (chart.metadata.is_library() && !source::base_name(file.name).starts_with('_')) return;
    auto parsed = attempt({}, [&](Diagnostics&) { return gotemplate::Template(file.source, helm_functions()); });
    const size_t size = parsed.value ? parsed.value->syntax().arena.bytes() : 0;
    chart.bytes += size;
    parsed_bytes_ += size;
    if (parsed_bytes_ > gotemplate::max_memory) {
      throw Error(file.source->position(1, 1), "the chart's templates need more than {} MiB",
                  gotemplate::max_memory >> 20);
    }
    chart.templates.push_back({file.name, std::move(parsed)});
  }

  void add_absent_dependencies(Chart& chart, const Files& files, TreeReader& reader, const std::string& folder,
                               size_t depth) {
    const std::vector<ChartPtr> vendored = chart.subcharts;
    for (const Dependency& dependency : chart.metadata.dependencies) {
      const auto named = [&](const ChartPtr& other) { return other->metadata.name() == dependency.name(); };
      const auto fits = [&](const ChartPtr& other) {
        return named(other) && dependency.allows(other->metadata.version());
      };
      if (std::ranges::any_of(vendored, named) || std::ranges::any_of(chart.subcharts, fits)) continue;
      const Position position = dependency.fields.position();
      const std::string repository = dependency.fields["Repository"].string();
      constexpr std::string_view local = "file://";
      ChartPtr found;
      try {
        if (repository.starts_with(local)) {
          found =
              load_path(reader, reader.resolve(folder, repository.substr(local.size()), position), position, depth + 1);
        } else if (fetch_ && !repository.empty()) {
          found = load_packaged(
              fetch_({repository, std::string(dependency.name()), wanted_version(dependency, read_lock(files))}),
              depth + 1);
        } else {
          throw Error(position, "the dependency {} is missing from charts/", dependency.name());
        }
      } catch (const std::exception& exception) {
        throw Error(diagnose(exception, position));
      }
      if (!named(found) || (!fits(found) && !dependency.fields["Version"].text().empty())) {
        throw Error(position, "this dependency leads to {} {}, which is not what it asks for", found->metadata.name(),
                    found->metadata.version());
      }
      chart.subcharts.push_back(found);
    }
  }

  static std::vector<Dependency> read_lock(const Files& files) {
    SourcePtr lock = find_file(files, "Chart.lock");
    if (!lock) lock = find_file(files, "requirements.lock");
    return read_dependencies(lock ? parse_yaml(*lock)["dependencies"] : Value());
  }

  const FetchChart& fetch_;
  size_t bytes_ = 0;
  size_t parsed_bytes_ = 0;
  size_t count_ = 0;
};

}  // namespace

std::string_view ChartFile::text() const {
  return without_bom(source->text());
}

ChartPtr load_chart(TreeReader& reader, std::string_view path, const FetchChart& fetch, Position asked_at) {
  try {
    return Loader(fetch).load_path(reader, reader.resolve("", path, asked_at), asked_at, 0);
  } catch (const std::exception& exception) {
    throw Error(diagnose(exception, asked_at));
  }
}

size_t bytes_held(const Chart& chart) {
  size_t bytes = chart.bytes;
  for (const ChartPtr& subchart : chart.subcharts) bytes += bytes_held(*subchart);
  return bytes;
}

}  // namespace drover::render::helm
