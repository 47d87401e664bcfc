#include "hub/mirror.hpp"

namespace drover::hub {

Mirror::Mirror(MirrorOptions options)
    : options_(std::move(options)),
      repositories_(std::make_shared<source::Repositories>(options_.repositories)),
      client(options_.hub),
      store(client, [this](fleet::HubKind kind, const Value& before,
                           const Value& after) { hub_changes.tell(kind, before, after); }),
      pool(options_.hub, [this](const ClusterLink& link, const std::string& key) { cluster_changes.tell(link, key); }),
      poller(repositories_, options_.poll, [this](const auto& repository) { commits.tell(repository); }) {}

net::Task<> Mirror::load(std::string secret) {
  options_.rendering.random_key = std::move(secret);
  // The deleter keeps the repositories for as long as their renderer.
  renderer_.reset(new render::Renderer(*repositories_, options_.rendering),
                  [repositories = repositories_](const render::Renderer* renderer) { delete renderer; });
  co_await store.load(discovery, ns());
  read_clusters();
  read_credentials();
}

void Mirror::read_clusters() {
  clusters_ = std::make_shared<const fleet::Clusters>(objects(), ns());
}

Diagnostics Mirror::read_credentials() {
  return repositories_->set_credentials(fleet::credentials_in(objects(), ns()));
}

}  // namespace drover::hub
