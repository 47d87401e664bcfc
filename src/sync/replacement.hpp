#pragma once

#include <string>
#include <vector>

#include "sync/diff.hpp"
#include "sync/plan.hpp"
#include "sync/session.hpp"

// Updates that a server refuses, and that deleting the object and making it anew would achieve.
namespace drover::sync {

/// Turns a refused update into a held replacement. That takes a refusal which names immutable fields and nothing else,
/// and a dry run that accepts `declared` as a new object. Otherwise it answers false and changes nothing.
/// One that `is_forced` is held only for what it would take along.
net::Task<bool> plan_replacement(Session& session, Step& step, const Value& declared, const kube::ApiError& refusal,
                                 bool is_forced);

/// Whether it has both `Force=true` and `Replace=true`, as a Job does that is to run again each time.
bool is_renewed_by_each_sync(const Value& object);
/// Makes the step of such an object a replacement, if the object exists and takes nothing along.
net::Task<> plan_renewal(Session& session, Step& step);

/// For where no server can be asked: the fields among `changes` that Kubernetes' own kinds do not let change.
std::vector<std::string> known_immutable(const Value& before, const std::vector<FieldChange>& changes);

}  // namespace drover::sync
