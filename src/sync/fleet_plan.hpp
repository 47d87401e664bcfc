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
  Sessions(kube::Kubeconfig config, const std::string& hub_context);

  Session& hub() { return at(std::string(fleet::hub_name)); }
  bool can_reach(const fleet::Cluster& cluster) const;
  /// Throws Error if no context has the cluster's name or server.
  std::shared_ptr<Session> open(const fleet::Cluster& cluster);
  /// One that was opened, by Cluster::id.
  Session& at(const std::string& cluster) { return *sessions_.at(cluster); }

 private:
  kube::Kubeconfig config_;
  std::map<std::string, std::shared_ptr<Session>> sessions_;
};

struct ClusterPlan {
  std::string cluster;
  std::vector<ApplicationPlan> applications;
  Diagnostics diagnostics;  ///< an error means that the plan may lack applications, and removes none
};

struct FleetOptions {
  PlanOptions plan;
  std::function<bool(const fleet::Cluster&)> wanted = [](const fleet::Cluster&) { return true; };
};

/// `for_hub` is applied to the hub cluster as it stands. A cluster that fails does not stop the others.
net::Task<std::vector<ClusterPlan>> plan_fleet(Sessions& sessions, const fleet::Expansion& expansion,
                                               std::vector<Value> for_hub, FleetOptions options);

/// Whether a run may remove an application that it finds on a cluster and did not send there. That is so only
/// below an owner that the run expanded in full.
bool is_abandoned(const fleet::Expansion& expansion, const std::string& application,
                  const std::vector<std::string>& lineage, const std::vector<std::string>& cluster_names);

}  // namespace drover::sync
