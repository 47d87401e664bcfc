#pragma once

#include <set>
#include <vector>

#include "sync/plan.hpp"
#include "sync/session.hpp"

// Whether a plan that was made earlier still says what applying it would do. Only reads and dry runs are sent.
namespace drover::sync {

/// The objects that leave the application. A deletion may take those along.
std::set<ObjectId> going_in(const ApplicationPlan& plan);

/// Reads the object of a step that writes, and answers why the step is stale. Only the fields that drover has or will
/// have count, and of those not the yielded ones.
///
/// A step that is not stale is brought up to date: it gets the object as it is now, and stops writing if its work has
/// been done.
net::Task<Diagnostics> recheck(Session& session, const ApplicationPlan& plan, const std::set<ObjectId>& going,
                               Step& step);

/// The same for all of one cluster's plans, which are also stale once another revision of their application has been
/// applied. The inventory must be loaded.
net::Task<Diagnostics> recheck_all(Session& session, std::vector<ApplicationPlan>& plans);

/// What to apply so that the server answers with a conflict unless the object is still `step.live`, or still absent.
Value with_preconditions(const Step& step);

}  // namespace drover::sync
