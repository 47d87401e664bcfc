#include "sync/planner.hpp"

#include <algorithm>

#include "sync/drift.hpp"
#include "sync/hook_plan.hpp"
#include "sync/locks.hpp"
#include "sync/mending.hpp"
#include "sync/namespace_plan.hpp"
#include "sync/pruner.hpp"
#include "sync/refusal.hpp"
#include "sync/replacement.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

/// Decides about the objects that an application declares.
class Comparer {
 public:
  Comparer(Session& session, const Delivery& delivery, PlanOptions options, ApplicationPlan& plan)
      : session_(session),
        options_(std::move(options)),
        plan_(plan),
        record_(session.inventory.record_of(plan.key)),
        drift_(session, delivery, options_.prune, plan) {}

  net::Task<> run(std::vector<Desired> desired) {
    plan_.steps.reserve(desired.size());
    net::Scope questions;
    for (Desired& one : desired) {
      Step& step = plan_.steps.emplace_back(Step{.id = std::move(one.id),
                                                 .resource = std::move(one.resource),
                                                 .wave = one.wave,
                                                 .tracked = !plan_.key.empty(),
                                                 .desired = std::move(one.object)});
      step.fingerprint.desired = drift_.digest_for(step);
      step.whole = plan_.options.replace || has_sync_option(step.desired, "Replace=true");
      if (options_.selects(step.id) && !is_provably_unchanged(step)) questions.spawn(ask_server(step, one.served));
    }
    co_await questions.join();
  }

 private:
  bool is_provably_unchanged(Step& step) {
    const auto item = record_.objects.find(step.id);
    if (item == record_.objects.end() || item->second.fingerprint.desired != step.fingerprint.desired) return false;
    step.drift = true;
    const Digest& agreed = item->second.fingerprint.live;
    const Observed* seen = session_.live.find(step.resource, step.id);
    if (seen == nullptr || seen->terminating) return false;
    if (vetted(seen->owned) != vetted(agreed) && vetted(seen->content) != vetted(agreed)) return false;
    if (!drift_.knows_additions(step, *seen)) return false;
    step.fingerprint.live = seen->added == Digest() ? vetted(agreed) : agreed;
    return true;
  }

  net::Task<> ask_server(Step& step, bool served) {
    const Value declared = step.desired;
    // The object may change between reading it and the dry run, which would look like a difference.
    for (int tries = 0; tries < 3; ++tries) {
      step.desired = declared;
      const bool is_watched = session_.live.find(step.resource, step.id) != nullptr;
      if (served)
        step.live = co_await (
            is_watched ? session_.client.find(step.resource.path_of(declared))
                       : session_.absence.find(step.resource, step.id, session_.live.is_followed(step.resource)));
      if (!may_take(step)) co_return;
      if (step.live.is_null() || is_terminating(step.live)) {
        step.action = Action::Create;
        if (options_.verify_creates && served && step.live.is_null()) co_await dry_run(step, declared);
        co_return;
      }
      if (step.drift && !options_.heal) {
        step.fingerprint.live = vetted(content_digest(std::exchange(step.live, {})));
        step.action = Action::Keep;
        co_return;
      }
      step.action = Action::Update;
      if (!co_await drift_.leave_to_others(step, declared)) co_return;
      co_await dry_run(step, declared);
      if (step.predicted.is_null() || step.replaces()) co_return;
      if (step.predicted["metadata"]["resourceVersion"] == step.live["metadata"]["resourceVersion"]) break;
    }
    co_await drift_.conclude(step, declared, [&] { return dry_run(step, declared); });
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
    if (may_still_want(session_, owner, step.id)) {
      step.hold = fmt::format("it belongs to {}, which may still want it", describe_owner(owner));
    } else {
      step.note = fmt::format("handed over by {}", describe_owner(owner));
    }
    return true;
  }

  net::Task<> dry_run(Step& step, const Value& declared) {
    std::optional<kube::ApiError> refusal;
    try {
      step.predicted = co_await session_.client.apply(step.resource.path_of(step.desired), step.desired, true);
    } catch (const kube::ApiError& error) {
      step.predicted = {};
      refusal = error;
    }
    if (const Value mending = refusal ? mending_for(*refusal, step.desired, step.live) : Value(); mending.is_map()) {
      try {
        step.predicted =
            co_await predict_mended(session_.client, step.resource.path_of(declared), step.desired, step.live, mending);
        co_return;
      } catch (const kube::ApiError& error) {
        refusal = error;
      }
    }
    const bool is_forced = plan_.options.force || has_sync_option(declared, "Force=true");
    if (!refusal ||
        (step.action == Action::Update && co_await plan_replacement(session_, step, declared, *refusal, is_forced))) {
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
  PlanOptions options_;
  ApplicationPlan& plan_;
  Record record_;
  DriftJudge drift_;
};

}  // namespace

net::Task<ApplicationPlan> plan_delivery(Session& session, const Delivery& delivery, std::vector<Desired> desired,
                                         PlanOptions options) {
  const fleet::Application& application = delivery.target.application;
  ApplicationPlan plan{.key = delivery.key(),
                       .options = application.options,
                       .lineage = delivery.lineage,
                       .on_removal = delivery.on_removal,
                       .sources = delivery.rendered.sources};
  const auto declared_hooks = std::ranges::stable_partition(desired, std::not_fn(&Desired::is_hook));
  std::vector<Desired> hooks(declared_hooks.begin(), declared_hooks.end());
  desired.erase(declared_hooks.begin(), declared_hooks.end());
  const bool renders_nothing = desired.empty();
  co_await Comparer(session, delivery, options, plan).run(std::move(desired));
  co_await plan_lock_policies(session, plan);
  if (plan.key.empty()) co_return plan;

  co_await plan_pruning(session, plan, options.prune, options.selects);
  for (Step& step : plan.steps) {
    if (step.action == Action::Delete) step.yielded = ignored_in(session, application, step.live);
    if (renders_nothing && !application.allow_empty && step.action == Action::Delete && step.hold.empty()) {
      step.hold = "the application renders nothing at all, as it would with a wrong path";
    }
    if (step.whole && step.action == Action::Update && !step.replaces() && step.note.empty())
      step.note = "Replace=true also drops the fields that others added";
  }
  std::erase_if(plan.steps, [&](const Step& step) { return step.tracked && !options.selects(step.id); });
  co_await plan_hooks(session, plan, std::move(hooks), options);
  co_await plan_namespace(session, delivery.target, plan);
  co_return plan;
}

net::Task<ApplicationPlan> plan_removal(Session& session, std::string application, fleet::SyncOptions options) {
  co_await session.inventory.load();
  ApplicationPlan plan{.key = std::move(application), .removal = true, .options = options};
  co_await plan_pruning(session, plan, true, PlanOptions().selects);
  co_await plan_removal_hooks(session, plan);
  co_return plan;
}

}  // namespace drover::sync
