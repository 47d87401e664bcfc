#include <algorithm>

#include "hub/application_worker.hpp"
#include "hub/lineage.hpp"
#include "sync/apply_gate.hpp"

// What limits a worker from outside its Application: its parent's project, holds, windows and dependencies.
namespace drover::hub {

Outcome<fleet::Target> ApplicationWorker::admit_variant(fleet::Admission& admission, const Value& application) const {
  return admission.admit(application, parent_of(admitted_, services_.store.objects()));
}

/// If not, the status says why, and another pass comes when that may have changed.
bool ApplicationWorker::may_start(Pass& pass, fleet::Trigger trigger, std::optional<Time> started) {
  if (!destination_) return true;
  const fleet::Project* project = target_.value ? &target_.value->project : nullptr;
  if (trigger == fleet::Trigger::Manual && requested_target_.value) project = &requested_target_.value->project;
  const fleet::Clearance clearance = services_.gate.clear(pass.application, *destination_, project, trigger, started);
  if (clearance.is_granted()) return true;
  pass.status.add_condition(deferred_condition, clearance.refusal);
  // The clock may be set, and windows may open later than they are searched.
  wake_at(std::min(clearance.until.value_or(Time::max()), current_time() + std::chrono::minutes(10)));
  return false;
}

/// They come from the inventory, and the project may have been narrowed since. Throws Error.
void ApplicationWorker::check_removal_hooks(const sync::ApplicationPlan& plan) const {
  if (!target_.value || plan.run.number == 0) return;
  for (const sync::Step& hook : plan.hooks)
    target_.value->project.check_object(hook.desired, !hook.id.ns.empty(), target_.value->cluster);
}

bool ApplicationWorker::is_deferred(Pass& pass, const sync::ApplicationPlan& plan,
                                    const fleet::Application& application) {
  const OperationState state = pass.status.operation_state();
  const fleet::Trigger trigger = sync::trigger_of(plan);
  if (!plan.writes() || (trigger == fleet::Trigger::Heal && !application.self_heal && !state.is_running()))
    return false;
  return !may_start(pass, trigger, state.is_running() && !has_news_ ? std::optional(state.started()) : std::nullopt);
}

}  // namespace drover::hub
