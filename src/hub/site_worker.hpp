#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "fleet/clusterinstance/status.hpp"
#include "hub/cluster_pool.hpp"
#include "hub/store.hpp"
#include "sync/applier.hpp"

namespace drover::hub {

/// What the sites' workers share. It outlives them.
struct SiteServices {
  Store& store;
  std::shared_ptr<ClusterLink> hub;
  std::shared_ptr<const fleet::Clusters> clusters;
  fleet::site::Identifiers identifiers;
  /// The keys of the sites that refer to each Secret and ConfigMap.
  std::map<ObjectId, std::set<std::string>> referrers;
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
  void refer_to(std::vector<fleet::site::Reference> references);
  net::Task<> write_status(Value instance, Value status);

  SiteServices& services_;
  std::string ns_;
  std::string name_;
  std::string key_;
  std::string uid_;
  std::vector<fleet::site::Reference> references_;
  bool must_look_ = true;
  net::Backoff failures_;
  net::Signal wake_;
  net::Scope task_;
};

/// An Application deletes a ClusterInstance only with approval, and one approval is enough: this approves the teardown
/// of each site that the plan has deleted.
net::Task<> approve_teardowns(Store& store, const sync::ApplicationPlan& plan, const sync::Applied& applied);

}  // namespace drover::hub
