#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "hub/consent.hpp"
#include "hub/store.hpp"
#include "review/report.hpp"

// A condition has room for the first few held changes. The controller keeps them all in a ConfigMap of the hub
// namespace, under the token that approves them, so whoever approves can first see exactly what that covers. The list
// stays until what was approved is done, so that a restart does not ask again.
namespace drover::hub {

struct HeldList {
  std::string token;  ///< empty when nothing is held
  std::vector<review::Change> changes;
  std::vector<std::string> keys;  ///< for each change: its Consent::key_of, or an Application's uid

  /// The plan's held steps, without any object's content.
  static HeldList of(const sync::ApplicationPlan& plan, std::string token);
  /// The Applications that a set would remove.
  static HeldList of(std::span<const Value> applications, std::string token);
};

/// Makes the stored list of an Application, a set or a site this one. A failure is logged, and stops no delivery.
net::Task<> keep_held_list(Store& store, std::string hub_namespace, Value holder, HeldList list);

/// Empty unless the stored list is the one for this token.
std::optional<std::vector<review::Change>> find_held_list(const fleet::HubObjects& hub, std::string_view hub_namespace,
                                                          const Value& holder, std::string_view token);

/// What the holder's approval covers, by key. Empty unless the stored list is the one that it approves.
std::map<std::string, Consent::Released> find_approved(const fleet::HubObjects& hub, std::string_view hub_namespace,
                                                       const Value& holder);

}  // namespace drover::hub
