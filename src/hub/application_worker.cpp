#include "hub/application_worker.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "check/renders.hpp"
#include "fleet/dependencies.hpp"
#include "fleet/expand.hpp"
#include "fleet/own_annotations.hpp"
#include "hub/cluster_render.hpp"
#include "hub/examiner.hpp"
#include "hub/handover.hpp"
#include "hub/lineage.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "kube/setback.hpp"
#include "sync/fingerprint.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

void report_unimplemented(const Diagnostics& admission, const Diagnostics& render, StatusBuilder& status) {
  std::set<std::string_view> messages;
  for (const Diagnostics* found : {&admission, &render}) {
    for (const Diagnostic& warning : *found) {
      if (warning.rule == "unimplemented" && !is_silenced(warning)) messages.insert(warning.message);
    }
  }
  if (!messages.empty()) status.add_condition("UnimplementedWarning", fmt::format("{}", fmt::join(messages, ". ")));
}

/// Whether its set has ended its deletion halfway, to make it anew. If the deletion came to its end, it left no record.
bool may_have_successor(const Value& application, const fleet::HubObjects& hub) {
  const Value* next = hub.find(HubKind::Application, namespace_of(application), name_of(application));
  const bool was_dropped =
      is_terminating(application) && annotations_of(application).contains(fleet::dropped_annotation);
  // A watch that lists again may skip the deletion.
  const bool is_replaced = next != nullptr && !fleet::owning_set(*next).empty() &&
                           (*next)["spec"]["destination"] == application["spec"]["destination"];
  return (was_dropped || is_replaced) &&
         std::ranges::any_of(application["metadata"]["finalizers"].items(), fleet::is_cascade_finalizer);
}

}  // namespace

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

void ApplicationWorker::follow_commits(const source::Readings& readings) {
  commits_.clear();
  for (const auto& repository : repositories_) {
    for (const source::Reading& reading : readings.all()) {
      if (repository->bears_on(reading))
        commits_.push_back(repository->readers.follow(reading, [this] { render_again(); }));
    }
  }
}

void ApplicationWorker::follow_every_commit(bool wanted) {
  every_commit_.clear();
  if (!wanted) return;
  for (const auto& repository : repositories_)
    every_commit_.push_back(repository->readers.follow_every_change([this] { render_again(); }));
}

void ApplicationWorker::admit(fleet::Admission& admission, const fleet::Clusters& clusters) {
  const Value application = stored();
  if (admitted_.is_map() && admitted_["spec"] != application["spec"]) has_news_ = true;
  if (admitted_["operation"] != application["operation"]) request_is_fresh_ = request_is_newest_ = false;
  const bool is_first = std::exchange(admitted_, application).is_null();
  target_ = admit_variant(admission, application);

  // Even an Application that is not admitted any more must be able to leave its cluster.
  destination_ = clusters.destination_of(application);
  cluster_ = destination_ ? destination_->id() : "";
  const auto link =
      attempt({}, [&](Diagnostics&) { return destination_ ? services_.pool.open(*destination_) : nullptr; });
  if (target_.value && !link.value) target_ = {.diagnostics = link.diagnostics};
  const auto earlier = std::exchange(link_, link.value.value_or(nullptr));
  if (earlier && earlier != link_) earlier->claims.forget(key_);
  if (link_ && cluster_ == fleet::hub_name) {
    link_->hub_namespace = clusters.hub_namespace();
    link_->has_generated = std::bind_front(&SetMonitor::has_generated, &services_.sets);
  }

  // Its render may take longer to fail again than others wait.
  if (is_first && application["status"]["sync"]["status"] == "Unknown") doubt_children(application);

  admit_release(admission);
  admit_request(admission);

  Followed repositories;
  const auto follow = [&](const fleet::Target& target) {
    for (const std::string& url : target.application.repositories) {
      auto repository = services_.poller.follow(url);
      if (std::ranges::count(repositories, repository) == 0) repositories.push_back(std::move(repository));
    }
  };
  if (target_.value) follow(*target_.value);
  if (released_target_) follow(*released_target_);
  if (requested_target_.value) follow(*requested_target_.value);
  repositories_ = std::move(repositories);
  spec_is_new_ = true;
  no_sync_before_ = {};
  render_again();
}

void ApplicationWorker::render_again() {
  news_ = services_.status_turns.expect_news();
  claiming_ = link_ ? link_->claiming.hold() : nullptr;
  if (cluster_ == fleet::hub_name && (is_parent_ || !delivery_.value))
    generating_ = std::make_shared<std::array<net::Barrier::Hold, 2>>(
        std::array{services_.generating.hold(), services_.parenting.hold()});
  if (is_staged_) services_.sets.doubt(admitted_);
  services_.gate.doubt(key_, cluster_);
  cluster_ == fleet::hub_name ? services_.heirs.doubt(key_) : services_.heirs.forget(key_);
  must_render_ = true;
  leader_has_settled_ = false;
  compare_again();
}

void ApplicationWorker::compare_again() {
  must_compare_ = true;
  wake_.notify();
}

void ApplicationWorker::wake_at(net::Instant time) {
  wake_time_ = std::min(wake_time_.value_or(time), time);
}

void ApplicationWorker::stop() {
  task_.reset();
  commits_.clear();
  every_commit_.clear();
  claiming_ = generating_ = owing_ = values_ = nullptr;
  owed_children_.reset();
  services_.gate.forget(key_);
  services_.heirs.forget(key_);
  if (link_) link_->claims.forget(key_);
}

net::Task<> ApplicationWorker::retire(std::unique_ptr<ApplicationWorker> worker) {
  worker->stop();
  if (!worker->link_) co_return;
  if (may_have_successor(worker->admitted_, worker->services_.store.objects())) co_return;
  try {
    co_await worker->link_->inventory.save(worker->key_, std::nullopt);
  } catch (const std::exception& error) {
    log_problem("Application {} is gone, and stays in its cluster's inventory: {}", worker->key_, error.what());
  }
}

net::Task<> ApplicationWorker::run() {
  for (;;) {
    co_await wake_.wait_until([this] { return must_compare_; }, std::exchange(wake_time_, {}));
    if (must_render_ && !repositories_.empty() && !is_terminating(admitted_)) {
      const auto repository = repositories_.front();
      co_await repository->await_room();
    }
    must_compare_ = false;
    try {
      co_await reconcile();
    } catch (const std::exception& error) {
      if (!stored().is_null()) log_problem("Application {}: cannot be updated on the hub: {}", key_, error.what());
      wake_at(net::now() + outages_.next());
    }
    if (!must_compare_ || !must_render_) news_.reset();
  }
}

net::Task<> ApplicationWorker::reconcile() {
  const Value application = status_.current();
  if (application.is_null()) co_return;
  Pass pass(application);
  const Value& refresh = annotations_of(application)[refresh_annotation];
  const bool is_new_request = application["operation"].is_map() && !std::exchange(request_is_fresh_, true);
  if (!refresh.is_null() || is_new_request) co_await refresh_all(repositories_);
  if (refresh == "hard" && link_) link_->capabilities_expire = {};

  // It would be out of date by the time that the set goes in steps again.
  if (!is_staged_ && annotations_of(application).contains(release_annotation))
    annotate(pass.edit, release_annotation, {});

  held_as_ = {};
  std::string outage;
  try {
    co_await (is_terminating(application) ? finalize(pass) : compare_and_sync(pass));
  } catch (const std::exception& error) {
    if (dynamic_cast<const kube::Unreachable*>(&error) != nullptr) outage = error.what();
    pass.is_cut_short = kube::may_pass(error);
    pass.status.set_unknown(true);
    pass.status.add_condition(is_terminating(application) ? "DeletionError" : "ComparisonError", error.what());
    wake_at(net::now() + outages_.next());
  }
  if (pass.is_cut_short && pass.generating && !owing_)
    owing_ = net::after(patience_for_claims, [hold = pass.generating] {});
  if (!pass.is_cut_short && !pass.status.operation_state().is_running() && net::now() >= no_sync_before_)
    owing_.reset();
  pass.generating.reset();
  // Whoever asked reads the status as soon as the annotation has gone.
  const bool is_refreshed = !refresh.is_null() && !pass.is_void;
  if (is_refreshed) annotate(pass.edit, refresh_annotation, {});
  co_await publish(pass, is_refreshed, std::move(outage));
}

net::Task<> ApplicationWorker::publish(Pass& pass, bool is_refreshed, std::string outage) {
  const Value& application = pass.application;
  const std::shared_ptr<ClusterLink> reachable = outage.empty() ? link_ : nullptr;
  // With a whole fleet under way, a few seconds of progressing are no sign of trouble.
  if (services_.status_turns.is_rush() && application["status"]["health"]["status"] != "Degraded")
    explainer_.postpone();
  const Value written = co_await explainer_.explain(reachable.get(), pass.status.finish(current_time(), is_refreshed));
  if (const auto look = explainer_.next_look()) wake_at(*look);
  // Any newer commit supersedes a sync that is failing.
  if (!is_terminating(application))
    follow_every_commit(!delivery_.value || OperationState(written["operationState"]).has_failed());
  for (const Value& condition : written["conditions"].items()) {
    if (condition_of(application, condition["type"].text()) == condition) continue;
    log_problem("Application {}: {}", key_, condition["message"].text());
    if (outage.empty()) status_.tell({condition["type"].string(), condition["message"].string()});
  }
  const std::string_view was = application["status"]["health"]["status"].text();
  const std::string_view is = written["health"]["status"].text();
  if (was != is && (was == "Degraded" || is == "Degraded"))
    status_.tell({"ResourceUpdated", fmt::format("Updated health status: {} -> {}", was, is), is == "Degraded"});
  if (!pass.is_void && !is_superseded(application)) services_.gate.hear(key_, written);
  // An edit brings another pass.
  if (is_staged_ && pass.edit.empty() && !is_superseded(application) && !is_superseded(stored())) {
    tell_standing(application, written, outage);
  }
  if (pass.edit.empty()) co_return status_.post(written);
  co_await status_.write_with(pass.edit, written);
}

net::Task<Outcome<render::Rendered>> ApplicationWorker::render_target(fleet::Target target,
                                                                      std::shared_ptr<source::Readings> readings) {
  const Followed repositories = repositories_;
  const std::shared_ptr<ClusterLink> link = link_;
  co_await refresh_stale(repositories);
  const auto render = [renderer = services_.renderer, target, readings = std::move(readings)](render::Request request) {
    // Only the last run counts.
    if (readings) *readings = {};
    request.readings = readings;
    return check::render_checked(*renderer, request, target);
  };
  co_return co_await render_for_cluster(link, target, repositories, render);
}

sync::Delivery ApplicationWorker::delivery_for(const fleet::Target& target, render::Rendered rendered) const {
  return {target, std::move(rendered), lineage_of(target.application.object, services_.store.objects()),
          target.application.cascades ? sync::on_removal_of(target.application) : sync::OnRemoval::Keep};
}

net::Task<> ApplicationWorker::render() {
  must_render_ = leader_has_settled_ = false;
  newest_ = {};
  follow_every_commit(true);
  const Outcome<sync::Delivery> earlier = std::exchange(delivery_, {});
  if (link_) declare_unknown(*link_, admitted_);
  if (!target_.value) co_return values_.reset();
  const fleet::Target target = *target_.value;
  const Followed repositories = repositories_;
  co_await services_.values.follow(link_, target, [this] { render_again(); }, values_);
  const auto readings = std::make_shared<source::Readings>();
  Outcome<render::Rendered> rendered = co_await render_target(target, readings);
  follow_commits(*readings);
  // Earlier steps and dependencies must have heard of a commit before this one goes by them.
  if (is_staged_ || !fleet::dependencies_of(target.application.object).empty()) co_await await_all_news(repositories);
  delivery_.diagnostics = rendered.diagnostics;
  if (!rendered.value) {
    // A new Application may name a path that was committed since the last poll.
    if (std::exchange(spec_is_new_, false)) co_await refresh_all(repositories);
    co_return;
  }
  spec_is_new_ = false;
  sync::Delivery delivery = delivery_for(target, std::move(*rendered.value));
  is_parent_ = is_parent(delivery);
  if (!must_render_) services_.heirs.expect(delivery);
  check_nesting(delivery, delivery_.diagnostics);
  if (has_errors(delivery_.diagnostics)) co_return;
  if (!earlier.value || earlier.value->rendered.digest != delivery.rendered.digest) {
    failures_.reset();
    no_sync_before_ = {};
  }
  if (content_ && *content_ != delivery.rendered.digest) has_news_ = true;
  content_ = delivery.rendered.digest;
  if (is_staged_) newest_ = release_of(delivery, services_.secret);
  delivery_.value = std::move(delivery);
}

void ApplicationWorker::report_unrendered(StatusBuilder& status) {
  status.set_unknown(!link_);
  status.add_condition(target_.value ? "ComparisonError" : "InvalidSpecError",
                       describe_errors(target_.value ? delivery_.diagnostics : target_.diagnostics));
  if (target_.value) wake_at(net::now() + failures_.next());
}

net::Task<> ApplicationWorker::compare_and_sync(Pass& pass) {
  StatusBuilder& status = pass.status;
  co_await end_if_due(pass);
  const auto renewal = [this] { return delivery_.value ? delivery_.value->rendered.renewal : std::nullopt; };
  // The cause of a failure may pass with no commit: the render may have needed its cluster.
  if (!delivery_.value || (renewal() && *renewal() <= current_time())) must_render_ = true;
  while (must_render_) co_await render();
  if (renewal()) wake_at(net::now() + std::clamp<std::chrono::seconds>(*renewal() - current_time(), 1min, 1h));
  const std::shared_ptr<ClusterLink> link = link_;
  net::Barrier::Hold claiming = std::move(claiming_);
  pass.generating = std::move(generating_);
  if (!delivery_.value) doubt_children(pass.application);
  if (delivery_.value && (!is_parent_ || is_held_back())) owed_children_.reset();
  if (!is_parent_) pass.generating.reset();
  if (pass.application["operation"].is_map() && !pass.has_request) {
    co_await serve_request(pass, claiming);
    if (pass.is_void) co_return;
    if (must_render_) co_return pass.abandon();
  }
  if (is_held_back()) co_return co_await hold_back(pass, std::move(claiming));
  if (!delivery_.value) {
    report_unrendered(status);
    claiming.reset();
    pass.generating.reset();
    try {
      if (link) co_await status.renew_health(*link, key_);
    } catch (const std::exception&) {
      status.set_unknown(true);
    }
    co_return;
  }
  if (is_staged_) remember_released();
  report_unimplemented(target_.diagnostics, delivery_.diagnostics, status);

  const sync::Delivery& delivery = *delivery_.value;
  // The pass may fail before it has a plan.
  if (pass.generating) owe_children(pass, delivery, delivery.rendered.objects);
  announce(*link, delivery);
  const Outcome<std::vector<sync::Desired>> desired = co_await declare(*link, delivery);
  claiming.reset();
  if (!desired.value) {
    status.set_unknown(false);
    status.add_condition("ComparisonError", describe_errors(desired.diagnostics));
    wake_at(net::now() + outages_.next());
    co_return;
  }

  net::Semaphore::Permit place = co_await link->places.acquire();
  const sync::PlanOptions options = automatic_options(pass, delivery.target.application);
  auto plan = co_await plan_with_claims(
      *link, [&] { return plan_delivery(*link, delivery, *desired.value, options); }, [&] { place.reset(); });
  outages_.reset();
  if (!plan || is_superseded(pass.application)) co_return pass.abandon();
  if (awaits_adoption(*link, *plan)) {
    owed_children_.reset();
    co_return co_await try_adoption(pass, link, delivery, *desired.value);
  }
  services_.heirs.narrow(*plan);
  if (!keep_until_taken(*plan, *link, services_.store.objects()).empty()) wake_at(net::now() + look_again_after);
  co_await keep_synced(pass, *link, delivery, *plan);
  co_await follow_children(pass, *link, delivery, *plan);
}

/// In place of a sync, for as long as the objects are Argo CD's.
net::Task<> ApplicationWorker::try_adoption(Pass& pass, std::shared_ptr<ClusterLink> link,
                                            const sync::Delivery& delivery, std::vector<sync::Desired> desired) {
  const bool is_adopted =
      co_await adopt_if_same({.application = pass.application, .link = link, .delivery = delivery}, std::move(desired),
                             services_.store.objects(), services_.clusters->hub_namespace(),
                             may_start(pass, fleet::Trigger::Heal), pass.status);
  if (is_adopted) pass.abandon();
  wake_at(net::now() + (is_adopted ? 0s : look_again_after));
}

}  // namespace drover::hub
