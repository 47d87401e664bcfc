#include "fleet/clearance.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace drover::fleet {

Clearance clear_sync(const Restraints& restraints, const Attempt& attempt) {
  const Trigger trigger = attempt.trigger;
  std::vector<std::string> reasons;
  Time until = attempt.now;
  for (const Hold& hold : restraints.holds) {
    if (trigger == Trigger::Manual || !hold.is_in_force(attempt.now)) continue;
    reasons.push_back(hold.describe());
    until = std::max(until, hold.until.value_or(Time::max()));
  }
  if (trigger != Trigger::Removal) {
    const auto [refusal, opening] =
        judge_windows(restraints.windows, attempt.now, trigger == Trigger::Manual, attempt.started);
    if (!refusal.empty()) {
      reasons.push_back(opening ? fmt::format("{}, and syncs resume at {}", refusal, format_time(*opening)) : refusal);
      until = std::max(until, opening.value_or(Time::max()));
    }
  }
  for (const std::string& key : restraints.dependencies) {
    const std::string problem = trigger == Trigger::Change && attempt.unreadiness ? attempt.unreadiness(key) : "";
    if (!problem.empty()) reasons.push_back(fmt::format("it depends on Application {}, which {}", key, problem));
  }
  const bool is_timed = until != attempt.now && until != Time::max();
  return {fmt::to_string(fmt::join(reasons, "; ")), is_timed ? std::optional(until) : std::nullopt};
}

}  // namespace drover::fleet
