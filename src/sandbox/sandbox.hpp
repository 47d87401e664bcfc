#pragma once

#include <filesystem>
#include <string>

#include "net/task.hpp"

namespace drover::sandbox {

constexpr int max_clusters = 30;

/// A practice fleet on loopback: one etcd, and a real API server and controller manager for a hub and each cluster.
/// All of it lives in one folder. The calls throw Error.
class Sandbox {
 public:
  explicit Sandbox(const std::filesystem::path& folder);

  /// Starts afresh, and ends once every cluster can run Pods. `drover` is this program, which simulates the nodes.
  /// If it fails or is cancelled, nothing is left running.
  net::Task<> up(int clusters, std::filesystem::path drover) const;
  /// Ends every process and drops the clusters' data. The logs stay.
  void down() const;

  /// An outage of one API server and its controllers, and its end.
  void stop(const std::string& cluster) const;
  net::Task<> start(std::string cluster) const;

  /// The node simulator's work, until cancelled.
  net::Task<> simulate() const;

  /// With contexts hub, cluster01, ...
  std::filesystem::path kubeconfig() const { return folder_ / "kubeconfig"; }
  /// A ManagedCluster for each cluster.
  std::filesystem::path managed_clusters() const { return folder_ / "clusters.yaml"; }
  /// An Argo CD cluster Secret for each cluster, for the user `drover`.
  std::filesystem::path cluster_secrets() const { return folder_ / "cluster-secrets.yaml"; }
  /// Every request by the users `admin` and `drover`, as JSON lines.
  std::filesystem::path audit_log(const std::string& cluster) const { return run_ / (cluster + "-audit.log"); }

 private:
  void require_own_folder() const;
  void configure(int clusters, const std::filesystem::path& drover) const;
  net::Task<> boot(int number) const;

  std::filesystem::path folder_;
  std::filesystem::path run_;
};

}  // namespace drover::sandbox
