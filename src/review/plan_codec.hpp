#pragma once

#include "sync/plan.hpp"

// An application's plan as a saved plan has it. Secrets' values and digests are in the clear here.
namespace drover::review {

Value encode_plan(const sync::ApplicationPlan& plan);
/// Throws Error.
sync::ApplicationPlan decode_plan(const Value& value);

}  // namespace drover::review
