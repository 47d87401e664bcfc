#pragma once

#include <set>
#include <string>
#include <string_view>

#include "kube/client.hpp"

// A field that leaves Git stays on the cluster for as long as another manager has it too. So drover retires the
// tools that managed an object before it. Their other fields are mostly defaults: those become nobody's, as they are
// on an object that drover created.
namespace drover::sync {

/// Names more field managers to retire, separated by commas.
constexpr std::string_view takes_over_annotation = "drover.io/takes-over";
/// kubectl's own record of what it manages.
constexpr std::string_view last_applied_annotation = "kubectl.kubernetes.io/last-applied-configuration";

/// Whether it is one of Terraform's, kubectl's or Helm's field managers.
bool is_delivery_tool(std::string_view manager);

/// Of an object as an apply or its dry run answered it: the tools that still share a field with drover.
std::set<std::string> predecessors_of(const Value& applied);

/// For a plan, or "" if there are none.
std::string describe_takeover(const Value& applied);

/// Retires the predecessors, if there are any. Answers the object as it is afterwards.
net::Task<Value> take_over(kube::Client& client, std::string path, Value applied);

}  // namespace drover::sync
