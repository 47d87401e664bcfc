#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "sync/plan.hpp"

// The order in which a plan's steps are taken.
namespace drover::sync {

/// By tier. The steps of one are sent at once.
using Wave = std::map<int, std::vector<const Step*>>;
/// By phase and number.
using Waves = std::map<std::pair<HookPhase, int>, Wave>;

/// The writes of declared objects, and the hooks if they run. A new Namespace or CRD moves up to the first that needs
/// it.
Waves waves_of(const ApplicationPlan& plan);

/// Groups of the steps that delete or await a deletion, in the reverse of the order in which they would be written.
std::vector<std::vector<const Step*>> deletions_of(const ApplicationPlan& plan,
                                                   const std::function<bool(const Step&)>& belongs);

}  // namespace drover::sync
