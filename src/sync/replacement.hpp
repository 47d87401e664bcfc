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
net::Task<bool> plan_replacement(Session& session, Step& step, const Value& declared, const kube::ApiError& refusal);

/// For where no server can be asked: the fields among `changes` that Kubernetes' own kinds do not let change.
std::vector<std::string> known_immutable(const Value& before, const std::vector<FieldChange>& changes);

}  // namespace drover::sync
