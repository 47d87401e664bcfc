#pragma once

#include <vector>

#include "sync/planner.hpp"

// Which hooks a plan runs, and whether it begins a run of them or goes on with one.
namespace drover::sync {

/// The run that a sync of this content carries out, given the one in the inventory.
struct Schedule {
  HookRun run;
  bool is_due = false;  ///< even if no object changes
};
Schedule schedule_run(const HookRun& stored, const Digest& content, const PlanOptions& options);

/// For a plan that has all its steps. `hooks` are those that the application declares.
net::Task<> plan_hooks(Session& session, ApplicationPlan& plan, std::vector<Desired> hooks, PlanOptions options);

/// Of those that `declare` answered, the hooks that a removal runs, as the inventory keeps them.
std::vector<Value> removal_hooks_among(const std::vector<Desired>& desired);
/// For a removal that has all its steps.
net::Task<> plan_removal_hooks(Session& session, ApplicationPlan& plan);

}  // namespace drover::sync
