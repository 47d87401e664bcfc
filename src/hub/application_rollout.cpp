#include <algorithm>

#include "hub/application_worker.hpp"
#include "hub/approval.hpp"
#include "sync/adoption.hpp"

// What a worker does for an Application whose set goes in steps.
namespace drover::hub {
namespace {

using State = fleet::Standing::State;

std::string first_error(const Value& status) {
  for (const Value& condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    // What is held has not been tried here, so it may not go further.
    if (type.ends_with("Error") || type == held_condition) return condition["message"].string();
  }
  return "";
}

std::string name_in(const Value& resource) {
  return fmt::format("{} {}", resource["kind"].text(), resource["name"].text());
}

/// For an Application whose newest content is released. The status has just been worked out for that content.
fleet::Standing standing_in(const Value& status, Time released_at) {
  if (std::string error = first_error(status); !error.empty()) return {State::Failed, {}, std::move(error)};
  fleet::Standing standing{State::Healthy, released_at};
  const std::span<const Value> history = status["history"].items();
  for (const Value& time :
       {status["health"]["lastTransitionTime"], history.empty() ? Value() : history.back()["deployedAt"]}) {
    standing.since = std::max(standing.since, parse_time(time.text()).value_or(Time()));
  }
  if (status["operationState"]["phase"] == "Running") standing.reason = status["operationState"]["message"].text();
  for (const Value& resource : status["resources"].items()) {
    if (resource["hook"].boolean()) continue;
    const Value& health = resource["health"];
    const std::string verdict = fmt::format("{} is {}{}{}", name_in(resource), health["status"].text(),
                                            health.contains("message") ? ": " : "", health["message"].text());
    if (health["status"] == "Degraded") return {State::Failed, {}, verdict};
    if (health.is_map() && health["status"] != "Healthy") {
      standing.reason = verdict;
    } else if (resource["status"] != "Synced" && !resource["requiresPruning"].boolean()) {
      standing.reason = name_in(resource) + " is not as declared";
    }
  }
  if (!standing.reason.empty()) standing.state = State::Updating;
  return standing;
}

}  // namespace

void ApplicationWorker::admit_release(fleet::Admission& admission) {
  const Value owner = controller_of(admitted_, "ApplicationSet");
  const Value* set = services_.store.objects().find(fleet::HubKind::ApplicationSet, ns_, owner["name"].text());
  is_staged_ = set != nullptr && uid_of(*set) == owner["uid"].text() && fleet::is_staged(*set);
  releases_ = is_staged_ ? Releases::of(admitted_) : Releases();
  // Anyone who may edit the Application may edit its release, so the project has its say on that too.
  const bool is_here = link_ && releases_.current["cluster"] == cluster_;
  auto released = is_here ? admit_variant(admission, pinned_to(admitted_, releases_.current)).value : std::nullopt;
  released_target_ = released ? std::make_unique<fleet::Target>(std::move(*released)) : nullptr;
  if (!released_target_) released_.reset();
}

void ApplicationWorker::remember_released() {
  if (released_ && released_->first == newest_["content"]) return;
  released_ = std::make_unique<std::pair<Value, sync::Delivery>>(newest_["content"], *delivery_.value);
}

/// Renders the release anew after a restart. It is not exact if, say, a remote base has moved since.
net::Task<ApplicationWorker::Recalled> ApplicationWorker::recall_release() {
  if (!released_target_) co_return Recalled();
  const fleet::Target target = *released_target_;
  const Value content = releases_.current["content"];
  if (!released_ || released_->first != content) {
    Outcome<render::Rendered> rendered = co_await render_target(target);
    if (!rendered.value) co_return Recalled();
    sync::Delivery delivery = delivery_for(target, std::move(*rendered.value));
    if (release_of(delivery, services_.secret)["content"] != content) co_return Recalled{std::move(delivery), false};
    released_ = std::make_unique<std::pair<Value, sync::Delivery>>(content, std::move(delivery));
  }
  co_return Recalled{delivery_for(target, released_->second.rendered), true};
}

/// Until its turn comes, the Application goes on delivering what was released before.
net::Task<> ApplicationWorker::hold_back(Pass& pass, net::Barrier::Hold claiming) {
  const Value& application = pass.application;
  StatusBuilder& status = pass.status;
  const std::shared_ptr<ClusterLink> link = link_;
  if (is_superseded(application)) co_return pass.abandon();
  if (!delivery_.value) report_unrendered(status);
  if (!link) co_return;

  claiming = link->claiming.hold();
  std::optional<std::vector<sync::Desired>> newest;
  if (delivery_.value) {
    announce(*link, *delivery_.value);
    Outcome<std::vector<sync::Desired>> declared = co_await declare(*link, *delivery_.value);
    if (!declared.value) status.add_condition("ComparisonError", describe_errors(declared.diagnostics));
    if (!declared.value) wake_at(net::now() + failures_.next());
    newest = std::move(declared.value);
  } else {
    // A render also fails when its chart asks about a cluster that is offline.
    co_await link->client.get("/version");
  }
  const bool is_aborted = releases_.refuses(newest_);
  held_as_ = is_aborted ? State::Aborted : newest ? State::Waiting : State::Failed;

  Recalled recalled = co_await recall_release();
  std::optional<std::vector<sync::Desired>> desired;
  if (recalled.delivery) {
    announce(*link, *recalled.delivery);
    desired = (co_await declare(*link, *recalled.delivery)).value;
    // What it is about to want must not be deleted, and what it is about to let go may be taken.
    if (!delivery_.value) declare_unknown(*link, application);
    if (delivery_.value && !is_aborted) co_await declare(*link, *delivery_.value);
  }
  if (!desired && newest) {
    recalled = {delivery_.value, false};
    desired = std::move(newest);
  }
  claiming.reset();
  if (!desired) co_return status.set_unknown(false);
  std::erase_if(*desired, [&](const sync::Desired& one) {
    const auto claimants = link->claims.claimants(one.id);
    return !claimants.empty() && std::ranges::count(claimants, key_) == 0;
  });

  const sync::Delivery& delivery = *recalled.delivery;
  sync::PlanOptions options = automatic_options(pass, delivery.target.application);
  if (!recalled.is_exact) options.hooks = sync::PlanOptions::Hooks::None;
  auto plan = co_await plan_with_claims(*link, [&] { return plan_delivery(*link, delivery, *desired, options); });
  outages_.reset();
  if (!plan || is_superseded(application)) co_return pass.abandon();
  if (awaits_adoption(*link, *plan)) co_return co_await try_adoption(pass, link, delivery, std::move(*desired));
  // Content that the cluster already has needs no turn, as when a running set is first given steps.
  if (held_as_ == State::Waiting && !releases_.current.is_map() && !has_errors(plan->diagnostics) &&
      std::ranges::none_of(plan->steps, &sync::Step::comes_from_git)) {
    co_return release_now(pass);
  }
  if (!is_aborted)
    std::erase_if(plan->steps, [](const sync::Step& step) { return step.action == sync::Action::Release; });
  co_await keep_released(pass, *link, recalled, std::move(*plan));
  delivery_.value ? status.set_behind(delivery_.value->rendered) : status.set_unknown(false);
}

net::Task<> ApplicationWorker::keep_released(Pass& pass, ClusterLink& link, const Recalled& recalled,
                                             sync::ApplicationPlan plan) {
  const sync::Delivery& delivery = *recalled.delivery;
  StatusBuilder& status = pass.status;
  if (recalled.is_exact) {
    const Value& sources = releases_.current["sources"];
    const bool has_one = sources.size() == 1 && pass.application["spec"]["sources"].empty();
    pass.synced_spec = has_one ? Value::map({{"source", sources.items().front()}}) : Value::map({{"sources", sources}});
    co_return co_await keep_synced(pass, link, delivery, plan);
  }
  // The inventory still shows which of these objects are the very ones that the cluster had.
  sync::ApplicationPlan healing = plan;
  healing.diagnostics.clear();
  healing.removal_hooks = link.inventory.record_of(key_).removal_hooks;
  std::erase_if(healing.steps, [](const sync::Step& step) { return !step.drift || !step.is_declared(); });
  if (healing.writes()) co_await keep_synced(pass, link, delivery, healing);
  status.set_compared(delivery.rendered, plan, nullptr, link.live);
  if (releases_.current["cluster"] == cluster_) {
    status.add_condition(
        "ReleaseWarning",
        "what was last released cannot be rendered again, so objects that differ from it stay as they are");
  }
}

/// A newer Application of the same set and cluster, which may be this one renamed, and has yet to get a first turn.
std::string ApplicationWorker::unreleased_successor(const Value& application) const {
  const Value owner = controller_of(application, "ApplicationSet");
  const Value* set = services_.store.objects().find(fleet::HubKind::ApplicationSet, ns_, owner["name"].text());
  if (!is_staged_ || set == nullptr || is_terminating(*set)) return "";
  const Value& here = application["spec"]["destination"];
  for (const Value& other : services_.sets.applications_of(*set)) {
    const Value& there = other["spec"]["destination"];
    if (is_terminating(other) || there["name"] != here["name"] || there["server"] != here["server"]) continue;
    if (other["metadata"]["creationTimestamp"].text() < application["metadata"]["creationTimestamp"].text()) continue;
    if (!Releases::of(other).current.is_map()) return std::string(name_of(other));
  }
  return "";
}

void ApplicationWorker::release_now(Pass& pass) const {
  Releases releases = releases_;
  releases.release(newest_, current_time());
  releases.write(pass.edit);
  pass.abandon();
}

void ApplicationWorker::tell_standing(const Value& application, const Value& status, const std::string& outage) {
  fleet::Standing standing = standing_in(status, releases_.released_at);
  if (!outage.empty()) {
    standing = {State::Offline, {}, outage};
  } else if (is_terminating(application)) {
    standing = {State::Updating, releases_.released_at, "it is being deleted"};
  } else if (held_as_ == State::Waiting || held_as_ == State::Aborted) {
    standing = {.state = held_as_, .is_disturbed = releases_.current.is_map() && standing.state != State::Healthy};
  } else if (!releases_.has(newest_)) {
    standing = {State::Failed, {}, "it keeps what it had: " + first_error(status)};
  }
  services_.sets.hear(application, std::move(standing), newest_);
}

}  // namespace drover::hub
