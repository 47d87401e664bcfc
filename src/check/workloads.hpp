#pragma once

#include <span>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What a schema cannot say about the kinds that run Pods.
namespace drover::check {

/// A selector that misses its own Pods, and mounts of no volume. The API server refuses both.
Diagnostics check_workload(const Value& object);

/// Warns of `replicas` on a workload that an autoscaler among the objects scales.
Diagnostics check_autoscaled(std::span<const Value> objects);

}  // namespace drover::check
