#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fleet/clusters.hpp"
#include "hub/cluster_access.hpp"
#include "kube/discovery.hpp"

namespace drover::hub {

/// What `add` and `set` may say about a cluster. What is unset stays as it is.
struct ClusterSettings {
  Value labels;  ///< a null value removes the key
  Value annotations;
  std::optional<std::string> project;
  std::optional<std::vector<std::string>> namespaces;  ///< none means all
  std::optional<bool> cluster_resources;
};

struct Registration {
  std::string name;
  ClusterSettings settings;
  bool upsert = false;
  std::string server;                ///< the address that the controller uses, if it is not the administrator's
  std::optional<std::string> proxy;  ///< likewise
  /// A credential plugin or Argo CD's awsAuthConfig, as fields of the Secret's config, in place of a ServiceAccount.
  Value config;
  std::string service_account;   ///< one that exists, in place of drover's own
  std::string system_namespace;  ///< the account's: by default kube-system, or else the first of the namespaces
  Duration renew_after{};        ///< zero for what it was before, or else 30 days

  bool needs_account() const { return config.empty() && server != fleet::hub_server; }
};

/// The hub's clusters, as `drover cluster` changes them. The calls throw Error.
class ClusterRegistry {
 public:
  ClusterRegistry(kube::Client& hub, std::string hub_namespace) : hub_(hub), hub_namespace_(std::move(hub_namespace)) {}

  net::Task<fleet::Clusters> list();
  /// By name or by server.
  net::Task<fleet::Cluster> get(std::string cluster);
  /// Gets credentials through `admin`, and stores a cluster Secret and a ManagedCluster. Answers the server.
  /// What `registration` leaves unsaid stays as it was, for a cluster that is already there.
  net::Task<std::string> add(kube::Connection admin, Registration registration);
  net::Task<> set(fleet::Cluster cluster, ClusterSettings settings);
  /// Throws Error if removing it would not last, or would uninstall something.
  net::Task<> check_removal(fleet::Cluster cluster);
  /// Deletes its Secret, and its ManagedCluster unless OCM keeps that. Nothing on the cluster changes.
  net::Task<> remove(fleet::Cluster cluster);

 private:
  net::Task<> save(Value stored, Value wanted);
  net::Task<kube::Resource> resource_of(const Value& object);

  kube::Client& hub_;
  kube::Discovery discovery_{hub_};
  std::string hub_namespace_;
};

/// The cluster with its Secret and ManagedCluster as `ClusterRegistry::set` would store them. Throws Error.
fleet::Cluster with_settings(fleet::Cluster cluster, const ClusterSettings& settings);

/// For a registration through the API: gets credentials through `admin`, and answers them in a Cluster of Argo CD's.
/// `earlier` is the cluster as the API shows it, or null. What `registration` leaves unsaid stays as it has it.
net::Task<Value> prepare_cluster(kube::Connection admin, Registration registration, Value earlier);

/// The ServiceAccount whose token the cluster Secret holds and has renewed, if any.
std::optional<Account> renewed_account(const Value& secret);

/// Argo CD's ConnectionState, from what the ManagedCluster says.
Value connection_state(const fleet::Cluster& cluster);
/// In the form of Argo CD's API, without any secret.
Value describe_cluster(const fleet::Cluster& cluster);
/// Such a description, changed by the settings. Throws Error.
Value with_settings(Value description, const ClusterSettings& settings);
/// `renewed_account`, from such a description.
std::optional<Account> described_account(const Value& description);

}  // namespace drover::hub
