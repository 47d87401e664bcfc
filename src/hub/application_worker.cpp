#include "hub/application_worker.hpp"

#include <algorithm>

#include "check/renders.hpp"
#include "fleet/expand.hpp"
#include "hub/approval.hpp"
#include "hub/drift_status.hpp"
#include "hub/held_list.hpp"
#include "hub/lineage.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/site_worker.hpp"
#include "sync/cluster_facts.hpp"
#include "sync/fingerprint.hpp"
#include "sync/guards.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;
using State = sync::Applied::State;

constexpr std::string_view refresh_annotation = "argocd.argoproj.io/refresh";
/// For what no watch reports: a kind that is yet to be served, or the contents of a held namespace.
constexpr auto look_again_after = 15s;

/// Whether the plan could change if another application turned out to want one of its objects, or to let go of it.
bool depends_on_claims(const sync::ApplicationPlan& plan) {
  return has_errors(plan.diagnostics) || std::ranges::any_of(plan.steps, [](const sync::Step& step) {
           return step.action == sync::Action::Delete || !step.hold.empty();
         });
}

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
}

}  // namespace

/// Releases the plan's holds if they are approved, and otherwise reports them. True if any remain.
bool ApplicationWorker::review_holds(sync::ApplicationPlan& plan, const Value& application, StatusBuilder& status,
                                     Edit& edit) {
  constexpr size_t most_named = 5;
  const std::string token = plan.hold_token();
  if (is_approved(application, token)) {
    plan.approve();
  } else if (annotations_of(application).contains(approval_annotation) && !has_errors(plan.diagnostics)) {
    // The same hold could come again, and then needs an approval of its own.
    annotate(edit, approval_annotation, {});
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
  if (count > 0) status.add_condition(held_condition, hold_message(application, reasons, token));
  if (count > 0) wake_at(net::now() + look_again_after);
  return count > 0;
}

/// A requested sync is always of the whole application, at its target revision.
void ApplicationWorker::check_operation(const Value& application, const render::Rendered& rendered,
                                        Diagnostics& diagnostics) {
  const std::vector<Value> sources = render::sources_of(application);
  const auto is_target = [&](const Value& revision, size_t index) {
    const std::string_view target = sources.at(index)["targetRevision"].text();
    return revision == rendered.revisions.at(index) || revision == (target.empty() ? "HEAD" : target);
  };
  for (const auto& [key, value] : application["operation"]["sync"].entries()) {
    const bool is_default =
        value == false || (value.is_string() && value.text().empty()) || (value.is_list() && value.empty());
    if (key == "prune" || key == "syncStrategy" || is_default) continue;
    if (key != "revision" && key != "revisions") {
      diagnostics.push_back(error_at({}, "operation.sync.{} is not supported", key.text()));
      continue;
    }
    const std::span<const Value> revisions = value.is_list() ? value.items() : std::span(&value, 1);
    bool is_current = revisions.size() == sources.size();
    for (size_t index = 0; is_current && index < sources.size(); ++index)
      is_current = is_target(revisions[index], index);
    if (!is_current) {
      diagnostics.push_back(
          error_at({}, "operation.sync.{} is not supported, unless it names the target revision", key.text()));
    }
  }
}

ApplicationWorker::ApplicationWorker(const Services& services, const Value& application)
    : services_(services),
      ns_(namespace_of(application)),
      name_(name_of(application)),
      key_(fleet::key_of(application)),
      uid_(uid_of(application)),
      failures_(1s, 3min),
      outages_(1s, 30s),
      status_(services.store, services.status_turns, [this] { return stored(); }) {
  task_.emplace().spawn(run());
}

Value ApplicationWorker::stored() const {
  const Value* application = services_.store.objects().find(HubKind::Application, ns_, name_);
  return application != nullptr && uid_of(*application) == uid_ ? *application : Value();
}

/// If so, the next pass is already due.
bool ApplicationWorker::is_superseded(const Value& application) const {
  return must_render_ || sync::content_of(application) != sync::content_of(admitted_);
}

bool ApplicationWorker::reads(const RepositoryPoller::Repository& repository) const {
  return std::ranges::any_of(repositories_, [&](const auto& followed) { return followed.get() == &repository; });
}

void ApplicationWorker::admit(fleet::Admission& admission, const fleet::Clusters& clusters) {
  const Value application = stored();
  admitted_ = application;
  target_ = admission.admit(application);

  // Even an Application that is not admitted any more must be able to leave its cluster.
  const auto cluster = attempt({}, [&](Diagnostics&) { return clusters.resolve(application["spec"]["destination"]); });
  cluster_ = cluster.value ? cluster.value->id() : "";
  const auto link =
      attempt({}, [&](Diagnostics&) { return cluster.value ? services_.pool.open(*cluster.value) : nullptr; });
  if (target_.value && !link.value) target_ = {.diagnostics = link.diagnostics};
  const auto earlier = std::exchange(link_, link.value.value_or(nullptr));
  if (earlier && earlier != link_) earlier->claims.forget(key_);

  admit_release(admission);

  Followed repositories;
  for (const std::optional<fleet::Target>* target : {&target_.value, &released_target_}) {
    if (!*target) continue;
    for (const std::string& url : (*target)->application.repositories) {
      auto repository = services_.poller.follow(url);
      if (std::ranges::count(repositories, repository) == 0) repositories.push_back(std::move(repository));
    }
  }
  repositories_ = std::move(repositories);
  spec_is_new_ = true;
  no_sync_before_ = {};
  render_again();
}

void ApplicationWorker::render_again() {
  claiming_ = link_ ? link_->claiming.hold() : nullptr;
  if (cluster_ == fleet::hub_name && (is_parent_ || !delivery_.value)) generating_ = services_.generating.hold();
  if (is_staged_) services_.sets.doubt(admitted_);
  must_render_ = true;
  compare_again();
}

void ApplicationWorker::compare_again() {
  must_compare_ = true;
  wake_.notify();
}

void ApplicationWorker::wake_at(net::Instant time) {
  wake_time_ = std::min(wake_time_.value_or(time), time);
}

net::Task<> ApplicationWorker::retire(std::unique_ptr<ApplicationWorker> worker) {
  worker->task_.reset();
  worker->claiming_ = worker->generating_ = nullptr;
  if (!worker->link_) co_return;
  worker->link_->claims.forget(worker->key_);
  try {
    co_await worker->link_->inventory.save(worker->key_, std::nullopt);
  } catch (const std::exception& error) {
    log_problem("Application {} is gone, and stays in its cluster's inventory: {}", worker->key_, error.what());
  }
}

net::Task<> ApplicationWorker::run() {
  for (;;) {
    co_await wake_.wait_until([this] { return must_compare_; }, std::exchange(wake_time_, {}));
    must_compare_ = false;
    try {
      co_await reconcile();
    } catch (const std::exception& error) {
      if (!stored().is_null()) log_problem("Application {}: cannot be updated on the hub: {}", key_, error.what());
      wake_at(net::now() + outages_.next());
    }
  }
}

net::Task<> ApplicationWorker::reconcile() {
  const Value application = status_.current();
  if (application.is_null()) co_return;
  StatusBuilder status(application, current_time());
  Edit edit(application);
  if (annotations_of(application).contains(refresh_annotation)) {
    co_await refresh_all(repositories_);
    annotate(edit, refresh_annotation, {});
  }

  // It would be out of date by the time that the set goes in steps again.
  if (!is_staged_ && annotations_of(application).contains(release_annotation)) annotate(edit, release_annotation, {});

  held_as_ = {};
  std::string outage;
  try {
    co_await (is_terminating(application) ? finalize(application, status, edit)
                                          : compare_and_sync(application, status, edit));
  } catch (const std::exception& error) {
    if (dynamic_cast<const kube::Unreachable*>(&error) != nullptr) outage = error.what();
    status.set_unknown(true);
    status.add_condition(is_terminating(application) ? "DeletionError" : "ComparisonError", error.what());
    wake_at(net::now() + outages_.next());
  }

  const std::shared_ptr<ClusterLink> reachable = outage.empty() ? link_ : nullptr;
  const Value written = co_await explainer_.explain(reachable.get(), status.finish());
  if (const auto look = explainer_.next_look()) wake_at(*look);
  for (const Value& condition : written["conditions"].items()) {
    if (condition_of(application, condition["type"].text()) == condition) continue;
    log_problem("Application {}: {}", key_, condition["message"].text());
    if (outage.empty()) status_.warn(condition["type"].string(), condition["message"].string());
  }
  // An edit brings another pass.
  if (is_staged_ && edit.empty() && !is_superseded(application) && !is_superseded(stored())) {
    tell_standing(application, written, outage);
  }
  if (edit.empty()) co_return status_.post(written);
  co_await status_.write_with(edit, written);
}

net::Task<Outcome<render::Rendered>> ApplicationWorker::render_target(fleet::Target target) {
  const Followed repositories = repositories_;
  render::Request request = fleet::request_for(target);
  sync::connect_render(request, target, net::Bridge(), [link = std::weak_ptr(link_)] {
    if (link.expired()) throw Error({}, "its cluster's credentials changed during the render");
    return link.lock();
  });

  co_await refresh_stale(repositories);
  RepositoryPoller::Repository::Turn turn;
  if (!repositories.empty()) turn = co_await repositories.front()->take_turn();
  co_return co_await net::offload(
      [renderer = services_.renderer, request, target] { return check::render_checked(*renderer, request, target); });
}

sync::Delivery ApplicationWorker::delivery_for(const fleet::Target& target, render::Rendered rendered) const {
  return {target, std::move(rendered), lineage_of(target.application.object, services_.store.objects()),
          target.application.cascades ? sync::on_removal_of(target.application) : sync::OnRemoval::Keep};
}

net::Task<> ApplicationWorker::render() {
  must_render_ = false;
  newest_ = {};
  const Outcome<sync::Delivery> earlier = std::exchange(delivery_, {});
  if (link_) declare_unknown(*link_, admitted_);
  if (!target_.value) co_return;
  const fleet::Target target = *target_.value;
  const Followed repositories = repositories_;
  Outcome<render::Rendered> rendered = co_await render_target(target);
  // The earlier steps must have heard of a commit before a later one offers it.
  if (is_staged_) co_await net::for_each(repositories, [](const auto& repository) { return repository->await_news(); });
  delivery_.diagnostics = rendered.diagnostics;
  if (!rendered.value) {
    // A new Application may name a path that was committed since the last poll.
    if (std::exchange(spec_is_new_, false)) co_await refresh_all(repositories);
    co_return;
  }
  spec_is_new_ = false;
  sync::Delivery delivery = delivery_for(target, std::move(*rendered.value));
  is_parent_ = is_parent(delivery);
  check_nesting(delivery, delivery_.diagnostics);
  if (has_errors(delivery_.diagnostics)) co_return;
  if (!earlier.value || earlier.value->rendered.digest != delivery.rendered.digest) {
    failures_.reset();
    no_sync_before_ = {};
  }
  if (is_staged_) newest_ = release_of(delivery, services_.secret);
  delivery_.value = std::move(delivery);
}

void ApplicationWorker::report_unrendered(StatusBuilder& status) {
  status.set_unknown(!link_);
  status.add_condition(target_.value ? "ComparisonError" : "InvalidSpecError",
                       describe_errors(target_.value ? delivery_.diagnostics : target_.diagnostics));
  if (target_.value) wake_at(net::now() + failures_.next());
}

net::Task<> ApplicationWorker::compare_and_sync(const Value& application, StatusBuilder& status, Edit& edit) {
  const auto renewal = [this] { return delivery_.value ? delivery_.value->rendered.renewal : std::nullopt; };
  // The cause of a failure may pass with no commit: the render may have needed its cluster.
  if (!delivery_.value || (renewal() && *renewal() <= current_time())) must_render_ = true;
  while (must_render_) co_await render();
  if (renewal()) wake_at(net::now() + std::clamp<std::chrono::seconds>(*renewal() - current_time(), 1min, 1h));
  const std::shared_ptr<ClusterLink> link = link_;
  net::Barrier::Hold claiming = std::move(claiming_);
  net::Barrier::Hold generating = std::move(generating_);
  if (!is_parent_) generating.reset();
  if (is_staged_ && !releases_.has(newest_))
    co_return co_await hold_back(application, status, edit, std::move(claiming));
  if (!delivery_.value) co_return report_unrendered(status);
  if (is_staged_) remember_released();

  const sync::Delivery& delivery = *delivery_.value;
  announce(*link, delivery);
  const Outcome<std::vector<sync::Desired>> desired = co_await declare(*link, delivery);
  claiming.reset();
  if (!desired.value) {
    status.set_unknown(false);
    status.add_condition("ComparisonError", describe_errors(desired.diagnostics));
    wake_at(net::now() + outages_.next());
    co_return;
  }

  const Value& requested = application["operation"];
  const sync::PlanOptions options{.prune = requested.is_map() ? requested["sync"]["prune"].boolean()
                                                              : delivery.target.application.prune};
  auto plan = co_await plan_with_claims(*link, [&] { return plan_delivery(*link, delivery, *desired.value, options); });
  outages_.reset();
  if (!plan || is_superseded(application)) co_return status.keep_conditions();
  review_holds(*plan, application, status, edit);
  co_await keep_held_list(services_.store, ns_, application, HeldList::of(*plan, plan->hold_token()));
  check_operation(application, delivery.rendered, plan->diagnostics);
  co_await carry_out(*link, delivery, *plan, application, status, edit);
  if (!generating) co_return;
  // The controller takes the hold over once it has seen the new children.
  for (const sync::Step& step : plan->steps) {
    const bool is_new = step.action == sync::Action::Create && link->live.find(step.resource, step.id) != nullptr;
    if (is_new && step.id.type.group == "argoproj.io" && step.id.ns == ns_)
      co_await services_.store.await_arrival(step.desired);
  }
}

/// Plans again, if it matters, once the other applications have said what they want. Empty if it is superseded first.
net::Task<std::optional<sync::ApplicationPlan>> ApplicationWorker::plan_with_claims(
    ClusterLink& link, std::function<net::Task<sync::ApplicationPlan>()> plan) {
  // Parents are what the others wait for, so they cannot wait for each other.
  const auto closed = [&]() -> net::Barrier* {
    if (!is_parent_ && !services_.generating.is_open()) return &services_.generating;
    return link.claiming.is_open() ? nullptr : &link.claiming;
  };
  const bool was_open = closed() == nullptr;
  sync::ApplicationPlan first = co_await plan();
  if (!depends_on_claims(first) || (was_open && closed() == nullptr)) co_return first;
  // One stuck fetch must not block every deletion. The guards still hold those that it could concern.
  const net::Instant deadline = net::now() + 1min;
  while (closed() != nullptr && !must_render_ && net::now() < deadline) co_await closed()->changes().wait(deadline);
  if (must_render_) co_return std::nullopt;
  co_return co_await plan();
}

bool ApplicationWorker::may_sync_automatically(const sync::ApplicationPlan& plan,
                                               const fleet::Application& application) {
  const bool git_changed = std::ranges::any_of(
      plan.steps, [](const sync::Step& step) { return step.writes() && step.tracked && !step.drift; });
  if (!(application.automated || is_staged_) || !(git_changed || (application.self_heal && plan.writes())))
    return false;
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

net::Task<> ApplicationWorker::carry_out(ClusterLink& link, const sync::Delivery& delivery,
                                         const sync::ApplicationPlan& plan, const Value& application,
                                         StatusBuilder& status, Edit& edit) {
  const fleet::Application& settings = delivery.target.application;
  const Value& requested = application["operation"];
  const Value& earlier = application["status"]["operationState"];
  if (report_drift(plan, status)) wake_at(net::now() + look_again_after);
  const bool syncs = requested.is_map() || may_sync_automatically(plan, settings);
  if (!syncs && (plan.writes() || has_errors(plan.diagnostics))) {
    status.set_compared(delivery.rendered, plan, nullptr, link.live);
    if (has_errors(plan.diagnostics)) {
      status.add_condition("SyncError", describe_errors(plan.diagnostics));
    } else if ((settings.automated || is_staged_) && earlier["phase"] == "Failed") {
      status.add_condition("SyncError", earlier["message"].text());
    }
    co_return;
  }

  // With nothing to write, this only brings the inventory up to date.
  const sync::Applied applied = co_await apply(link, plan, {});
  status.set_compared(delivery.rendered, plan, &applied, link.live);
  if (syncs || earlier["phase"] == "Running") {
    const Value automatic = Value::map(
        {{"initiatedBy", Value::map({{"automated", true}})}, {"sync", Value::map({{"prune", settings.prune}})}});
    status.set_operation(requested.is_map() ? requested : automatic, delivery.rendered, plan, applied);
  }
  log_changes(plan, applied, link);
  co_await approve_teardowns(services_.store, plan, applied);
  if (applied.state == State::Waiting) {
    wake_at(net::now() + look_again_after);
    co_return;
  }
  if (requested.is_map()) {
    edit.require("/operation", requested);
    edit.set("/operation", requested, {});
  }
  if (applied.state == State::Failed) {
    status.add_condition("SyncError", describe_errors(applied.diagnostics));
    wake_at(no_sync_before_ = net::now() + failures_.next());
  } else {
    failures_.reset();
  }
}

net::Task<> ApplicationWorker::finalize(const Value& application, StatusBuilder& status, Edit& edit) {
  must_render_ = false;
  claiming_ = generating_ = nullptr;
  is_parent_ = false;
  Diagnostics unsupported;
  fleet::SyncOptions options = fleet::Application::parse(application, unsupported).options;
  options.prune_last = false;
  for (const Value& option : application["spec"]["syncPolicy"]["syncOptions"].items()) {
    // A misspelt one may have been meant to keep the objects.
    if (option.text().starts_with("Delete=") && option != "Delete=true") options.confirm_delete = true;
  }
  const Value& finalizers = application["metadata"]["finalizers"];
  Value remaining = Value::list();
  for (const Value& finalizer : finalizers.items()) {
    if (!finalizer.text().starts_with(fleet::cascade_finalizer)) remaining.push_back(finalizer);
    if (finalizer == fmt::format("{}/background", fleet::cascade_finalizer))
      options.propagation = fleet::Propagation::Background;
  }
  if (remaining.size() == finalizers.size()) co_return;

  if (const std::shared_ptr<ClusterLink> link = link_) {
    link->claims.declare(key_, {});
    auto planned = co_await plan_with_claims(*link, [&] { return plan_removal(*link, key_, options); });
    if (!planned) co_return status.keep_conditions();
    sync::ApplicationPlan& plan = *planned;
    const bool deletes = std::ranges::count(plan.steps, sync::Action::Delete, &sync::Step::action) > 0;
    if (const std::string successor = deletes ? unreleased_successor(application) : ""; !successor.empty()) {
      status.add_condition("ReleaseWarning", fmt::format("its objects stay until {} has its turn", successor));
      co_return wake_at(net::now() + look_again_after);
    }
    const bool held = review_holds(plan, application, status, edit);
    co_await keep_held_list(services_.store, ns_, application, HeldList::of(plan, plan.hold_token()));
    const sync::Applied applied = co_await apply(*link, plan, {});
    log_changes(plan, applied, *link);
    co_await approve_teardowns(services_.store, plan, applied);
    if (applied.state == State::Failed) throw Error({}, "{}", describe_errors(applied.diagnostics));
    status.set_compared({}, plan, &applied, link->live);
    if (held || applied.state == State::Waiting) co_return wake_at(net::now() + look_again_after);
    log_event("Application {}: removed from {}", key_, link->name());
  } else {
    log_problem("Application {}: its cluster is not registered, so its objects stay there", key_);
  }
  edit.require("/metadata/finalizers", finalizers);
  edit.set("/metadata/finalizers", finalizers, remaining);
}

}  // namespace drover::hub
