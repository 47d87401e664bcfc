#include "hub/controller.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/argo_extras.hpp"
#include "fleet/settle.hpp"
#include "hub/application_worker.hpp"
#include "hub/cluster_monitor.hpp"
#include "hub/gitops_keeper.hpp"
#include "hub/log.hpp"
#include "hub/placement_keeper.hpp"
#include "hub/pushes.hpp"
#include "hub/set_writer.hpp"
#include "hub/sites.hpp"
#include "kube/setback.hpp"
#include "sync/fingerprint.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

/// Whether a change to the object can change a decision. Only some kinds' status is an input.
bool matters(HubKind kind, const Value& before, const Value& after) {
  if (before.is_null() || after.is_null() || uid_of(before) != uid_of(after)) return true;
  const auto is_told_to_stop = [](const Value& one) {
    return one["status"]["operationState"]["phase"] == "Terminating";
  };
  if (is_told_to_stop(after) && !is_told_to_stop(before)) return true;
  const bool reads_status = kind == HubKind::ManagedCluster || kind == HubKind::PlacementDecision ||
                            kind == HubKind::AddOnPlacementScore || kind == HubKind::Placement;
  return sync::content_of(before) != sync::content_of(after) || (reads_status && before["status"] != after["status"]);
}

/// Routes each change on the hub, in a repository or on a cluster to the work that depends on it.
class Controller {
 public:
  Controller(Mirror& mirror, const ControllerOptions& options)
      : mirror_(mirror),
        placements_(store_, options.ocm_placement),
        gitops_(mirror.client, store_, placements_, hub_namespace_),
        answers_(mirror.client, [this] { unsettle(); }),
        services_{store_, pool_,   poller_, mirror.renderer(), generating_,    parenting_, status_turns_, monitor_,
                  gate_,  values_, heirs_,  clusters_,         mirror.secret()},
        subscriptions_{mirror.hub_changes.add(std::bind_front(&Controller::on_hub_change, this)),
                       mirror.cluster_changes.add(std::bind_front(&Controller::on_cluster_change, this)),
                       mirror.commits.add(std::bind_front(&Controller::on_commit, this))} {}

  net::Task<> run() {
    for (const fleet::HubType& type : fleet::hub_types()) {
      for (const Value& object : store_.objects().all(type.id)) on_hub_change(type.id, {}, object);
    }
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
    if (kind == HubKind::ConfigMap && name_of(object) == pushes_config_map)
      return refresh_pushed(poller_, before, after);
    const bool is_input = matters(kind, before, after);
    if (kind == HubKind::Application && namespace_of(object) == hub_namespace_)
      monitor_.notice(before, after, is_input);
    if (!is_input) return;
    gate_.notice(before, after);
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
      for (const Diagnostic& warning : fleet::check_argo_parameters(after))
        log_problem("{}: {}", name_of(after), warning.message);
    }
    unsettle();
  }

  void unsettle() {
    unsettled_ = true;
    changed_.notify();
  }

  void wake(const std::string& application) {
    const auto worker = workers_.find(application);
    if (worker != workers_.end() && worker->second) worker->second->compare_again();
  }

  void on_cluster_change(const ClusterLink& link, const std::string& application) {
    sites_.wake(application);
    wake(application);
    if (!application.empty()) return;
    for (const auto& [key, worker] : workers_) {
      if (worker->link() == &link) worker->compare_again();
    }
  }

  void on_commit(const RepositoryPoller::Repository& repository) {
    if (std::ranges::any_of(generator_repositories_, [&](const auto& read) { return read.get() == &repository; })) {
      until_settled_ = generating_.hold();
      unsettle();
    }
  }

  void dispatch() {
    Changes changes = std::exchange(changes_, {});
    if (changes.credentials) {
      for (const Diagnostic& warning : mirror_.read_credentials()) log_problem("{}", to_string(warning));
      mirror_.read_settings();
      for (const Diagnostic& fault : mirror_.settings().diagnostics()) log_problem("argocd-cm: {}", to_string(fault));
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
          store_.objects().find(HubKind::Application, key.substr(0, key.find('/')), key.substr(key.find('/') + 1));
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
    mirror_.read_clusters();
    const auto earlier = std::exchange(clusters_, mirror_.clusters());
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
        // An Application that is yet to be made may want what others are about to prune.
        if (kube::may_pass(error)) until_settled_ = generating_.hold();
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
        [hub = std::move(hub), clusters, placements, repositories = mirror_.repositories(),
         answers = answers_.answers()] { return fleet::settle(hub, *clusters, *repositories, *placements, answers); });
    if (std::ranges::any_of(settled.sets, &fleet::SettledSet::is_waiting)) until_settled_ = generating_.hold();

    Followed read;
    for (const fleet::SettledSet& set : settled.sets) {
      for (const std::string& url : set.repositories) read.push_back(poller_.follow(url));
    }
    generator_repositories_ = std::move(read);
    if (co_await refresh_stale(generator_repositories_)) co_return net::now();

    if (!co_await sets_.write(settled.sets, *clusters, parenting_)) co_return net::now() + 200ms;
    if (!settled.again) co_return std::nullopt;
    co_return net::now() + std::clamp<std::chrono::seconds>(*settled.again - current_time(), 1s, 1h);
  }

  Mirror& mirror_;
  const std::string& hub_namespace_ = mirror_.ns();
  Store& store_ = mirror_.store;
  ClusterPool& pool_ = mirror_.pool;
  RepositoryPoller& poller_ = mirror_.poller;
  std::shared_ptr<const fleet::Clusters> clusters_ = std::make_shared<const fleet::Clusters>();
  Changes changes_{.clusters = true, .credentials = true};
  bool unsettled_ = true;
  net::Signal changed_;
  /// Few enough that statuses cannot crowd out the writes that make Applications, or the hub's own watches.
  net::Semaphore status_turns_{16};
  net::Barrier generating_;
  net::Barrier parenting_;
  net::Barrier::Hold until_settled_ = generating_.hold();

  PlacementKeeper placements_;
  GitOpsKeeper gitops_;
  ClusterMonitors cluster_monitors_{store_, pool_};
  AnswerKeeper answers_;
  SetMonitor monitor_{store_, generating_};
  Heirs heirs_{store_, [this] { unsettle(); }};
  SetWriter sets_{store_, monitor_, answers_, poller_, heirs_};
  Sites sites_{store_, pool_};
  Gatekeeper gate_{store_, hub_namespace_, [this](const std::string& key) { wake(key); }};
  ValueWatches values_;
  Services services_;
  Followed generator_repositories_;
  std::map<std::string, std::unique_ptr<ApplicationWorker>> workers_;
  net::Scope background_;
  std::vector<net::Subscription> subscriptions_;
};

}  // namespace

net::Task<> run_controller(Mirror& mirror, ControllerOptions options) {
  co_await Controller(mirror, options).run();
}

}  // namespace drover::hub
