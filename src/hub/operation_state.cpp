#include "hub/operation_state.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/sensitive.hpp"

namespace drover::hub {
namespace {

using sync::Action;
using Phase = Attempt::Phase;

constexpr std::array<std::string_view, 4> phase_names{"Running", "Succeeded", "Failed", "Error"};
constexpr std::string_view retrying = ". Retrying attempt #";
constexpr std::string_view retried = " (retried ";

Value result_for(const ObjectId& id, std::string_view version, sync::HookPhase phase, std::string_view status,
                 Phase progress, std::string_view message) {
  Value result = Value::map({{"group", id.type.group},
                             {"hookPhase", phase_names.at(static_cast<size_t>(progress))},
                             {"kind", id.type.kind},
                             {"name", id.name},
                             {"namespace", id.ns},
                             {"status", status},
                             {"syncPhase", to_string(phase)},
                             {"version", version}});
  if (!message.empty()) result.set("message", message);
  return result;
}

/// In kubectl's words, which Argo CD passes on.
std::string describe_write(const sync::Step& step) {
  const std::string_view verb = step.action == Action::Keep     ? "unchanged"
                                : step.action == Action::Create ? "created"
                                : step.replaces()               ? "replaced"
                                                                : "configured";
  const GroupKind& type = step.id.type;
  return fmt::format("{}{}{}/{} {}", to_lower(type.kind), type.group.empty() ? "" : ".", type.group, step.id.name,
                     verb);
}

/// For a step that was carried out, or needed not be.
Value result_for(const sync::Step& step, std::string_view suffix) {
  const bool stays = step.action == Action::Retain || !step.hold.empty();
  const std::string message = !step.hold.empty()   ? "held: " + step.hold
                              : stays              ? "ignored (requires pruning)"
                              : step.is_declared() ? describe_write(step)
                                                   : "pruned";
  const std::string_view status = step.is_declared() ? "Synced" : stays ? "PruneSkipped" : "Pruned";
  Value result =
      result_for(step.id, step.resource.version, step.phase, status, Phase::Succeeded, message + std::string(suffix));
  if (step.is_declared() && stays) result.erase("status");
  std::set<std::string> images;
  collect_images(SensitiveFields(step.desired).hide(step.desired)["spec"], images);
  if (!images.empty()) result.set("images", to_list(images));
  return result;
}

Value merged_results(const Value& earlier, const std::vector<Value>& news) {
  const auto key_of = [](const Value& result) {
    return std::tuple(result["group"].string(), result["kind"].string(), result["namespace"].string(),
                      result["name"].string(), result["syncPhase"].string());
  };
  std::vector<Value> results(earlier.items().begin(), earlier.items().end());
  std::map<decltype(key_of(earlier)), size_t> places;
  for (size_t index = 0; index < results.size(); ++index) places.emplace(key_of(results[index]), index);
  for (const Value& result : news) {
    const auto [place, is_new] = places.try_emplace(key_of(result), results.size());
    if (is_new) results.push_back(result);
    // What an earlier pass wrote is as declared by now.
    if (!result["message"].text().ends_with(" unchanged")) results[place->second] = result;
  }
  std::ranges::stable_sort(results, {}, [](const Value& result) {
    return std::ranges::find(fleet::hook_phase_names, result["syncPhase"].text());
  });
  return Value::list(std::move(results));
}

Value without_times(Value state) {
  state.erase("startedAt");
  state.erase("finishedAt");
  return state;
}

}  // namespace

void collect_images(const Value& node, std::set<std::string>& images) {
  for (const auto& [key, child] : node.entries()) {
    if (key != "containers" && key != "initContainers") collect_images(child, images);
    for (const Value& container : child.items()) {
      if (container["image"].is_string()) images.emplace(container["image"].text());
    }
  }
}

Attempt Attempt::to_end(const OperationState& state, std::string message) {
  Attempt attempt{.operation = state.operation(),
                  .goes_on = true,
                  .phase = Phase::Failed,
                  .message = std::move(message),
                  .may_retry = false};
  for (Value result : state.value()["syncResult"]["resources"].items()) {
    if (result["hookPhase"] != "Running") continue;
    result.set("hookPhase", "Failed");
    result.set("message", "Terminated");
    attempt.resources.push_back(std::move(result));
  }
  return attempt;
}

void Attempt::take(const sync::ApplicationPlan& plan, const sync::Applied& applied) {
  using State = sync::Applied::State;
  const bool has_begun = !has_errors(plan.diagnostics) && (!plan.runs_hooks() || applied.run.number > 0);
  const bool lists_all = has_begun && !operation.is_automated();
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const sync::Step& step = plan.steps[index];
    const bool needs_nothing = step.action == Action::Keep || step.action == Action::Retain || !step.hold.empty();
    if (const auto refusal = applied.refused.find(step.id); refusal != applied.refused.end()) {
      resources.push_back(
          result_for(step.id, step.resource.version, step.phase, "SyncFailed", Phase::Failed, refusal->second));
    } else if (applied.carried_out[index] || (needs_nothing && lists_all)) {
      resources.push_back(result_for(step, ""));
    }
  }
  for (const auto& [key, hook] : applied.run.hooks) {
    constexpr std::array progress{Phase::Running, Phase::Running, Phase::Succeeded, Phase::Failed};
    resources.push_back(result_for(hook.object, hook.version, key.first, "Synced",
                                   progress.at(static_cast<size_t>(hook.state)), hook.message));
    resources.back().set("hookType", to_string(key.first));
  }
  // An outage uses up no retry.
  phase = applied.state == State::Done                            ? Phase::Succeeded
          : applied.state == State::Waiting || applied.is_cut_off ? Phase::Running
                                                                  : Phase::Failed;
  message = applied.state == State::Done      ? "successfully synced (all tasks run)"
            : applied.state == State::Waiting ? "waiting for " + applied.waiting_for
                                              : describe_errors(applied.diagnostics);
}

void Attempt::take_dry_run(const sync::ApplicationPlan& plan) {
  const bool is_refused = has_errors(plan.diagnostics);
  phase = is_refused ? Phase::Failed : Phase::Succeeded;
  message = is_refused ? describe_errors(plan.diagnostics) : "successfully synced (dry run)";
  if (is_refused) return;
  for (const sync::Step& step : plan.steps) {
    if (step.action != Action::Release) resources.push_back(result_for(step, " (dry run)"));
  }
  for (const sync::Step& hook : plan.hooks) {
    if (hook.phase == sync::HookPhase::SyncFail) continue;
    resources.push_back(result_for(hook, " (dry run)"));
    resources.back().set("hookType", to_string(hook.phase));
  }
}

Value OperationState::origin() const {
  Value origin = value_["syncResult"];
  if (origin.is_map()) origin.erase("resources");
  return origin;
}

Time OperationState::retry_time() const {
  return parse_time(value_["finishedAt"].text()).value_or(Time()) +
         operation().retry().delay_before(value_["retryCount"].integer());
}

std::string OperationState::failure() const {
  const std::string_view message = value_["message"].text();
  return std::string(message.substr(0, message.rfind(awaits_retry() ? retrying : retried)));
}

bool OperationState::has_given_up() const {
  const Operation last = operation();
  if (is_running() || !has_failed() || last.is_dry_run() || last.is_selective()) return false;
  return value_["message"].text().starts_with(terminated_message) ||
         (last.is_automated() && last.value().contains("retry"));
}

OperationState OperationState::after(const Attempt& attempt, Time now) const {
  Value state = Value::map({{"operation", attempt.operation.value()},
                            {"startedAt", attempt.goes_on ? value_["startedAt"] : Value(format_time(now))}});
  Value result = attempt.origin.is_null() && attempt.goes_on ? origin() : attempt.origin;
  const bool is_same_try = attempt.goes_on && (!awaits_retry() || !attempt.may_retry);
  const Value resources = merged_results(is_same_try ? value_["syncResult"]["resources"] : Value(), attempt.resources);
  if (!resources.empty()) result.set("resources", resources);
  if (result.is_map()) state.set("syncResult", result);

  int64_t retries = attempt.goes_on ? value_["retryCount"].integer() : 0;
  Phase phase = attempt.phase;
  std::string message = attempt.message;
  if (phase != Phase::Running) state.set("finishedAt", format_time(now));
  const fleet::Retry retry = attempt.operation.retry();
  if (phase >= Phase::Failed && attempt.may_retry && retry.allows(retries + 1)) {
    phase = Phase::Running;
    ++retries;
    message += fmt::format("{}{} at {}.", retrying, retries, format_time(now + retry.delay_before(retries)));
  } else if (phase >= Phase::Failed && retries > 0) {
    message += fmt::format("{}{} times).", retried, retries);
  }
  state.set("message", message);
  state.set("phase", phase_names.at(static_cast<size_t>(phase)));
  if (retries > 0) state.set("retryCount", retries);
  // Secrets may be among them.
  if (phase != Phase::Running && !attempt.operation.manifests().empty())
    state.edit("operation").edit("sync").erase("manifests");

  const bool is_same_failure =
      phase == Phase::Failed && attempt.operation.is_automated() && without_times(state) == without_times(value_);
  return is_same_failure ? *this : OperationState(state);
}

std::vector<Event> events_of(const Attempt& attempt, const OperationState& state) {
  const Value origin = state.origin();
  const std::vector<std::string> revisions = revisions_in(origin, std::max<size_t>(origin["revisions"].size(), 1));
  const std::string aim = revisions.front().empty() ? "" : fmt::format(" to {}", fmt::join(revisions, ", "));
  std::vector<Event> events;
  // The API tells who asked. A fleet's worth of syncs that end at once need not say that they began.
  if (!attempt.goes_on && state.is_running() && attempt.operation.is_automated())
    events.push_back({"OperationStarted", "Initiated automated sync" + aim, false});
  if (state.is_running()) return events;
  events.push_back({"OperationCompleted",
                    fmt::format("{} operation{} {}", attempt.operation.is_selective() ? "Partial sync" : "Sync", aim,
                                state.has_succeeded() ? "succeeded" : "failed: " + state.failure()),
                    !state.has_succeeded()});
  return events;
}

}  // namespace drover::hub
