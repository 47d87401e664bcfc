#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "fleet/clusters.hpp"
#include "hub/cluster_pool.hpp"
#include "hub/cluster_report.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// Keeps one cluster's ManagedCluster true, and its token fresh.
class ClusterMonitor {
 public:
  ClusterMonitor(Store& store, ClusterPool& pool, net::Semaphore& turns) : store_(store), pool_(pool), turns_(turns) {}

  /// Whether there is anything to do for it.
  static bool is_needed(const fleet::Cluster& cluster);
  /// Takes the cluster's latest objects, and starts afresh if it must be reached or watched in another way.
  void follow(const fleet::Cluster& cluster);

 private:
  net::Task<> run();
  /// Empty while a failure is too young to count.
  net::Task<std::optional<ClusterReport>> look();
  net::Task<ClusterReport> ask();
  net::Task<bool> follow_nodes();
  net::Task<> publish(const ClusterReport& report);
  net::Task<> renew_token();
  void wake();

  Store& store_;
  ClusterPool& pool_;
  net::Semaphore& turns_;
  fleet::Cluster cluster_;
  Value settings_;
  std::optional<net::Instant> failing_since_;
  std::optional<net::Instant> renewed_at_;
  std::string last_problem_;
  std::shared_ptr<ClusterLink> link_;
  std::map<std::string, Value> nodes_;
  std::optional<kube::Watch> node_watch_;
  bool woken_ = false;
  net::Signal changed_;
  std::optional<net::Scope> task_;
};

/// A monitor for each cluster that needs one.
class ClusterMonitors {
 public:
  ClusterMonitors(Store& store, ClusterPool& pool) : store_(store), pool_(pool) {}

  /// `has` takes a Cluster::id.
  void follow(const fleet::Clusters& clusters, const std::function<bool(std::string_view)>& has);

 private:
  Store& store_;
  ClusterPool& pool_;
  /// So that a fleet's worth of statuses cannot crowd out the hub's other writes.
  net::Semaphore turns_{8};
  std::map<std::string, ClusterMonitor> monitors_;
};

}  // namespace drover::hub
