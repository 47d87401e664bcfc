#include "sync/planner.hpp"

#include <algorithm>

#include "sync/locks.hpp"
#include "sync/pruner.hpp"
#include "sync/refusal.hpp"
#include "sync/replacement.hpp"
#include "sync/takeover.hpp"
#include "sync/tracking.hpp"
#include "sync/yielded_fields.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

bool is_autoscaler(const GroupKind& type) {
  return type.is("autoscaling", "HorizontalPodAutoscaler");
}

/// Decides about the objects that an application declares.
class Comparer {
 public:
  Comparer(Session& session, const Delivery& delivery, PlanOptions options, ApplicationPlan& plan)
      : session_(session),
        delivery_(delivery),
        options_(options),
        plan_(plan),
        record_(session.inventory.record_of(plan.key)) {}

  net::Task<> run(std::vector<Desired> desired) {
    for (const Desired& one : desired) {
      if (is_autoscaler(one.id.type)) autoscaled_.insert(scale_target(one.object));
    }
    plan_.steps.reserve(desired.size());
    net::Scope questions;
    for (Desired& one : desired) {
      Step& step = plan_.steps.emplace_back(Step{.id = std::move(one.id),
                                                 .resource = std::move(one.resource),
                                                 .wave = one.wave,
                                                 .tracked = !plan_.key.empty(),
                                                 .desired = std::move(one.object)});
      step.yielded = yielded(step);
      step.fingerprint.desired = digest_of(Value::list({step.desired, to_list(step.yielded)}));
      if (!is_provably_unchanged(step)) questions.spawn(ask_server(step, one.served));
    }
    co_await questions.join();
  }

 private:
  std::vector<std::string> yielded(const Step& step) const {
    std::vector<std::string> pointers = ignored_in(delivery_.target.application, step.desired);
    if (autoscaled_.contains(step.id)) pointers.emplace_back(replicas_pointer);
    return pointers;
  }

  bool is_provably_unchanged(Step& step) const {
    const auto item = record_.objects.find(step.id);
    if (item == record_.objects.end() || item->second.fingerprint.desired != step.fingerprint.desired) return false;
    step.drift = true;
    const Digest& agreed = item->second.fingerprint.live;
    const Observed* seen = session_.live.find(step.resource, step.id);
    if (seen == nullptr || seen->terminating || (seen->owned != agreed && seen->content != agreed)) return false;
    step.fingerprint.live = agreed;
    return true;
  }

  net::Task<> ask_server(Step& step, bool served) {
    const Value declared = step.desired;
    // The object may change between reading it and the dry run, which would look like a difference.
    for (int tries = 0; tries < 3; ++tries) {
      step.desired = declared;
      const bool is_watched = session_.live.find(step.resource, step.id) != nullptr;
      if (served)
        step.live = co_await (is_watched ? session_.client.find(step.resource.path_of(declared))
                                         : session_.absence.find(step.resource, step.id));
      if (!may_take(step)) co_return;
      if (step.live.is_null() || is_terminating(step.live)) {
        step.action = Action::Create;
        if (options_.verify_creates && served && step.live.is_null()) co_await dry_run(step, declared);
        co_return;
      }
      if (step.drift && !options_.heal) {
        step.fingerprint.live = content_digest(std::exchange(step.live, {}));
        step.action = Action::Keep;
        co_return;
      }
      step.yielded = yielded(step);
      if (co_await has_outside_autoscaler(step)) step.yielded.emplace_back(replicas_pointer);
      step.desired = yield_fields(declared, step.live, step.yielded);
      step.action = Action::Update;
      co_await dry_run(step, declared);
      if (step.predicted.is_null() || step.replaces()) co_return;
      if (step.predicted["metadata"]["resourceVersion"] == step.live["metadata"]["resourceVersion"]) break;
    }
    judge(step);
  }

  static void judge(Step& step) {
    const std::string takeover = describe_takeover(step.predicted);
    if (!takeover.empty()) step.note = takeover;
    if (!takeover.empty() || content_of(step.live) != content_of(step.predicted)) return;
    const bool same_fields = owned_fields(step.live) == owned_fields(step.predicted);
    if (!same_fields && !step.drift) {
      step.note = "no value changes, only which fields drover manages";
      return;
    }
    step.action = Action::Keep;
    step.fingerprint.live = same_fields ? owned_digest(step.live) : content_digest(step.live);
    step.live = step.predicted = {};
  }

  /// Two applications under one field manager would silently erase each other's fields.
  bool may_take(Step& step) {
    const std::string owner = owner_of(step.live);
    const auto claimants = session_.claims.claimants(step.id);
    const bool owner_wants_it = !owner.empty() && std::ranges::count(claimants, owner) > 0;
    const std::string& holder = owner_wants_it ? owner : claimants.empty() ? plan_.key : claimants.front();
    if (holder != plan_.key) {
      step.action = step.live.is_null() ? Action::Create : Action::Update;
      plan_.diagnostics.push_back(error_at(step.desired.position(), "{} is also declared by {}", to_string(step.id),
                                           holder.empty() ? "the given files" : describe_owner(holder)));
      return false;
    }
    if (owner.empty() || owner == plan_.key) return true;
    const Record* theirs = session_.inventory.find(owner);
    if (!session_.claims.knows(owner) && theirs != nullptr && theirs->objects.contains(step.id)) {
      step.hold = fmt::format("it belongs to {}, which may still want it", describe_owner(owner));
    } else {
      step.note = fmt::format("handed over by {}", describe_owner(owner));
    }
    return true;
  }

  /// Asks only when the count would change, since most workloads have no autoscaler.
  net::Task<bool> has_outside_autoscaler(const Step& step) {
    const Value& replicas = step.live["spec"]["replicas"];
    if (!replicas.is_int() || replicas == step.desired["spec"]["replicas"] || autoscaled_.contains(step.id)) {
      co_return false;
    }
    const std::vector<Value> found = co_await autoscalers_of(session_.client, step.id);
    co_return std::ranges::any_of(found, [&](const Value& autoscaler) {
      const bool is_leaving = owner_of(autoscaler) == plan_.key || is_terminating(autoscaler);
      return !is_leaving || !options_.prune;
    });
  }

  net::Task<> dry_run(Step& step, const Value& declared) {
    std::optional<kube::ApiError> refusal;
    try {
      step.predicted = co_await session_.client.apply(step.resource.path_of(step.desired), step.desired, true);
    } catch (const kube::ApiError& error) {
      step.predicted = {};
      refusal = error;
    }
    if (!refusal || (step.action == Action::Update && co_await plan_replacement(session_, step, declared, *refusal))) {
      co_return;
    }
    // Other refusals may be lifted by what is applied first: a namespace, a role, a webhook's own Pods.
    const bool definition_may_change = session_.expected_kinds.contains({step.id.type, step.resource.version});
    const bool namespace_missing = refusal->not_found() && refusal->status["details"]["kind"] == "namespaces" &&
                                   !session_.expected_namespaces.contains(step.id.ns);
    if (namespace_missing || (is_invalid_object(*refusal) && !definition_may_change)) {
      plan_.diagnostics.push_back(explain_refusal(*refusal, step, session_.name()));
    }
  }

  Session& session_;
  const Delivery& delivery_;
  PlanOptions options_;
  ApplicationPlan& plan_;
  Record record_;
  std::set<ObjectId> autoscaled_;
};

net::Task<> add_missing_namespace(Session& session, std::string name, ApplicationPlan& plan) {
  const ObjectId id{kube::namespaces().type, "", name};
  const auto needs_it = [&](const Step& step) { return step.action == Action::Create && step.id.ns == name; };
  if (std::ranges::none_of(plan.steps, needs_it) || std::ranges::count(plan.steps, id, &Step::id) > 0) co_return;
  if (!(co_await session.absence.find(kube::namespaces(), id)).is_null()) co_return;
  plan.steps.push_back({
      .action = Action::Create,
      .id = id,
      .resource = kube::namespaces(),
      .wave = std::ranges::min(plan.steps, {}, &Step::wave).wave,
      .tracked = false,
      .only_if_absent = true,
      .desired = kube::namespace_object(name),
      .note = "for CreateNamespace",
  });
}

}  // namespace

net::Task<ApplicationPlan> plan_delivery(Session& session, const Delivery& delivery, std::vector<Desired> desired,
                                         PlanOptions options) {
  const fleet::Application& application = delivery.target.application;
  ApplicationPlan plan{.key = delivery.key(),
                       .options = application.options,
                       .lineage = delivery.lineage,
                       .on_removal = delivery.on_removal,
                       .sources = delivery.rendered.sources};
  const bool renders_nothing = desired.empty();
  co_await Comparer(session, delivery, options, plan).run(std::move(desired));
  co_await plan_lock_policies(session, plan);
  if (plan.key.empty()) co_return plan;

  if (application.options.create_namespace && !application.destination_namespace.empty()) {
    co_await add_missing_namespace(session, application.destination_namespace, plan);
  }
  co_await plan_pruning(session, plan, options.prune);
  for (Step& step : plan.steps) {
    if (step.action == Action::Delete) step.yielded = ignored_in(application, step.live);
    if (renders_nothing && !application.allow_empty && step.action == Action::Delete && step.hold.empty()) {
      step.hold = "the application renders nothing at all, as it would with a wrong path";
    }
  }
  co_return plan;
}

net::Task<ApplicationPlan> plan_removal(Session& session, std::string application, fleet::SyncOptions options) {
  co_await session.inventory.load();
  ApplicationPlan plan{.key = std::move(application), .removal = true, .options = options};
  co_await plan_pruning(session, plan, true);
  co_return plan;
}

}  // namespace drover::sync
