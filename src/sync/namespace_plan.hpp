#pragma once

#include "sync/desired.hpp"
#include "sync/plan.hpp"

namespace drover::sync {

/// Adds the step that `CreateNamespace=true` and `managedNamespaceMetadata` ask for, if there is one. The namespace
/// belongs to no application, and several may each keep labels and annotations on it.
net::Task<> plan_namespace(Session& session, const fleet::Target& target, ApplicationPlan& plan);

}  // namespace drover::sync
