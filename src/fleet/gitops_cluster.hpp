#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/placement/placement.hpp"

// A GitOpsCluster gives the clusters of its Placement a cluster Secret each.
namespace drover::fleet {

/// On a cluster Secret that was made for a GitOpsCluster: the ManagedServiceAccount whose token it holds.
constexpr std::string_view account_annotation = "drover.io/managed-service-account";
/// On such a Secret: the key of the GitOpsCluster that last chose the cluster, for as long as that exists.
constexpr std::string_view importer_annotation = "drover.io/gitops-cluster";
/// On such a Secret, for as long as a GitOpsCluster's Placement chooses the cluster.
constexpr std::string_view imported_label = "apps.open-cluster-management.io/acm-cluster";

struct SettledGitOpsCluster {
  Value object;
  std::string account;  ///< the name of the ManagedServiceAccount, and of its Secret in each cluster's namespace
  /// With those that only an outage took away. Empty while that is unknown.
  std::optional<std::set<std::string>> clusters;
  /// Those of them that are not chosen. They keep what they have, and get nothing new.
  std::set<std::string> lost_to_outage;
  bool is_ours = false;  ///< its argoNamespace is the hub namespace
  Diagnostics warnings;
};

std::vector<SettledGitOpsCluster> settle_gitops_clusters(const HubObjects& hub,
                                                         std::span<const SettledPlacement> placements,
                                                         std::string_view hub_namespace);

/// The cluster's Secret, so far without credentials.
Value imported_secret(const Value& managed_cluster, std::string_view account, std::string_view hub_namespace);
/// The ConfigMap that points a clusterDecisionResource generator at PlacementDecisions.
Value placement_config_map(std::string_view hub_namespace);

/// For the commands: adds the Secrets that the controller would make, so that generators see the same labels.
/// Answers the GitOpsClusters.
std::vector<SettledGitOpsCluster> import_clusters(HubObjects& hub, std::string_view hub_namespace, Time now);

}  // namespace drover::fleet
