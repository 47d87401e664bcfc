#include "hub/controller.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/settle.hpp"
#include "hub/application_worker.hpp"
#include "hub/cluster_monitor.hpp"
#include "hub/gitops_keeper.hpp"
#include "hub/installer.hpp"
#include "hub/log.hpp"
#include "hub/placement_keeper.hpp"
#include "hub/set_writer.hpp"
#include "hub/sites.hpp"
#include "sync/fingerprint.hpp"
#include "sync/hub_reader.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

/// Renders on other threads may outlive the controller, so they share this.
struct Rendering {
  Rendering(source::RepositoryOptions sources, render::RendererOptions options)
      : repositories(std::move(sources)), renderer(repositories, std::move(options)) {}

  source::Repositories repositories;
  render::Renderer renderer;
};

/// Whether a change to the object can change a decision. Only some kinds' status is an input.
bool matters(HubKind kind, const Value& before, const Value& after) {
  if (before.is_null() || after.is_null() || uid_of(before) != uid_of(after)) return true;
  const bool reads_status = kind == HubKind::ManagedCluster || kind == HubKind::PlacementDecision ||
                            kind == HubKind::AddOnPlacementScore || kind == HubKind::Placement;
  return sync::content_of(before) != sync::content_of(after) || (reads_status && before["status"] != after["status"]);
}

/// Routes each change on the hub, in a repository or on a cluster to the work that depends on it.
class Controller {
 public:
  Controller(const ControllerOptions& options, kube::Client& hub)
      : hub_namespace_(options.hub_namespace),
        rendering_(std::make_shared<Rendering>(options.repositories, options.rendering)),
        store_(hub,
               [this](HubKind kind, const Value& before, const Value& after) { on_hub_change(kind, before, after); }),
        placements_(store_, options.ocm_placement),
        gitops_(hub, store_, placements_, options.hub_namespace),
        pool_(options.hub, [this](const ClusterLink& link, const std::string& key) { on_cluster_change(link, key); }),
        poller_({rendering_, &rendering_->repositories}, options.poll,
                [this](const auto& changed) { on_commit(changed); }),
        answers_(hub, [this] { unsettle(); }),
        services_{store_,      pool_,         poller_,  {rendering_, &rendering_->renderer},
                  generating_, status_turns_, monitor_, options.rendering.random_key} {}

  net::Task<> run(kube::Discovery& discovery) {
    // Nothing is decided, and so nothing is deleted, before every input has loaded.
    co_await store_.load(discovery, hub_namespace_);
    dispatch();
    log_event("serving {} in namespace {}", count_of(workers_.size(), "Application"), hub_namespace_);
    background_.spawn(placements_.run());
    background_.spawn(gitops_.run());
    background_.spawn(keep_settled());
    for (;;) {
      co_await changed_.wait();
      dispatch();
    }
  }

 private:
  /// What has changed on the hub since the last dispatch.
  struct Changes {
    std::set<std::string> applications;
    bool clusters = false;
    bool credentials = false;
    bool projects = false;
    net::Barrier::Hold until_dispatched;
  };

  void on_hub_change(HubKind kind, const Value& before, const Value& after) {
    const Value& object = after.is_null() ? before : after;
    if (object.is_null()) return;
    const bool is_input = matters(kind, before, after);
    if (kind == HubKind::Application) monitor_.notice(before, after, is_input);
    if (!is_input) return;
    if (kind == HubKind::ClusterInstance) {
      sites_.note(object);
      return changed_.notify();
    }
    gitops_.notice(kind, before, after);
    if (!placements_.notice(kind, before, after)) return;
    if (kind == HubKind::Application) {
      changes_.applications.insert(fleet::key_of(object));
      if (before.is_null()) changes_.until_dispatched = generating_.hold();
      // A rollout makes thousands of these changes, and none concerns a set.
      if (differ_only_in_release(before, after)) return changed_.notify();
    } else if (kind == HubKind::ApplicationSet) {
      until_settled_ = generating_.hold();
      if (fleet::is_staged(before) != fleet::is_staged(after)) {
        for (const Value& application : monitor_.applications_of(object)) {
          changes_.applications.insert(fleet::key_of(application));
        }
      }
    } else if (kind == HubKind::AppProject) {
      changes_.projects = true;
    } else if (kind == HubKind::ManagedCluster) {
      changes_.clusters = true;
    } else if (kind == HubKind::Secret) {
      for (const Value* side : {&before, &after}) {
        if (side->is_map())
          (labels_of(*side)[fleet::secret_type_label] == "cluster" ? changes_.clusters : changes_.credentials) = true;
      }
    } else if (kind == HubKind::ConfigMap && name_of(object).starts_with("argocd-")) {
      changes_.credentials = true;
    }
    unsettle();
  }

  void unsettle() {
    unsettled_ = true;
    changed_.notify();
  }

  void on_cluster_change(const ClusterLink& link, const std::string& application) {
    sites_.wake(application);
    if (const auto worker = workers_.find(application); worker != workers_.end()) worker->second->compare_again();
    if (!application.empty()) return;
    for (const auto& [key, worker] : workers_) {
      if (worker->link() == &link) worker->compare_again();
    }
  }

  void on_commit(const RepositoryPoller::Repository& repository) {
    for (const auto& [key, worker] : workers_) {
      if (worker->reads(repository)) worker->render_again();
    }
    if (std::ranges::any_of(generator_repositories_, [&](const auto& read) { return read.get() == &repository; })) {
      until_settled_ = generating_.hold();
      unsettle();
    }
  }

  void dispatch() {
    Changes changes = std::exchange(changes_, {});
    if (changes.credentials) {
      const std::vector<Value> credentials = fleet::credentials_in(store_.objects(), hub_namespace_);
      for (const Diagnostic& warning : rendering_->repositories.set_credentials(credentials))
        log_problem("{}", to_string(warning));
    }
    const std::set<std::string> moved = changes.clusters ? rebuild_clusters() : std::set<std::string>();
    if (changes.credentials || changes.projects || !moved.empty()) {
      for (const auto& [key, worker] : workers_) {
        const bool affected = worker->cluster().empty() || moved.contains(worker->cluster());
        if (affected || changes.credentials || changes.projects) changes.applications.insert(key);
      }
    }

    sites_.dispatch(clusters_);
    fleet::Admission admission(store_.objects(), *clusters_);
    for (const std::string& key : changes.applications) {
      const Value* application =
          store_.objects().find(HubKind::Application, hub_namespace_, key.substr(key.find('/') + 1));
      std::unique_ptr<ApplicationWorker>& worker = workers_[key];
      if (worker && (application == nullptr || uid_of(*application) != worker->uid())) {
        background_.spawn(ApplicationWorker::retire(std::exchange(worker, nullptr)));
      }
      if (application == nullptr) {
        workers_.erase(key);
        continue;
      }
      if (!worker) worker = std::make_unique<ApplicationWorker>(services_, *application);
      worker->admit(admission, *clusters_);
    }
  }

  /// Answers the clusters that came, went, or are now reached in another way.
  std::set<std::string> rebuild_clusters() {
    const auto earlier =
        std::exchange(clusters_, std::make_shared<const fleet::Clusters>(store_.objects(), hub_namespace_));
    if (clusters_->diagnostics() != earlier->diagnostics() && has_errors(clusters_->diagnostics())) {
      log_problem("{}", describe_errors(clusters_->diagnostics()));
    }
    cluster_monitors_.follow(*clusters_);
    std::set<std::string> moved;
    for (const auto& [one, other] : {std::pair(earlier, clusters_), std::pair(clusters_, earlier)}) {
      for (const fleet::Cluster& cluster : one->all()) {
        const fleet::Cluster* same = other->named(cluster.name);
        if (same == nullptr || same->server != cluster.server || same->secret["data"] != cluster.secret["data"]) {
          moved.emplace(cluster.id());
        }
      }
    }
    return moved;
  }

  net::Task<> keep_settled() {
    net::Backoff failures(200ms, 30s);
    for (std::optional<net::Instant> again;;) {
      co_await changed_.wait_until([this] { return unsettled_; }, again);
      try {
        again = co_await settle();
        failures.reset();
        continue;
      } catch (const std::exception& error) {
        log_problem("{}", error.what());
      }
      again = net::now() + failures.next();
    }
  }

  /// Answers when to settle again even if nothing changes.
  net::Task<std::optional<net::Instant>> settle() {
    unsettled_ = false;
    if (!store_.is_current()) co_return net::now() + 1s;
    const net::Barrier::Hold generating = std::move(until_settled_);
    dispatch();
    const auto clusters = clusters_;
    fleet::HubObjects hub = store_.objects();
    const PlacementKeeper::Placements placements = co_await placements_.current();
    const fleet::Settled settled = co_await net::offload(
        [hub = std::move(hub), clusters, placements, rendering = rendering_, answers = answers_.answers()] {
          return fleet::settle(hub, *clusters, rendering->repositories, *placements, answers);
        });
    if (std::ranges::any_of(settled.sets, &fleet::SettledSet::is_waiting)) until_settled_ = generating_.hold();

    Followed read;
    for (const fleet::SettledSet& set : settled.sets) {
      for (const std::string& url : set.repositories) read.push_back(poller_.follow(url));
    }
    generator_repositories_ = std::move(read);
    if (co_await refresh_stale(generator_repositories_)) co_return net::now();

    co_await sets_.write(settled.sets, *clusters);
    if (!settled.again) co_return std::nullopt;
    co_return net::now() + std::clamp<std::chrono::seconds>(*settled.again - current_time(), 1s, 1h);
  }

  std::string hub_namespace_;
  std::shared_ptr<Rendering> rendering_;
  std::shared_ptr<const fleet::Clusters> clusters_ = std::make_shared<const fleet::Clusters>();
  Changes changes_{.clusters = true, .credentials = true};
  bool unsettled_ = true;
  net::Signal changed_;
  /// Few enough that statuses cannot crowd out the writes that make Applications, or the hub's own watches.
  net::Semaphore status_turns_{16};
  net::Barrier generating_;
  net::Barrier::Hold until_settled_ = generating_.hold();

  Store store_;
  PlacementKeeper placements_;
  GitOpsKeeper gitops_;
  ClusterPool pool_;
  ClusterMonitors cluster_monitors_{store_, pool_};
  RepositoryPoller poller_;
  AnswerKeeper answers_;
  SetMonitor monitor_{store_, generating_};
  SetWriter sets_{store_, monitor_, answers_, poller_};
  Sites sites_{store_, pool_};
  Services services_;
  Followed generator_repositories_;
  std::map<std::string, std::unique_ptr<ApplicationWorker>> workers_;
  net::Scope background_;
};

}  // namespace

net::Task<> run_controller(ControllerOptions options) {
  kube::Client hub(options.hub);
  kube::Discovery discovery(hub);
  co_await install_missing(hub, discovery, options.hub_namespace);
  std::string& key = options.rendering.random_key;
  key = co_await sync::read_random_key(hub);
  if (key.empty()) key = co_await sync::offer_random_key(hub, random_bytes(32));
  co_await Controller(options, hub).run(discovery);
}

}  // namespace drover::hub
