#pragma once

#include <span>
#include <string_view>

#include "kube/resource.hpp"

// The objects through which an API server enforces locks.
namespace drover::sync {

/// A cluster's policy of a higher revision was installed by a later release.
constexpr std::string_view policy_revision_annotation = "drover.io/revision";

kube::Resource admission_policies();
kube::Resource admission_bindings();

/// What all locks on a cluster share. It names no identity and no object, so every pipeline and controller installs
/// the same.
std::span<const Value> lock_policies();

/// What `kubectl scale` sends lacks the workload's labels, so each locked workload needs a binding that names it.
Value scale_lock(const kube::Resource& resource, const ObjectId& workload);
bool is_scale_lock(const ObjectId& id);

}  // namespace drover::sync
