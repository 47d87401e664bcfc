#pragma once

#include <string>
#include <vector>

#include "object/identity.hpp"

// Fields that drover leaves as they are on the cluster: an autoscaled workload's replicas, and `ignoreDifferences`.
namespace drover::sync {

/// The workload that a HorizontalPodAutoscaler scales.
ObjectId scale_target(const Value& autoscaler);

/// `desired`, changed so that applying it leaves the fields at these JSON pointers as `live` has them.
///
/// A field that another manager has is left out. Any other is sent with its live value, because leaving it out
/// would reset it: a Deployment would drop to one replica.
Value yield_fields(Value desired, const Value& live, const std::vector<std::string>& pointers);

}  // namespace drover::sync
