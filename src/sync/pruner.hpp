#pragma once

#include <functional>
#include <string>

#include "sync/plan.hpp"
#include "sync/session.hpp"

namespace drover::sync {

/// Whether the object stays when it leaves Git or, with `removal`, when its application goes.
bool is_protected(const Value& object, const fleet::SyncOptions& options, bool removal);

/// Whether the step is held by `Prune=confirm` or `Delete=confirm`, and by nothing else.
bool awaits_confirmation(const Step& step);

/// Whether the inventory lists the object for that application, and what the application wants now is unknown.
bool may_still_want(const Session& session, const std::string& application, const ObjectId& id);

/// Adds a step for each selected object that the inventory lists for the application and the plan does not declare.
/// Without `prune`, none of them deletes.
net::Task<> plan_pruning(Session& session, ApplicationPlan& plan, bool prune,
                         std::function<bool(const ObjectId&)> selects);

}  // namespace drover::sync
