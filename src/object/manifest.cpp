#include "object/manifest.hpp"

#include "object/identity.hpp"

namespace drover {
namespace {

void require_string(const Value& map, std::string_view key, std::string_view path, Position object) {
  const Value& value = map[key];
  if (!value.is_null() && !value.is_string()) {
    throw Error(value.position(), "{} must be a string, not {}", path, describe(value.kind()));
  }
  if (value.text().empty()) throw Error(object, "this object has no {}", path);
}

}  // namespace

void collect_objects(const Value& document, std::vector<Value>& objects) {
  if (document.is_null() || (document.is_map() && document.empty())) return;
  if (!document.is_map()) {
    throw Error(document.position(), "expected a Kubernetes object, not {}", describe(document.kind()));
  }
  if (kind_of(document).ends_with("List") && document.contains("items")) {
    const Value& items = document["items"];
    if (!items.is_list() && !items.is_null()) throw Error(items.position(), "items must be a list");
    for (const Value& item : items.items()) collect_objects(item, objects);
    return;
  }
  require_string(document, "apiVersion", "apiVersion", document.position());
  require_string(document, "kind", "kind", document.position());
  const Value& metadata = document["metadata"];
  if (!metadata.contains("generateName")) require_string(metadata, "name", "metadata.name", document.position());
  objects.push_back(document);
}

std::vector<Value> parse_manifests(const Source& source, const YamlOptions& options) {
  std::vector<Value> objects;
  for (const Value& document : parse_yaml_documents(source, options)) collect_objects(document, objects);
  return objects;
}

}  // namespace drover
