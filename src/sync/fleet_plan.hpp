#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fleet/expand.hpp"
#include "kube/kubeconfig.hpp"
#include "sync/planner.hpp"

// One plan for all that a set of files declares.
namespace drover::sync {

/// Reaches clusters through the contexts of a kubeconfig.
class Sessions {
 public:
  Sessions(kube::Kubeconfig config, std::string hub_context)
      : config_(std::move(config)), hub_context_(std::move(hub_context)) {}

  Session& hub() { return *open({.is_hub = true}); }
  /// For the sessions that are open, and for later ones.
  void use(const fleet::Settings& settings);
  bool can_reach(const fleet::Cluster& cluster) const;
  /// Throws Error if no context has the cluster's name or server.
  std::shared_ptr<Session> open(const fleet::Cluster& cluster);
  /// One that was opened, by Cluster::id.
  Session& at(const std::string& cluster) { return *sessions_.at(cluster); }

 private:
  kube::Kubeconfig config_;
  std::string hub_context_;
  fleet::Settings settings_;
  std::map<std::string, std::shared_ptr<Session>> sessions_;
};

struct ClusterPlan {
  std::string cluster;
  std::vector<ApplicationPlan> applications;
  Diagnostics diagnostics;  ///< an error means that the plan may lack applications, and removes none

  std::string server;                ///< as declared, if it is
  std::vector<std::string> aliases;  ///< the other names that lead to the same API server
  std::string identity;              ///< as `identify` gave it; empty if the cluster was not reached
};

/// What tells a cluster from all others, under any name and address: the uid of its namespace kube-system.
net::Task<std::string> identify(Session& session);

struct FleetOptions {
  PlanOptions plan;
  std::function<bool(const fleet::Cluster&)> wanted = [](const fleet::Cluster&) { return true; };
};

/// `for_hub` is applied to the hub cluster as it stands. A cluster that fails does not stop the others.
net::Task<std::vector<ClusterPlan>> plan_fleet(Sessions& sessions, const fleet::Expansion& expansion,
                                               std::vector<Value> for_hub, FleetOptions options);

/// Null if the expansion has none with this key.
const fleet::ExpandedApplication* find_application(const fleet::Expansion& expansion, const std::string& key);

/// For an application that was admitted. Under a controller, an owner that may not prune would keep it.
OnRemoval on_removal_in(const fleet::Expansion& expansion, const fleet::ExpandedApplication& one);

/// Whether a run may remove an application that it finds on a cluster and did not send there. That is so only
/// below an owner that the run expanded in full.
bool is_abandoned(const fleet::Expansion& expansion, const std::string& application,
                  const std::vector<std::string>& lineage, const std::vector<std::string>& cluster_names);

}  // namespace drover::sync
