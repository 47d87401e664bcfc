#include "sync/pruner.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"
#include "sync/desired.hpp"
#include "sync/exclusions.hpp"
#include "sync/guards.hpp"
#include "sync/lock_policy.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

bool is_application(const Step& step) {
  return step.id.type.is("argoproj.io", "Application");
}

std::string confirmation_hold(bool removal) {
  return fmt::format("the sync option {} asks for that", removal ? "Delete" : "Prune");
}

std::string resource_policy_of(const Value& object) {
  return to_lower(trim(annotations_of(object)["helm.sh/resource-policy"].text()));
}

/// A reason to hold its deletion if an annotation looks like a misspelt protection, or "".
std::string doubtful_protection(const Value& object) {
  static const RE2 speaks_of_deleting("(?i)prune|delete");
  static const RE2 understood("(Prune|Delete)=(true|false|confirm)|Prune(Last|PropagationPolicy)=\\w+");
  const auto doubt = [](std::string_view key) { return fmt::format("its annotation {} may be meant to keep it", key); };
  if (!resource_policy_of(object).empty()) return doubt("helm.sh/resource-policy");
  for (const auto& [key, options] : annotations_of(object).entries()) {
    if (!key.text().starts_with("argo") || !contains(key.text(), "/sync-opt")) continue;
    for (const std::string_view option : split(options.text(), ',')) {
      const bool counts = key == "argocd.argoproj.io/sync-options" && RE2::FullMatch(trim(option), understood);
      if (!counts && RE2::PartialMatch(option, speaks_of_deleting)) return doubt(key.text());
    }
  }
  return "";
}

/// An object's own option wins over its application's. `Delete=true` does not: the application's objects may be
/// preserved for reasons that are not its own.
OnRemoval deletion_rule(const Value& object, const fleet::SyncOptions& options, bool removal) {
  const std::string option = removal ? "Delete=" : "Prune=";
  if (has_sync_option(object, option + "false") || resource_policy_of(object) == "keep") return OnRemoval::Keep;
  if (has_sync_option(object, option + "confirm")) return OnRemoval::Confirm;
  if (has_sync_option(object, option + "true") && !removal) return OnRemoval::Delete;
  if (removal ? options.never_delete : options.never_prune) return OnRemoval::Keep;
  return (removal ? options.confirm_delete : options.confirm_prune) ? OnRemoval::Confirm : OnRemoval::Delete;
}

class Pruner {
 public:
  Pruner(Session& session, ApplicationPlan& plan, bool prune) : session_(session), plan_(plan), prune_(prune) {}

  net::Task<> run(std::function<bool(const ObjectId&)> selects) {
    Record leftover = session_.inventory.record_of(plan_.key);
    for (const Step& step : plan_.steps) {
      leftover.objects.erase(step.id);
      if (step.live.is_map()) declared_uids_.emplace(uid_of(step.live));
    }
    std::vector<Step> steps;
    steps.reserve(leftover.objects.size());
    for (const auto& [id, item] : leftover.objects) {
      if (!plan_.removal && (!item.hook.empty() || !selects(id) || is_claimed_in_doubt(id))) continue;
      steps.push_back(
          {.action = Action::Release, .id = id, .resource = {id.type, item.version}, .is_hook = !item.hook.empty()});
    }
    co_await net::for_each(steps, [this](Step& step) { return decide(step); });
    co_await spare_essentials(session_, plan_, steps);
    hold_mass_removal(steps);

    std::set<ObjectId> going;
    for (const Step& step : steps) {
      if (step.writes()) going.insert(step.id);
    }
    co_await net::for_each(steps, [&](Step& step) { return guard(step, going); });
    std::ranges::move(steps, std::back_inserter(plan_.steps));
  }

 private:
  /// Such a claim may be a dry run's or a rollback's. To release the object for it would leave it to nobody.
  bool is_claimed_in_doubt(const ObjectId& id) const {
    const auto claimants = session_.claims.claimants(id);
    const auto is_in_doubt = [&](const std::string& claimant) { return session_.claims.doubts().contains(claimant); };
    return !claimants.empty() && std::ranges::all_of(claimants, is_in_doubt);
  }

  /// Null only if the server says that this object, or its whole kind, does not exist.
  net::Task<Value> read(Step& step) {
    for (int tries = 1;; ++tries) {
      const auto resource = co_await session_.discovery.find_any(step.id.type, step.resource.version);
      if (!resource) co_return Value();
      step.resource = *resource;
      try {
        co_return co_await session_.client.get(resource->path(step.id.ns, step.id.name));
      } catch (const kube::ApiError& error) {
        if (error.not_found() && error.status["details"]["name"] == step.id.name) co_return Value();
        if (!error.not_found() || tries == 2) throw;
      }
      session_.discovery.forget(*resource);  // an upgrade may have taken this version away
    }
  }

  net::Task<> decide(Step& step) {
    if (!session_.claims.claimants(step.id).empty() || is_excluded(session_, plan_.key, step.id.type)) co_return;
    const Value live = co_await read(step);
    // Some objects are served by two API groups, and may only have changed from one to the other.
    if (owner_of(live) != plan_.key || declared_uids_.contains(std::string(uid_of(live)))) co_return;
    co_await session_.live.read(step.resource);
    // An application that was in doubt may have claimed it meanwhile, and is then no longer a reason to hold it.
    if (!session_.claims.claimants(step.id).empty()) co_return;

    step.live = live;
    step.wave = fleet::wave_or_zero(live);
    const OnRemoval rule = deletion_rule(live, plan_.options, plan_.removal);
    // An Application that deleted itself would take all that it manages along.
    const bool is_itself = is_application(step) && fleet::key_of(live) == plan_.key;
    if (is_terminating(live) && !is_itself) {
      step.action = Action::Await;
    } else if (is_scale_lock(step.id)) {
      step.action = Action::Delete;  // it is drover's own, and would keep an unlocked workload from being scaled
    } else if (is_itself || rule == OnRemoval::Keep || !prune_) {
      step.action = plan_.removal ? Action::Release : Action::Retain;
    } else {
      step.action = Action::Delete;
      step.hold =
          rule == OnRemoval::Confirm ? confirmation_hold(plan_.removal) : possible_heir(session_, step.id, plan_.key);
      step.add_hold(doubtful_protection(live));
    }
  }

  /// A parent's Applications are guarded as a set's are.
  void hold_mass_removal(std::vector<Step>& steps) const {
    const auto goes = [](const Step& step) { return step.action == Action::Delete && is_application(step); };
    const size_t going = std::ranges::count_if(steps, goes);
    const size_t total = going + std::ranges::count_if(plan_.steps, is_application);
    for (Step& step : steps) {
      if (is_mass_removal(going, total) && goes(step))
        step.hold = fmt::format("{} of {} Applications would go at once", going, total);
    }
  }

  net::Task<> guard(Step& step, const std::set<ObjectId>& going) {
    if (step.action != Action::Delete) co_return;
    Collateral collateral = co_await collateral_of(session_, step.live, going);
    step.add_hold(collateral.reason);
    step.takes_along = std::move(collateral.objects);
  }

  Session& session_;
  ApplicationPlan& plan_;
  bool prune_;
  std::set<std::string> declared_uids_;
};

}  // namespace

bool is_protected(const Value& object, const fleet::SyncOptions& options, bool removal) {
  return deletion_rule(object, options, removal) == OnRemoval::Keep;
}

bool awaits_confirmation(const Step& step) {
  return !step.hold.empty() && (step.hold == confirmation_hold(true) || step.hold == confirmation_hold(false));
}

bool may_still_want(const Session& session, const std::string& application, const ObjectId& id) {
  const Record* record = session.inventory.find(application);
  const bool is_known = session.claims.knows(application) && !session.claims.doubts().contains(application);
  return !is_known && record != nullptr && record->objects.contains(id);
}

net::Task<> plan_pruning(Session& session, ApplicationPlan& plan, bool prune,
                         std::function<bool(const ObjectId&)> selects) {
  co_await Pruner(session, plan, prune).run(std::move(selects));
}

}  // namespace drover::sync
