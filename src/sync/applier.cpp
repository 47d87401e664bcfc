#include "sync/applier.hpp"

#include <algorithm>

#include "sync/desired.hpp"
#include "sync/hook_runner.hpp"
#include "sync/stages.hpp"

namespace drover::sync {
namespace {

using State = Applied::State;

class Applier {
 public:
  Applier(Session& session, const ApplicationPlan& plan, ApplyOptions options)
      : session_(session), plan_(plan), execution_{session, plan, std::move(options)} {
    execution_.result.carried_out.resize(plan.steps.size());
  }

  net::Task<Applied> run() {
    try {
      if (!plan_.key.empty()) record_ = session_.inventory.record_of(plan_.key);
      if (runs_hooks_ && !co_await hooks_.await_earlier_run()) co_return std::move(execution_.result);
      co_await record_intent();
      if (runs_hooks_ && !record_.run.failure.empty()) {
        execution_.fail({.message = record_.run.failure});
      } else {
        co_await (plan_.removal ? remove_application() : sync_application());
      }
      if (is_in_run() && execution_.result.state == State::Failed) co_await fail_run();
      if (runs_hooks_) execution_.result.run = record_.run;
      co_await record_result();
    } catch (const std::exception& error) {
      execution_.fail(diagnose(error));
      execution_.result.is_cut_off = dynamic_cast<const kube::Unreachable*>(&error) != nullptr;
    }
    co_return std::move(execution_.result);
  }

 private:
  bool is_in_run() const { return runs_hooks_ && record_.run.is_open(); }

  /// An object is listed before it is written, so that a crash cannot leave one that is never pruned.
  net::Task<> record_intent() {
    if (plan_.key.empty()) co_return;
    const Record stored = std::exchange(record_, plan_.intent(record_));
    const bool adds = std::ranges::any_of(plan_.steps, [&](const Step& step) {
      return step.is_declared() && step.writes() && step.tracked && !stored.objects.contains(step.id);
    });
    if (adds || record_.run != stored.run) co_await execution_.save_record();
  }

  net::Task<> record_result() {
    if (plan_.key.empty()) co_return;
    const bool gone = plan_.removal && record_.objects.empty() && (!runs_hooks_ || execution_.is_clear());
    std::optional<Record> result = gone ? std::nullopt : std::optional(std::move(record_));
    if (execution_.options.on_result) co_return execution_.options.on_result(std::move(result));
    co_await session_.inventory.save(plan_.key, std::move(result));
  }

  net::Task<> sync_application() {
    for (const HookPhase phase : {HookPhase::PreSync, HookPhase::Sync, HookPhase::PostSync}) {
      if (!co_await run_phase(phase)) co_return;
    }
    co_await writer_.await_sightings();
    const auto deletes = [](const Step& step) { return step.action == Action::Delete && step.writes(); };
    if ((is_in_run() || std::ranges::any_of(plan_.steps, deletes)) && awaits_replacement({})) co_return;
    const auto goes_last = [&](const Step& step) {
      return deletes(step) && (plan_.options.prune_last || has_sync_option(step.live, "PruneLast=true"));
    };
    if (std::ranges::any_of(plan_.steps, goes_last) && !co_await pass_health_gate({})) co_return;
    if (co_await prune([](const Step&) { return true; }) && is_in_run())
      co_await hooks_.close(HookRun::State::Succeeded);
  }

  net::Task<> remove_application() {
    const auto serves_hooks = [&](const Step& step) {
      const auto is_inside = [&](const Step& hook) {
        return hook.phase == HookPhase::PostDelete && hook.id.ns == step.id.name;
      };
      return runs_hooks_ &&
             (step.is_hook || (step.id.type.is("", "Namespace") && std::ranges::any_of(plan_.hooks, is_inside)));
    };
    if (!co_await run_phase(HookPhase::PreDelete) || !co_await prune(std::not_fn(serves_hooks))) co_return;
    if (is_in_run()) {
      const auto stays = [&](const Step& step) { return !step.hold.empty() && !serves_hooks(step); };
      if (std::ranges::any_of(plan_.steps, stays) || !co_await run_phase(HookPhase::PostDelete)) co_return;
      co_await hooks_.close(HookRun::State::Succeeded);
    }
    co_await prune(serves_hooks);
  }

  /// Runs the SyncFail hooks. The failure is reported once they have ended.
  net::Task<> fail_run() {
    Applied& result = execution_.result;
    const Diagnostics causes = std::exchange(result.diagnostics, {});
    record_.run.failure = describe_errors(causes);
    result.state = State::Done;
    co_await run_phase(HookPhase::SyncFail);
    if (result.state == State::Waiting) {
      result.waiting_for += ", as the sync has failed: " + record_.run.failure;
      co_return;
    }
    result.state = State::Failed;
    result.diagnostics.insert(result.diagnostics.begin(), causes.begin(), causes.end());
    record_.run.failure = describe_errors(result.diagnostics);
    co_await hooks_.close(HookRun::State::Failed);
  }

  net::Task<bool> run_phase(HookPhase phase) {
    for (const auto& [place, wave] : waves_) {
      if (place.first == phase && !co_await run_wave(phase, place.second, wave)) co_return false;
    }
    co_return true;
  }

  net::Task<bool> run_wave(HookPhase phase, int number, Wave wave) {
    std::vector<const Step*> hooks;
    bool starts_something = false;
    for (auto& [tier, steps] : wave) {
      if (!is_in_run()) std::erase_if(steps, [](const Step* step) { return step->is_hook; });
      for (const Step* step : steps) {
        if (step->is_hook) hooks.push_back(step);
        starts_something = starts_something || !step->is_hook || !hooks_.has_begun(*step);
      }
    }
    if (starts_something && phase == HookPhase::Sync && !co_await pass_health_gate(number)) co_return false;
    if (starts_something && phase == HookPhase::PostSync && !co_await pass_health_gate({})) co_return false;
    for (auto& [tier, steps] : wave) {
      co_await net::for_each(steps, [this](const Step* step) {
        return execution_.try_step(*step, step->is_hook ? hooks_.start(*step) : writer_.write(*step));
      });
      if (!execution_.is_clear()) co_return false;
    }
    co_await hooks_.await(std::move(hooks));
    co_return execution_.is_clear();
  }

  /// While one before this wave, or else any, is held, its old version runs, which what follows may not suit.
  bool awaits_replacement(std::optional<int> wave) {
    const auto held = std::ranges::find_if(plan_.steps, [&](const Step& step) {
      return step.replaces() && !step.hold.empty() && (!wave || step.wave < *wave);
    });
    if (held != plan_.steps.end()) execution_.wait_for("approval to replace " + to_string(held->id));
    return held != plan_.steps.end();
  }

  /// Waits until the objects before this wave, or else all of them, are healthy.
  net::Task<bool> pass_health_gate(std::optional<int> wave) {
    if (awaits_replacement(wave)) co_return false;
    const auto counts = [&](const Step& step) { return step.is_declared() && (!wave || step.wave < *wave); };
    std::map<std::string, kube::Resource> kinds = writer_.late_kinds();
    for (const Step& step : plan_.steps) {
      const bool exists = step.tracked && (step.action != Action::Create || step.writes());
      if (counts(step) && exists && !step.resource.plural.empty()) kinds.emplace(step.resource.path(), step.resource);
    }
    std::erase_if(kinds, [](const auto& entry) { return !entry.second.collectable; });
    co_await net::for_each(kinds, [this](const auto& entry) { return session_.live.follow(entry.second); });
    co_await writer_.await_sightings();
    co_return co_await execution_.await_clear([&]() -> std::string {
      for (const Step& step : plan_.steps) {
        if (!counts(step)) continue;
        const Observed* seen = session_.live.find(step.resource, step.id);
        if (seen == nullptr || !seen->health || seen->health->status <= Health::Status::Suspended) continue;
        if (seen->health->status != Health::Status::Degraded) {
          return fmt::format("{} to become healthy: {}", to_string(step.id), seen->health->message);
        }
        execution_.fail(
            error_at(step.desired.position(), "{} is degraded: {}", to_string(step.id), seen->health->message));
        break;
      }
      return "";
    });
  }

  net::Task<bool> prune(std::function<bool(const Step&)> belongs) {
    for (const std::vector<const Step*>& steps : deletions_of(plan_, belongs)) {
      co_await net::for_each(steps,
                             [this](const Step* step) { return execution_.try_step(*step, writer_.remove(*step)); });
      for (const Step* step : steps) {
        if (!execution_.is_clear() || !co_await writer_.await_gone(*step)) co_return false;
        record_.objects.erase(step->id);
      }
    }
    co_return true;
  }

  Session& session_;
  const ApplicationPlan& plan_;
  const bool runs_hooks_ = plan_.runs_hooks();
  const Waves waves_ = waves_of(plan_);
  Execution execution_;
  Record& record_ = execution_.record;
  ObjectWriter writer_{execution_};
  HookRunner hooks_{execution_, writer_};
};

}  // namespace

net::Task<Applied> apply(Session& session, const ApplicationPlan& plan, ApplyOptions options) {
  if (has_errors(plan.diagnostics)) {
    co_return Applied{State::Failed, std::vector<bool>(plan.steps.size()), "", plan.diagnostics};
  }
  co_return co_await Applier(session, plan, std::move(options)).run();
}

}  // namespace drover::sync
