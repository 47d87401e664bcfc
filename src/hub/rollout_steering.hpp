#pragma once

#include <cstdint>

#include "value/value.hpp"

// What people see of a stored set's rollout, and what they can ask of it.
namespace drover::hub {

enum class Steering : uint8_t { Pause, Resume, Abort };

/// Also true for a set whose pause is left over from when it had steps.
bool has_rollout(const Value& set);
/// Throws Error unless it has one.
void require_rollout(const Value& set);

/// "applications", "complete", "message", "paused" and "reason". The last two texts are null until a controller has
/// reported.
Value describe_rollout(const Value& set);

/// The annotations that ask for it, where null removes one. Throws Error if that cannot be done.
Value steering_annotations(const Value& set, Steering steering);

}  // namespace drover::hub
