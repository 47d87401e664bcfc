#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "fleet/own_annotations.hpp"
#include "kube/discovery.hpp"

// A held change shows as a condition that ends in a token. The same token in an annotation releases that change,
// and no later one.
namespace drover::hub {

constexpr std::string_view held_condition = "HeldWarning";
using fleet::approval_annotation;

std::string hold_message(const Value& object, std::string_view reason, std::string_view token);
bool is_approved(const Value& object, std::string_view token);

struct HeldChange {
  std::string reason;
  std::string token;
};
/// What the condition of an Application, a set or a site says that it holds.
std::optional<HeldChange> held_change_of(const Value& object);

/// Approves what the Application or ApplicationSet of this name is holding, and answers what that is. Throws Error.
net::Task<std::string> approve(kube::Client& hub, std::string hub_namespace, std::string name);

}  // namespace drover::hub
