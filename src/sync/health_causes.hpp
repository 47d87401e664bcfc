#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sync/session.hpp"

// Why an object is unhealthy, in words that are the same wherever the cause is: with no name of a Pod, node or cluster,
// and no address, count or time.
namespace drover::sync {

/// Without what differs from place to place. `names` are those of the object, its namespace and its cluster.
std::string generalize(std::string_view text, std::span<const std::string> names);

/// From a Pod and the warning Events about it. Empty if nothing is wrong with it that waiting will not cure.
std::string cause_in_pod(const Value& pod, std::span<const Value> events);

/// Asks the cluster about the object's Pods and Events. Empty if they tell nothing. Throws if it cannot be read.
net::Task<std::string> find_cause(Session& session, kube::Resource resource, ObjectId id);

}  // namespace drover::sync
