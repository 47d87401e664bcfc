#include "sync/plan.hpp"

#include <algorithm>

namespace drover::sync {

bool ApplicationPlan::writes() const {
  return std::ranges::any_of(steps, &Step::writes);
}

std::string ApplicationPlan::hold_token() const {
  std::string held;
  for (const Step& step : steps) {
    if (!step.hold.empty()) held.append(uid_of(step.live)).append(step.hold);
  }
  return held.empty() ? "" : Digest::of(held + (removal ? " for removal" : "")).hex().substr(0, 12);
}

void ApplicationPlan::approve() {
  for (Step& step : steps) {
    if (!step.hold.empty()) step.note = "approved: " + std::exchange(step.hold, {});
  }
}

}  // namespace drover::sync
