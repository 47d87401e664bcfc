#include "sync/fleet_apply.hpp"

#include <algorithm>

#include "sync/applier.hpp"
#include "sync/preconditions.hpp"
#include "sync/refusal.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

bool was_idle(const ApplicationPlan& plan) {
  return plan.is_idle(plan.listed ? &*plan.listed : nullptr);
}

/// A saved plan comes to a session that has seen nothing yet.
net::Task<> prepare(Session& session, const ClusterPlan& cluster) {
  const std::string identity = co_await identify(session);
  if (identity != cluster.identity) {
    throw Error(Diagnostic{.message = fmt::format("the plan was made for another cluster than the one at {}",
                                                  session.client.connection().server),
                           .hint = fmt::format("its namespace kube-system had the uid {}, and this one's has {}",
                                               cluster.identity, identity)});
  }
  co_await session.inventory.load();
  for (const ApplicationPlan& plan : cluster.applications) {
    for (const Step& step : plan.steps) {
      if (step.is_declared() && step.writes()) announce(session, step.desired);
    }
    for (const Step& hook : plan.hooks) announce(session, hook.desired);
  }
}

}  // namespace

bool has_work(const ApplicationPlan& plan) {
  return !has_errors(plan.diagnostics) && (!was_idle(plan) || !plan.hold_token().empty());
}

FleetApplier::FleetApplier(Sessions& sessions, std::vector<ClusterPlan> plans, FleetApplyOptions options)
    : sessions_(sessions), plans_(std::move(plans)), options_(std::move(options)) {
  for (ClusterPlan& cluster : plans_) {
    std::erase_if(cluster.applications,
                  [](const ApplicationPlan& plan) { return has_errors(plan.diagnostics) || was_idle(plan); });
  }
}

net::Task<> FleetApplier::run() {
  return net::for_each(plans_, [this](ClusterPlan& cluster) { return visit(cluster); });
}

net::Task<> FleetApplier::release_locks() {
  return net::for_each(locks_, [](ApplyLock& lock) { return lock.release(); });
}

net::Task<> FleetApplier::visit(ClusterPlan& cluster) {
  if (cluster.applications.empty()) co_return;
  ApplyLock* lock = nullptr;
  try {
    Session& session = *sessions_.open(
        {.name = cluster.cluster, .server = cluster.server, .is_hub = cluster.cluster == fleet::hub_name});
    if (options_.age == PlanAge::Saved) co_await prepare(session, cluster);
    if (options_.age == PlanAge::Reviewed) co_await session.inventory.reload();
    // This comes before the lock, which is a write too.
    if (options_.age != PlanAge::Fresh && !co_await verify(session, cluster)) co_return;
    lock = &locks_.emplace_back(session.client);
    const bool waited = co_await lock->acquire(options_.lock_patience, [&](const std::string& holder) {
      options_.on_waiting(cluster.cluster, "the lock of " + holder);
    });
    co_await lock->hold_during(apply_locked(session, cluster, waited));
  } catch (const std::exception& error) {
    diagnostics_.push_back(diagnose_cluster(error, cluster.cluster));
  }
  if (lock != nullptr) co_await lock->release();
}

/// Whether there is work left, and all of it may go ahead.
net::Task<bool> FleetApplier::verify(Session& session, ClusterPlan& cluster) {
  Diagnostics reasons = co_await recheck_all(session, cluster.applications);
  if (!reasons.empty()) reasons.back().hint = "nothing was changed on that cluster: make a new plan";
  append(diagnostics_, reasons);
  const auto is_idle = [&](const ApplicationPlan& plan) { return plan.is_idle(session.inventory.find(plan.key)); };
  co_return reasons.empty() && !std::ranges::all_of(cluster.applications, is_idle);
}

net::Task<> FleetApplier::apply_locked(Session& session, ClusterPlan& cluster, bool waited) {
  const bool overtaken = co_await session.inventory.reload();
  if ((overtaken || waited) && !co_await verify(session, cluster)) co_return;
  Results results;
  co_await net::for_each(cluster.applications,
                         [&](const ApplicationPlan& plan) { return apply_one(session, cluster, plan, results); });
  // Together they take one write for each shard. Losing them to a crash costs the next plan only dry runs.
  co_await net::for_each(results,
                         [&](auto& result) { return session.inventory.save(result.first, std::move(result.second)); });
}

net::Task<> FleetApplier::apply_one(Session& session, const ClusterPlan& cluster, const ApplicationPlan& plan,
                                    Results& results) {
  const Applied result =
      co_await apply(session, plan,
                     {.patience = options_.patience,
                      .conditional = options_.age == PlanAge::Saved,
                      .on_written = [&](const Step& step) { options_.on_written(cluster.cluster, step); },
                      .on_result = [&](std::optional<Record> record) { results[plan.key] = std::move(record); },
                      .on_waiting = [&](const std::string& reason) { options_.on_waiting(cluster.cluster, reason); }});
  append(diagnostics_, result.diagnostics);
  if (result.state != Applied::State::Waiting && result.state != Applied::State::Failed)
    options_.on_success(cluster.cluster, plan.key);
  if (result.state == Applied::State::Waiting) {
    diagnostics_.push_back(error_at({}, "{} on cluster {} is still waiting for {}", describe_owner(plan.key),
                                    session.name(), result.waiting_for));
  }
}

}  // namespace drover::sync
