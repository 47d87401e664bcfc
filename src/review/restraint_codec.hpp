#pragma once

#include "sync/apply_gate.hpp"

// Holds, windows and dependencies as a saved plan has them.
namespace drover::review {

Value encode_restraints(const sync::FleetRestraints& restraints);
/// Throws Error.
sync::FleetRestraints decode_restraints(const Value& value);

}  // namespace drover::review
