#include "sync/hook_runner.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "object/groups.hpp"
#include "sync/guards.hpp"
#include "sync/pruner.hpp"
#include "sync/self_guard.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;
using State = HookRun::State;

/// The objects of hooks with `generateName` stay for so many runs.
constexpr int64_t runs_remembered = 10;
constexpr std::string_view time_to_live = "ttlSecondsAfterFinished";

/// Deleting one could take data or others' objects along, so only a guarded step does that.
bool is_precious(const GroupKind& type) {
  return holds_data(type) || type.is("", "Namespace") || kube::is_definition(type);
}

/// Applying such an object again would only show its earlier result.
bool runs_once(const GroupKind& type) {
  return type.is("batch", "Job") || type.is("", "Pod") || type.is("argoproj.io", "Workflow");
}

/// Drover chooses the name, so that a create whose answer was lost is not made twice.
std::string name_in_run(const Step& hook, const std::string& application, int64_t run) {
  if (!hook.id.name.ends_with(generated_mark)) return hook.id.name;
  constexpr size_t longest = 63;
  const std::string suffix =
      fmt::format("{:.5}-{}-{}", Digest::of(application + hook.id.name).hex(), to_lower(to_string(hook.phase)), run);
  return hook.id.name.substr(0, std::min(hook.id.name.size() - 1, longest - suffix.size())) + suffix;
}

int64_t run_named_in(const std::string& generated) {
  return std::strtoll(generated.c_str() + generated.rfind('-') + 1, nullptr, 10);
}

State state_for(const std::optional<Health>& health) {
  if (!health || health->status == Health::Status::Healthy) return State::Succeeded;
  return health->status >= Health::Status::Degraded ? State::Failed : State::Running;
}

struct Found {
  kube::Resource resource;
  Value live;  ///< null unless it exists and is the application's
};

net::Task<Found> find_own(Session& session, const std::string& application, ObjectId id, std::string version) {
  const auto resource = co_await session.discovery.find_any(id.type, std::move(version));
  if (!resource) co_return Found();
  const Value live = co_await session.client.find(resource->path(id.ns, id.name));
  co_return Found{*resource, owner_of(live) == application ? live : Value()};
}

/// False if it stays, as a guard would hold its deletion.
net::Task<bool> discard(Session& session, Found found) {
  if (found.live.is_null()) co_return true;
  if (is_precious(found.resource.type) || !(co_await collateral_of(session, found.live, {})).reason.empty() ||
      !(co_await part_of_drover(session, found.live)).empty()) {
    co_return false;
  }
  co_await session.client.remove(found.resource.path_of(found.live), std::string(uid_of(found.live)),
                                 Value::map({{"propagationPolicy", "Background"}}));
  co_return true;
}

bool is_at_work(const Session& session, const Found& found) {
  return !found.live.is_null() && !is_terminating(found.live) &&
         state_for(health_of(found.live, session.live.settings())) == State::Running;
}

bool cannot_start(const Value& pod) {
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& container : pod["status"][list].items()) {
      const std::string_view reason = container["state"]["waiting"]["reason"].text();
      if (!reason.empty() && reason != "ContainerCreating" && reason != "PodInitializing") return true;
    }
  }
  return condition_of(pod, "PodScheduled")["reason"] == "Unschedulable";
}

/// Whether a hook that has not ended is doing no work, such as a migration, that deleting it would cut short.
net::Task<bool> is_stuck(Session& session, const Found& found) {
  const Value& live = found.live;
  if (!runs_once(found.resource.type)) co_return true;
  if (kind_of(live) != "Job") co_return cannot_start(live);
  if (live["status"]["failed"].integer() > 0 || live["spec"]["suspend"].boolean()) co_return true;
  const std::vector<Value> pods = co_await session.client.list(
      {{"", "Pod"}, "v1", "pods"},
      {.ns = std::string(namespace_of(live)), .labels = fmt::format("controller-uid={}", uid_of(live))});
  const Time created = parse_time(live["metadata"]["creationTimestamp"].text()).value_or(Time());
  co_return pods.empty() ? current_time() > created + 30s : std::ranges::any_of(pods, cannot_start);
}

}  // namespace

net::Task<std::string> HookRunner::unfinished_of(const HookRun& earlier) {
  Session& session = execution_.session;
  for (const auto& [key, hook] : earlier.hooks) {
    if (hook.state > State::Running) continue;
    const Found found = co_await find_own(session, execution_.plan.key, hook.object, hook.version);
    if (!is_at_work(session, found)) continue;
    if (!co_await is_stuck(session, found))
      co_return fmt::format("the hook {} of an earlier sync to finish", to_string(hook.object));
    if (runs_once(hook.object.type)) co_await discard(session, found);
  }
  co_return "";
}

net::Task<bool> HookRunner::await_earlier_run() {
  const HookRun earlier = run();
  if (earlier.is(execution_.plan.run) && earlier.is_open()) co_return true;
  co_return co_await execution_.poll([&] { return unfinished_of(earlier); });
}

net::Task<bool> HookRunner::make_room(const Step& hook) {
  Session& session = execution_.session;
  const Value live = co_await session.client.find(hook.resource.path_of(hook.desired));
  if (live.is_null()) co_return true;
  const std::string owner = owner_of(live);
  const bool is_own = owner == execution_.plan.key;
  if (!owner.empty() && !is_own && std::ranges::count(session.claims.claimants(hook.id), owner) > 0) {
    throw Error(hook.desired.position(), "{} is also declared by {}", to_string(hook.id), describe_owner(owner));
  }
  if (!owner.empty() && !is_own && fleet::hook_phases_of(live).empty() && may_still_want(session, owner, hook.id)) {
    throw Error(hook.desired.position(), "the hook {} has the name of an object of {}", to_string(hook.id),
                describe_owner(owner));
  }
  // Argo CD or Helm may have left it.
  const bool is_leftover = is_own || !fleet::hook_phases_of(live).empty();
  const bool is_renewed = fleet::hook_cleanup_of(hook.desired).before_creation || runs_once(hook.id.type);
  if (!is_terminating(live)) {
    if (!is_leftover && runs_once(hook.id.type))
      throw Error(hook.desired.position(), "the hook {} has the name of an object that is no hook", to_string(hook.id));
    if (!is_leftover || !is_renewed) co_return true;
    if (!co_await discard(session, {hook.resource, live})) {
      // Applied in place, a custom kind would show the result of its last run as that of this one.
      if (!is_custom_group(hook.id.type.group)) co_return true;
      throw Error(
          hook.desired.position(),
          "the hook {} cannot run again, as deleting it would take data along: delete it by hand, or use generateName",
          to_string(hook.id));
    }
  }
  co_return co_await execution_.await_deletion(hook.resource, live);
}

net::Task<> HookRunner::start(const Step& hook) {
  const std::pair key(hook.phase, hook.id);
  if (has_begun(hook) && run().hooks.at(key).state != State::Starting) co_return;
  const std::string& application = execution_.plan.key;
  Step step = hook;
  step.id.name = name_in_run(hook, application, run().number);
  step.desired.edit("metadata").set("name", step.id.name);
  step.desired = with_tracking(std::move(step.desired), application);
  // It could be gone before its result is read. `await` puts the field back.
  if (step.id.type.is("batch", "Job")) step.desired.edit("spec").erase(time_to_live);
  if (step.resource.plural.empty() && !co_await writer_.await_kind(step.resource)) co_return;

  if (!has_begun(hook)) {
    if (!co_await make_room(step)) co_return;
    run().hooks[key] = {step.id, step.resource.version};
    execution_.record.objects[step.id] = {.version = step.resource.version, .hook = hook.id.name};
    co_await execution_.save_record();
  }
  const Value written = co_await writer_.send(step, false);
  run().hooks.at(key).state = State::Running;
  execution_.options.on_written(hook);
  if (step.resource.collectable) co_await execution_.session.live.catch_up(step.resource, written);
}

net::Task<> HookRunner::observe(const Step& step, HookRun::Hook& hook) {
  Session& session = execution_.session;
  if (!step.resource.plural.empty() && step.resource.collectable) {
    co_await session.live.follow(step.resource);
    // Only the server itself is trusted with an end: a watch that lags may still show the run before.
    const Observed* seen = session.live.find(step.resource, hook.object);
    if (seen != nullptr && state_for(seen->health) == State::Running) co_return;
  }
  const Found found = co_await find_own(session, execution_.plan.key, hook.object, hook.version);
  const std::optional<Health> health = found.live.is_null()
                                           ? Health{Health::Status::Degraded, "it was deleted before it had finished"}
                                           : health_of(found.live, session.live.settings());
  hook.state = state_for(health);
  if (hook.state == State::Running) co_return;
  hook.message = health ? health->message : "";
  const Value& lifetime = step.desired["spec"][time_to_live];
  if (found.live.is_null() || !step.id.type.is("batch", "Job") || lifetime.is_null()) co_return;
  co_await execution_.save_record();
  co_await session.client.patch(found.resource.path_of(found.live), kube::Patch::Merge,
                                Value::map({{"spec", Value::map({{time_to_live, lifetime}})}}));
}

net::Task<std::string> HookRunner::unfinished_among(const std::vector<const Step*>& hooks) {
  std::string reason;
  for (const Step* step : hooks) {
    HookRun::Hook& hook = run().hooks.at({step->phase, step->id});
    if (hook.state == State::Running) co_await observe(*step, hook);
    if (hook.state == State::Running && reason.empty())
      reason = fmt::format("the {} hook {} to finish", to_string(step->phase), to_string(hook.object));
  }
  co_return reason;
}

net::Task<> HookRunner::await(std::vector<const Step*> hooks) {
  if (!co_await execution_.poll([&] { return unfinished_among(hooks); })) co_return;
  for (const Step* step : hooks) {
    const HookRun::Hook& hook = run().hooks.at({step->phase, step->id});
    if (hook.state != State::Failed) continue;
    Diagnostic error = error_at(step->desired.position(), "the {} hook {} failed{}{}", to_string(step->phase),
                                to_string(hook.object), hook.message.empty() ? "" : ": ", hook.message);
    error.trace.push_back({.text = fmt::format("on cluster {}", execution_.session.name())});
    execution_.fail(std::move(error));
  }
}

net::Task<> HookRunner::close(State verdict) {
  run().state = verdict;
  co_await execution_.save_record();
  auto& objects = execution_.record.objects;
  std::set<ObjectId> spent;
  for (const Step& step : execution_.plan.hooks) {
    if (!has_begun(step)) continue;
    const HookRun::Hook& hook = run().hooks.at({step.phase, step.id});
    const fleet::HookCleanup cleanup = fleet::hook_cleanup_of(step.desired);
    const bool went_well = (step.phase == HookPhase::SyncFail ? hook.state : verdict) == State::Succeeded;
    const bool is_due = run().removal ? went_well : went_well ? cleanup.on_success : cleanup.on_failure;
    if (is_due && hook.state > State::Running) spent.insert(hook.object);
  }
  for (const auto& [id, item] : objects) {
    if (item.hook.ends_with(generated_mark) && run_named_in(id.name) <= run().number - runs_remembered)
      spent.insert(id);
  }
  for (const ObjectId& id : spent) {
    if (!objects.contains(id) || is_precious(id.type)) continue;
    const Found found = co_await find_own(execution_.session, execution_.plan.key, id, objects.at(id).version);
    if (co_await discard(execution_.session, found)) objects.erase(id);
  }
}

net::Task<> terminate_hooks(Session& session, std::string application, std::string reason) {
  co_await session.inventory.load();
  Record record = session.inventory.record_of(application);
  if (!record.run.is_open()) co_return;
  for (auto& [key, hook] : record.run.hooks) {
    if (hook.state > State::Running) continue;
    const Found found = co_await find_own(session, application, hook.object, hook.version);
    if (is_at_work(session, found)) co_await discard(session, found);
    hook.state = State::Failed;
    hook.message = "Terminated";
  }
  record.run.state = State::Failed;
  record.run.failure = std::move(reason);
  co_await session.inventory.save(std::move(application), std::move(record));
}

}  // namespace drover::sync
