#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fleet/project.hpp"
#include "hub/application_status.hpp"
#include "hub/cluster_pool.hpp"
#include "hub/health_explainer.hpp"
#include "hub/releases.hpp"
#include "hub/repository_poller.hpp"
#include "hub/set_monitor.hpp"
#include "hub/status_writer.hpp"
#include "sync/planner.hpp"

namespace drover::hub {

/// What the workers share. It outlives them.
struct Services {
  Store& store;
  ClusterPool& pool;
  RepositoryPoller& poller;
  std::shared_ptr<render::Renderer> renderer;
  /// Held while a change may yet bring new Applications, which could want what others are about to prune.
  net::Barrier& generating;
  net::Semaphore& status_turns;
  SetMonitor& sets;
  std::string secret;  ///< the installation's own
};

/// Keeps one Application's cluster as Git declares it, and its status true.
///
/// Each pass makes a fresh plan and never waits for health, so a newer commit always supersedes a stuck one.
class ApplicationWorker {
 public:
  ApplicationWorker(const Services& services, const Value& application);

  /// Takes the Application anew from the store, after a change to it, its project or its cluster.
  void admit(fleet::Admission& admission, const fleet::Clusters& clusters);
  /// After a change to a repository.
  void render_again();
  /// After a change on the cluster.
  void compare_again();
  /// Stops, as the Application is gone. The task forgets its objects, which stay as they are.
  static net::Task<> retire(std::unique_ptr<ApplicationWorker> worker);

  const std::string& uid() const { return uid_; }
  const std::string& cluster() const { return cluster_; }
  const ClusterLink* link() const { return link_.get(); }
  bool reads(const RepositoryPoller::Repository& repository) const;

 private:
  /// What an Application that waits for its turn goes on delivering.
  struct Recalled {
    std::optional<sync::Delivery> delivery;
    bool is_exact = false;
  };

  static void check_operation(const Value& application, const render::Rendered& rendered, Diagnostics& diagnostics);
  bool review_holds(sync::ApplicationPlan& plan, const Value& application, StatusBuilder& status, Edit& edit);

  Value stored() const;
  bool is_superseded(const Value& application) const;
  void wake_at(net::Instant time);

  net::Task<> run();
  net::Task<> reconcile();
  net::Task<> render();
  net::Task<Outcome<render::Rendered>> render_target(fleet::Target target);
  sync::Delivery delivery_for(const fleet::Target& target, render::Rendered rendered) const;
  void report_unrendered(StatusBuilder& status);
  net::Task<> compare_and_sync(const Value& application, StatusBuilder& status, Edit& edit);
  net::Task<> carry_out(ClusterLink& link, const sync::Delivery& delivery, const sync::ApplicationPlan& plan,
                        const Value& application, StatusBuilder& status, Edit& edit);
  net::Task<std::optional<sync::ApplicationPlan>> plan_with_claims(
      ClusterLink& link, std::function<net::Task<sync::ApplicationPlan>()> plan);
  net::Task<> finalize(const Value& application, StatusBuilder& status, Edit& edit);
  bool may_sync_automatically(const sync::ApplicationPlan& plan, const fleet::Application& application);

  // These are in application_rollout.cpp.
  void admit_release(fleet::Admission& admission);
  void remember_released();
  net::Task<Recalled> recall_release();
  net::Task<> hold_back(const Value& application, StatusBuilder& status, Edit& edit, net::Barrier::Hold claiming);
  net::Task<> keep_released(ClusterLink& link, const Recalled& recalled, sync::ApplicationPlan plan,
                            const Diagnostics& refusals, const Value& application, StatusBuilder& status, Edit& edit);
  std::string unreleased_successor(const Value& application) const;
  void release_now(StatusBuilder& status, Edit& edit) const;
  void tell_standing(const Value& application, const Value& status, const std::string& outage);

  const Services& services_;
  std::string ns_;
  std::string name_;
  std::string key_;
  std::string uid_;

  std::string cluster_;  ///< its Cluster::id, or "" if the destination names none
  std::shared_ptr<ClusterLink> link_;
  net::Barrier::Hold claiming_;
  net::Barrier::Hold generating_;
  bool is_parent_ = false;
  Value admitted_;
  Followed repositories_;
  Outcome<fleet::Target> target_;
  Outcome<sync::Delivery> delivery_;

  bool is_staged_ = false;  ///< the rest of this group is empty otherwise
  Releases releases_;
  Value newest_;  ///< `delivery_` as a release
  std::optional<fleet::Target> released_target_;
  std::optional<std::pair<Value, sync::Delivery>> released_;  ///< with its content
  fleet::Standing::State held_as_{};                          ///< Unknown unless this pass held it back

  bool must_render_ = false;
  bool must_compare_ = false;
  bool spec_is_new_ = false;
  std::optional<net::Instant> wake_time_;
  net::Instant no_sync_before_;
  net::Backoff failures_;
  net::Backoff outages_;
  net::Instant last_heal_;
  int heals_in_a_row_ = 0;

  HealthExplainer explainer_;
  StatusWriter status_;
  net::Signal wake_;
  std::optional<net::Scope> task_;
};

}  // namespace drover::hub
