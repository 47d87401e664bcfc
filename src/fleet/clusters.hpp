#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/hub_objects.hpp"
#include "value/value.hpp"

namespace drover::fleet {

constexpr std::string_view hub_name = "in-cluster";
constexpr std::string_view ocm_hub_name = "local-cluster";
constexpr std::string_view hub_server = "https://kubernetes.default.svc";

/// A ManagedCluster, an Argo CD cluster Secret, or the two that share a name.
struct Cluster {
  std::string name;
  std::string server;     ///< empty if only a destination names the cluster, or its Secret is broken
  Value labels;           ///< of both objects; the ManagedCluster's win
  Value annotations;      ///< likewise
  Value secret;           ///< null if it has none
  Value managed_cluster;  ///< null if it has none
  bool is_hub = false;
  std::string project;  ///< the AppProject that its Secret reserves it for, if any

  /// The same for all of the hub's names, so it stands for one API server.
  std::string_view id() const { return is_hub ? hub_name : name; }
  bool is_declared() const { return !secret.is_null() || !managed_cluster.is_null(); }
};

/// Its first client config, or else a name that stands in for one.
std::string server_of(const Value& managed_cluster);

/// Throws Error if the cluster's Secret limits it to namespaces, and the object is not in one of them.
void check_scope(const Cluster& cluster, const Value& object, bool namespaced);

/// What a destination means when no object declares its cluster.
enum class Undeclared : uint8_t {
  Refuse,
  Accept,  ///< for the CLI. A cluster that is given by server is named after its host and port
};

class Clusters {
 public:
  Clusters() : Clusters({}, "argocd") {}
  /// Cluster Secrets count only in the hub namespace.
  Clusters(const HubObjects& hub, std::string hub_namespace, Undeclared undeclared = Undeclared::Refuse);

  const std::string& hub_namespace() const { return hub_namespace_; }
  /// Sorted by name. The hub is always among them.
  const std::vector<Cluster>& all() const { return clusters_; }
  /// These answer null for none.
  const Cluster* named(std::string_view name) const;
  const Cluster* at_server(std::string_view server) const;

  /// The cluster of an Application's `spec.destination`. Throws Error at the field's line.
  Cluster resolve(const Value& destination) const;
  /// Empty where `resolve` would throw.
  std::optional<Cluster> destination_of(const Value& application) const;
  /// Its Cluster::id, or "".
  std::string destination_id(const Value& application) const;

  /// What is wrong with the cluster Secrets.
  const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  Cluster resolve_name(const Value& name) const;
  Cluster resolve_server(const Value& server) const;

  std::string hub_namespace_;
  Undeclared undeclared_;
  std::vector<Cluster> clusters_;
  std::map<std::string, size_t, std::less<>> by_server_;
  Diagnostics diagnostics_;
};

}  // namespace drover::fleet
