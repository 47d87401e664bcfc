#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "fleet/appset/rollout.hpp"

namespace drover::hub {

constexpr std::string_view rollout_condition = "RolloutProgressing";

/// How the last writing of a set's Applications went.
struct SetReport {
  bool is_generated = false;
  std::string errors;
  bool lacks_decision = false;  ///< that is its error
  std::string hold;             ///< the message of a removal that waits for approval
  std::string pending;          ///< why its Applications are not yet as generated
  size_t kept = 0;              ///< those that stay only because their clusters are in an outage
  std::optional<fleet::Rollout> rollout;
};

struct RolloutView {
  const fleet::Verdict& verdict;
  std::function<fleet::Standing(const std::string& name)> standing_of;
};

/// A set's `status` as Argo CD writes it. The same facts give the same status. While a rollout is being judged, what
/// the set said about it stays.
Value set_status(Value set, const SetReport& report, std::span<const Value> applications, const RolloutView& view,
                 Time now);

}  // namespace drover::hub
