#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "object/selector.hpp"
#include "render/kustomize/field_spec.hpp"
#include "render/kustomize/kinds.hpp"
#include "render/kustomize/pattern.hpp"
#include "render/kustomize/spelling.hpp"

namespace drover::render::kustomize {

/// Stands in for the namespace of an object that cannot have one.
constexpr std::string_view no_namespace = "_non_namespaceable_";

/// What an object is called at one time.
struct Name {
  std::string kind;
  std::string ns;  ///< "default" if none is written, and `no_namespace` for a cluster-scoped kind
  std::string name;

  friend bool operator==(const Name&, const Name&) = default;
};

/// Where an object or a plugin's configuration came from, for `buildMetadata`.
struct Origin {
  std::string path;
  std::string repository;
  std::string ref;
  Value configured_by;  ///< for what a plugin made: its configuration, which is in `path`
};

/// What has happened to an object during the build. Kustomize keeps this in annotations.
struct History {
  std::vector<Name> names;  ///< oldest first
  std::vector<std::string> prefixes;
  std::vector<std::string> suffixes;
  bool needs_hash = false;
  bool from_chart = false;
  std::shared_ptr<const Origin> origin;
  std::vector<std::shared_ptr<const Origin>> transformers;
};

struct Resource {
  Value object;  ///< null once deleted
  Type type;
  Name current;
  History history;
  Spelled spelled = Spelled::AsWritten;
  std::vector<std::string> vars;  ///< those that take their value from it
  /// Labels and annotations that one transformer added in several places. Kustomize stores each once, so a later change
  /// to one place, such as `metadata.labels`, changes all, such as a selector. The key's position tells the places.
  std::vector<Entry> shared_values;
  std::vector<Value> earlier;  ///< if its set remembers: the object before each change

  /// Call after an edit that may have changed one place of a shared value.
  void spread_shared_values();
  /// Brings `type` and `current` up to date with the object.
  void identify(Kinds& kinds);
  /// Call before a rename, so that the old name still finds it.
  void remember_name();
  /// Patches can rely on the annotations that hold Kustomize's notes, so the map must exist whenever there are any.
  Value& annotations();

  bool is_cluster_scoped() const { return current.ns == no_namespace; }
  const Name& original() const { return history.names.empty() ? current : history.names.front(); }
  Type original_type() const { return {type.group, type.version, original().kind}; }
  Type type_when(const Name& name) const { return {type.group, type.version, name.kind}; }

  template <class Test>
  bool any_name(Test test) const {
    return test(current) || std::ranges::any_of(history.names, test);
  }
};

/// "Deployment shop/till".
std::string to_string(const Resource& resource);

/// The `target` of a patch, or the `select` or `reject` of a replacement.
struct Target {
  explicit Target(const Value& fields);

  bool matches_type(const Type& type) const;
  bool matches_metadata(const Resource& resource) const;

  Pattern group, version, kind, name, ns;
  Selector labels, annotations;
};

/// The objects of a build so far, in order, and indexed by every name that they have had.
class ResourceSet {
 public:
  ResourceSet(Kinds& kinds, bool remembers) : kinds_(&kinds), remembers_(remembers) {}

  /// Throws Error if its name is taken.
  void add(Resource resource);
  void add_all(ResourceSet other);
  std::vector<Resource> take() &&;
  /// Throws Error if two objects have come to share a name.
  void check_unique();

  const Resource& operator[](size_t index) const { return resources_[index]; }
  /// The indexes of the objects that have not been deleted.
  std::vector<size_t> all() const;
  /// Those of this type that have or had this name.
  std::vector<size_t> find(const Type& type, const Name& name);
  /// At least those that have or had a name that matches, in a namespace that matches.
  std::vector<size_t> candidates(const Pattern& name, const Pattern& ns);
  /// Those that have or had this name.
  std::vector<size_t> named(std::string_view name);
  /// What a patch applies to.
  std::vector<size_t> select(const Target& target);

  /// A change may rename the object, or delete it by making it null. An Error is told which object it concerns.
  void edit(size_t index, const std::function<void(Resource&)>& change);
  void edit_all(const std::function<void(Resource&)>& change);

 private:
  struct Texts {
    TextIndex names;
    TextIndex namespaces;
  };

  void index(size_t index, const Name& name);
  void build_index();
  const Texts& texts();
  void require_unique(const Resource& resource);

  Kinds* kinds_;
  bool remembers_;
  std::vector<Resource> resources_;
  // Both are built on first use, and may list an object under a name that it has lost.
  std::optional<std::unordered_multimap<size_t, size_t>> by_hash_;
  std::optional<Texts> texts_;
};

}  // namespace drover::render::kustomize
