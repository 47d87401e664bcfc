#pragma once

#include <string_view>
#include <vector>

#include "sync/desired.hpp"
#include "sync/plan.hpp"

// Objects that the API server lets only drover and the cluster's controllers change.
namespace drover::sync {

constexpr std::string_view locked_label = "drover.io/locked";
constexpr std::string_view lock_allows_annotation = "drover.io/lock-allows";

bool is_locked(const Value& object);

/// Labels the object as locked if `by_default`, unless it has its own label. Throws Error for a label that says
/// neither "true" nor "false".
Value with_lock(Value object, bool by_default);

/// Spells out whom each lock allows, and adds a binding for each locked workload. Answers those and the shared
/// policies, for the application to claim.
/// Throws Error if the cluster has no admission policies.
net::Task<std::vector<ObjectId>> declare_locks(Session& session, const std::string& application,
                                               std::vector<Desired>& desired);

/// If the plan declares a locked object, adds a step for each shared policy that the cluster lacks or that differs.
/// They belong to no application, and are never pruned.
net::Task<> plan_lock_policies(Session& session, ApplicationPlan& plan);

}  // namespace drover::sync
