#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet {

enum class HubKind : uint8_t {
  Application,
  ApplicationSet,
  AppProject,
  ManagedCluster,
  ManagedClusterSet,
  ManagedClusterSetBinding,
  Placement,
  PlacementDecision,
  AddOnPlacementScore,
  GitOpsCluster,
  ClusterInstance,
  Secret,  ///< only Argo CD's cluster, repository and repo-creds Secrets
  ConfigMap,
};

/// How the API server knows a hub kind.
struct HubType {
  HubKind id;
  std::string_view group;
  std::string_view version;  ///< the one to watch and write
  std::string_view kind;
  std::string_view plural;
  bool namespaced;
};

/// In the order of HubKind.
std::span<const HubType> hub_types();
const HubType& type_of(HubKind kind);

std::optional<HubKind> hub_kind(const Value& object);

/// Secrets and ConfigMaps are read by drover, and are ordinary objects of the hub cluster as well.
constexpr bool is_built_in(HubKind kind) {
  return kind == HubKind::Secret || kind == HubKind::ConfigMap;
}

constexpr std::string_view secret_type_label = "argocd.argoproj.io/secret-type";

/// "namespace/name".
std::string key_of(const Value& object);
/// "ApplicationSet/namespace/name".
std::string owner_name(const Value& object);
Position position_of_name(const Value& object);
/// The name of the ApplicationSet in a stored Application's ownerReferences, or "".
std::string_view owning_set(const Value& application);
/// The error for two objects with one identity, at the first, with a note at the other.
Diagnostic two_owners(const Value& object, const Value& other);

/// The object in `ns`, if its kind is namespaced and it names no namespace. A cluster-wide one loses its namespace.
Value with_default_namespace(Value object, std::string_view ns);

/// What the hub holds, by kind, namespace and name.
class HubObjects {
 public:
  /// The hub objects among `objects`, by default in the namespace `ns`. Two that differ but share a name are an error.
  static HubObjects from(std::span<const Value> objects, std::string_view ns, Diagnostics& diagnostics);

  /// Adds or replaces. False, and nothing changes, if it is not a hub object.
  bool put(Value object);
  bool erase(HubKind kind, std::string_view ns, std::string_view name);

  /// Null when absent. `ns` is empty for a cluster-wide kind.
  const Value* find(HubKind kind, std::string_view ns, std::string_view name) const;
  /// Sorted by key.
  std::vector<Value> all(HubKind kind) const;
  std::vector<Value> all(HubKind kind, std::string_view ns) const;
  /// The ordinary objects that `from` was given, Secrets and ConfigMaps included. A site may refer to them.
  const std::vector<Value>& others() const { return others_; }

 private:
  std::vector<Value> others_;
  std::array<std::map<std::string, Value>, static_cast<size_t>(HubKind::ConfigMap) + 1> objects_;
};

/// What source::Repositories::set_credentials takes: repository Secrets, and Argo CD's own ConfigMaps.
std::vector<Value> credentials_in(const HubObjects& hub, std::string_view hub_namespace);

}  // namespace drover::fleet
