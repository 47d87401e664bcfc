#pragma once

#include <string>
#include <vector>

#include "fleet/application.hpp"
#include "kube/client.hpp"

// Fields that drover leaves as they are on the cluster: an autoscaled workload's replicas, and `ignoreDifferences`.
namespace drover::sync {

constexpr std::string_view replicas_pointer = "/spec/replicas";

/// The workload that a HorizontalPodAutoscaler scales.
ObjectId scale_target(const Value& autoscaler);
net::Task<std::vector<Value>> autoscalers_of(kube::Client& client, ObjectId workload);

/// The JSON pointers that the application's `ignoreDifferences` has for the object.
std::vector<std::string> ignored_in(const fleet::Application& application, const Value& object);

/// `object`, with the fields at these JSON pointers as `other` has them.
Value with_fields_of(Value object, const Value& other, const std::vector<std::string>& pointers);

/// `desired`, changed so that applying it leaves the fields at these JSON pointers as `live` has them.
///
/// A field that another manager has is left out. Any other is sent with its live value, because leaving it out
/// would reset it: a Deployment would drop to one replica.
Value yield_fields(Value desired, const Value& live, const std::vector<std::string>& pointers);

}  // namespace drover::sync
