#pragma once

#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What Argo CD reads in places that no schema covers, so that only a check can keep it from being ignored.
namespace drover::fleet {

/// The ConfigMap that holds the flags of Argo CD's programs.
constexpr std::string_view parameters_name = "argocd-cmd-params-cm";

/// On an Application or a cluster Secret. Drover takes it for a hold.
constexpr std::string_view skip_reconcile_annotation = "argocd.argoproj.io/skip-reconcile";

/// Warns of each of Argo CD's annotations and labels on the object, or word in one, that has no effect in drover.
Diagnostics check_argo_metadata(const Value& object);
/// Likewise for the keys of argocd-cmd-params-cm. Any other object passes.
Diagnostics check_argo_parameters(const Value& object);

}  // namespace drover::fleet
