#include "sync/plan.hpp"

#include <algorithm>

namespace drover::sync {

bool ApplicationPlan::writes() const {
  return std::ranges::any_of(steps, &Step::writes) || runs_hooks();
}

bool ApplicationPlan::delivers_change() const {
  return std::ranges::any_of(steps, [](const Step& step) { return step.writes() && step.comes_from_git(); });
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
    record.removal_hooks = removal_hooks;
    if (record.run.removal) record.run = {.number = record.run.number};
    if (std::ranges::none_of(steps, &Value::is_map, &Step::patch)) record.namespace_metadata = namespace_metadata;
  }
  // A saved plan whose hooks have failed may be applied again.
  const bool is_repeated = run.is_open() && record.run.state == HookRun::State::Failed;
  if (runs_hooks() && (!record.run.is(run) || is_repeated)) record.run = run;
  for (const Step& step : steps) {
    if (!step.tracked) continue;
    if (step.action == Action::Release) record.objects.erase(step.id);
    if (step.action == Action::Keep) record.objects[step.id] = {step.resource.version, step.fingerprint};
    if (step.is_declared() && step.writes()) record.objects.emplace(step.id, Record::Item{step.resource.version});
  }
  return record;
}

bool ApplicationPlan::is_idle(const Record* record) const {
  if (std::ranges::any_of(steps, &Step::writes) || std::ranges::count(steps, Action::Await, &Step::action) > 0)
    return false;
  if (key.empty() || record == nullptr) return key.empty() || removal;
  if (runs_hooks() && record->run.is_open()) return false;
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
