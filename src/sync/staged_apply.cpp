#include "sync/staged_apply.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;
using Phase = fleet::Verdict::Phase;
using State = fleet::Standing::State;

bool has_health(const kube::Resource& resource, const fleet::Settings& settings) {
  return !resource.plural.empty() && resource.collectable &&
         may_have_health(resource.type, resource.api_version(), settings);
}

/// Finds clusters by any of their names, and applications by key.
struct PlanIndex {
  explicit PlanIndex(const std::vector<ClusterPlan>& plans) {
    for (const ClusterPlan& cluster : plans) {
      clusters[cluster.cluster] = &cluster;
      for (const std::string& alias : cluster.aliases) clusters[alias] = &cluster;
      for (const ApplicationPlan& plan : cluster.applications) {
        if (!plan.removal) applications[plan.key] = &plan;
      }
    }
  }

  std::map<std::string, const ClusterPlan*, std::less<>> clusters;
  std::map<std::string, const ApplicationPlan*> applications;
};

/// Empty if the run leaves its cluster out.
std::optional<PlannedRollout::Member> describe(const fleet::ExpandedApplication* one, const PlanIndex& index,
                                               const fleet::Settings& settings) {
  if (one == nullptr) return PlannedRollout::Member{.problem = "two owners yield it"};
  PlannedRollout::Member member{.problem = describe_errors(one->rendered.diagnostics)};
  if (!one->target) return member;
  const auto found = index.clusters.find(one->target->cluster.id());
  if (found == index.clusters.end()) return member.problem.empty() ? std::nullopt : std::optional(member);
  const ClusterPlan& cluster = *found->second;
  const auto plan = index.applications.find(fleet::key_of(one->object));
  member.cluster = cluster.cluster;
  member.is_offline = cluster.identity.empty();
  if (plan == index.applications.end()) {
    if (member.problem.empty()) member.problem = describe_errors(cluster.diagnostics);
    if (member.problem.empty()) member.problem = "it could not be planned";
    return member;
  }
  member.problem = describe_errors(plan->second->diagnostics);
  for (const Step& step : plan->second->steps) {
    if (step.is_declared() && has_health(step.resource, settings)) member.watched.emplace_back(step.resource, step.id);
  }
  return member;
}

fleet::Standing health_in(const LiveState& live, const PlannedRollout::Member& member) {
  fleet::Standing standing{State::Healthy};
  for (const auto& [resource, id] : member.watched) {
    const Observed* seen = live.find(resource, id);
    const Health health = seen == nullptr ? Health{Health::Status::Missing} : seen->health.value_or(Health());
    if (health.status == Health::Status::Healthy) continue;
    standing = {health.status == Health::Status::Degraded ? State::Failed : State::Updating,
                {},
                fmt::format("{} is {}{}{}", to_string(id), to_string(health.status), health.message.empty() ? "" : ": ",
                            health.message)};
    if (standing.state == State::Failed) break;
  }
  return standing;
}

/// By the waves of an Application and its owners, from the top down.
using Descendants = std::map<std::vector<int>, std::vector<const fleet::ExpandedApplication*>>;

/// By the topmost Application above them.
std::map<std::string, Descendants> descendants_in(const fleet::Expansion& expansion) {
  std::map<std::string, int> waves;
  for (const Value& object : expansion.hub_objects) {
    const int wave = fleet::wave_or_zero(object);
    if (wave != 0) waves[fleet::owner_name(object)] = wave;
  }
  std::map<std::string, Descendants> families;
  for (const fleet::ExpandedApplication& one :
       waves.empty() ? std::span<const fleet::ExpandedApplication>() : expansion.applications) {
    fleet::Lineage line = one.lineage;
    line.push_back(fleet::owner_name(one.object));
    line.erase(line.begin(), std::ranges::find_if_not(line, fleet::is_set));
    if (line.size() < 2) continue;
    std::vector<int> place(fleet::max_nesting + 1);
    for (size_t depth = 1; depth < std::min(line.size(), place.size()); ++depth) {
      // A set makes all of its Applications at once.
      if (!fleet::is_set(line[depth - 1])) place[depth] = waves[line[depth]];
    }
    families[line.front()][place].push_back(&one);
  }
  return families;
}

/// A command stores no child Application, so the waves of a parent's children become the steps of a rollout.
void add_child_waves(const fleet::Expansion& expansion, const PlanIndex& index, std::vector<PlannedRollout>& rollouts) {
  const auto writes = [&](const std::string& key) {
    return index.applications.contains(key) && index.applications.at(key)->writes();
  };
  for (const auto& [parent, descendants] : descendants_in(expansion)) {
    PlannedRollout planned{.set = parent};
    std::vector<fleet::Rollout::Step>& steps = planned.rollout.steps;
    for (const auto& [place, applications] : descendants) {
      fleet::Rollout::Step& step = steps.emplace_back(fleet::Rollout::Step{.max_update = applications.size()});
      for (const fleet::ExpandedApplication* one : applications) {
        auto member = describe(one, index, expansion.settings);
        if (member) planned.members.emplace(step.members.emplace_back(fleet::key_of(one->object)), std::move(*member));
      }
    }
    while (!steps.empty() && std::ranges::none_of(steps.back().members, writes)) steps.pop_back();
    if (steps.size() < 2) continue;
    // Nothing waits for the health of the last.
    for (const std::string& key : steps.back().members) planned.members.at(key).watched.clear();
    rollouts.push_back(std::move(planned));
  }
}

std::string subject_of(const PlannedRollout& planned) {
  constexpr std::string_view parent = "Application/";
  return planned.set.starts_with(parent) ? "the waves of Application " + planned.set.substr(parent.size())
                                         : "ApplicationSet " + planned.set;
}

}  // namespace

std::vector<PlannedRollout> plan_rollouts(const fleet::Expansion& expansion, const std::vector<ClusterPlan>& plans) {
  std::vector<PlannedRollout> rollouts;
  const PlanIndex index(plans);
  for (const auto& [name, owner] : expansion.owners) {
    if (!owner.rollout) continue;
    PlannedRollout planned{.set = name.substr(name.find('/') + 1), .rollout = *owner.rollout};
    const std::string prefix = planned.set.substr(0, planned.set.find('/') + 1);
    planned.rollout.absent.clear();
    bool writes = false;
    const auto add = [&, &absent = owner.rollout->absent](std::string& key) {
      const bool is_absent = absent.contains(key);
      key.insert(0, prefix);
      if (is_absent) {
        planned.rollout.absent.insert(key);
      } else if (auto member = describe(find_application(expansion, key), index, expansion.settings)) {
        planned.members.emplace(key, std::move(*member));
        writes = writes || (index.applications.contains(key) && has_work(*index.applications.at(key)));
      }
    };
    for (fleet::Rollout::Step& step : planned.rollout.steps) std::ranges::for_each(step.members, add);
    std::ranges::for_each(planned.rollout.unselected, add);
    if (writes) rollouts.push_back(std::move(planned));
  }
  add_child_waves(expansion, index, rollouts);
  return rollouts;
}

/// Takes one set through its steps. It knows nothing of earlier runs, so a soak counts from this one.
class StagedApplier::Driver {
 public:
  Driver(StagedApplier& applier, PlannedRollout& planned) : applier_(applier), planned_(planned) {
    std::map<std::string, ClusterPlan*> by_name;
    for (ClusterPlan& cluster : applier.plans_) by_name[cluster.cluster] = &cluster;
    std::erase_if(planned.members, [&](const auto& entry) {
      return !entry.second.cluster.empty() && !by_name.contains(entry.second.cluster);
    });
    for (const auto& [key, member] : planned.members) {
      fleet::Standing& standing = standings_[key];
      if (!member.problem.empty()) {
        standing = {member.is_offline ? State::Offline : State::Failed, {}, member.problem};
        continue;
      }
      ClusterPlan& cluster = *by_name.at(member.cluster);
      ClusterPlan& part =
          parts_[key] = {.cluster = cluster.cluster, .server = cluster.server, .identity = cluster.identity};
      const auto plan = std::ranges::find(cluster.applications, key, &ApplicationPlan::key);
      if (plan == cluster.applications.end()) continue;
      if (std::ranges::any_of(plan->steps, [](const Step& step) { return !step.hold.empty(); })) {
        incomplete_.insert(key);
      }
      if (!plan->writes()) continue;
      standing.state = State::Waiting;
      ++waiting_;
      part.applications.push_back(std::move(*plan));
      cluster.applications.erase(plan);
    }
    // A new Application may be an old one renamed, whose objects must then stay until its turn.
    const auto take_along = [&](const std::string& key) {
      const auto part = parts_.find(key);
      if (part == parts_.end() || part->second.applications.empty() || part->second.applications.front().listed) return;
      std::vector<ApplicationPlan>& rest = by_name.at(part->second.cluster)->applications;
      const auto going = std::ranges::stable_partition(rest, [&](const ApplicationPlan& plan) {
        return !plan.removal || plan.lineage.empty() || plan.lineage.back() != "ApplicationSet/" + planned.set;
      });
      std::ranges::move(going, std::back_inserter(part->second.applications));
      rest.erase(going.begin(), going.end());
    };
    std::ranges::for_each(planned.rollout.unselected, take_along);
    for (size_t step = planned.rollout.steps.size(); step-- > 0;) {
      std::ranges::for_each(planned.rollout.steps[step].members, take_along);
    }
  }

  net::Task<> run() {
    if (waiting_ == 0) co_return;
    const std::string cut = fit_steps();
    fleet::Rollout& rollout = planned_.rollout;
    if (rollout.timeout == 0s)
      rollout.timeout = std::max(1s, std::chrono::ceil<std::chrono::seconds>(applier_.options_.patience));
    fleet::Verdict verdict;
    for (;;) {
      if (waiting_ == 0) rollout.soak = 0s;
      verdict = fleet::decide(rollout, [this](const std::string& key) { return standings_[key]; }, current_time());
      if (verdict.phase != Phase::Judging && verdict.phase != Phase::Progressing) break;
      applier_.options_.on_waiting(planned_.set, "its rollout, whose " + verdict.message);
      for (const std::string& key : verdict.release) applying_.spawn(release(key));
      if (!verdict.release.empty()) continue;
      co_await changed_.wait(net::now() + 1s);
      co_await net::pause(Duration(standings_.size() / 20));
    }
    co_await applying_.join();
    if (verdict.phase == Phase::Complete && waiting_ == 0) co_return;
    const bool needs_person = verdict.phase == Phase::Complete || verdict.phase == Phase::Manual;
    applier_.diagnostics_.push_back(
        {.message =
             fmt::format("{}: {}. {} left unchanged", subject_of(planned_),
                         verdict.phase == Phase::Complete ? cut : verdict.message, count_of(waiting_, "Application")),
         .hint = needs_person ? "to sync one by hand, apply with --cluster NAME --approve" : ""});
  }

 private:
  /// Leaves out what this run cannot see and what needs no watching. Answers why some may stay unchanged.
  std::string fit_steps() {
    fleet::Rollout& rollout = planned_.rollout;
    const auto is_unseen = [&](const std::string& key) {
      return !planned_.members.contains(key) && !rollout.absent.contains(key);
    };
    const auto has_unseen = [&](const fleet::Rollout::Step& step) {
      return std::ranges::any_of(step.members, is_unseen);
    };
    auto last = std::ranges::find_if(rollout.steps, has_unseen) - rollout.steps.begin();
    const bool is_partial = last < std::ssize(rollout.steps);
    std::string cut =
        is_partial ? fmt::format("the run leaves out clusters of {}", rollout.describe(last)) : "some are in no step";
    if (applier_.manner_.is_approved && (is_partial || applier_.manner_.is_partial)) {
      rollout.paused = false;
      rollout.absent.clear();
      if (!rollout.unselected.empty()) rollout.steps.push_back({.members = rollout.unselected});
      for (fleet::Rollout::Step& step : rollout.steps) step.max_update = std::max<size_t>(step.max_update, 1);
      last = std::ssize(rollout.steps);
    }
    bool leads_to_change = false;
    for (auto index = std::ssize(rollout.steps); index-- > 0;) {
      std::vector<std::string>& members = rollout.steps[index].members;
      std::erase_if(members, is_unseen);
      const auto waits = [&](const std::string& key) { return standings_[key].state == State::Waiting; };
      leads_to_change = leads_to_change || (index <= last && std::ranges::any_of(members, waits));
      if (!leads_to_change) members.clear();
      for (const std::string& key : members) {
        if (parts_.contains(key) && !waits(key)) watching_.spawn(watch(key));
      }
    }
    return cut;
  }

  void note(const std::string& key, fleet::Standing standing) {
    fleet::Standing& known = standings_[key];
    standing.since = standing.state == known.state ? known.since : current_time();
    if (std::exchange(known, standing) != standing) changed_.notify();
  }

  net::Task<> release(std::string key) {
    --waiting_;
    note(key, {State::Updating, {}, "it is being applied"});
    // Its plan has waited for the earlier steps, so it is verified again.
    const PlanAge age = std::max(applier_.options_.age, PlanAge::Reviewed);
    std::string errors = co_await applier_.apply_part(parts_.at(key), age);
    if (errors.empty()) co_return watching_.spawn(watch(key));
    note(key, {State::Failed, {}, std::move(errors)});
  }

  net::Task<> watch(std::string key) {
    if (incomplete_.contains(key)) co_return note(key, {State::Failed, {}, "a change to it is held"});
    const PlannedRollout::Member& member = planned_.members.at(key);
    const ClusterPlan& part = parts_.at(key);
    for (;;) {
      try {
        Session& session = *applier_.sessions_.open(
            {.name = part.cluster, .server = part.server, .is_hub = part.cluster == fleet::hub_name});
        for (const auto& watched : member.watched) co_await session.live.follow(watched.first);
        note(key, health_in(session.live, member));
        co_await session.live.changes().wait(net::now() + 5s);
        continue;
      } catch (const std::exception& error) {
        const bool is_offline = dynamic_cast<const kube::Unreachable*>(&error) != nullptr;
        note(key, {is_offline ? State::Offline : State::Failed, {}, error.what()});
      }
      co_await net::pause(5s);
    }
  }

  StagedApplier& applier_;
  PlannedRollout& planned_;
  std::map<std::string, ClusterPlan> parts_;  ///< each with that Application if it writes, and any that it replaces
  std::map<std::string, fleet::Standing> standings_;
  std::set<std::string> incomplete_;
  size_t waiting_ = 0;
  net::Signal changed_;
  net::Scope watching_;
  net::Scope applying_;
};

StagedApplier::StagedApplier(Sessions& sessions, std::vector<ClusterPlan> plans, std::vector<PlannedRollout> rollouts,
                             FleetApplyOptions options, Manner manner)
    : sessions_(sessions),
      plans_(std::move(plans)),
      rollouts_(std::move(rollouts)),
      options_(std::move(options)),
      manner_(std::move(manner)),
      gate_(sessions, plans_, {std::move(manner_.restraints), manner_.is_manual, options_.patience}) {
  options_.on_success = std::bind_front(&ApplyGate::note_success, &gate_);
}

net::Task<> StagedApplier::run() {
  std::list<Driver> drivers;
  for (PlannedRollout& rollout : rollouts_) drivers.emplace_back(*this, rollout);
  std::map<std::string, RemovalSteps> removals = take_ordered_removals(plans_);
  net::Scope work;
  for (ClusterPlan& cluster : plans_) work.spawn(net::discard(apply_part(std::move(cluster), options_.age)));
  for (Driver& driver : drivers) work.spawn(driver.run());
  for (auto& [set, steps] : removals) work.spawn(remove_in_order(set, std::move(steps)));
  co_await work.join();
}

net::Task<> StagedApplier::remove_part(ClusterPlan part, bool& is_clear) {
  for (const ApplicationPlan& plan : part.applications) {
    if (has_errors(plan.diagnostics) || !plan.hold_token().empty()) is_clear = false;
  }
  const std::string errors = co_await apply_part(std::move(part), std::max(options_.age, PlanAge::Reviewed));
  if (!errors.empty()) is_clear = false;
}

net::Task<> StagedApplier::remove_in_order(std::string set, RemovalSteps steps) {
  bool is_clear = true;
  size_t left = 0;
  for (auto& [step, parts] : steps) {
    if (is_clear) {
      co_await net::for_each(parts, [&](ClusterPlan& part) { return remove_part(std::move(part), is_clear); });
      continue;
    }
    for (const ClusterPlan& part : parts) left += std::ranges::count_if(part.applications, &ApplicationPlan::writes);
  }
  if (left == 0) co_return;
  diagnostics_.push_back(
      {.message = fmt::format("{} deletes in reverse order, and a later step is not gone. {} left unchanged", set,
                              count_of(left, "Application"))});
}

net::Task<std::string> StagedApplier::apply_part(ClusterPlan part, PlanAge age) {
  return gate_.pass(std::move(part), [this, age](ClusterPlan cleared, bool has_waited) {
    return apply_cleared(std::move(cleared), has_waited ? std::max(age, PlanAge::Reviewed) : age);
  });
}

net::Task<std::string> StagedApplier::apply_cleared(ClusterPlan part, PlanAge age) {
  const net::Semaphore::Permit turn = co_await turns_.try_emplace(part.cluster, 1).first->second.acquire();
  FleetApplyOptions options = options_;
  options.age = age;
  std::vector<ClusterPlan> parts;
  parts.push_back(std::move(part));
  FleetApplier& applier = appliers_.emplace_back(sessions_, std::move(parts), std::move(options));
  co_await applier.run();
  co_return describe_errors(applier.diagnostics());
}

net::Task<> StagedApplier::release_locks() {
  return net::for_each(appliers_, [](FleetApplier& applier) { return applier.release_locks(); });
}

Diagnostics StagedApplier::diagnostics() const {
  Diagnostics all;
  for (const FleetApplier& applier : appliers_) append(all, applier.diagnostics());
  append(all, gate_.diagnostics());
  append(all, diagnostics_);
  return all;
}

}  // namespace drover::sync
