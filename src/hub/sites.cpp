#include "hub/sites.hpp"

#include <algorithm>

#include "fleet/clusterinstance/spec.hpp"
#include "hub/log.hpp"
#include "sync/tracking.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

bool is_operators_webhook(const Value& webhook) {
  return webhook["name"] == "clusterinstances.siteconfig.open-cluster-management.io";
}

}  // namespace

void Sites::dispatch(std::shared_ptr<const fleet::Clusters> clusters) {
  const auto earlier = std::exchange(services_.clusters, std::move(clusters));
  if (!changed_.empty() && !services_.hub) {
    services_.hub = pool_.open(*services_.clusters->named(fleet::hub_name));
    task_.spawn(watch());
  }
  const std::set<ObjectId> changed = std::exchange(changed_, {});
  const auto stored = [&](const ObjectId& id) {
    const Value* instance = services_.store.objects().find(fleet::HubKind::ClusterInstance, id.ns, id.name);
    return instance == nullptr ? Value() : *instance;
  };
  // All of them first, so that two which come together with one MAC address are both stopped.
  for (const ObjectId& id : changed) services_.identifiers.set(id.ns + "/" + id.name, stored(id)["spec"]);
  for (const ObjectId& id : changed) {
    const Value instance = stored(id);
    const std::string key = fmt::format("{}/{}/{}", id.type.kind, id.ns, id.name);
    if (workers_.contains(key) && workers_.at(key)->uid() != uid_of(instance)) workers_.erase(key);
    if (instance.is_null()) continue;
    if (!workers_.contains(key)) workers_.emplace(key, std::make_unique<SiteWorker>(services_, instance));
    wake(key);
  }
  if (workers_.empty() || !earlier || earlier == services_.clusters) return;
  // A site gives up its own cluster Secret for another, and registers again when that one goes.
  for (const fleet::Cluster& cluster : services_.clusters->all()) {
    const fleet::Cluster* before = earlier->named(cluster.name);
    if (before != nullptr && before->server != cluster.server) wake(sync::owner_of(cluster.managed_cluster));
  }
}

void Sites::wake(const std::string& key) {
  if (const auto worker = workers_.find(key); worker != workers_.end()) worker->second->wake();
}

void Sites::set_rival(const std::string& name, bool is_rival) {
  if (is_rival == rivals_.contains(name)) return;
  if (is_rival) {
    log_problem("the SiteConfig operator has the webhook {}, so ClusterInstances are left to it", name);
    rivals_.insert(name);
  } else {
    rivals_.erase(name);
  }
  reconsider();
}

void Sites::reconsider() {
  services_.may_act = is_watching_ && rivals_.empty();
  for (const auto& [key, worker] : workers_) worker->wake();
}

net::Task<> Sites::follow(kube::Resource resource, std::string labels, kube::Watch::Handlers handlers) {
  kube::Watch& watch = watches_.emplace_back(services_.hub->client, resource,
                                             kube::ListOptions{.labels = std::move(labels)}, std::move(handlers));
  for (net::Backoff failures(1s, 30s);; co_await net::pause(failures.next())) {
    try {
      co_return co_await watch.ready();
    } catch (const std::exception& error) {
      log_problem("sites wait, as the hub's {} cannot be watched: {}", resource.plural, error.what());
    }
  }
}

net::Task<> Sites::watch() {
  const auto on_webhooks = [this](const Value& object) {
    set_rival(std::string(name_of(object)), std::ranges::any_of(object["webhooks"].items(), is_operators_webhook));
  };
  const GroupKind webhooks{"admissionregistration.k8s.io", "ValidatingWebhookConfiguration"};
  co_await follow({webhooks, "v1", "validatingwebhookconfigurations", false}, "",
                  {on_webhooks, [this](const ObjectId& id) { set_rival(id.name, false); }});

  const auto on_input = [this](const ObjectId& id) {
    const auto referrers = services_.referrers.find(id);
    if (!is_watching_ || referrers == services_.referrers.end()) return;
    for (const std::string& key : referrers->second) wake(key);
  };
  for (const kube::Resource& resource : {kube::config_maps(), kube::secrets()}) {
    co_await follow(resource, fmt::format("{},!{}", sync::managed_label, fleet::site::owned_by_label),
                    {[on_input](const Value& object) { on_input(ObjectId::of(object)); }, on_input});
  }
  is_watching_ = true;
  reconsider();

  // The status of a ClusterDeployment is no part of what the session's own watches report.
  const kube::Resource deployments{{"hive.openshift.io", "ClusterDeployment"}, "v1", "clusterdeployments"};
  co_await follow(deployments, std::string(fleet::site::owned_by_label),
                  {[this](const Value& object) { wake(sync::owner_of(object)); }, [](const ObjectId&) {}});
}

}  // namespace drover::hub
