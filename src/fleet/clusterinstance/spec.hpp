#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "object/identity.hpp"
#include "value/diagnostic.hpp"

// A ClusterInstance on its own: the names that belong to it, its defaults, and what can be wrong with it.
namespace drover::fleet::site {

constexpr std::string_view owned_by_label = "siteconfig.open-cluster-management.io/owned-by";
constexpr std::string_view wave_annotation = "siteconfig.open-cluster-management.io/sync-wave";
/// Has the installer drain a deleted host's Node and take it out of its cluster.
constexpr std::string_view removal_annotation = "bmac.agent-install.openshift.io/remove-agent-and-node-on-delete";
/// On a ClusterInstance: the host names, with commas between, of workers to deprovision once their entries are gone.
constexpr std::string_view remove_nodes_annotation = "drover.io/remove-nodes";

inline bool is_host(const GroupKind& type) {
  return type.is("metal3.io", "BareMetalHost");
}
inline bool is_deployment(const GroupKind& type) {
  return type.is("hive.openshift.io", "ClusterDeployment");
}
inline bool is_managed_cluster(const GroupKind& type) {
  return type.is("cluster.open-cluster-management.io", "ManagedCluster");
}

/// Tells the key of a site from that of an Application.
inline bool is_site_key(std::string_view key) {
  return key.starts_with("ClusterInstance/");
}

/// The value of `owned_by_label`.
std::string owner_label(const Value& instance);
std::vector<std::string_view> nodes_to_remove(const Value& instance);
/// Null for none.
const Value& find_node(const Value& spec, std::string_view host_name);
/// How many nodes of each role the installer waits for, as in an AgentClusterInstall's `provisionRequirements`.
Value agents_of(const Value& spec);

/// With each node label that is a boolean or a number as text, and a warning for it. Published examples have those.
Value with_quoted_labels(Value instance, Diagnostics& diagnostics);

/// With its defaults and without empty fields, so that two specs which mean the same are equal.
Value normal_spec(const Value& spec);

/// `instance` must have passed schema::validate, and `spec` be its normal spec.
void check_spec(const Value& instance, const Value& spec, Diagnostics& diagnostics);

/// Fit to print: without any password that was written into a BMC's address.
Value without_credentials(Value instance);
std::string without_login(std::string address);

}  // namespace drover::fleet::site
