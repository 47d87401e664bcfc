#include "sync/applier.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sync/desired.hpp"
#include "sync/drift.hpp"
#include "sync/locks.hpp"
#include "sync/preconditions.hpp"
#include "sync/refusal.hpp"
#include "sync/takeover.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;
using State = Applied::State;

constexpr int most_conflicts = 20;

/// Within a wave, what others cannot do without comes first and goes last.
int tier_of(const GroupKind& type) {
  static const std::set<std::string_view> used_by_workloads{
      "ClusterRole",   "ConfigMap",     "LimitRange", "NetworkPolicy", "PersistentVolume", "PersistentVolumeClaim",
      "PriorityClass", "ResourceQuota", "Role",       "Secret",        "Service",          "ServiceAccount",
      "StorageClass"};
  if (type.is("", "Namespace") || kube::is_definition(type)) return 0;
  // A webhook that comes before its own Pods would refuse them.
  if (type.group == "admissionregistration.k8s.io" || type.kind == "APIService") return 3;
  return used_by_workloads.contains(type.kind) ? 1 : 2;
}

class Applier {
 public:
  Applier(Session& session, const ApplicationPlan& plan, ApplyOptions options)
      : session_(session), plan_(plan), options_(std::move(options)) {
    result_.carried_out.resize(plan.steps.size());
  }

  net::Task<Applied> run() {
    try {
      co_await record_intent();
      if (co_await write_waves()) co_await prune();
      co_await record_result();
    } catch (const std::exception& error) {
      fail(diagnose(error));
    }
    co_return std::move(result_);
  }

 private:
  using Stages = std::map<std::pair<int, int>, std::vector<const Step*>>;

  void fail(Diagnostic diagnostic) {
    result_.state = State::Failed;
    result_.diagnostics.push_back(std::move(diagnostic));
  }

  void wait_for(std::string reason) {
    if (result_.state == State::Failed) return;
    result_.state = State::Waiting;
    result_.waiting_for = std::move(reason);
  }

  void finish(const Step& step) {
    result_.carried_out[&step - plan_.steps.data()] = true;
    // Of the applications that share a namespace, only one gets to create it. Each applies the lock policies.
    if (step.action != Action::Await && (!step.repeated || step.only_if_absent)) options_.on_written(step);
  }

  /// An object is listed before it is written, so that a crash cannot leave one that is never pruned.
  net::Task<> record_intent() {
    if (plan_.key.empty()) co_return;
    const Record stored = session_.inventory.record_of(plan_.key);
    record_ = plan_.intent(stored);
    const bool adds = std::ranges::any_of(plan_.steps, [&](const Step& step) {
      return step.is_declared() && step.writes() && step.tracked && !stored.objects.contains(step.id);
    });
    if (adds) co_await session_.inventory.save(plan_.key, record_);
  }

  net::Task<> record_result() {
    if (plan_.key.empty()) co_return;
    const bool gone = plan_.removal && record_.objects.empty();
    std::optional<Record> result = gone ? std::nullopt : std::optional(std::move(record_));
    if (options_.on_result) co_return options_.on_result(std::move(result));
    co_await session_.inventory.save(plan_.key, std::move(result));
  }

  template <class Predicate>
  Stages stages_of(Predicate belongs) const {
    Stages stages;
    for (const Step& step : plan_.steps) {
      if (belongs(step)) stages[{step.wave, tier_of(step.id.type)}].push_back(&step);
    }
    return stages;
  }

  net::Task<bool> write_waves() {
    std::optional<int> wave;
    for (auto& [stage, steps] : stages_of([](const Step& step) { return step.is_declared() && step.writes(); })) {
      if (std::exchange(wave, stage.first) != stage.first && !co_await pass_health_gate(wave)) co_return false;
      co_await net::for_each(steps, [this](const Step* step) { return try_step(*step, write(*step)); });
      if (result_.state != State::Done) co_return false;
    }
    co_await sightings_.join();
    co_return true;
  }

  /// One step's failure lets the others of its stage end, and be recorded.
  net::Task<> try_step(const Step& step, net::Task<> work) {
    try {
      co_await work;
    } catch (const kube::ApiError& error) {
      fail(explain_refusal(error, step, session_.name()));
    } catch (const Error& error) {
      fail(error.diagnostic);
    }
  }

  net::Task<> create_unless_present(const Step& step) {
    try {
      co_await session_.client.create(step.resource.path(step.id.ns), step.desired);
      finish(step);
    } catch (const kube::ApiError& error) {
      if (!error.conflict()) throw;
    }
  }

  net::Task<> write(const Step& step) {
    if (step.only_if_absent) {
      co_return co_await session_.shared_creates[step.id].run([&] { return create_unless_present(step); });
    }
    kube::Resource resource = step.resource;
    if (step.replaces() && !co_await make_room(step)) co_return;
    if (is_terminating(step.live) && !co_await await_gone(step)) co_return;
    if (resource.plural.empty() && !co_await await_kind(resource)) co_return;
    co_await remove_additions(session_, step);

    // A definition takes a moment to be served, and another application may be about to bring it or the namespace.
    const bool may_be_early = session_.expected_kinds.contains({resource.type, resource.version});
    const net::Instant deadline = net::now() + (may_be_early ? 10s : 0s);
    for (net::Backoff backoff(20ms, 500ms);; co_await net::pause(backoff.next())) {
      try {
        const Value written =
            co_await (options_.conditional ? apply_if_unchanged(step, resource)
                                           : session_.client.apply(resource.path_of(step.desired), step.desired));
        const Value latest = co_await take_over(session_.client, resource.path_of(step.desired), written);
        finish(step);
        if (!step.tracked) co_return;
        note_written(session_, step);
        record_.objects[step.id] = {resource.version, {step.fingerprint.desired, owned_digest(written)}};
        if (step.resource.plural.empty()) late_kinds_[resource.path()] = resource;
        if (resource.collectable && (!session_.live.lists_once || session_.live.is_followed(resource))) {
          sightings_.spawn(session_.live.catch_up(resource, latest));
        }
        co_return;
      } catch (const kube::ApiError& error) {
        const bool awaits_namespace = error.not_found() && session_.expected_namespaces.contains(step.id.ns);
        const bool awaits_schema = error.not_found() || (step.predicted.is_null() && error.code == 500);
        if ((awaits_schema && net::now() < deadline) || (awaits_namespace && net::now() < deadline + 10s)) continue;
        throw;
      }
    }
  }

  /// Throws Error if the step is stale.
  net::Task<> require_fresh(Step& step) {
    const Diagnostics reasons = co_await recheck(session_, plan_, going_, step);
    if (!reasons.empty()) throw Error(reasons.front());
  }

  /// The server checks the version. Where it has moved on, a second look tells whether that matters.
  net::Task<Value> apply_if_unchanged(Step step, const kube::Resource& resource) {
    if (step.replaces() || is_terminating(step.live)) {
      step.action = Action::Create;
      step.live = {};
      step.forced_by.clear();
    }
    for (int tries = 1;; ++tries) {
      try {
        co_return co_await session_.client.apply(resource.path_of(step.desired), with_preconditions(step));
      } catch (const kube::ApiError& error) {
        if (!error.conflict() || tries == most_conflicts) throw;
      }
      co_await require_fresh(step);
      if (step.action == Action::Keep) co_return step.live;
    }
  }

  net::Task<> delete_object(Step step) {
    constexpr std::array policies{"Foreground", "Background", "Orphan"};
    Value options = Value::map({{"propagationPolicy", policies.at(static_cast<size_t>(plan_.options.propagation))}});
    const Action planned = step.action;
    const std::string path = step.resource.path(step.id.ns, step.id.name);
    const std::string uid(uid_of(step.live));
    // That is how a lock knows drover's deletions from kubectl's.
    const bool names_version = options_.conditional || is_locked(step.live);
    for (int tries = 0; tries < most_conflicts; ++tries) {
      if (options_.conditional) {
        co_await require_fresh(step);
        if (step.action != planned) co_return;
      } else if (tries > 0) {
        step.live = co_await session_.client.find(path);
        if (uid_of(step.live) != uid) co_return;
      }
      if (names_version) options.edit("preconditions").set("resourceVersion", step.live["metadata"]["resourceVersion"]);
      if (co_await session_.client.remove(path, uid, options) || !names_version) co_return;
    }
    throw Error({}, "{} changes too often to be deleted safely", to_string(step.id));
  }

  /// Deletes the object that a step replaces. It may lack drover's label, so no watch would show it go.
  net::Task<bool> make_room(const Step& step) {
    co_await delete_object(step);
    const std::string reason = to_string(step.id) + " to be deleted";
    const net::Instant deadline = net::now() + options_.patience;
    for (net::Backoff backoff(20ms, 1s);; co_await net::pause(backoff.next())) {
      const Value now = co_await session_.client.find(step.resource.path_of(step.desired));
      if (uid_of(now) != uid_of(step.live)) co_return true;
      if (net::now() >= deadline) break;
      options_.on_waiting(reason);
    }
    wait_for(reason);
    co_return false;
  }

  /// For a kind that something else installs, such as an operator in an earlier wave.
  net::Task<bool> await_kind(kube::Resource& resource) {
    const std::string reason = fmt::format("the cluster to serve {} in {}", resource.type.kind, resource.api_version());
    const net::Instant deadline = net::now() + options_.patience;
    for (net::Backoff backoff(100ms, 2s);; co_await net::pause(backoff.next())) {
      if (const auto found = co_await session_.discovery.find(resource.type, resource.version)) {
        resource = *found;
        // The plan, and the project's check, took it for namespaced.
        if (!resource.namespaced) wait_for(fmt::format("a new plan, as {} is cluster-wide", resource.type.kind));
        co_return resource.namespaced;
      }
      if (net::now() >= deadline) break;
      options_.on_waiting(reason);
    }
    wait_for(reason);
    co_return false;
  }

  /// Waits while `obstacle` names one, for as long as patience allows.
  net::Task<bool> await_clear(std::function<std::string()> obstacle) {
    std::string reason;
    const auto is_clear = [&] {
      reason = obstacle();
      if (!reason.empty()) options_.on_waiting(reason);
      return reason.empty();
    };
    if (!co_await session_.live.changes().wait_until(is_clear, net::now() + options_.patience)) wait_for(reason);
    co_return result_.state == State::Done;
  }

  net::Task<bool> await_gone(const Step& step) {
    if (step.resource.collectable) co_await session_.live.follow(step.resource);
    co_return co_await await_clear([this, &step] {
      return session_.live.find(step.resource, step.id) == nullptr ? "" : to_string(step.id) + " to be deleted";
    });
  }

  /// Waits until the objects before this wave, or else all of them, are healthy.
  net::Task<bool> pass_health_gate(std::optional<int> wave) {
    const auto counts = [&](const Step& step) { return step.is_declared() && (!wave || step.wave < *wave); };
    std::map<std::string, kube::Resource> kinds = late_kinds_;
    for (const Step& step : plan_.steps) {
      const bool exists = step.tracked && (step.action != Action::Create || step.writes());
      if (counts(step) && exists && !step.resource.plural.empty()) kinds.emplace(step.resource.path(), step.resource);
    }
    for (const auto& [path, resource] : kinds) {
      if (resource.collectable) sightings_.spawn(session_.live.follow(resource));
    }
    co_await sightings_.join();
    co_return co_await await_clear([&]() -> std::string {
      for (const Step& step : plan_.steps) {
        if (!counts(step)) continue;
        const Observed* seen = session_.live.find(step.resource, step.id);
        if (seen == nullptr || !seen->health || seen->health->status <= Health::Status::Suspended) continue;
        if (seen->health->status != Health::Status::Degraded) {
          return fmt::format("{} to become healthy: {}", to_string(step.id), seen->health->message);
        }
        fail(error_at(step.desired.position(), "{} is degraded: {}", to_string(step.id), seen->health->message));
        break;
      }
      return "";
    });
  }

  net::Task<> prune() {
    const auto deletes = [](const Step& step) { return step.action == Action::Delete && step.writes(); };
    const auto goes_last = [&](const Step& step) {
      return deletes(step) && (plan_.options.prune_last || has_sync_option(step.live, "PruneLast=true"));
    };
    if (std::ranges::any_of(plan_.steps, goes_last) && !co_await pass_health_gate({})) co_return;

    Stages stages = stages_of([&](const Step& step) { return deletes(step) || step.action == Action::Await; });
    for (auto stage = stages.rbegin(); stage != stages.rend() && result_.state == State::Done; ++stage) {
      co_await net::for_each(stage->second, [this](const Step* step) { return try_step(*step, remove(*step)); });
      for (const Step* step : stage->second) {
        if (result_.state == State::Done && co_await await_gone(*step)) record_.objects.erase(step->id);
      }
    }
  }

  net::Task<> remove(const Step& step) {
    if (step.action == Action::Await) co_return;
    co_await delete_object(step);
    finish(step);
  }

  Session& session_;
  const ApplicationPlan& plan_;
  ApplyOptions options_;
  std::set<ObjectId> going_ = going_in(plan_);
  Record record_;
  Applied result_;
  std::map<std::string, kube::Resource> late_kinds_;  ///< by path, those that the plan knew nothing about
  net::Scope sightings_;                              ///< writes that the watches have yet to show
};

}  // namespace

net::Task<Applied> apply(Session& session, const ApplicationPlan& plan, ApplyOptions options) {
  if (has_errors(plan.diagnostics)) {
    co_return Applied{State::Failed, std::vector<bool>(plan.steps.size()), "", plan.diagnostics};
  }
  co_return co_await Applier(session, plan, std::move(options)).run();
}

}  // namespace drover::sync
