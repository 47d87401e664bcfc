#include <algorithm>

#include <fmt/format.h>

#include "hub/application_worker.hpp"
#include "hub/approval.hpp"
#include "hub/drift_status.hpp"
#include "hub/held_list.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/site_worker.hpp"
#include "sync/guards.hpp"
#include "sync/pruner.hpp"

// When a worker syncs of its own accord, and what all of its syncs share.
namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using State = sync::Applied::State;
using Hooks = sync::PlanOptions::Hooks;

void log_changes(const sync::ApplicationPlan& plan, const sync::Applied& applied, const ClusterLink& link) {
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const sync::Step& step = plan.steps[index];
    if (!applied.carried_out[index]) continue;
    const std::string_view verb = step.drift                            ? "healed"
                                  : step.action == sync::Action::Create ? "created"
                                  : step.action == sync::Action::Update ? "updated"
                                                                        : "deleted";
    log_event("Application {}: {} {} on {}", plan.key, verb, to_string(step.id), link.name());
  }
  for (const auto& [key, hook] : applied.run.hooks) {
    const auto earlier = plan.run.hooks.find(key);
    if (earlier != plan.run.hooks.end() && earlier->second.state == hook.state) continue;
    constexpr std::array verbs{"is starting", "started", "succeeded", "failed"};
    log_event("Application {}: the {} hook {} {} on {}", plan.key, to_string(key.first), to_string(hook.object),
              verbs.at(static_cast<size_t>(hook.state)), link.name());
  }
}

/// Argo CD's way to answer `Prune=confirm` and `Delete=confirm`. It counts only for what was held by then.
bool is_deletion_confirmed(const Value& application) {
  const auto confirmed = parse_time(annotations_of(application)["argocd.argoproj.io/deletion-approved"].text());
  const Value& state = application["status"]["operationState"];
  const Value& asked = is_terminating(application) ? application["metadata"]["deletionTimestamp"]
                       : state["phase"] == "Running" && condition_of(application, held_condition).is_null()
                           ? state["startedAt"]
                           : condition_of(application, held_condition)["lastTransitionTime"];
  return confirmed && *confirmed >= parse_time(asked.text()).value_or(Time::max());
}

/// Why the application is not as an automatic sync would have it, if one has failed.
std::string standing_failure(const OperationState& state, const sync::ApplicationPlan& plan,
                             const sync::Record* record) {
  if (plan.writes() && state.has_failed()) return state.failure();
  return record != nullptr && record->run.state == sync::HookRun::State::Failed ? record->run.failure : "";
}

/// A dry run or a partial sync replaces the state of a sync that was given up, so its message has to carry that on.
constexpr std::string_view given_up_remark = " (automatic syncs have given up on ";

std::string revisions_of(const Value& origin) {
  return fmt::format("{}", fmt::join(revisions_in(origin, std::max<size_t>(origin["revisions"].size(), 1)), ", "));
}

/// The revisions that are not to be synced again unasked, or "".
std::string given_up_in(const OperationState& state) {
  if (state.has_given_up()) return revisions_of(state.origin());
  std::string_view message = state.value()["message"].text();
  const size_t start = message.rfind(given_up_remark);
  if (start == std::string_view::npos) return "";
  message.remove_prefix(start + given_up_remark.size());
  return std::string(message.substr(0, message.find(')')));
}

}  // namespace

/// Releases the plan's holds if they are approved, and otherwise reports them. True if any remain.
net::Task<bool> ApplicationWorker::review_holds(Pass& pass, sync::ApplicationPlan& plan) {
  const Value& application = pass.application;
  constexpr size_t most_named = 5;
  const std::string hub_namespace = services_.clusters->hub_namespace();
  if (cluster_ == fleet::hub_name) services_.heirs.spare(plan, *services_.clusters);
  for (sync::Step& step : plan.steps) {
    if (sync::awaits_confirmation(step) && is_deletion_confirmed(application))
      step.note = "approved: " + std::exchange(step.hold, {});
  }
  consent_.recall(find_approved(services_.store.objects(), hub_namespace, application));
  const bool has_approval = consent_.release(plan, annotations_of(application)[approval_annotation].text());
  const std::string token = plan.hold_token();
  if (!has_approval && annotations_of(application).contains(approval_annotation) && !has_errors(plan.diagnostics)) {
    // The same hold could come again, and then needs an approval of its own.
    annotate(pass.edit, approval_annotation, {});
  }
  std::string reasons;
  size_t count = 0;
  // What would be lost for good is named first.
  std::vector<std::reference_wrapper<const sync::Step>> steps(plan.steps.begin(), plan.steps.end());
  std::ranges::stable_partition(steps, [](const sync::Step& step) { return sync::holds_data(step.id.type); });
  for (const sync::Step& step : steps) {
    if (step.hold.empty() || count++ >= most_named) continue;
    reasons += fmt::format("{}{} {} is held: {}", reasons.empty() ? "" : "; ",
                           step.action == sync::Action::Delete ? "deleting"
                           : step.replaces()                   ? "replacing"
                                                               : "taking over",
                           to_string(step.id), step.hold);
  }
  if (plan.removal) reasons.insert(0, "the Application is being deleted, and ");
  if (count > most_named) reasons += fmt::format("; and {} more", count - most_named);
  // By its name alone, the advice would approve another Application, in the hub namespace.
  Value named = application;
  if (ns_ != hub_namespace) named.edit("metadata").set("name", key_);
  if (count > 0) pass.status.add_condition(held_condition, hold_message(named, reasons, token));
  if (count > 0) wake_at(net::now() + look_again_after);
  if (count > 0 || !has_approval)
    co_await keep_held_list(services_.store, hub_namespace, application, HeldList::of(plan, plan.hold_token()));
  co_return count > 0;
}

sync::PlanOptions ApplicationWorker::automatic_options(const Pass& pass, const fleet::Application& application) const {
  sync::PlanOptions options{.prune = application.prune, .hooks = Hooks::OnChange};
  const OperationState state = pass.status.operation_state();
  if (!automates(application) || pass.has_request) {
    options.hooks = Hooks::None;
  } else if (state.is_running() && !state.operation().is_heal()) {
    options.hooks = Hooks::Always;
    options.goes_on = state.has_begun_try();
  }
  return options;
}

bool ApplicationWorker::is_waiting_to_retry(const OperationState& state) {
  if (!state.awaits_retry() || current_time() >= state.retry_time()) return false;
  wake_at(state.retry_time());
  return true;
}

bool ApplicationWorker::may_sync_automatically(const sync::ApplicationPlan& plan,
                                               const fleet::Application& application) {
  const bool git_changed = plan.delivers_change() || plan.runs_hooks();
  if (!git_changed && !(application.self_heal && plan.writes())) return false;
  if (net::now() < no_sync_before_) {
    wake_at(no_sync_before_);
    return false;
  }
  // Another controller that keeps changing a field back must not drive both into a hot loop.
  constexpr int most_quick_heals = 30;
  heals_in_a_row_ = !git_changed && net::now() < std::max(last_heal_, no_sync_before_) + 1s ? heals_in_a_row_ + 1 : 0;
  last_heal_ = net::now();
  if (heals_in_a_row_ >= most_quick_heals) no_sync_before_ = net::now() + look_again_after;
  return true;
}

/// Empty if the plan is not to be carried out now.
std::optional<Attempt> ApplicationWorker::automatic_attempt(const Pass& pass, const sync::Delivery& delivery,
                                                            const sync::ApplicationPlan& plan) {
  const fleet::Application& application = delivery.target.application;
  const OperationState state = pass.status.operation_state();
  const Value origin = origin_of(pass.synced_spec, delivery.rendered.revisions);
  const bool from_git = plan.delivers_change() || plan.runs_hooks();
  // Any newer commit supersedes a sync that is failing, and one that changes the content a sync that waits.
  const bool is_news = has_news_ || (state.has_failed() && state.origin() != origin);
  if (state.is_running() && !is_news && !(state.operation().is_heal() && from_git)) {
    if (is_waiting_to_retry(state)) return std::nullopt;
    return Attempt{.operation = state.operation(), .goes_on = true, .origin = origin};
  }
  if (from_git && !is_news && state.has_given_up()) return std::nullopt;
  const std::string left = state.has_given_up() ? "" : given_up_in(state);
  if (from_git && !has_news_ && !left.empty() && left == revisions_of(origin)) return std::nullopt;
  if (!state.is_running() && !may_sync_automatically(plan, application)) return std::nullopt;
  const bool heals = !from_git && (!state.is_running() || state.operation().is_heal());
  return Attempt{
      .operation = Operation::automatic(application, origin, heals, plan.runs_hooks() && !has_errors(plan.diagnostics)),
      .origin = origin};
}

net::Task<> ApplicationWorker::keep_synced(Pass& pass, ClusterLink& link, const sync::Delivery& delivery,
                                           sync::ApplicationPlan& plan) {
  StatusBuilder& status = pass.status;
  const bool is_automatic = automates(delivery.target.application) && !pass.has_request;
  if (!pass.has_request) co_await review_holds(pass, plan);
  if (report_drift(plan, status)) wake_at(net::now() + look_again_after);
  const bool may_attempt = is_automatic && !is_deferred(pass, plan, delivery.target.application);
  std::optional<Attempt> attempt = may_attempt ? automatic_attempt(pass, delivery, plan) : std::nullopt;
  if (attempt || (is_automatic && !plan.writes())) has_news_ = false;

  // With nothing to write, this only brings the inventory up to date.
  std::optional<sync::Applied> applied;
  if (attempt || (!plan.writes() && !has_errors(plan.diagnostics))) applied = co_await carry_out(link, plan);
  status.set_compared(delivery.rendered, plan, applied ? &*applied : nullptr, link.live);
  status.add_hook_objects(link.inventory.find(key_), link.live);
  if (attempt) {
    attempt->take(plan, *applied);
    record_attempt(pass, *attempt);
  } else if (!is_automatic && !pass.has_request && status.operation_state().is_running()) {
    record_attempt(pass, Attempt::to_end(status.operation_state(), "automatic syncs were turned off"));
  }

  const bool has_failed = applied && applied->state == State::Failed;
  const std::string failure = has_failed                     ? describe_errors(applied->diagnostics)
                              : has_errors(plan.diagnostics) ? describe_errors(plan.diagnostics)
                              : automates(delivery.target.application)
                                  ? standing_failure(status.operation_state(), plan, link.inventory.find(key_))
                                  : "";
  if (!failure.empty()) status.add_condition("SyncError", failure);
  if (has_failed) wake_at(no_sync_before_ = net::now() + failures_.next());
  if (applied && applied->state == State::Done) failures_.reset();
}

net::Task<sync::Applied> ApplicationWorker::carry_out(ClusterLink& link, const sync::ApplicationPlan& plan) {
  sync::Applied applied = co_await apply(link, plan, {});
  log_changes(plan, applied, link);
  co_await approve_teardowns(services_.store, plan, applied);
  if (applied.state == State::Waiting) wake_at(net::now() + look_again_after);
  co_return applied;
}

void ApplicationWorker::record_attempt(Pass& pass, const Attempt& attempt) {
  const OperationState earlier = pass.status.operation_state();
  Attempt told = attempt;
  const bool is_aside = attempt.operation.is_dry_run() || attempt.operation.is_selective();
  if (const std::string left = given_up_in(earlier);
      is_aside && !left.empty() && target_.value && automates(target_.value->application))
    told.message += fmt::format("{}{})", given_up_remark, left);
  const OperationState state = earlier.after(told, current_time());
  const Value& requested = pass.application["operation"];
  const bool is_requested = requested.is_map() && requested == attempt.operation.value();
  if (state.value() == earlier.value() && !is_requested) return;
  pass.status.set_operation_state(state);
  for (const Event& event : events_of(attempt, state)) status_.tell(event);
  if (state.has_succeeded() && attempt.operation.makes_history()) pass.status.add_history(state);
  if (state.awaits_retry()) wake_at(state.retry_time());
  if (state.is_running()) {
    // Only a later pass can see to its timeout.
    if (!attempt.goes_on) wake_at(net::now() + 1s);
  } else if (is_requested) {
    pass.edit.require("/operation", requested);
    pass.edit.set("/operation", requested, {});
  }
}

}  // namespace drover::hub
