#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fleet/project.hpp"
#include "hub/application_status.hpp"
#include "hub/cluster_pool.hpp"
#include "hub/consent.hpp"
#include "hub/gatekeeper.hpp"
#include "hub/health_explainer.hpp"
#include "hub/heirs.hpp"
#include "hub/owed_applications.hpp"
#include "hub/releases.hpp"
#include "hub/repository_poller.hpp"
#include "hub/set_monitor.hpp"
#include "hub/settlement.hpp"
#include "hub/status_writer.hpp"
#include "hub/value_watches.hpp"
#include "sync/planner.hpp"

namespace drover::hub {

/// For what no watch reports: a kind that is yet to be served, or the contents of a held namespace.
constexpr std::chrono::seconds look_again_after{15};

/// What the workers share. It outlives them.
struct Services {
  Store& store;
  ClusterPool& pool;
  RepositoryPoller& poller;
  std::shared_ptr<render::Renderer> renderer;
  /// Held while a change may yet bring new Applications, which could want what others are about to prune.
  net::Barrier& generating;
  net::Barrier& parenting;  ///< the part of that which Applications hold
  StatusTurns& status_turns;
  SetMonitor& sets;
  Gatekeeper& gate;
  ValueWatches& values;
  Heirs& heirs;
  OwedApplications& owed;
  Settlement& settlement;
  const std::shared_ptr<const fleet::Clusters>& clusters;
  std::string secret;  ///< the installation's own
};

/// Keeps one Application's cluster as Git declares it, and its status true.
///
/// Each pass makes a fresh plan and never waits for health or a hook, so a newer commit always supersedes a stuck one.
class ApplicationWorker {
 public:
  ApplicationWorker(const Services& services, const Value& application);

  /// Takes the Application anew from the store, after a change to it, its project or its cluster.
  void admit(fleet::Admission& admission, const fleet::Clusters& clusters);
  /// After a change on the cluster.
  void compare_again();
  /// Stops for good, and leaves the cluster as it is.
  void stop();
  /// Stops, as the Application is gone. The task forgets its objects, which stay as they are.
  static net::Task<> retire(std::unique_ptr<ApplicationWorker> worker);

  const std::string& uid() const { return uid_; }
  const std::string& cluster() const { return cluster_; }
  const Followed& repositories() const { return repositories_; }
  const ClusterLink* link() const { return link_.get(); }

 private:
  /// What an Application that waits for its turn goes on delivering.
  struct Recalled {
    std::optional<sync::Delivery> delivery;
    bool is_exact = false;
  };

  /// One look at the Application, and what is to be written to it afterwards.
  struct Pass {
    explicit Pass(const Value& stored) : application(stored), status(stored, current_time()), edit(stored) {}

    Value application;
    StatusBuilder status;
    Edit edit;
    Value synced_spec = application["spec"];  ///< holds the sources that an automatic sync delivers
    bool has_request = false;                 ///< an operation has had its turn, so the rest only compares
    bool is_void = false;                     ///< something changed meanwhile, and the next pass is due
    net::Barrier::Hold generating;            ///< a parent's, until its new children are there
    bool is_cut_short = false;                ///< by a failure that may pass

    void abandon() {
      status.keep_conditions();
      is_void = true;
    }
  };

  Value stored() const;
  bool is_superseded(const Value& application) const;
  void wake_at(net::Instant time);
  void wake_at(Time time) { wake_at(net::now() + (time - current_time())); }

  void render_again();
  void follow_commits(const source::Readings& readings);
  void follow_every_commit(bool wanted);

  net::Task<> run();
  net::Task<> reconcile();
  net::Task<> publish(Pass& pass, bool is_refreshed, std::string outage);
  net::Task<> render();
  net::Task<Outcome<render::Rendered>> render_target(fleet::Target target,
                                                     std::shared_ptr<source::Readings> readings = {});
  sync::Delivery delivery_for(const fleet::Target& target, render::Rendered rendered) const;
  void report_unrendered(StatusBuilder& status);
  net::Task<> compare_and_sync(Pass& pass);
  net::Task<> try_adoption(Pass& pass, std::shared_ptr<ClusterLink> link, const sync::Delivery& delivery,
                           std::vector<sync::Desired> desired);

  // In application_claims.cpp.
  net::Task<std::optional<sync::ApplicationPlan>> plan_with_claims(
      ClusterLink& link, std::function<net::Task<sync::ApplicationPlan>()> plan, net::Callback before_waiting = [] {});
  net::Task<sync::ApplicationPlan> spare_for_owed(net::Task<sync::ApplicationPlan> planning) const;
  void doubt_children(const Value& application);
  void owe_children(const Pass& pass, const sync::Delivery& delivery, std::span<const Value> objects);
  net::Task<> follow_children(Pass& pass, ClusterLink& link, const sync::Delivery& delivery,
                              const sync::ApplicationPlan& plan);

  // In application_sync.cpp: automatic syncs, and what all syncs share.
  bool automates(const fleet::Application& application) const { return application.automated || is_staged_; }
  sync::PlanOptions automatic_options(const Pass& pass, const fleet::Application& application) const;
  net::Task<> keep_synced(Pass& pass, ClusterLink& link, const sync::Delivery& delivery, sync::ApplicationPlan& plan);
  std::optional<Attempt> automatic_attempt(const Pass& pass, const sync::Delivery& delivery,
                                           const sync::ApplicationPlan& plan);
  bool may_sync_automatically(const sync::ApplicationPlan& plan, const fleet::Application& application);
  bool is_waiting_to_retry(const OperationState& state);
  net::Task<bool> review_holds(Pass& pass, sync::ApplicationPlan& plan);
  net::Task<sync::Applied> carry_out(ClusterLink& link, const sync::ApplicationPlan& plan);
  void record_attempt(Pass& pass, const Attempt& attempt);

  // In application_request.cpp: the syncs that `.operation` asks for, and the end of any sync before its time.
  void admit_request(fleet::Admission& admission);
  net::Task<> end_if_due(Pass& pass);
  net::Task<> serve_request(Pass& pass, net::Barrier::Hold& claiming);
  net::Task<> try_request(Pass& pass, Attempt& attempt, net::Barrier::Hold& claiming);
  net::Task<Outcome<sync::Delivery>> requested_delivery(const Operation& operation, std::vector<std::string> revisions);

  // In application_gate.cpp.
  /// `application` is the stored one, perhaps with other sources.
  Outcome<fleet::Target> admit_variant(fleet::Admission& admission, const Value& application) const;
  bool may_start(Pass& pass, fleet::Trigger trigger, std::optional<Time> started = {});
  void check_removal_hooks(const sync::ApplicationPlan& plan) const;
  bool is_deferred(Pass& pass, const sync::ApplicationPlan& plan, const fleet::Application& application);

  // In application_removal.cpp.
  net::Task<> finalize(Pass& pass);
  net::Task<bool> remove_objects(Pass& pass, ClusterLink& link, fleet::SyncOptions options);
  net::Task<> renew_removal_hooks(ClusterLink& link);

  // In application_rollout.cpp.
  void admit_release(fleet::Admission& admission);
  bool is_held_back() const { return is_staged_ && !releases_.has(newest_); }
  void remember_released();
  net::Task<Recalled> recall_release();
  net::Task<> hold_back(Pass& pass, net::Barrier::Hold claiming);
  net::Task<> keep_released(Pass& pass, ClusterLink& link, const Recalled& recalled, sync::ApplicationPlan plan);
  std::string unreleased_successor(const Value& application) const;
  void release_now(Pass& pass) const;
  void tell_standing(const Value& application, const Value& status, const std::string& outage);

  const Services& services_;
  std::string ns_;
  std::string name_;
  std::string key_;
  std::string uid_;

  std::string cluster_;  ///< its Cluster::id, or "" if the destination names none
  std::optional<fleet::Cluster> destination_;
  std::shared_ptr<ClusterLink> link_;
  ValueWatches::Subscription values_;
  net::Barrier::Hold claiming_;
  net::Barrier::Hold generating_;
  net::Subscription owing_;  ///< keeps that hold for a while, after a failure to make the children
  OwedApplications::Note owed_children_;
  Value admitted_;
  Followed repositories_;
  std::vector<net::Subscription> commits_;       ///< to the files that the last render read
  std::vector<net::Subscription> every_commit_;  ///< while it is unknown which those are, or any commit could help
  Outcome<fleet::Target> target_;
  Outcome<sync::Delivery> delivery_;
  std::optional<Digest> content_;  ///< of the last render that worked
  bool is_parent_ = false;
  bool leader_has_settled_ = false;  ///< what was last rendered
  bool has_news_ = false;            ///< the content or the spec has changed since a sync last began

  Outcome<fleet::Target> requested_target_;  ///< with the sources and options of `.operation`
  Digest requested_content_;
  bool request_is_fresh_ = false;   ///< the repositories have been asked since it came
  bool request_is_newest_ = false;  ///< it delivered the newest content when it last had its turn

  bool is_staged_ = false;  ///< the rest of this group is empty otherwise
  Releases releases_;
  Value newest_;  ///< `delivery_` as a release
  std::unique_ptr<fleet::Target> released_target_;
  std::unique_ptr<std::pair<Value, sync::Delivery>> released_;  ///< with its content
  fleet::Standing::State held_as_{};                            ///< Unknown unless this pass held it back

  std::shared_ptr<void> news_;  ///< from a change of its inputs until the end of the pass that reports on it
  bool must_render_ = false;
  bool must_compare_ = false;
  bool spec_is_new_ = false;
  std::optional<net::Instant> wake_time_;
  net::Instant no_sync_before_;
  net::Backoff failures_;
  net::Backoff outages_;
  net::Instant last_heal_;
  int heals_in_a_row_ = 0;

  Consent consent_;
  HealthExplainer explainer_;
  StatusWriter status_;
  net::Signal wake_;
  std::optional<net::Scope> task_;
};

}  // namespace drover::hub
