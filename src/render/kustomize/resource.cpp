#include "render/kustomize/resource.hpp"

#include <algorithm>

#include "object/identity.hpp"
#include "value/diagnostic.hpp"

namespace drover::render::kustomize {
namespace {

size_t hash_of(const Name& name) {
  const std::hash<std::string> hash;
  return (hash(name.name) * 31 + hash(name.ns)) * 31 + hash(name.kind);
}

Pattern pattern_at(const Value& fields, std::string_view key) {
  return {fields[key].text(), fields[key].position()};
}

Selector selector_at(const Value& fields, std::string_view key) {
  return fields[key].text().empty() ? Selector() : Selector::parse(fields[key].text(), fields[key].position());
}

bool matches_as_text(const Selector& selector, const Value& map) {
  if (selector.empty()) return true;
  return selector.matches(
      std::ranges::all_of(map.entries(), &Value::is_string, &Entry::value) ? map : Spellings().texts(map));
}

bool same_place(Position one, Position other) {
  return one.source == other.source && one.line == other.line && one.column == other.column;
}

void find_entries(Value& node, const Value& key, std::vector<Value*>& found) {
  if (node.is_list()) {
    for (Value& item : node.edit_items()) find_entries(item, key, found);
  }
  if (!node.is_map()) return;
  for (Entry& entry : node.edit_entries()) {
    if (same_place(entry.key.position(), key.position()) && entry.key == key) found.push_back(&entry.value);
    find_entries(entry.value, key, found);
  }
}

}  // namespace

void Resource::identify(Kinds& kinds) {
  const std::string_view api_version = object["apiVersion"].text();
  const Value& metadata = object["metadata"];
  type = Type::of(api_version, kind_of(object));
  current = {type.kind, scalar_text(metadata["namespace"]), scalar_text(metadata["name"])};
  if (kinds.is_cluster_scoped(api_version, type.kind)) current.ns = no_namespace;
  if (current.ns.empty()) current.ns = "default";
}

void Resource::remember_name() {
  if (history.names.empty() || history.names.back() != current) history.names.push_back(current);
  annotations();
}

void Resource::spread_shared_values() {
  for (auto& [key, value] : shared_values) {
    std::vector<Value*> places;
    find_entries(object, key, places);
    const Value before = value;
    for (const Value* place : places) {
      if (*place != before) value = *place;
    }
    for (Value* place : places) *place = value;
  }
}

Value& Resource::annotations() {
  Value& map = object.edit("metadata").edit("annotations");
  if (map.is_null()) map = Value::map().at(object.position());
  return map;
}

std::string to_string(const Resource& resource) {
  const Name& name = resource.current;
  const bool bare = resource.is_cluster_scoped() || namespace_of(resource.object).empty();
  return to_string(ObjectId{{resource.type.group, name.kind}, bare ? "" : name.ns, name.name});
}

Target::Target(const Value& fields)
    : group(pattern_at(fields, "group")),
      version(pattern_at(fields, "version")),
      kind(pattern_at(fields, "kind")),
      name(pattern_at(fields, "name")),
      ns(pattern_at(fields, "namespace")),
      labels(selector_at(fields, "labelSelector")),
      annotations(selector_at(fields, "annotationSelector")) {}

bool Target::matches_type(const Type& type) const {
  return kind.matches(type.kind) && group.matches(type.group) && version.matches(type.version);
}

bool Target::matches_metadata(const Resource& resource) const {
  return matches_as_text(labels, labels_of(resource.object)) &&
         matches_as_text(annotations, annotations_of(resource.object));
}

void ResourceSet::index(size_t index, const Name& name) {
  if (by_hash_) by_hash_->emplace(hash_of(name), index);
  if (texts_) {
    texts_->names.add(name.name, index);
    texts_->namespaces.add(name.ns, index);
  }
}

void ResourceSet::build_index() {
  if (by_hash_) return;
  by_hash_.emplace();
  for (const size_t i : all()) {
    by_hash_->emplace(hash_of(resources_[i].current), i);
    for (const Name& name : resources_[i].history.names) by_hash_->emplace(hash_of(name), i);
  }
}

const ResourceSet::Texts& ResourceSet::texts() {
  if (!texts_) {
    texts_.emplace();
    auto kept = std::exchange(by_hash_, std::nullopt);
    for (const size_t i : all()) {
      index(i, resources_[i].current);
      for (const Name& name : resources_[i].history.names) index(i, name);
    }
    by_hash_ = std::move(kept);
  }
  return *texts_;
}

void ResourceSet::require_unique(const Resource& resource) {
  for (const size_t i : find(resource.type, resource.current)) {
    const Resource& other = resources_[i];
    if (&other == &resource || other.current != resource.current) continue;
    Diagnostic error = error_at(resource.object.position(), "{} appears twice", to_string(resource));
    error.trace.push_back({locate(other.object.position()), "the other one is here"});
    throw Error(error);
  }
}

void ResourceSet::add(Resource resource) {
  require_unique(resource);
  index(resources_.size(), resource.current);
  for (const Name& name : resource.history.names) index(resources_.size(), name);
  resources_.push_back(std::move(resource));
}

void ResourceSet::add_all(ResourceSet other) {
  if (resources_.empty()) {
    other.check_unique();
    *this = std::move(other);
    return;
  }
  for (Resource& resource : std::move(other).take()) add(std::move(resource));
}

std::vector<Resource> ResourceSet::take() && {
  std::erase_if(resources_, [](const Resource& resource) { return resource.object.is_null(); });
  return std::move(resources_);
}

void ResourceSet::check_unique() {
  const std::vector<size_t> indexes = all();
  for (size_t i = indexes.size(); i-- > 0;) require_unique(resources_[indexes[i]]);
}

std::vector<size_t> ResourceSet::all() const {
  std::vector<size_t> indexes;
  indexes.reserve(resources_.size());
  for (size_t i = 0; i < resources_.size(); ++i) {
    if (!resources_[i].object.is_null()) indexes.push_back(i);
  }
  return indexes;
}

std::vector<size_t> ResourceSet::find(const Type& type, const Name& name) {
  build_index();
  std::vector<size_t> found;
  for (auto [entry, end] = by_hash_->equal_range(hash_of(name)); entry != end; ++entry) {
    const Resource& resource = resources_[entry->second];
    if (!resource.object.is_null() && resource.type.group == type.group && resource.type.version == type.version &&
        resource.any_name([&](const Name& other) { return other == name; })) {
      found.push_back(entry->second);
    }
  }
  return sorted_set(std::move(found));
}

std::vector<size_t> ResourceSet::candidates(const Pattern& name, const Pattern& ns) {
  if (name.stem().empty() && ns.stem().empty()) return all();
  // A fleet repeats either its names or its namespaces, and the more varied of the two narrows it best.
  const Texts& known = texts();
  const bool by_name =
      !name.stem().empty() && (ns.stem().empty() || known.names.distinct_texts() >= known.namespaces.distinct_texts());
  std::vector<size_t> found =
      by_name ? known.names.starting_with(name.stem()) : known.namespaces.starting_with(ns.stem());
  std::erase_if(found, [&](size_t i) { return resources_[i].object.is_null(); });
  return found;
}

std::vector<size_t> ResourceSet::named(std::string_view name) {
  std::vector<size_t> found = texts().names.equal_to(name);
  std::erase_if(found, [&](size_t i) { return resources_[i].object.is_null(); });
  return found;
}

std::vector<size_t> ResourceSet::select(const Target& target) {
  std::vector<size_t> found = candidates(target.name, target.ns);
  std::erase_if(found, [&](size_t i) {
    const Resource& resource = resources_[i];
    const Name& first = resource.original();
    return !target.matches_type(resource.type) ||
           !(target.name.matches(first.name) || target.name.matches(resource.current.name)) ||
           !(target.ns.matches(first.ns) || target.ns.matches(resource.current.ns)) ||
           !target.matches_metadata(resource);
  });
  return found;
}

void ResourceSet::edit(size_t index, const std::function<void(Resource&)>& change) {
  Resource& resource = resources_[index];
  const Position position = resource.object.position();
  if (remembers_ && (resource.earlier.empty() || resource.earlier.back().identity() != resource.object.identity())) {
    resource.earlier.push_back(resource.object);
  }
  try {
    change(resource);
  } catch (Error& error) {
    error.diagnostic.trace.push_back({locate(position), fmt::format("while changing {}", to_string(resource))});
    throw;
  }
  if (resource.object.is_null()) return;
  const Name before = std::move(resource.current);
  resource.identify(*kinds_);
  if (resource.current != before) this->index(index, resource.current);
}

void ResourceSet::edit_all(const std::function<void(Resource&)>& change) {
  for (const size_t i : all()) edit(i, change);
}

}  // namespace drover::render::kustomize
