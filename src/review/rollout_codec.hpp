#pragma once

#include "sync/staged_apply.hpp"

// A set's steps as a saved plan has them.
namespace drover::review {

Value encode_rollout(const sync::PlannedRollout& planned);
/// Throws Error.
sync::PlannedRollout decode_rollout(const Value& value);

}  // namespace drover::review
