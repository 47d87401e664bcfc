#pragma once

#include "sync/plan.hpp"
#include "sync/session.hpp"

namespace drover::sync {

/// Whether the object stays when it leaves Git or, with `removal`, when its application goes.
bool is_protected(const Value& object, const fleet::SyncOptions& options, bool removal);

/// Whether the step is held by `Prune=confirm` or `Delete=confirm`, and by nothing else.
bool awaits_confirmation(const Step& step);

/// Adds a step for each object that the inventory lists for the application and the plan does not declare.
/// Without `prune`, none of them deletes.
net::Task<> plan_pruning(Session& session, ApplicationPlan& plan, bool prune);

}  // namespace drover::sync
