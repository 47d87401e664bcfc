#include "hub/mirror.hpp"

namespace drover::hub {
namespace {

/// Keeps the repositories for as long as their renderer.
struct Rendering {
  Rendering(std::shared_ptr<source::Repositories> shared, render::RendererOptions options)
      : repositories(std::move(shared)), renderer(*repositories, std::move(options)) {}

  std::shared_ptr<source::Repositories> repositories;
  render::Renderer renderer;
};

}  // namespace

Mirror::Mirror(MirrorOptions options)
    : options_(std::move(options)),
      repositories_(std::make_shared<source::Repositories>(options_.repositories)),
      client(options_.hub),
      store(client,
            [this](fleet::HubKind kind, const Value& before, const Value& after) {
              note_change(kind);
              hub_changes.tell(kind, before, after);
            }),
      pool(options_.hub, [this](const ClusterLink& link, const std::string& key) { cluster_changes.tell(link, key); }),
      poller(repositories_, options_.poll, [this](const auto& repository) { commits.tell(repository); }) {
  for (const std::string& pattern : options_.application_namespaces) store.follow_applications_in(pattern);
}

net::Task<> Mirror::load(std::string secret, std::vector<fleet::HubKind> kinds) {
  options_.rendering.random_key = std::move(secret);
  const auto rendering = std::make_shared<Rendering>(repositories_, options_.rendering);
  renderer_ = {rendering, &rendering->renderer};
  co_await store.load(discovery, ns(), std::move(kinds));
  read_clusters();
  read_credentials();
  read_settings();
}

void Mirror::note_change(fleet::HubKind kind) {
  if (kind == fleet::HubKind::ManagedCluster || kind == fleet::HubKind::Secret) unread_.clusters = true;
  if (fleet::is_built_in(kind)) unread_.credentials = unread_.settings = true;
}

void Mirror::read_clusters() {
  if (std::exchange(unread_.clusters, false)) clusters_ = std::make_shared<const fleet::Clusters>(objects(), ns());
}

void Mirror::read_settings() {
  if (std::exchange(unread_.settings, false)) pool.use(fleet::Settings::in(objects(), ns()));
}

const Diagnostics& Mirror::read_credentials() {
  if (std::exchange(unread_.credentials, false))
    credential_warnings_ = repositories_->set_credentials(fleet::credentials_in(objects(), ns()));
  return credential_warnings_;
}

}  // namespace drover::hub
