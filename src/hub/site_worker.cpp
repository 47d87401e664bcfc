#include "hub/site_worker.hpp"

#include <algorithm>

#include "hub/approval.hpp"
#include "hub/held_list.hpp"
#include "hub/log.hpp"
#include "sync/site_plan.hpp"
#include "sync/tracking.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
namespace site = fleet::site;
using fleet::HubKind;
using State = site::Progress::State;
using Object = site::Progress::Object;

/// The SiteConfig operator's own, so that either can take over from the other.
constexpr std::string_view finalizer = "clusterinstance.siteconfig.open-cluster-management.io/finalizer";
constexpr std::string_view approval_pointer = "/metadata/annotations/drover.io~1approved";
/// For what no watch reports: a template that drover did not deliver, or the end of a wait for the installer.
constexpr Duration when_settled = 10min;
constexpr Duration when_waiting = 5s;

std::optional<Object> state_of(const sync::Step& step, bool carried_out) {
  switch (step.action) {
    case sync::Action::Keep:
      return Object::Applied;
    case sync::Action::Create:
    case sync::Action::Update:
      return carried_out ? Object::Applied : Object::Validated;
    case sync::Action::Delete:
      return carried_out ? Object::Deleting : Object::Left;
    case sync::Action::Await:
      return Object::Deleting;
    case sync::Action::Retain:
      return Object::Left;
    case sync::Action::Release:
      break;
  }
  return std::nullopt;
}

/// Each reason once, with one of the objects that it holds: a host, if any, as that says most.
std::string describe_holds(const sync::ApplicationPlan& plan) {
  std::map<std::string, std::pair<const sync::Step*, size_t>> reasons;
  for (const sync::Step& step : plan.steps) {
    if (step.hold.empty()) continue;
    auto& [named, count] = reasons.try_emplace(step.hold, &step, 0).first->second;
    if (site::is_host(step.id.type) && !site::is_host(named->id.type)) named = &step;
    ++count;
  }
  std::string text;
  for (const auto& [reason, held] : reasons) {
    text += fmt::format("{}the change to {}{} is held: {}", text.empty() ? "" : "; ", to_string(held.first->id),
                        held.second > 1 ? fmt::format(" and {} more", held.second - 1) : "", reason);
  }
  return text;
}

/// One token for all of it, as the steps that are left change with every wave.
std::string teardown_token(const Value& instance) {
  return Digest::of(uid_of(instance)).hex().substr(0, 12);
}

}  // namespace

net::Task<> approve_teardowns(Store& store, const sync::ApplicationPlan& plan, const sync::Applied& applied) {
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const sync::Step& step = plan.steps[index];
    if (step.action != sync::Action::Delete || !applied.carried_out[index]) continue;
    const Value* instance = store.objects().find(HubKind::ClusterInstance, step.id.ns, step.id.name);
    if (instance == nullptr || uid_of(*instance) != uid_of(step.live)) continue;
    if (!lists((*instance)["metadata"]["finalizers"], finalizer)) continue;
    Edit edit(*instance);
    edit.set(approval_pointer, annotations_of(*instance)[approval_annotation], teardown_token(*instance));
    co_await store.edit(edit);
  }
}

SiteWorker::SiteWorker(SiteServices& services, const Value& instance)
    : services_(services),
      ns_(namespace_of(instance)),
      name_(name_of(instance)),
      key_(fleet::owner_name(instance)),
      uid_(uid_of(instance)),
      failures_(500ms, 30s) {
  task_.spawn(run());
}

SiteWorker::~SiteWorker() {
  services_.hub->claims.forget(key_);
  refer_to({});
}

void SiteWorker::refer_to(std::vector<site::Reference> references) {
  for (const site::Reference& reference : std::exchange(references_, std::move(references))) {
    std::set<std::string>& keys = services_.referrers[reference.id];
    keys.erase(key_);
    if (keys.empty()) services_.referrers.erase(reference.id);
  }
  for (const site::Reference& reference : references_) services_.referrers[reference.id].insert(key_);
}

void SiteWorker::wake() {
  must_look_ = true;
  wake_.notify();
}

Value SiteWorker::stored() const {
  const Value* instance = services_.store.objects().find(HubKind::ClusterInstance, ns_, name_);
  return instance != nullptr && uid_of(*instance) == uid_ ? *instance : Value();
}

net::Task<> SiteWorker::run() {
  for (Duration delay = when_settled;;) {
    co_await wake_.wait_until([this] { return must_look_; }, net::now() + delay);
    const net::Semaphore::Permit turn = co_await services_.turns.acquire();
    must_look_ = false;
    try {
      delay = co_await reconcile();
    } catch (const std::exception& error) {
      if (stored().is_map()) log_problem("{}: {}", sync::describe_owner(key_), error.what());
      delay = failures_.next();
    }
  }
}

net::Task<Duration> SiteWorker::reconcile() {
  const Value instance = stored();
  if (instance.is_null() || !services_.may_act) co_return when_settled;
  if (!services_.store.is_current()) co_return when_waiting;
  if (annotations_of(instance).contains(site::paused_annotation)) {
    co_await write_status(instance, site::paused_status(instance, current_time()));
    co_return when_settled;
  }
  co_return co_await (is_terminating(instance) ? tear_down(instance) : deliver(instance));
}

net::Task<site::Site> SiteWorker::survey(Value instance) {
  site::Surroundings surroundings{.is_live = true};
  for (;;) {
    site::Site site = co_await net::offload(
        [instance, surroundings, identifiers = services_.identifiers.about(fleet::key_of(instance))] {
          return site::Surveyor(surroundings, identifiers, current_time()).survey(instance, instance);
        });
    if (site.questions.empty()) co_return site;
    surroundings.answers.merge(co_await sync::ask_hub(*services_.hub, site.questions));
  }
}

const Value* SiteWorker::parent_of(const Value& instance) const {
  const std::string parent = sync::owner_of(instance);
  const size_t slash = parent.find('/');
  return services_.store.objects().find(HubKind::Application, parent.substr(0, slash), parent.substr(slash + 1));
}

net::Task<Duration> SiteWorker::deliver(Value instance) {
  refer_to(site::references_of(instance["spec"], ns_));
  site::Site site = co_await survey(instance);
  if (!sync::owner_of(instance).empty()) {
    const Value* parent = parent_of(instance);
    site.enforce(parent == nullptr ? std::nullopt
                                   : fleet::admit(*parent, services_.store.objects(), *services_.clusters).value);
  }
  const Value& finalizers = instance["metadata"]["finalizers"];
  if (site.course && !lists(finalizers, finalizer)) {
    Value more = finalizers;
    more.push_back(finalizer);
    Edit edit(instance);
    edit.require("/metadata/resourceVersion", instance["metadata"]["resourceVersion"]);
    edit.set("/metadata/finalizers", finalizers, more);
    co_await services_.store.edit(edit);
  }

  Progress progress;
  if (site.course) progress = co_await plan_and_apply(site);
  co_await write_status(instance, site::status_of(site, progress, held_condition, current_time()));
  if (progress.state < State::Waiting) co_return failures_.next();
  // The installer may name the kubeconfig's Secret before it makes it.
  if (site.stage == site::Stage::Installed && site.kubeconfig.is_null()) co_return failures_.next();
  failures_.reset();
  const bool awaits_installer =
      std::ranges::count(site.course->removals, site::Removal::Phase::AwaitInstaller, &site::Removal::phase) > 0;
  const bool is_busy = progress.state == State::Waiting || awaits_installer ||
                       (progress.hold.empty() && !site.course->unfinished().empty());
  co_return is_busy ? when_waiting : when_settled;
}

net::Task<site::Progress> SiteWorker::plan_and_apply(const site::Site& site) {
  const auto failed = [&](const Diagnostics& diagnostics) {
    Progress progress{.state = State::DryRunFailed, .message = describe_errors(diagnostics)};
    for (const Value& object : site.course->objects) progress.objects[ObjectId::of(object)] = Object::Left;
    if (!site.accepted) progress.objects.clear();
    return progress;
  };
  const std::shared_ptr<const fleet::Clusters> clusters = services_.clusters;
  const Outcome<sync::Delivery> delivery = sync::site_delivery(site, *clusters);
  if (!delivery.value) co_return failed(delivery.diagnostics);
  announce(*services_.hub, *delivery.value);
  Outcome<std::vector<sync::Desired>> desired = co_await declare(*services_.hub, *delivery.value);
  if (!desired.value) co_return failed(desired.diagnostics);
  sync::ApplicationPlan plan =
      co_await plan_site(*services_.hub, site, *clusters, *delivery.value, std::move(*desired.value));
  const std::string token = plan.hold_token();
  if (token.empty() && !has_errors(plan.diagnostics)) {
    // The same hold could come again, and then needs an approval of its own.
    Edit edit(site.instance);
    edit.set(approval_pointer, annotations_of(site.instance)[approval_annotation], {});
    co_await services_.store.edit(edit);
  }
  co_return co_await carry_out(std::move(plan), site.instance, token);
}

net::Task<site::Progress> SiteWorker::carry_out(sync::ApplicationPlan plan, Value instance, std::string token) {
  if (is_approved(instance, token)) plan.approve();
  co_await keep_held_list(services_.store, services_.clusters->hub_namespace(), instance, HeldList::of(plan, token));
  const sync::Applied applied = co_await apply(*services_.hub, plan, {});
  Progress progress{.state = has_errors(plan.diagnostics)                    ? State::DryRunFailed
                             : applied.state == sync::Applied::State::Failed ? State::Failed
                             : applied.state == sync::Applied::State::Done   ? State::Done
                                                                             : State::Waiting,
                    .message = applied.waiting_for + describe_errors(applied.diagnostics)};
  if (const std::string holds = describe_holds(plan); !holds.empty()) {
    progress.hold = hold_message(instance, holds, token);
  }
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const sync::Step& step = plan.steps[index];
    if (const auto state = state_of(step, applied.carried_out[index])) progress.objects[step.id] = *state;
    if (!applied.carried_out[index]) continue;
    log_event("{}: {} {}", sync::describe_owner(key_), step.is_declared() ? "applied" : "deleted", to_string(step.id));
    // What was written may be what the next step waited for.
    must_look_ = must_look_ || progress.state != State::Failed;
  }
  co_return progress;
}

net::Task<Duration> SiteWorker::tear_down(Value instance) {
  if (!lists(instance["metadata"]["finalizers"], finalizer)) co_return when_settled;
  services_.hub->claims.declare(key_, {});
  sync::ApplicationPlan plan = co_await plan_teardown(*services_.hub, key_);
  // Its Application's approval follows the deletion closely.
  if (const Value latest = stored(); latest.is_map()) instance = latest;
  const Progress progress = co_await carry_out(std::move(plan), instance, teardown_token(instance));
  if (progress.state != State::Done || !progress.hold.empty()) {
    co_await write_status(instance, site::teardown_status(instance, progress, held_condition, current_time()));
    co_return progress.hold.empty() ? when_waiting : when_settled;
  }
  const Value& finalizers = instance["metadata"]["finalizers"];
  Value others = finalizers;
  std::erase(others.edit_items(), Value(finalizer));
  Edit edit(instance);
  edit.require("/metadata/finalizers", finalizers);
  edit.set("/metadata/finalizers", finalizers, others);
  log_event("{}: torn down", sync::describe_owner(key_));
  co_await services_.store.edit(edit);
  co_return when_settled;
}

net::Task<> SiteWorker::write_status(Value instance, Value status) {
  for (const Value& condition : status["conditions"].items()) {
    const bool is_problem = condition["reason"] == "Failed" || condition["type"] == held_condition;
    if (is_problem && condition_of(instance, condition["type"].text()) != condition) {
      log_problem("{}: {}", sync::describe_owner(key_), condition["message"].text());
    }
  }
  Edit edit(instance);
  edit.set("/status", instance["status"], status);
  co_await services_.store.edit(edit, "/status");
}

}  // namespace drover::hub
