#include "hub/controller.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/argo_extras.hpp"
#include "fleet/availability.hpp"
#include "hub/application_worker.hpp"
#include "hub/cluster_monitor.hpp"
#include "hub/gitops_keeper.hpp"
#include "hub/lineage.hpp"
#include "hub/log.hpp"
#include "hub/pacing.hpp"
#include "hub/placement_keeper.hpp"
#include "hub/pushes.hpp"
#include "hub/replicas.hpp"
#include "hub/set_inputs.hpp"
#include "hub/set_keeper.hpp"
#include "hub/sites.hpp"
#include "hub/vetting.hpp"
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

/// Of a ManagedCluster's status, a set reads for itself only whether there is an outage.
bool concerns_only_placements(const Value& before, const Value& after) {
  return uid_of(before) == uid_of(after) && fleet::is_in_outage(before) == fleet::is_in_outage(after) &&
         sync::content_of(before) == sync::content_of(after);
}

/// Routes each change on the hub, in a repository or on a cluster to the work that depends on it.
class Controller {
 public:
  Controller(Mirror& mirror, Replicas& replicas, const ControllerOptions& options)
      : mirror_(mirror),
        replicas_(replicas),
        placements_(store_, options.ocm_placement),
        gitops_(mirror.client, store_, placements_, hub_namespace_),
        services_{store_,        pool_,     poller_,        mirror.renderer(), generating_, parenting_,
                  status_turns_, monitor_,  gate_,          values_,           heirs_,      owed_,
                  settlement_,   clusters_, mirror.secret()},
        subscriptions_{mirror.hub_changes.add(std::bind_front(&Controller::on_hub_change, this)),
                       mirror.cluster_changes.add(std::bind_front(&Controller::on_cluster_change, this)),
                       mirror.commits.add(std::bind_front(&SetKeeper::on_commit, &sets_)),
                       replicas.share_changes.add(std::bind_front(&Controller::on_share_change, this)),
                       replicas.news.add([this] { changed_.notify(); })} {
    hub_.fence = replicas.fence();
  }
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller() {
    pool_.control([](std::string_view) { return false; }, {});
    poller_.hurry({});
    mirror_.replica = {.leases_lost = mirror_.replica.leases_lost};
  }

  /// Ends with the term of its Lease.
  net::Task<> run() {
    pool_.control(has_, replicas_.fence());
    for (const fleet::HubType& type : fleet::hub_types()) {
      for (const Value& object : store_.objects().all(type.id)) on_hub_change(type.id, {}, object);
    }
    dispatch();
    on_share_change();
    log_event("serving {} in namespace {}",
              count_of(workers_.size() + elsewhere_.size() + vetting_.size(), "Application"), hub_namespace_);
    while (!replicas_.is_over()) {
      const net::Instant began = net::now();
      dispatch();
      const auto work = net::now() - began;
      co_await (calls_for_rest(work) ? rest_after(work) : changed_.wait());
    }
  }

 private:
  /// What has changed on the hub since the last dispatch.
  struct Changes {
    std::set<std::string> applications;
    std::set<std::string> respecified;  ///< those of them with a new spec
    std::set<std::string, std::less<>> projects;
    std::set<const ClusterLink*> links;  ///< that were lost or found again
    bool clusters = false;
    bool credentials = false;
    net::Barrier::Hold until_dispatched;
  };

  void on_hub_change(HubKind kind, const Value& before, const Value& after) {
    const Value& object = after.is_null() ? before : after;
    if (object.is_null()) return;
    if (kind == HubKind::ConfigMap && name_of(object) == pushes_config_map)
      return refresh_pushed(poller_, before, after);
    if (kind == HubKind::ConfigMap && Standings::is_report(object)) return standings_.notice(before, after);
    if (kind == HubKind::Application) notice_application(before, after);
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
    changed_.notify();
    if (kind == HubKind::Application) {
      changes_.applications.insert(fleet::key_of(object));
      if (after.is_map() && (uid_of(before) != uid_of(after) || before["spec"] != after["spec"])) note_spec(after);
      // A rollout makes thousands of these changes, and none concerns a set.
      if (concerns_no_set(before, after)) return;
    } else if (kind == HubKind::ApplicationSet) {
      sets_.hold_until_settled();
      if (fleet::is_staged(before) != fleet::is_staged(after)) {
        for (const Value& application : monitor_.applications_of(object)) {
          changes_.applications.insert(fleet::key_of(application));
          standings_.forget(application);
        }
      }
    } else if (kind == HubKind::AppProject) {
      changes_.projects.emplace(name_of(object));
    } else if (kind == HubKind::ManagedCluster) {
      changes_.clusters = true;
      if (concerns_only_placements(before, after)) return sets_.doubt();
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
    sets_.unsettle();
  }

  void notice_application(const Value& before, const Value& after) {
    settlement_.notice(before, after);
    // The leader may have said so before it saw the cluster's Secret.
    if (replicas_.count() > 1 && condition_of(after, "InvalidSpecError").is_map() &&
        condition_of(before, "InvalidSpecError").is_null())
      wake(fleet::key_of(after));
  }

  void note_spec(const Value& application) {
    const std::string key = fleet::key_of(application);
    if (workers_.contains(key)) changes_.respecified.insert(key);
    if (!replicas_.leads()) vetting_.add(application);
    hold_until_dispatched();
  }

  /// A new spec may want what another Application is about to prune, and claims nothing until its worker has it.
  void hold_until_dispatched() {
    if (!changes_.until_dispatched) changes_.until_dispatched = generating_.hold();
  }

  void on_vetted(const std::string& key) {
    changes_.applications.insert(key);
    changes_.respecified.insert(key);
    hold_until_dispatched();
    changed_.notify();
  }

  void on_share_change() {
    pool_.control(has_, replicas_.fence());
    std::vector<std::pair<std::string, std::string>> lost;
    for (const auto& [key, worker] : workers_) {
      if (!has_(worker->cluster())) lost.emplace_back(key, worker->cluster());
    }
    for (const auto& [key, cluster] : lost) leave(key, cluster);
    for (const auto& [key, cluster] : elsewhere_) {
      if (has_(cluster)) changes_.applications.insert(key);
    }
    if (replicas_.leads() && !is_leading_) lead();
    const size_t earlier = mirror_.replica.clusters;
    follow_clusters();
    if (mirror_.replica.clusters != earlier && is_shared())
      log_event("this replica has {}", count_of(mirror_.replica.clusters, "cluster"));
    changed_.notify();
  }

  void lead() {
    is_leading_ = mirror_.replica.leads = true;
    sets_.hold_until_settled();
    background_.spawn(placements_.run());
    background_.spawn(gitops_.run());
    background_.spawn(sets_.run());
    log_event("this replica leads");
  }

  /// Leaves the Application to the replica that has its cluster.
  void leave(const std::string& key, const std::string& cluster) {
    elsewhere_[key] = cluster;
    gate_.forget(key);
    const auto worker = workers_.extract(key);
    if (!worker) return;
    worker.mapped()->stop();
    if (const Value* application = find_application(key)) standings_.forget(*application);
  }

  void follow_clusters() {
    cluster_monitors_.follow(*clusters_, has_);
    std::set<std::string_view> own;
    for (const fleet::Cluster& cluster : clusters_->all()) {
      if (has_(cluster.id())) own.insert(cluster.id());
    }
    mirror_.replica.clusters = own.size();
  }

  /// If so, another process may have acted on commits that this one has yet to fetch.
  bool is_shared() const { return replicas_.has_met_others() || mirror_.replica.leases_lost > 0; }

  const Value* find_application(const std::string& key) const {
    return store_.objects().find(HubKind::Application, key.substr(0, key.find('/')), key.substr(key.find('/') + 1));
  }

  /// Parents and children are judged by each other's projects, whichever those are.
  bool depends_on(const std::string& key, const std::set<std::string, std::less<>>& projects) const {
    const Value* application = projects.empty() ? nullptr : find_application(key);
    if (application == nullptr) return false;
    return projects.contains(fleet::project_name((*application)["spec"]["project"])) || on_hub_.contains(key) ||
           parent_of(*application, store_.objects()) != nullptr;
  }

  Marks formative_repositories() const {
    Marks marks;
    add_marks(marks, sets_.repositories());
    for (const std::string& key : on_hub_) add_marks(marks, workers_.at(key)->repositories());
    return marks;
  }

  void wake(const std::string& application) {
    const auto worker = workers_.find(application);
    if (worker != workers_.end() && worker->second) worker->second->compare_again();
  }

  void on_cluster_change(const ClusterLink& link, const std::string& application) {
    sites_.wake(application);
    wake(application);
    if (!application.empty()) return;
    changes_.links.insert(&link);
    changed_.notify();
  }

  void dispatch() {
    Changes changes = std::exchange(changes_, {});
    if (changes.credentials) {
      for (const Diagnostic& warning : mirror_.read_credentials()) log_problem("{}", to_string(warning));
      mirror_.read_settings();
      for (const Diagnostic& fault : mirror_.settings().diagnostics()) log_problem("argocd-cm: {}", to_string(fault));
    }
    const std::set<std::string> moved = changes.clusters ? rebuild_clusters() : std::set<std::string>();
    if (changes.credentials || !changes.projects.empty() || !moved.empty()) {
      for (const auto& [key, worker] : workers_) {
        const bool affected = worker->cluster().empty() || moved.contains(worker->cluster());
        if (affected || changes.credentials || depends_on(key, changes.projects)) changes.applications.insert(key);
      }
      for (const auto& [key, cluster] : elsewhere_) {
        if (!moved.empty() && (cluster.empty() || moved.contains(cluster))) changes.applications.insert(key);
      }
    }

    if (!changes.links.empty()) {
      for (const auto& [key, worker] : workers_) {
        if (changes.links.contains(worker->link())) worker->compare_again();
      }
    }

    if (is_leading_) sites_.dispatch(clusters_);
    fleet::Admission admission(store_.objects(), *clusters_);
    for (const std::string& key : changes.applications) {
      if (!vetting_.holds(key)) assign(key, admission, changes.respecified.contains(key));
    }
    mirror_.replica.replicas = replicas_.count();
    mirror_.replica.applications = workers_.size();
  }

  /// Gives the Application a worker if its cluster is this replica's, and otherwise none.
  void assign(const std::string& key, fleet::Admission& admission, bool is_respecified) {
    const Value* application = find_application(key);
    const auto known = workers_.find(key);
    if (known != workers_.end() && (application == nullptr || uid_of(*application) != known->second->uid()))
      background_.spawn(ApplicationWorker::retire(std::move(workers_.extract(known).mapped())));
    on_hub_.erase(key);
    elsewhere_.erase(key);
    if (application == nullptr) return gate_.forget(key);
    const std::string cluster = clusters_->destination_id(*application);
    if (!has_(cluster)) return leave(key, cluster);

    std::unique_ptr<ApplicationWorker>& worker = workers_[key];
    const bool is_new = !worker;
    if (is_new) worker = std::make_unique<ApplicationWorker>(services_, *application);
    worker->admit(admission, *clusters_);
    if (cluster == fleet::hub_name) on_hub_.insert(key);
    if (!is_shared() || !(is_new || is_respecified)) return;
    for (const auto& repository : worker->repositories()) repository->doubt();
  }

  /// Answers the clusters that came, went, or are now reached in another way.
  std::set<std::string> rebuild_clusters() {
    mirror_.read_clusters();
    const auto earlier = std::exchange(clusters_, mirror_.clusters());
    if (clusters_->diagnostics() != earlier->diagnostics() && has_errors(clusters_->diagnostics())) {
      log_problem("{}", describe_errors(clusters_->diagnostics()));
    }
    follow_clusters();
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

  Mirror& mirror_;
  const std::string& hub_namespace_ = mirror_.ns();
  Replicas& replicas_;
  const std::function<bool(std::string_view)> has_ = std::bind_front(&Replicas::has, &replicas_);
  bool is_leading_ = false;
  /// Fenced, unlike the mirror's own, through which the API writes for its callers.
  kube::Client hub_{mirror_.client.connection()};
  Store store_{mirror_.store, hub_};
  ClusterPool& pool_ = mirror_.pool;
  RepositoryPoller& poller_ = mirror_.poller;
  std::shared_ptr<const fleet::Clusters> clusters_ = std::make_shared<const fleet::Clusters>();
  Changes changes_{.clusters = true, .credentials = true};
  net::Signal changed_;
  StatusTurns status_turns_;
  net::Barrier generating_;
  net::Barrier parenting_;

  PlacementKeeper placements_;
  GitOpsKeeper gitops_;
  ClusterMonitors cluster_monitors_{store_, pool_};
  Vetting vetting_{store_, generating_, std::bind_front(&Controller::on_vetted, this)};
  OwedApplications owed_;
  Settlement settlement_{replicas_, store_, poller_, generating_, owed_, [this] { return formative_repositories(); }};
  Standings standings_{store_, replicas_, poller_, hub_namespace_, [this](const std::string& set) {
                         if (is_leading_) monitor_.wake(set);
                       }};
  SetMonitor monitor_{store_, standings_, generating_};
  Heirs heirs_{store_, monitor_, [this] { sets_.unsettle(); }};
  SetKeeper sets_{{mirror_, replicas_, store_, placements_, monitor_, heirs_, owed_, generating_, parenting_,
                   [this] { dispatch(); }, [this] { return is_shared(); }}};
  Sites sites_{store_, pool_};
  Gatekeeper gate_{store_, hub_namespace_, [this](const std::string& key) { wake(key); },
                   [this](const Value& application) { return clusters_->destination_id(application); }};
  ValueWatches values_;
  Services services_;
  std::map<std::string, std::unique_ptr<ApplicationWorker>> workers_;
  std::set<std::string> on_hub_;                  ///< the keys of the workers that deliver to the hub
  std::map<std::string, std::string> elsewhere_;  ///< the cluster of each Application that another replica has
  net::Scope background_;
  std::vector<net::Subscription> subscriptions_;
};

}  // namespace

net::Task<> run_controller(Mirror& mirror, ControllerOptions options) {
  if (options.lease < 1s) throw Error({}, "--lease must be at least 1s");
  for (;; ++mirror.replica.leases_lost) {
    std::optional<Replicas> replicas;
    for (net::Backoff failures(200ms, 5s);; co_await net::pause(failures.next())) {
      try {
        co_await replicas.emplace(mirror.client, mirror.ns(), options.lease).join();
        break;
      } catch (const std::exception& error) {
        const std::string problem = fmt::format("cannot take a Lease in namespace {}: {}", mirror.ns(), error.what());
        const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
        if (mirror.replica.leases_lost == 0 && refusal != nullptr && refusal->code == 403)
          throw Error({}, "{}", problem);
        log_problem("{}", problem);
      }
    }
    co_await Controller(mirror, *replicas, options).run();
    log_problem("this replica has lost its Lease, so it has stopped its work and joins anew");
  }
}

}  // namespace drover::hub
