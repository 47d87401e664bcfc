#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sync/desired.hpp"
#include "sync/plan.hpp"
#include "sync/session.hpp"

// Both throw when the cluster cannot be read. They send nothing but reads and dry runs.
namespace drover::sync {

struct PlanOptions {
  bool prune = true;
  /// Also dry-runs new objects. That finds faults before the first write, and takes as long as writing them.
  bool verify_creates = false;
  /// Without it, an object that exists is kept as it is until what is declared for it changes.
  bool heal = true;

  /// When hooks run, beside the case that a sync of them is under way.
  enum class Hooks : uint8_t {
    None,              ///< not even then
    OnChange,          ///< along with a change from Git, or when what they last failed for has changed
    UntilTheySucceed,  ///< also after any failure
    Always,
  };
  Hooks hooks = Hooks::UntilTheySucceed;
  /// The plan belongs to the same sync as the last, so hooks that have ended for this content are not run again.
  bool goes_on = false;
  /// The plan leaves all other objects out.
  std::function<bool(const ObjectId&)> selects = [](const ObjectId&) { return true; };
};

/// `desired` is what `declare` answered for the delivery.
net::Task<ApplicationPlan> plan_delivery(Session& session, const Delivery& delivery, std::vector<Desired> desired,
                                         PlanOptions options);

/// For an application that leaves the cluster: deletes what the inventory lists for it.
net::Task<ApplicationPlan> plan_removal(Session& session, std::string application, fleet::SyncOptions options);

}  // namespace drover::sync
