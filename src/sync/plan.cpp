#include "sync/plan.hpp"

#include <algorithm>

namespace drover::sync {

bool ApplicationPlan::writes() const {
  return std::ranges::any_of(steps, &Step::writes);
}

std::string ApplicationPlan::stamp() const {
  std::string text = listed ? listed->stamp : "";
  for (const Step& step : steps) {
    if (step.tracked && step.is_declared()) text += step.fingerprint.desired.hex();
  }
  return Digest::of(text).hex();
}

Record ApplicationPlan::intent(Record record) const {
  if (std::ranges::any_of(steps, [](const Step& step) { return step.tracked && step.writes(); }))
    record.stamp = stamp();
  if (!removal) {
    record.lineage = lineage;
    record.on_removal = on_removal;
    record.rollout_step = rollout_step;
  }
  for (const Step& step : steps) {
    if (!step.tracked) continue;
    if (step.action == Action::Release) record.objects.erase(step.id);
    if (step.action == Action::Keep) record.objects[step.id] = {step.resource.version, step.fingerprint};
    if (step.is_declared() && step.writes()) record.objects.emplace(step.id, Record::Item{step.resource.version});
  }
  return record;
}

bool ApplicationPlan::is_idle(const Record* record) const {
  if (writes() || std::ranges::count(steps, Action::Await, &Step::action) > 0) return false;
  if (key.empty() || record == nullptr) return key.empty() || removal;
  return intent(*record) == *record && !(removal && record->objects.empty());
}

std::string ApplicationPlan::hold_token() const {
  std::string held;
  for (const Step& step : steps) {
    if (step.hold.empty()) continue;
    held.append(uid_of(step.live)).append(step.hold);
    for (const std::string& object : step.takes_along) held.append(object);
  }
  return held.empty() ? "" : Digest::of(held + (removal ? " for removal" : "")).hex().substr(0, 12);
}

void ApplicationPlan::approve() {
  for (Step& step : steps) {
    if (!step.hold.empty()) step.note = "approved: " + std::exchange(step.hold, {});
  }
}

}  // namespace drover::sync
