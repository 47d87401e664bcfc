#include <algorithm>

#include "hub/application_worker.hpp"
#include "hub/examiner.hpp"
#include "hub/lineage.hpp"
#include "sync/fingerprint.hpp"

// How a worker keeps an object that moves between Applications from being deleted on its way.
namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

/// Whether the plan could change if another application turned out to want one of its objects, or to let go of it.
bool depends_on_claims(const sync::ApplicationPlan& plan) {
  return has_errors(plan.diagnostics) || std::ranges::any_of(plan.steps, [](const sync::Step& step) {
           return step.action == sync::Action::Delete || !step.hold.empty();
         });
}

/// Ends once the store shows a parent's changes to its children, as the link's own watch already does.
net::Task<> await_changed_children(const Store& store, const ClusterLink& link, const sync::ApplicationPlan& plan) {
  const auto lags = [&](const sync::Step& step) {
    if (step.action != sync::Action::Update || step.id.type.group != "argoproj.io") return false;
    const std::optional<HubKind> kind = fleet::hub_kind(step.desired);
    const Value* stored = kind ? store.objects().find(*kind, step.id.ns, step.id.name) : nullptr;
    const sync::Observed* live = link.live.find(step.resource, step.id);
    return stored != nullptr && live != nullptr && sync::content_digest(*stored) != live->content;
  };
  const net::Instant deadline = net::now() + 5s;
  for (const sync::Step& step : plan.steps) {
    while (lags(step) && net::now() < deadline) co_await net::pause(10ms);
  }
}

}  // namespace

net::Task<sync::ApplicationPlan> ApplicationWorker::spare_for_owed(net::Task<sync::ApplicationPlan> planning) const {
  // One that is made meanwhile may claim its objects too late for this plan.
  const std::vector<OwedApplications::Note> owed = services_.owed.all();
  sync::ApplicationPlan plan = co_await std::move(planning);
  spare_for(owed, admitted_, cluster_, services_.store.objects(), plan);
  co_return plan;
}

/// Plans again, if it matters, once the other applications have said what they want. Empty if it is superseded first.
net::Task<std::optional<sync::ApplicationPlan>> ApplicationWorker::plan_with_claims(
    ClusterLink& link, std::function<net::Task<sync::ApplicationPlan>()> plan, net::Callback before_waiting) {
  // Parents are what the others wait for, so they cannot wait for each other.
  const auto closed = [&]() -> net::Barrier* {
    if (!is_parent_ && !services_.generating.is_open()) return &services_.generating;
    return link.claiming.is_open() ? nullptr : &link.claiming;
  };
  bool was_open = closed() == nullptr;
  sync::ApplicationPlan first = co_await spare_for_owed(plan());
  // Its set may be about to change it. If it were taken over first, that change would be synced unseen.
  const bool adopts = awaits_adoption(link, first);
  if (adopts || depends_on_claims(first)) before_waiting();
  if ((!leader_has_settled_ || services_.settlement.has_heard_of_debts()) &&
      (adopts || std::ranges::count(first.steps, sync::Action::Delete, &sync::Step::action) > 0)) {
    // A render can see a commit before the Application to which that moves the object has heard of it. The news then
    // supersedes this pass.
    if (!is_terminating(admitted_)) co_await await_all_news(repositories_);
    if (co_await services_.settlement.await_leader(repositories_)) was_open = false;
    leader_has_settled_ = !must_render_;
  }
  if ((!adopts && !depends_on_claims(first)) || (was_open && closed() == nullptr)) co_return first;
  const net::Instant deadline = net::now() + patience_for_claims;
  while (closed() != nullptr && !must_render_ && net::now() < deadline) co_await closed()->changes().wait(deadline);
  if (must_render_) co_return std::nullopt;
  co_return co_await spare_for_owed(plan());
}

void ApplicationWorker::doubt_children(const Value& application) {
  if (cluster_ == fleet::hub_name && has_children(application))
    owed_children_ = services_.owed.note_unknown(application, owed_children_);
}

void ApplicationWorker::owe_children(const Pass& pass, const sync::Delivery& delivery, std::span<const Value> objects) {
  const fleet::Application& parent = delivery.target.application;
  std::vector<Value> children;
  if (is_parent_) {
    for (const Value& object : objects) {
      if (fleet::hub_kind(object) == HubKind::Application)
        children.push_back(fleet::with_default_namespace(object, parent.destination_namespace));
    }
  }
  using Made = OwedApplications::Made;
  const Made made =
      automates(parent) || pass.status.operation_state().is_running() ? Made::Automatically : Made::ByHand;
  owed_children_ =
      services_.owed.note(pass.application, children, services_.store.objects(), *services_.clusters, made);
}

/// After a sync. The controller takes a parent's hold over once it has seen the new children, and the changed ones.
net::Task<> ApplicationWorker::follow_children(Pass& pass, ClusterLink& link, const sync::Delivery& delivery,
                                               const sync::ApplicationPlan& plan) {
  if (pass.generating || owing_) {
    const bool has_failed = net::now() < no_sync_before_ && !has_errors(plan.diagnostics);
    co_await await_changed_children(services_.store, link, plan);
    for (const sync::Step& step : plan.steps) {
      if (step.action != sync::Action::Create || step.id.type.group != "argoproj.io" || step.id.ns != ns_) continue;
      if (link.live.find(step.resource, step.id) != nullptr) {
        co_await services_.store.await_arrival(step.desired);
      } else if (has_failed) {
        pass.is_cut_short = true;
      }
    }
  }
  if (!is_parent_) co_return;
  std::vector<Value> coming;
  for (const sync::Step& step : plan.steps) {
    if (step.is_declared() && step.comes_from_git()) coming.push_back(step.desired);
  }
  owe_children(pass, delivery, coming);
  if (owed_children_) wake_at(net::now() + look_again_after);
}

}  // namespace drover::hub
