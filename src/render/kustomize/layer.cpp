#include "render/kustomize/layer.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "source/path.hpp"
#include "value/yaml.hpp"

namespace drover::render::kustomize {
namespace {

bool is_web_address(std::string_view text) {
  return text.starts_with("https://") || text.starts_with("http://");
}

std::string join_origin(std::string_view folder, std::string_view path) {
  std::string joined = (std::filesystem::path(folder) / path).lexically_normal();
  if (joined.ends_with('/')) joined.pop_back();
  return joined;
}

void check_object(const Value& object) {
  if (!object.is_map()) throw Error(object.position(), "expected a Kubernetes object, not {}", describe(object.kind()));
  if (kind_of(object).empty()) throw Error(object.position(), "this object has no kind");
  if (!kind_of(object).ends_with("List") && scalar_text(object["metadata"]["name"]).empty()) {
    throw Error(object.position(), "this object has no metadata.name");
  }
}

}  // namespace

bool Layer::names_file(const Value& path) const {
  const std::string_view text = path.text();
  if (is_web_address(text)) {
    const std::string_view address = text.substr(0, text.find('?'));
    return address.ends_with(".yaml") || address.ends_with(".yml") || address.ends_with(".json");
  }
  const source::FileKind kind = files.kind(files.resolve(folder, text, path.position()));
  return kind == source::FileKind::File || (kind == source::FileKind::Missing && !parse_remote_base(text));
}

Layer Layer::enter(const Value& path) const {
  size_t depth = 0;
  for (const Layer* layer = this; layer != nullptr; layer = layer->parent) ++depth;
  if (depth > max_layer_depth)
    throw Error(path.position(), "kustomizations are nested more than {} deep", max_layer_depth);
  if (++build.layers > max_layers)
    throw Error(path.position(), "the build reads more than {} kustomizations", max_layers);

  const std::optional<RemoteBase> base = parse_remote_base(path.text());
  if (base && !build.options.open_remote) throw Error(path.position(), "remote bases cannot be fetched here");
  const auto open = [&]() -> source::TreeReader& {
    try {
      return build.options.open_remote(files, base->url, base->ref);
    } catch (const std::exception& exception) {
      throw Error(diagnose(exception, path.position()));
    }
  };
  Layer inner{build, base ? open() : files, "", this, remote || base, origin, chart_namespace};
  inner.folder = inner.files.resolve(base ? "" : folder, base ? base->path : path.text(), path.position());
  if (base) {
    inner.origin = {base->path, base->url, base->ref};
  } else if (build.tracks_origins) {
    inner.origin.path = join_origin(origin.path, path.text());
  }

  for (const Layer* layer = this; layer != nullptr; layer = layer->parent) {
    const bool same_tree = layer->origin.repository == inner.origin.repository && layer->origin.ref == inner.origin.ref;
    if (!same_tree || !source::is_within(layer->folder, inner.folder)) continue;
    const std::string name = inner.files.display_name(inner.folder);
    if (layer->folder == inner.folder)
      throw Error(path.position(), "kustomizations form a cycle: {} includes itself", name);
    throw Error(path.position(), "kustomizations form a cycle: {} is a parent folder of {}, which includes it", name,
                inner.files.display_name(layer->folder));
  }
  return inner;
}

SourcePtr Layer::read(const Value& path) const {
  if (is_web_address(path.text())) {
    if (!build.options.download)
      throw Error(path.position(), "files cannot be downloaded here; add it to the repository");
    try {
      SourcePtr source = build.options.download(path.string());
      files.footprint().keep(source);
      return source;
    } catch (const std::exception& exception) {
      throw Error(diagnose(exception, path.position()));
    }
  }
  const std::string file = files.resolve(folder, path.text(), path.position());
  if ((remote || build.options.load_restriction == LoadRestriction::RootOnly) && !source::is_within(file, folder)) {
    Diagnostic error = error_at(path.position(), "{} is outside this kustomization's folder", path.text());
    error.hint = "move the file, or give its folder a kustomization and name that as a resource";
    throw Error(error);
  }
  return files.read(file, path.position());
}

SourcePtr Layer::conceal(const SourcePtr& source) const {
  const auto origin_of_line = [empty = Source::make(source->name(), "")](int line, int column) {
    return empty->position(line, column);
  };
  SourcePtr concealed = Source::make(source->name(), source->text(), origin_of_line);
  files.footprint().keep(concealed);
  return concealed;
}

SourcePtr Layer::embed(const Value& string, std::string_view text) const {
  const Position start = string.position();
  Position first_line = start;
  const bool block = build.spellings.rest_of_line(start).starts_with('|');
  if (block) {
    first_line.line += 1 + std::count(string.text().begin(), text.begin(), '\n');
    first_line.column = 1;
    first_line.column += build.spellings.rest_of_line(first_line).find_first_not_of(' ');
  }
  SourcePtr source = Source::make("inline YAML", std::string(text), [block, first_line](int line, int column) {
    Position position = first_line;
    if (block) {
      position.line += line - 1;
      position.column += column - 1;
    }
    return position;
  });
  files.footprint().keep(source);
  return source;
}

Value Layer::parse_settings(const SourcePtr& source) const {
  build.spellings.add(source);
  return parse_yaml(*source, {.repeated_keys = &build.warnings});
}

std::vector<Value> Layer::parse_documents(const SourcePtr& source) const {
  build.spellings.add(source);
  return parse_yaml_documents(*source, {.dialect = YamlDialect::Kustomize, .repeated_keys = &build.warnings});
}

std::vector<Resource> Layer::to_resources(std::vector<Value> documents, bool one_document) const {
  // A List's items go behind the file's other documents, by way of JSON unless the List is the whole file.
  const size_t written = one_document && documents.size() == 1 && kind_of(documents[0]) == "List"
                             ? 1 + documents[0]["items"].size()
                             : documents.size();
  std::vector<Resource> resources;
  for (size_t i = 0; i < documents.size(); ++i) {
    const Value document = std::move(documents[i]);
    if (document.is_null() || (document.is_map() && document.empty())) continue;
    check_object(document);
    if (++build.objects > max_objects)
      throw Error(document.position(), "the build reads more than {} objects", max_objects);
    if (kind_of(document).ends_with("List") && document.contains("items")) {
      const Value& items = document["items"];
      if (!items.is_list() && !items.is_null()) throw Error(items.position(), "items must be a list");
      documents.insert(documents.end(), items.items().begin(), items.items().end());
      continue;
    }
    resources.push_back({.object = build.spellings.normalized(document),
                         .spelled = i < written ? Spelled::AsWritten : Spelled::AsJson});
    resources.back().identify(build.kinds);
  }
  return resources;
}

std::vector<Resource> Layer::parse_resources(const SourcePtr& source) const {
  std::vector<Value> documents = parse_documents(source);
  const bool one_document =
      documents.size() == 1 && kind_of(documents[0]) == "List" && !contains(source->text(), "\n---");
  return to_resources(std::move(documents), one_document);
}

std::shared_ptr<const Origin> Layer::origin_of(std::string_view path, Value configured_by) const {
  if (!build.tracks_origins) return nullptr;
  return std::make_shared<const Origin>(
      Origin{join_origin(origin.path, path), origin.repository, origin.ref, std::move(configured_by)});
}

bool is_inline(const Value& entry) {
  const std::string_view text = trim(entry.text());
  return text.empty() || contains(text, "\n") || text.starts_with('{');
}

}  // namespace drover::render::kustomize
