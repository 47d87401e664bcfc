#pragma once

#include <optional>
#include <string>

#include "object/identity.hpp"
#include "sync/health.hpp"

// The rules behind `health_of`.
namespace drover::sync::health_rules {

using Status = Health::Status;
using Rule = Health (*)(const Value& object);

// These answer null for a kind that has none.
Rule for_built_in(const GroupKind& type);
Rule for_custom(const GroupKind& type);

/// For a custom resource, by the conventions of Kubernetes' API. Empty if it follows none of them.
std::optional<Health> by_conventions(const Value& object);

inline Health progressing(std::string message) {
  return {Status::Progressing, std::move(message)};
}

inline Health unobserved() {
  return progressing("its controller has not seen the latest change yet");
}

inline Health from_condition(Status status, const Value& condition) {
  return {status, condition[condition["message"].text().empty() ? "reason" : "message"].string()};
}

inline bool holds(const Value& condition) {
  return condition["status"] == "True";
}

}  // namespace drover::sync::health_rules
