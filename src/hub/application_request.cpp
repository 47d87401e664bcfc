#include <algorithm>

#include "fleet/argo_extras.hpp"
#include "hub/application_worker.hpp"
#include "hub/examiner.hpp"
#include "hub/lineage.hpp"
#include "object/manifest.hpp"
#include "sync/hook_runner.hpp"
#include "value/json.hpp"

// The syncs that `.operation` asks a worker for, and the end of any sync before its time.
namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using Phase = Attempt::Phase;
using Hooks = sync::PlanOptions::Hooks;

/// Zero for none. Throws Error.
Duration timeout_of(const Value& application, const fleet::HubObjects& hub, std::string_view hub_namespace) {
  const Value& own = annotations_of(application)[fleet::timeout_annotation];
  if (own.is_string()) return fleet::parse_period(own);
  const Value* settings = hub.find(fleet::HubKind::ConfigMap, hub_namespace, fleet::parameters_name);
  const Value common = settings == nullptr ? Value() : (*settings)["data"]["controller.sync.timeout.seconds"];
  return common.text().empty() ? 0s : fleet::parse_period(common);
}

render::Rendered parse_local(const Value& manifests) {
  render::Rendered rendered;
  for (const Value& text : manifests.items()) {
    const SourcePtr source =
        Source::make(fmt::format("operation.sync.manifests[{}]", rendered.sources.size()), text.string());
    rendered.sources.push_back(source);
    std::ranges::move(parse_manifests(*source), std::back_inserter(rendered.objects));
  }
  rendered.digest = digest_of(Value::list(rendered.objects));
  return rendered;
}

void fail(Attempt& attempt, Phase phase, std::string message) {
  attempt.phase = phase;
  attempt.message = std::move(message);
}

}  // namespace

void ApplicationWorker::admit_request(fleet::Admission& admission) {
  requested_target_ = {};
  if (!admitted_["operation"].is_map()) return;
  const Operation operation(admitted_["operation"]);
  requested_target_.diagnostics = attempt({}, [&](Diagnostics&) {
                                    operation.check(admitted_);
                                    return true;
                                  }).diagnostics;
  // Its sources are subject to the project like any others.
  if (requested_target_.diagnostics.empty())
    requested_target_ = admit_variant(admission, operation.applied_to(admitted_));
  if (requested_target_.value && !link_) requested_target_ = {.diagnostics = target_.diagnostics};
}

net::Task<> ApplicationWorker::end_if_due(Pass& pass) {
  const OperationState state = pass.status.operation_state();
  if (!state.is_running()) co_return;
  const bool is_withdrawn = !state.operation().is_automated() && !pass.application["operation"].is_map();
  std::string reason(terminated_message);
  if (!state.is_terminating() && !is_withdrawn) {
    const Duration timeout =
        attempt({}, [&](Diagnostics&) {
          return timeout_of(pass.application, services_.store.objects(), services_.clusters->hub_namespace());
        }).value.value_or(0s);
    if (timeout == 0s) co_return;
    const Time deadline = state.started() + std::chrono::ceil<std::chrono::seconds>(timeout);
    if (current_time() <= deadline) co_return wake_at(deadline + 1s);
    reason += ", as it took longer than its timeout: " + state.failure();
  }
  Attempt ending = Attempt::to_end(state, reason);
  try {
    if (const std::shared_ptr<ClusterLink> link = link_) co_await terminate_hooks(*link, key_, reason);
  } catch (const std::exception& error) {
    fail(ending, Phase::Error, fmt::format("{}, but its hooks may go on: {}", reason, error.what()));
  }
  record_attempt(pass, ending);
  pass.has_request = true;
  // What has changed since it began is still to be synced.
  wake_at(net::now());
}

net::Task<Outcome<sync::Delivery>> ApplicationWorker::requested_delivery(const Operation& operation,
                                                                         std::vector<std::string> revisions) {
  fleet::Target target = *requested_target_.value;
  std::vector<Value> sources = render::sources_of(target.application.object);
  Outcome<render::Rendered> rendered;
  if (!operation.manifests().empty()) {
    rendered = attempt({}, [&](Diagnostics&) { return parse_local(operation.manifests()); });
  } else if (delivery_.value && revisions == delivery_.value->rendered.revisions &&
             sources == render::sources_of(admitted_)) {
    rendered.value = delivery_.value->rendered;
  } else {
    fleet::Target pinned = target;
    for (size_t index = 0; index < sources.size(); ++index)
      sources[index] = pinned_source(sources[index], revisions[index]);
    pinned.application.object.edit("spec").erase("source");
    pinned.application.object.edit("spec").set("sources", Value::list(std::move(sources)));
    rendered = co_await render_target(std::move(pinned));
  }
  if (!rendered.value) co_return Outcome<sync::Delivery>{.diagnostics = std::move(rendered.diagnostics)};
  co_return attempt({}, [&](Diagnostics& diagnostics) {
    sync::Delivery delivery = delivery_for(target, std::move(*rendered.value));
    check_nesting(delivery, diagnostics);
    return delivery;
  });
}

net::Task<> ApplicationWorker::serve_request(Pass& pass, net::Barrier::Hold& claiming) {
  if (is_superseded(pass.application)) co_return pass.abandon();
  const OperationState state = pass.status.operation_state();
  Attempt attempt{.operation = Operation(pass.application["operation"])};
  attempt.goes_on = state.is_running() && state.operation().value() == attempt.operation.value();

  const std::optional<Time> started = attempt.goes_on ? std::optional(state.started()) : std::nullopt;
  if (!attempt.operation.is_dry_run() && !may_start(pass, fleet::Trigger::Manual, started)) {
    pass.has_request = true;
    co_return;
  }
  if (is_held_back() && !attempt.goes_on && !attempt.operation.is_dry_run()) {
    // A request is for the newest content, and stays until that can be rendered.
    if (!delivery_.value) co_return;
    if (attempt.operation.is_for_target(pass.application, delivery_.value->rendered.revisions))
      co_return release_now(pass);
    fail(attempt, Phase::Failed,
         "it waits for its turn in a rollout, so it can only be synced whole, to its target revision");
    attempt.may_retry = false;
  } else if (attempt.goes_on && request_is_newest_ && delivery_.value &&
             delivery_.value->target.application.automated && delivery_.value->rendered.digest != requested_content_) {
    attempt = Attempt::to_end(state, "a newer commit has superseded it");
    attempt.resources.clear();
  } else if (attempt.goes_on && is_waiting_to_retry(state)) {
    pass.has_request = true;
    co_return;
  } else {
    try {
      co_await try_request(pass, attempt, claiming);
    } catch (const std::exception& error) {
      // One that is under way outlasts an outage.
      if (attempt.goes_on && !state.awaits_retry()) throw;
      fail(attempt, Phase::Error, error.what());
    }
    if (pass.is_void) co_return;
  }
  pass.has_request = true;
  record_attempt(pass, attempt);
}

net::Task<> ApplicationWorker::try_request(Pass& pass, Attempt& attempt, net::Barrier::Hold& claiming) {
  if (!requested_target_.value) co_return fail(attempt, Phase::Error, describe_errors(requested_target_.diagnostics));
  const std::shared_ptr<ClusterLink> link = link_;
  const Operation& operation = attempt.operation;
  const OperationState state = pass.status.operation_state();
  const bool is_retry = attempt.goes_on && state.awaits_retry();
  const Value spec = requested_target_.value->application.object["spec"];

  // It stays at the revisions that it began with.
  const Value asked = is_retry && operation.retry().refresh        ? Value()
                      : attempt.goes_on && state.origin().is_map() ? state.origin()
                                                                   : operation.value()["sync"];
  const Outcome<sync::Delivery> delivery =
      co_await requested_delivery(operation, revisions_in(asked, std::max<size_t>(spec["sources"].size(), 1)));
  if (!delivery.value) co_return fail(attempt, Phase::Error, describe_errors(delivery.diagnostics));
  attempt.origin = origin_of(spec, delivery.value->rendered.revisions);
  requested_content_ = delivery.value->rendered.digest;
  request_is_newest_ = content_ == requested_content_;

  announce(*link, *delivery.value);
  const Outcome<std::vector<sync::Desired>> desired = co_await declare(*link, *delivery.value);
  claiming.reset();
  // What the target has, and this sync lacks, must not look unwanted to other applications meanwhile.
  if (!request_is_newest_) declare_unknown(*link, pass.application);
  if (!desired.value) co_return fail(attempt, Phase::Failed, describe_errors(desired.diagnostics));
  // A person who asks for a sync also means the fields that drover backs off from.
  for (const sync::Desired& one : *desired.value) {
    if (!operation.is_automated() && !operation.is_dry_run() && operation.selects(one.id))
      link->drift.fights.forget(one.id);
  }

  const sync::PlanOptions options{.prune = operation.prunes(),
                                  .verify_creates = operation.is_dry_run(),
                                  .hooks = operation.runs_hooks() ? Hooks::Always : Hooks::None,
                                  .goes_on = attempt.goes_on && state.has_begun_try(),
                                  .selects = [&](const ObjectId& id) { return operation.selects(id); }};
  auto plan =
      co_await plan_with_claims(*link, [&] { return plan_delivery(*link, *delivery.value, *desired.value, options); });
  if (!plan || is_superseded(pass.application)) co_return pass.abandon();
  if (operation.is_selective() && !attempt.goes_on && std::ranges::none_of(plan->steps, &sync::Step::tracked))
    co_return fail(attempt, Phase::Failed, "operation.sync.resources names none of the application's objects");
  if (operation.is_dry_run()) co_return attempt.take_dry_run(*plan);

  if (link->inventory.find(key_) == nullptr && (operation.is_selective() || awaits_adoption(*link, *plan))) {
    const std::string refusal =
        co_await adopt_for_request({.application = pass.application, .link = link, .delivery = delivery.value},
                                   *desired.value, services_.store.objects(), services_.clusters->hub_namespace());
    if (!refusal.empty()) {
      attempt.may_retry = false;
      co_return fail(attempt, Phase::Failed, refusal);
    }
    if (link->inventory.find(key_) != nullptr) {
      compare_again();
      co_return pass.abandon();
    }
  }

  // Local manifests stand in for one sync, and the delete hooks are for later.
  if (!operation.manifests().empty() && plan->removal_hooks.empty())
    plan->removal_hooks = link->inventory.record_of(key_).removal_hooks;

  const bool holds = co_await review_holds(pass, *plan);
  attempt.take(*plan, co_await carry_out(*link, *plan));
  // Nothing else would carry out what is approved later.
  if (holds && attempt.phase == Phase::Succeeded) {
    attempt.phase = Phase::Running;
    attempt.message = "waiting for approval of what is held";
  }
}

}  // namespace drover::hub
