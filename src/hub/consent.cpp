#include "hub/consent.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace drover::hub {

std::string Consent::key_of(const sync::ApplicationPlan& plan, const sync::Step& step) {
  return fmt::format("{} {} {}", uid_of(step.live), step.action == sync::Action::Delete ? "delete" : "write",
                     plan.removal ? "removal" : "sync");
}

bool Consent::release(sync::ApplicationPlan& plan, std::string_view approval) {
  const std::map<std::string, Released> earlier = std::exchange(released_, {});
  if (approval.empty()) return false;
  const auto let_go = [&](sync::Step& step) {
    released_[key_of(plan, step)] = {step.hold, step.takes_along};
    step.note = "approved: " + std::exchange(step.hold, {});
  };
  const bool covers_all = approval == plan.hold_token();
  for (sync::Step& step : plan.steps) {
    const auto known = step.hold.empty() ? earlier.end() : earlier.find(key_of(plan, step));
    if (known == earlier.end() || !std::ranges::includes(known->second.takes_along, step.takes_along)) continue;
    // A reason that counts the contents changes as they go.
    if (known->second.hold == step.hold || (step.action == sync::Action::Delete && !step.takes_along.empty()))
      let_go(step);
  }
  if (covers_all || approval == plan.hold_token()) {
    for (sync::Step& step : plan.steps) {
      if (!step.hold.empty()) let_go(step);
    }
  }
  return !released_.empty();
}

}  // namespace drover::hub
