#include "hub/cluster_pool.hpp"

#include <algorithm>

namespace drover::hub {
namespace {

/// As in Argo CD, a Secret for the hub's address that has a token or a password reaches the hub with those rights only.
kube::Connection hub_connection(kube::Connection hub, const fleet::Cluster& cluster) {
  if (cluster.server != fleet::hub_server || cluster.secret.is_null()) return hub;
  const kube::Connection given = kube::cluster_secret_connection(cluster.secret);
  if (given.token.empty() && given.basic.empty()) return hub;
  hub.transport.certificate.clear();
  hub.transport.key.clear();
  return {.name = hub.name,
          .server = hub.server,
          .transport = hub.transport,
          .token = given.token,
          .basic = given.basic,
          .namespaces = given.namespaces};
}

}  // namespace

void ClusterPool::use(fleet::Settings settings) {
  settings_ = std::move(settings);
  for (const auto& [name, known] : links_) {
    if (const auto link = known.lock()) link->live.use(settings_);
  }
}

void ClusterPool::control(std::function<bool(std::string_view)> has, decltype(kube::Client::fence) fence) {
  has_ = std::move(has);
  fence_ = std::move(fence);
  std::erase_if(links_, [this](const auto& entry) {
    const std::shared_ptr<ClusterLink> link = entry.second.lock();
    if (!link || link->controlled_as.empty() || has_(link->controlled_as)) return !link;
    link->client.fence = [](const net::Request&) -> Duration {
      throw kube::Fenced("this replica has handed the cluster over");
    };
    return true;
  });
}

std::shared_ptr<ClusterLink> ClusterPool::open(const fleet::Cluster& cluster) {
  if (!cluster.is_hub && cluster.secret.is_null()) {
    throw Error({}, "cluster {} has no cluster Secret, so drover cannot reach it", cluster.name);
  }
  const kube::Connection connection =
      cluster.is_hub ? hub_connection(hub_, cluster) : kube::cluster_secret_connection(cluster.secret);
  sweeper_.sweep(links_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<ClusterLink>& known = links_[connection == hub_ ? "" : cluster.name];
  std::shared_ptr<ClusterLink> link = known.lock();
  const std::string_view controlled_as = has_(cluster.id()) ? cluster.id() : "";
  if (link && link->client.connection() == connection && link->controlled_as == controlled_as) return link;

  // With `make_shared`, the entry would keep the storage of a link that has gone.
  known = link = std::make_unique<ClusterLink>(connection);
  link->controlled_as = controlled_as;
  if (!controlled_as.empty()) link->client.fence = fence_;
  if (cluster.is_hub) link->declared_server = fleet::hub_server;
  link->live.use(settings_);
  link->live.on_connection_change = [this, &link = *link] { listener_(link, ""); };
  link->live.on_change = [this, &link = *link](const ObjectId& id, const std::string& owner) {
    const auto claimants = link.claims.claimants(id);
    for (const std::string& application : claimants) listener_(link, application);
    if (!owner.empty() && std::ranges::count(claimants, owner) == 0) listener_(link, owner);
  };
  on_open(*link);
  return link;
}

}  // namespace drover::hub
