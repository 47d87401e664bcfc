#include "sync/apply_gate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/dependencies.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;
using Deferrals = std::map<std::string, std::vector<FleetRestraints::key_type>>;

/// Under any of the cluster's names.
std::vector<fleet::Hold> holds_on(const ClusterPlan& plan, const Value& application, const fleet::HubObjects& hub,
                                  const fleet::Clusters& clusters, Time now) {
  std::vector<std::string> names = plan.aliases;
  names.push_back(plan.cluster);
  std::vector<fleet::Hold> holds;
  for (const std::string& name : names) {
    for (fleet::Hold& hold : fleet::holds_over(application, clusters.named(name), hub, clusters.hub_namespace(), now)) {
      if (std::ranges::count(holds, hold) == 0) holds.push_back(std::move(hold));
    }
  }
  return holds;
}

/// The given objects that belong to no application are how a hold in the files is set and lifted.
bool may_be_stopped(const ApplicationPlan& plan) {
  return !plan.key.empty() && !fleet::site::is_site_key(plan.key) &&
         (plan.writes() || std::ranges::any_of(plan.steps, &Step::is_change));
}

std::string describe(const Deferrals::value_type& deferral, std::string_view fate) {
  const auto& [reason, names] = deferral;
  const auto& [cluster, application] = *std::ranges::min_element(names);
  return fmt::format("Application {} on cluster {}{} {}: {}", application, cluster,
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "", fate, reason);
}

/// The first of the record's objects that is not healthy, in words.
net::Task<std::pair<Health::Status, std::string>> ailment_in(Session& session, Record record) {
  for (const auto& [id, item] : record.objects) {
    if (!item.hook.empty()) continue;
    const std::optional<kube::Resource> resource = co_await session.discovery.find_any(id.type, item.version);
    if (!resource || !resource->collectable) continue;
    co_await session.live.follow(*resource);
    const Observed* seen = session.live.find(*resource, id);
    if (seen == nullptr || !seen->health || seen->health->status == Health::Status::Healthy) continue;
    co_return {seen->health->status, fmt::format("is {}, in its {}", to_string(seen->health->status), to_string(id))};
  }
  co_return {Health::Status::Healthy, ""};
}

}  // namespace

fleet::Trigger trigger_of(const ApplicationPlan& plan) {
  if (plan.removal) return fleet::Trigger::Removal;
  return plan.delivers_change() || plan.runs_hooks() ? fleet::Trigger::Change : fleet::Trigger::Heal;
}

fleet::Restraints PlannedRestraints::all() const {
  fleet::Restraints restraints = declared;
  restraints.holds.insert(restraints.holds.end(), stored.begin(), stored.end());
  return restraints;
}

FleetRestraints plan_restraints(const fleet::Expansion& expansion, const fleet::HubObjects& stored,
                                const std::vector<ClusterPlan>& plans, Time now) {
  FleetRestraints all;
  renew_holds(all, plans, stored, expansion.clusters.hub_namespace(), now);
  for (const ClusterPlan& cluster : plans) {
    const auto is_planned = [&](const std::string& key) {
      const auto plan = std::ranges::find(cluster.applications, key, &ApplicationPlan::key);
      return plan != cluster.applications.end() && !plan->removal && !has_errors(plan->diagnostics);
    };
    for (const ApplicationPlan& plan : cluster.applications) {
      if (!may_be_stopped(plan)) continue;
      const fleet::ExpandedApplication* one = find_application(expansion, plan.key);
      PlannedRestraints& planned = all[{cluster.cluster, plan.key}];
      fleet::Restraints& declared = planned.declared;
      declared.holds =
          holds_on(cluster, one == nullptr ? Value() : one->object, expansion.hub, expansion.clusters, now);
      std::erase_if(declared.holds,
                    [&](const fleet::Hold& hold) { return std::ranges::count(planned.stored, hold) > 0; });
      if (one == nullptr || !one->target || plan.removal) continue;
      declared.windows = fleet::windows_for(one->target->project.windows(), one->object, &one->target->cluster);
      declared.dependencies = fleet::dependencies_of(one->object);
      for (const std::string& key : declared.dependencies) {
        if (find_application(expansion, key) != nullptr && !is_planned(key)) planned.unplanned.insert(key);
      }
    }
  }
  std::erase_if(all, [](const auto& entry) { return entry.second.declared.empty() && entry.second.stored.empty(); });
  return all;
}

void renew_holds(FleetRestraints& restraints, const std::vector<ClusterPlan>& plans, const fleet::HubObjects& stored,
                 const std::string& hub_namespace, Time now) {
  const fleet::Clusters clusters(stored, hub_namespace);
  for (const ClusterPlan& cluster : plans) {
    for (const ApplicationPlan& plan : cluster.applications) {
      if (!may_be_stopped(plan)) continue;
      const size_t slash = plan.key.find('/');
      const Value* application =
          stored.find(fleet::HubKind::Application, plan.key.substr(0, slash), plan.key.substr(slash + 1));
      restraints[{cluster.cluster, plan.key}].stored =
          holds_on(cluster, application == nullptr ? Value() : *application, stored, clusters, now);
    }
  }
}

Diagnostics forecast_deferrals(const FleetRestraints& restraints, const std::vector<ClusterPlan>& plans, Time now) {
  Deferrals deferrals;
  for (const ClusterPlan& cluster : plans) {
    for (const ApplicationPlan& plan : cluster.applications) {
      const auto found = restraints.find({cluster.cluster, plan.key});
      if (found == restraints.end() || !plan.writes()) continue;
      const fleet::Clearance clearance = fleet::clear_sync(found->second.all(), {trigger_of(plan), now});
      if (!clearance.is_granted()) deferrals[clearance.refusal].push_back(found->first);
    }
  }
  Diagnostics warnings;
  for (const auto& deferral : deferrals)
    warnings.push_back(warning_at("deferred", {}, "{}", describe(deferral, "must wait")));
  return warnings;
}

ApplyGate::ApplyGate(Sessions& sessions, const std::vector<ClusterPlan>& plans, Options options)
    : sessions_(sessions), options_(std::move(options)) {
  for (const ClusterPlan& cluster : plans) {
    for (const ApplicationPlan& plan : cluster.applications) {
      if (plan.writes()) pending_.emplace(cluster.cluster, plan.key);
    }
  }
}

fleet::Trigger ApplyGate::trigger_for(const ApplicationPlan& plan) const {
  return options_.is_manual ? fleet::Trigger::Manual : trigger_of(plan);
}

fleet::Clearance ApplyGate::clear(const std::string& cluster, const ApplicationPlan& plan) const {
  const auto found = options_.restraints.find({cluster, plan.key});
  if (found == options_.restraints.end() || !plan.writes()) return {};
  fleet::Restraints restraints = found->second.all();
  const auto unreadiness = [&](const std::string& key) {
    if (found->second.unplanned.contains(key)) return std::string("has an error");
    return unready_.contains({cluster, key}) ? unready_.at({cluster, key}) : "";
  };
  return fleet::clear_sync(restraints,
                           {.trigger = trigger_for(plan), .now = current_time(), .unreadiness = unreadiness});
}

net::Task<std::string> ApplyGate::pass(ClusterPlan part, Apply apply) {
  const auto dependents = std::ranges::stable_partition(part.applications, [&](const ApplicationPlan& plan) {
    const auto found = options_.restraints.find({part.cluster, plan.key});
    return found == options_.restraints.end() || found->second.declared.dependencies.empty() ||
           trigger_for(plan) != fleet::Trigger::Change || !clear(part.cluster, plan).is_granted();
  });
  std::string errors;
  net::Scope work;
  for (ApplicationPlan& plan : dependents) {
    ClusterPlan alone{.cluster = part.cluster, .server = part.server, .identity = part.identity};
    alone.applications.push_back(std::move(plan));
    work.spawn(apply_dependent(std::move(alone), apply, errors));
  }
  part.applications.erase(dependents.begin(), dependents.end());
  work.spawn(apply_cleared(std::move(part), apply, false, errors));
  co_await work.join();
  co_return errors;
}

net::Task<> ApplyGate::apply_cleared(ClusterPlan part, const Apply& apply, bool has_waited, std::string& errors) {
  std::vector<Name> names;
  std::set<Name> deferred;
  std::erase_if(part.applications, [&](const ApplicationPlan& plan) {
    const Name& name = names.emplace_back(part.cluster, plan.key);
    const fleet::Clearance clearance = clear(part.cluster, plan);
    if (clearance.is_granted()) return false;
    deferred_[errors = clearance.refusal].push_back(name);
    deferred.insert(name);
    return true;
  });
  const std::string failures = co_await apply(std::move(part), has_waited);
  if (!failures.empty()) errors = failures;
  for (const Name& name : names) {
    const bool has_failed = deferred.contains(name) || (!failures.empty() && !succeeded_.contains(name));
    if (pending_.erase(name) > 0 && has_failed) failed_.insert(name);
  }
  changed_.notify();
}

net::Task<> ApplyGate::apply_dependent(ClusterPlan part, const Apply& apply, std::string& errors) {
  for (const std::string& key :
       options_.restraints.at({part.cluster, part.applications.front().key}).declared.dependencies) {
    std::string problem;
    try {
      problem = co_await await_dependency(part, key);
    } catch (const std::exception& error) {
      problem = fmt::format("cannot be looked at: {}", error.what());
    }
    unready_[{part.cluster, key}] = problem;
    if (!problem.empty()) break;
  }
  co_await apply_cleared(std::move(part), apply, true, errors);
}

net::Task<std::string> ApplyGate::await_dependency(const ClusterPlan& part, std::string key) {
  const Name name(part.cluster, key);
  // A rollout may never give it its turn. The time counts from the last progress, so that a chain may be long.
  const auto is_pending = [&] { return pending_.contains(name); };
  for (size_t left = 0; is_pending() && std::exchange(left, pending_.size()) != pending_.size();)
    co_await changed_.wait_until([&] { return !is_pending(); }, net::now() + 2 * options_.patience + 10s);
  if (is_pending() || failed_.contains(name)) co_return "was not applied";

  Session& session =
      *sessions_.open({.name = part.cluster, .server = part.server, .is_hub = part.cluster == fleet::hub_name});
  co_await session.inventory.load();
  if (session.inventory.find(key) == nullptr) co_return "is not on the cluster";
  for (const net::Instant deadline = net::now() + options_.patience;;) {
    const auto [status, ailment] = co_await ailment_in(session, session.inventory.record_of(key));
    if (ailment.empty() || status == Health::Status::Degraded || net::now() >= deadline) co_return ailment;
    co_await session.live.changes().wait(std::min(deadline, net::now() + 1s));
  }
}

Diagnostics ApplyGate::diagnostics() const {
  Diagnostics errors;
  for (const auto& deferral : deferred_) {
    errors.push_back(
        {.message = describe(deferral, "left unchanged"),
         .hint = options_.is_manual ? "" : "--manual goes past holds, dependencies, and windows with manualSync"});
  }
  return errors;
}

}  // namespace drover::sync
