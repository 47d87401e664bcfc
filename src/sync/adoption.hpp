#pragma once

#include <set>
#include <string>
#include <vector>

#include "sync/argo_marks.hpp"
#include "sync/planner.hpp"

// Taking an application's objects from Argo CD. That changes only their metadata, so it restarts nothing and runs no
// hook. Whatever differs from Git is then left to an ordinary sync.
namespace drover::sync {

/// What the Application says of Argo CD's work.
struct ArgoFacts {
  ArgoTracking tracking;
  std::vector<ObjectId> listed;  ///< in its status, so also those that have left Git
  /// Argo CD has synced these very revisions, so a difference is drift, and no reason for an automatic sync.
  bool has_synced = false;
  std::vector<Value> redrawn;  ///< the render from another seed, if it may be random
};

/// One write, which makes an object drover's.
struct HandOver {
  kube::Resource resource;
  Value live;
  Value fields;    ///< the FieldsV1 set that drover gets
  Value metadata;  ///< a merge patch
  std::set<std::string> retired;
  Record::Item item;
  bool agrees = false;  ///< with Git
};

struct Adoption {
  ApplicationPlan plan;  ///< what a sync would still do afterwards, without hooks
  std::vector<HandOver> hand_overs;
  std::vector<std::string> remarks;
};

/// Whether carrying the plan out would be drover's first write to objects that are still Argo CD's.
bool awaits_adoption(const Session& session, const ApplicationPlan& plan);

/// Whether it would change what a Secret or ConfigMap on the cluster holds.
bool changes_data(const ApplicationPlan& plan);

/// As `plan_delivery`, it sends nothing but reads and dry runs.
net::Task<Adoption> plan_adoption(Session& session, const Delivery& delivery, std::vector<Desired> desired,
                                  ArgoFacts facts);

/// The inventory is written last, so one that is cut short still `awaits_adoption`.
net::Task<> adopt(Session& session, const Adoption& adoption);

/// The way back: leaves the application's objects as if Argo CD had applied them. Answers how many there were.
net::Task<size_t> give_back(Session& session, fleet::Application application, ArgoTracking tracking);

}  // namespace drover::sync
