#pragma once

#include <memory>
#include <optional>
#include <string>

#include "fleet/clusterinstance/status.hpp"
#include "hub/cluster_pool.hpp"
#include "hub/store.hpp"
#include "sync/plan.hpp"

namespace drover::hub {

/// What the sites' workers share. It outlives them.
struct SiteServices {
  Store& store;
  std::shared_ptr<ClusterLink> hub;
  std::shared_ptr<const fleet::Clusters> clusters;
  fleet::site::Identifiers identifiers;
  /// False while the hub is not being followed, or another controller looks after the sites.
  bool may_act = false;
  /// So that a fleet of sites cannot crowd out the hub's other work.
  net::Semaphore turns{16};
};

/// Keeps one ClusterInstance's objects as it declares them, and its status true. Each pass starts from what the hub
/// holds, and none waits.
class SiteWorker {
 public:
  SiteWorker(SiteServices& services, const Value& instance);
  SiteWorker(const SiteWorker&) = delete;
  SiteWorker& operator=(const SiteWorker&) = delete;
  ~SiteWorker();

  void wake();
  const std::string& uid() const { return uid_; }
  bool refers_to(const ObjectId& id) const { return references_.contains(id); }

 private:
  using Progress = fleet::site::Progress;

  Value stored() const;
  net::Task<> run();
  /// These answer how soon to look again if nothing is heard.
  net::Task<Duration> reconcile();
  net::Task<Duration> deliver(Value instance);
  net::Task<Duration> tear_down(Value instance);

  net::Task<fleet::site::Site> survey(Value instance);
  net::Task<Progress> plan_and_apply(const fleet::site::Site& site);
  net::Task<Progress> carry_out(sync::ApplicationPlan plan, Value instance, std::string token);
  const Value* parent_of(const Value& instance) const;
  bool was_approved_above(const Value& instance) const;
  net::Task<> write_status(Value instance, Value status);

  SiteServices& services_;
  std::string ns_;
  std::string name_;
  std::string key_;
  std::string uid_;
  std::set<ObjectId> references_;
  bool must_look_ = true;
  net::Backoff failures_;
  net::Signal wake_;
  net::Scope task_;
};

}  // namespace drover::hub
