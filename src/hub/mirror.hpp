#pragma once

#include <memory>
#include <string>

#include "fleet/clusters.hpp"
#include "hub/cluster_pool.hpp"
#include "hub/repository_poller.hpp"
#include "hub/store.hpp"
#include "net/listeners.hpp"
#include "render/renderer.hpp"

namespace drover::hub {

struct MirrorOptions {
  kube::Connection hub;
  std::string hub_namespace;
  Duration poll = std::chrono::seconds(30);
  source::RepositoryOptions repositories;
  render::RendererOptions rendering;
  std::vector<std::string> application_namespaces;  ///< patterns for where else Applications count
};

/// This process among the replicas. Its controller keeps it true.
struct ReplicaFacts {
  bool leads = false;
  size_t replicas = 0;  ///< 0 while it has no Lease
  size_t clusters = 0;
  size_t applications = 0;
  size_t leases_lost = 0;
};

/// One process's view of a hub, with the clusters and repositories that it names. It decides and writes nothing:
/// the controller and the API both work through it.
class Mirror {
 public:
  explicit Mirror(MirrorOptions options);

  /// Reads the hub's objects and starts to follow them. `secret` is the installation's own.
  /// A command names the kinds that it needs, and may come back for more.
  net::Task<> load(std::string secret, std::vector<fleet::HubKind> kinds = {});

  const std::string& ns() const { return options_.hub_namespace; }
  const std::string& secret() const { return options_.rendering.random_key; }
  const fleet::HubObjects& objects() const { return store.objects(); }
  const std::shared_ptr<const fleet::Clusters>& clusters() const { return clusters_; }
  const fleet::Settings& settings() const { return pool.settings(); }
  /// Work on other threads may outlive the mirror, so these are shared.
  const std::shared_ptr<source::Repositories>& repositories() const { return repositories_; }
  const std::shared_ptr<render::Renderer>& renderer() const { return renderer_; }

  // Each is costly, so the controller calls it once for a batch of changes. It is free if there were none.
  void read_clusters();
  const Diagnostics& read_credentials();
  void read_settings();

 private:
  void note_change(fleet::HubKind kind);

  MirrorOptions options_;
  std::shared_ptr<source::Repositories> repositories_;
  std::shared_ptr<render::Renderer> renderer_;
  std::shared_ptr<const fleet::Clusters> clusters_ = std::make_shared<const fleet::Clusters>();
  Diagnostics credential_warnings_;
  struct {
    bool clusters = true;
    bool credentials = true;
    bool settings = true;
  } unread_;

 public:
  /// One side is null for an object that came or went.
  net::Listeners<fleet::HubKind, const Value&, const Value&> hub_changes;
  /// Names the application whose objects changed, or with "" all of those on the link.
  net::Listeners<const ClusterLink&, const std::string&> cluster_changes;
  net::Listeners<const RepositoryPoller::Repository&> commits;

  kube::Client client;
  kube::Discovery discovery{client};
  Store store;
  ClusterPool pool;
  RepositoryPoller poller;
  ReplicaFacts replica;
};

}  // namespace drover::hub
