#include <algorithm>

#include "hub/application_worker.hpp"
#include "hub/examiner.hpp"
#include "hub/handover.hpp"
#include "hub/held_list.hpp"
#include "hub/log.hpp"
#include "sync/hook_plan.hpp"

// What a worker does for an Application that is being deleted.
namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using State = sync::Applied::State;

/// Lets a deletion go ahead whose hooks cannot be mended.
constexpr std::string_view skip_hooks_annotation = "drover.io/skip-delete-hooks";
constexpr auto shortest_wait_for_hooks = 5s;

/// Argo CD adds these where an Application has such hooks. Drover needs none, as it runs them with the cascade.
bool is_hook_finalizer(const Value& finalizer) {
  return finalizer.text().starts_with("pre-delete-finalizer.argocd.argoproj.io") ||
         finalizer.text().starts_with("post-delete-finalizer.argocd.argoproj.io");
}

fleet::SyncOptions removal_options(const Value& application) {
  Diagnostics unsupported;
  fleet::SyncOptions options = fleet::Application::parse(application, unsupported).options;
  for (const Value& option : application["spec"]["syncPolicy"]["syncOptions"].items()) {
    // A misspelt one may have been meant to keep the objects.
    if (option.text().starts_with("Delete=") && option != "Delete=true") options.confirm_delete = true;
  }
  if (lists(application["metadata"]["finalizers"], fmt::format("{}/background", fleet::cascade_finalizer)))
    options.propagation = fleet::Propagation::Background;
  return options;
}

}  // namespace

net::Task<> ApplicationWorker::finalize(Pass& pass) {
  must_render_ = false;
  claiming_ = generating_ = nullptr;
  owed_children_.reset();
  is_parent_ = false;
  const Value& finalizers = pass.application["metadata"]["finalizers"];
  Value remaining = finalizers;
  const size_t cascades = std::erase_if(remaining.edit_items(), fleet::is_cascade_finalizer);
  if (cascades + std::erase_if(remaining.edit_items(), is_hook_finalizer) == 0) co_return;

  if (const std::shared_ptr<ClusterLink> link = link_; link && cascades > 0) {
    if (!co_await remove_objects(pass, *link, removal_options(pass.application))) co_return;
    co_await keep_held_list(services_.store, services_.clusters->hub_namespace(), pass.application, {});
    if (condition_of(pass.application, adoption_condition).is_map()) {
      log_problem("Application {}: it was never adopted, so its objects stay on {}", key_, link->name());
    } else {
      log_event("Application {}: removed from {}", key_, link->name());
    }
  } else if (cascades > 0) {
    log_problem("Application {}: its cluster is not registered, so its objects stay there", key_);
  }
  pass.edit.require("/metadata/finalizers", finalizers);
  pass.edit.set("/metadata/finalizers", finalizers, remaining);
}

/// A hook that has failed may have been mended in Git. If that cannot be rendered, it stays as the inventory has it.
net::Task<> ApplicationWorker::renew_removal_hooks(ClusterLink& link) {
  if (!target_.value) co_return;
  const fleet::Target target = *target_.value;
  Outcome<render::Rendered> rendered = co_await render_target(target);
  if (!rendered.value) co_return;
  const sync::Delivery delivery = delivery_for(target, std::move(*rendered.value));
  const Outcome<std::vector<sync::Desired>> desired = co_await declare(link, delivery);
  link.claims.declare(key_, {});
  if (!desired.value) co_return;
  sync::Record record = link.inventory.record_of(key_);
  record.removal_hooks = sync::removal_hooks_among(*desired.value);
  co_await link.inventory.save(key_, std::move(record));
}

/// True once they are all gone.
net::Task<bool> ApplicationWorker::remove_objects(Pass& pass, ClusterLink& link, fleet::SyncOptions options) {
  if (!may_start(pass, fleet::Trigger::Removal)) co_return false;
  const bool skips_hooks = annotations_of(pass.application)[skip_hooks_annotation] == "true";
  link.claims.declare(key_, {});
  co_await link.inventory.load();
  const sync::HookRun last = link.inventory.record_of(key_).run;
  if (last.removal && last.state == sync::HookRun::State::Failed && !skips_hooks) {
    if (net::now() < no_sync_before_) {
      pass.status.add_condition("DeletionError", last.failure);
      wake_at(no_sync_before_);
      co_return false;
    }
    co_await renew_removal_hooks(link);
  }

  auto planned = co_await plan_with_claims(link, [&] { return plan_removal(link, key_, options); });
  if (!planned) {
    pass.abandon();
    co_return false;
  }
  sync::ApplicationPlan& plan = *planned;
  if (skips_hooks) plan.run = {};
  check_removal_hooks(plan);
  const bool deletes = std::ranges::count(plan.steps, sync::Action::Delete, &sync::Step::action) > 0;
  if (const std::string successor = deletes ? unreleased_successor(pass.application) : ""; !successor.empty()) {
    pass.status.add_condition("ReleaseWarning", fmt::format("its objects stay until {} has its turn", successor));
    wake_at(net::now() + look_again_after);
    co_return false;
  }
  const std::string heir = keep_until_taken(plan, link, services_.store.objects());
  if (!heir.empty()) {
    const Time asked = parse_time(pass.application["metadata"]["deletionTimestamp"].text()).value_or(Time());
    const bool is_slow = current_time() > asked + look_again_after;
    if (is_slow)
      pass.status.add_condition(deferred_condition,
                                fmt::format("it stays until Application {} has taken its objects over", heir));
    wake_at(net::now() + (is_slow ? look_again_after : 1s));
  }
  const bool held = co_await review_holds(pass, plan);
  const sync::Applied applied = co_await carry_out(link, plan);
  if (applied.run.state == sync::HookRun::State::Failed) {
    pass.status.add_condition("DeletionError", applied.run.failure);
    wake_at(no_sync_before_ = net::now() + std::max<Duration>(failures_.next(), shortest_wait_for_hooks));
    co_return false;
  }
  if (applied.state == State::Failed) throw Error({}, "{}", describe_errors(applied.diagnostics));
  pass.status.set_compared({}, plan, &applied, link.live);
  co_return !held && heir.empty() && applied.state == State::Done;
}

}  // namespace drover::hub
