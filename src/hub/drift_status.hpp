#pragma once

#include "hub/application_status.hpp"

namespace drover::hub {

/// Adds the conditions for a plan's warnings about fields and kinds that drover leaves alone. True if it is backing
/// off from a field, which no event will tell it to take up again.
bool report_drift(const sync::ApplicationPlan& plan, StatusBuilder& status);

}  // namespace drover::hub
