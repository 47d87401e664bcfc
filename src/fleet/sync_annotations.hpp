#pragma once

#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What an object's annotations ask of a sync.
namespace drover::fleet {

/// Whether the object's own sync options have this one, such as "Prune=false".
bool has_sync_option(const Value& object, std::string_view option);
/// Throws Error for one that is not a number.
int wave_of(const Value& object);
/// Whether a sync leaves the object out, as it does a chart's tests.
bool is_never_applied(const Value& object);

/// Throws Error for an object that drover cannot sync, on any cluster.
void require_syncable(const Value& object);
/// For an object of a namespaced kind, where the destination names no namespace either.
Diagnostic lacks_namespace(const Value& object);

}  // namespace drover::fleet
