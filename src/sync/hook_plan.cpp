#include "sync/hook_plan.hpp"

#include <algorithm>

#include "sync/replacement.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

using State = HookRun::State;

bool is_for_removal(HookPhase phase) {
  return phase >= HookPhase::PreDelete;
}

void add_hook(ApplicationPlan& plan, const Value& object, const kube::Resource& resource) {
  for (const HookPhase phase : fleet::hook_phases_of(object)) {
    if (is_for_removal(phase) != plan.removal) continue;
    plan.hooks.push_back({.action = Action::Create,
                          .id = declared_id(object),
                          .resource = resource,
                          .wave = wave_of(object),
                          .is_hook = true,
                          .phase = phase,
                          .desired = object});
  }
}

Digest content_of(const ApplicationPlan& plan) {
  std::vector<Digest> parts;
  for (const Step& step : plan.steps) {
    if (step.tracked && step.is_declared()) parts.push_back(step.fingerprint.desired);
  }
  for (const Step& hook : plan.hooks) parts.push_back(digest_of(hook.desired));
  std::ranges::sort(parts);
  std::string text;
  for (const Digest& part : parts) text += part.hex();
  return Digest::of(text);
}

}  // namespace

Schedule schedule_run(const HookRun& stored, const Digest& content, const PlanOptions& options) {
  const bool is_same = stored.content == content && !stored.removal;
  if (is_same && (stored.is_open() || options.goes_on)) return {stored, true};
  const bool is_owed = !stored.removal && stored.state != State::Succeeded &&
                       (!is_same || options.hooks == PlanOptions::Hooks::UntilTheySucceed);
  return {{.number = stored.number + 1, .content = content, .state = State::Running},
          is_owed || options.hooks == PlanOptions::Hooks::Always};
}

net::Task<> plan_hooks(Session& session, ApplicationPlan& plan, std::vector<Desired> hooks, PlanOptions options) {
  plan.removal_hooks = removal_hooks_among(hooks);
  if (options.hooks == PlanOptions::Hooks::None) co_return;
  for (const Desired& hook : hooks) add_hook(plan, hook.object, hook.resource);
  const Record* record = session.inventory.find(plan.key);
  const HookRun stored = record == nullptr ? HookRun() : record->run;
  const bool renews = std::ranges::any_of(plan.steps, is_renewed_by_each_sync, &Step::desired);
  // A run that has not ended well needs a successor, even one without hooks.
  if (plan.hooks.empty() && !renews && stored.state == State::Succeeded) co_return;

  Schedule schedule = schedule_run(stored, content_of(plan), options);
  plan.run = std::move(schedule.run);
  plan.hooks_are_due = schedule.is_due;
  if (!renews || !plan.runs_hooks() || !plan.run.is_open()) co_return;
  for (Step& step : plan.steps) {
    if (is_renewed_by_each_sync(step.desired) && !plan.run.renewed.contains(step.id))
      co_await plan_renewal(session, step);
  }
}

std::vector<Value> removal_hooks_among(const std::vector<Desired>& desired) {
  std::vector<Value> objects;
  for (const Desired& one : desired) {
    if (one.is_hook && std::ranges::any_of(fleet::hook_phases_of(one.object), is_for_removal))
      objects.push_back(one.object);
  }
  return objects;
}

net::Task<> plan_removal_hooks(Session& session, ApplicationPlan& plan) {
  const Record record = session.inventory.record_of(plan.key);
  const HookRun& stored = record.run;
  // An application that is renamed is not being uninstalled.
  const auto is_handed_over = [&](const Step& step) { return !session.claims.claimants(step.id).empty(); };
  if (stored.removal ? stored.state == State::Succeeded
                     : record.removal_hooks.empty() || std::ranges::any_of(plan.steps, is_handed_over)) {
    co_return;
  }
  for (const Value& object : record.removal_hooks) {
    const GroupKind type = GroupKind::of(object);
    const std::string version(version_of(object));
    add_hook(plan, object, (co_await session.discovery.find(type, version)).value_or(kube::Resource{type, version}));
  }
  plan.hooks_are_due = stored.removal;
  if (stored.removal && stored.is_open()) {
    plan.run = stored;
    co_return;
  }
  plan.run = {.number = stored.number + 1, .content = content_of(plan), .removal = true, .state = State::Running};
  // What went before the objects cannot be repeated once they are gone.
  for (const auto& [key, hook] : stored.hooks) {
    if (stored.removal && hook.state == State::Succeeded) plan.run.hooks.emplace(key, hook);
  }
}

}  // namespace drover::sync
