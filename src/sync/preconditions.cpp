#include "sync/preconditions.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sync/drift.hpp"
#include "sync/guards.hpp"
#include "sync/takeover.hpp"
#include "sync/tracking.hpp"
#include "sync/yielded_fields.hpp"

namespace drover::sync {
namespace {

Diagnostic stale(const Session& session, const ObjectId& id, std::string_view what) {
  return {.message = fmt::format("the plan is stale on cluster {}: {}: {}", session.name(), to_string(id), what)};
}

/// The FieldsV1 set that applying the object would take, where no dry run has told. Lists count as wholes.
Value fields_in(const Value& object) {
  Value fields = Value::map();
  for (const auto& [key, value] : object.entries()) fields.set("f:" + key.string(), fields_in(value));
  return fields;
}

/// The annotations by which anybody can save an object from deletion.
Value protections() {
  const Value annotations = Value::map({{"argocd.argoproj.io/sync-options", ""}, {"helm.sh/resource-policy", ""}});
  return fields_in(Value::map({{"metadata", Value::map({{"annotations", annotations}})}}));
}

std::string creator_of(const Value& object) {
  const auto entries = object["metadata"]["managedFields"].items();
  const auto first = std::ranges::min_element(
      entries, {}, [](const Value& entry) { return std::pair(entry.contains("subresource"), entry["time"].text()); });
  return first == entries.end() ? "somebody" : (*first)["manager"].string();
}

/// Decides about one step.
class Recheck {
 public:
  Recheck(Session& session, const ApplicationPlan& plan, const std::set<ObjectId>& going, Step& step)
      : session_(session), plan_(plan), going_(going), step_(step) {}

  net::Task<Diagnostics> run() {
    co_await read();
    const bool is_same = !now_.is_null() && uid_of(now_) == uid_of(step_.live);
    if (now_.is_null() || (is_same && is_terminating(now_))) {
      co_await check_gone();
    } else if (is_terminating(now_)) {
      refuse("it is being deleted");
    } else if (step_.only_if_absent) {
      if (step_.patch.is_null()) step_.action = Action::Keep;
    } else if (step_.action == Action::Delete) {
      is_same ? co_await check_deletion() : refuse("it was deleted and made anew by " + creator_of(now_));
    } else {
      co_await check_write(is_same);
    }
    if (reasons_.empty()) step_.live = now_;
    co_return std::move(reasons_);
  }

 private:
  void refuse(std::string_view what) { reasons_.push_back(stale(session_, step_.id, what)); }

  net::Task<> read() {
    const auto resource =
        co_await (step_.action == Action::Delete ? session_.discovery.find_any(step_.id.type, step_.resource.version)
                                                 : session_.discovery.find(step_.id.type, step_.resource.version));
    served_ = resource.has_value();
    if (!resource) co_return;
    if (!step_.resource.plural.empty() || resource->namespaced) step_.resource = *resource;
    now_ = co_await (step_.live.is_null() ? session_.absence.find(*resource, step_.id)
                                          : session_.client.find(resource->path(step_.id.ns, step_.id.name)));
  }

  net::Task<> check_gone() {
    if (step_.action == Action::Delete) {
      step_.action = now_.is_null() ? Action::Release : Action::Await;
    } else if (step_.replaces()) {
      step_.action = Action::Create;
      step_.forced_by.clear();
    } else if (step_.action == Action::Update) {
      refuse(now_.is_null() ? "it was deleted" : "it is being deleted");
    } else if (!step_.predicted.is_null()) {
      // The dry run passed, so the kind and the namespace were there.
      if (!served_) co_return refuse("its kind is no longer served");
      if (step_.id.ns.empty()) co_return;
      const Value home = co_await session_.absence.find(kube::namespaces(), {kube::namespaces().type, "", step_.id.ns});
      if (home.is_null() || is_terminating(home)) refuse("its namespace was deleted");
    }
  }

  void compare(const std::vector<Value>& sets, const Value& expected, const std::vector<std::string>& exempt) {
    const Value comparable = with_fields_of(expected, now_, exempt);
    std::set<std::string> seen;
    for (const Value& fields : sets) {
      for (const auto& [path, owners] : changed_fields(fields, now_, comparable)) {
        if (!seen.insert(path).second) continue;
        // The server keeps no record of who removed a field.
        refuse(!owners.other.empty() ? fmt::format("{} was changed by {}", path, owners.other)
               : owners.drover       ? fmt::format("{} was changed by another run of drover", path)
                                     : fmt::format("{} was removed", path));
      }
    }
  }

  net::Task<> check_deletion() {
    std::vector<std::string> exempt = step_.yielded;
    exempt.emplace_back(replicas_pointer);
    compare({owned_fields(step_.live), protections()}, step_.live, exempt);
    co_await check_collateral();
  }

  net::Task<> check_collateral() {
    const std::set<ObjectId> none;
    const Collateral collateral = co_await collateral_of(session_, now_, step_.replaces() ? none : going_);
    std::vector<std::string> added;
    std::ranges::set_difference(collateral.objects, step_.takes_along, std::back_inserter(added));
    if (!added.empty()) {
      refuse(fmt::format("deleting it would now also take along {}{}", added.front(),
                         added.size() > 1 ? fmt::format(" and {} more", added.size() - 1) : ""));
    } else if (collateral.objects.empty() && !contains(step_.note, collateral.reason)) {
      refuse(collateral.reason);
    }
  }

  /// Answers the fields whose changes do not count. An autoscaler may have come since, or be about to go.
  net::Task<std::vector<std::string>> yield_to_autoscalers() {
    std::vector<std::string> exempt = step_.yielded;
    const Value& replicas = now_["spec"]["replicas"];
    const Value& expected = (step_.live.is_null() ? step_.desired : step_.live)["spec"]["replicas"];
    if (!replicas.is_int() || replicas == expected || std::ranges::count(exempt, replicas_pointer) > 0)
      co_return exempt;
    for (const Value& autoscaler : co_await autoscalers_of(session_.client, step_.id)) {
      exempt.emplace_back(replicas_pointer);
      if (owner_of(autoscaler) != plan_.key || plan_.key.empty()) step_.yielded = exempt;
    }
    co_return exempt;
  }

  /// Applying a plan brings some objects about before it gets to write them.
  bool is_side_effect() const {
    const bool is_bare_namespace = step_.id.type == kube::namespaces().type && creator_of(now_) == "drover-controller";
    return owner_of(now_).empty() && (is_furniture(step_.id) || is_bare_namespace);
  }

  net::Task<> check_write(bool is_same) {
    const std::vector<std::string> exempt = co_await yield_to_autoscalers();
    const Value sent = yield_fields(step_.desired, now_, step_.yielded);
    if (is_same) {
      const Value wanted = step_.predicted.is_null() ? fields_in(sent) : owned_fields(step_.predicted);
      compare({owned_fields(step_.live), wanted}, step_.live, exempt);
      if (step_.replaces()) co_return co_await check_collateral();
    } else if (step_.action == Action::Update || !is_side_effect()) {
      refuse(
          fmt::format("it was {} by {}", step_.live.is_null() ? "created" : "deleted and made anew", creator_of(now_)));
    }
    if (!reasons_.empty()) co_await excuse_if_done(sent, exempt);
    if (reasons_.empty()) step_.desired = sent;
  }

  /// An earlier attempt may have got this far.
  net::Task<> excuse_if_done(const Value& sent, const std::vector<std::string>& exempt) {
    Value result;
    // The object may change between reading it and the dry run, which would look like a difference.
    for (int tries = 0; tries < 3; ++tries) {
      try {
        result = co_await session_.client.apply(step_.resource.path_of(sent), sent, true);
      } catch (const kube::ApiError&) {
        co_return;
      }
      if (result["metadata"]["resourceVersion"] == now_["metadata"]["resourceVersion"]) break;
      now_ = co_await session_.client.find(step_.resource.path_of(sent));
    }
    if (content_of(result) == content_of(now_)) {
      reasons_.clear();
      step_.forced_by.clear();
      const bool is_done = owned_fields(result) == owned_fields(now_) && predecessors_of(now_).empty();
      step_.action = is_done ? Action::Keep : Action::Update;
      step_.fingerprint.live = vetted(owned_digest(result));
    } else if (uid_of(now_) != uid_of(step_.live) && !owned_fields(now_).empty()) {
      // Drover made it, so the fields tell more than its creation does.
      const Diagnostics creation = std::exchange(reasons_, {});
      compare({owned_fields(result)}, result, exempt);
      if (reasons_.empty()) reasons_ = creation;
    }
  }

  Session& session_;
  const ApplicationPlan& plan_;
  const std::set<ObjectId>& going_;
  Step& step_;
  Value now_;
  bool served_ = false;
  Diagnostics reasons_;
};

/// The inventory may be as the plan found it, or on the way to what the plan makes of it.
Diagnostics check_record(const Session& session, const ApplicationPlan& plan) {
  const Record now = session.inventory.record_of(plan.key);
  const Record before = plan.listed.value_or(Record());
  std::map<ObjectId, Digest> declared;
  Diagnostics reasons;
  for (const Step& step : plan.steps) {
    if (step.is_declared()) declared[step.id] = step.fingerprint.desired;
    if (step.action == Action::Keep && before.objects.contains(step.id) && !now.objects.contains(step.id)) {
      reasons.push_back(stale(session, step.id, "another run of drover has removed it from Application " + plan.key));
    }
  }
  for (const auto& [id, item] : now.objects) {
    if (!item.hook.empty()) continue;
    const Digest& applied = item.fingerprint.desired;
    const auto earlier = before.objects.find(id);
    if (earlier != before.objects.end() && earlier->second.fingerprint.desired == applied) continue;
    if (declared.contains(id) && (applied == declared[id] || applied == Digest())) continue;
    reasons.push_back(stale(session, id, "another run of drover has applied another revision of it"));
  }
  const bool is_removed = plan.removal && now.objects.empty();
  const bool has_other_run = plan.runs_hooks() && now.run.number != before.run.number && !now.run.is(plan.run);
  if (reasons.empty() && !is_removed && (has_other_run || (now.stamp != before.stamp && now.stamp != plan.stamp()))) {
    reasons.push_back(
        {.message = fmt::format("the plan is stale on cluster {}: another run of drover has changed {} since",
                                session.name(), describe_owner(plan.key))});
  }
  return reasons;
}

net::Task<> recheck_into(Session& session, const ApplicationPlan& plan, const std::set<ObjectId>& going, Step& step,
                         Diagnostics& reasons) {
  append(reasons, co_await recheck(session, plan, going, step));
}

net::Task<> recheck_plan(Session& session, ApplicationPlan& plan, Diagnostics& reasons) {
  append(reasons, check_record(session, plan));
  // They stay due when the steps that they go along with turn out to be done, but not once the application is gone.
  plan.hooks_are_due = plan.runs_hooks();
  if (plan.removal && session.inventory.find(plan.key) == nullptr) plan.run = {};
  const std::set<ObjectId> going = going_in(plan);
  net::Scope checks;
  for (Step& step : plan.steps) {
    if (step.writes()) checks.spawn(recheck_into(session, plan, going, step, reasons));
  }
  co_await checks.join();
}

}  // namespace

std::set<ObjectId> going_in(const ApplicationPlan& plan) {
  std::set<ObjectId> going;
  for (const Step& step : plan.steps) {
    if (!step.is_declared() && step.action != Action::Retain) going.insert(step.id);
  }
  return going;
}

net::Task<Diagnostics> recheck(Session& session, const ApplicationPlan& plan, const std::set<ObjectId>& going,
                               Step& step) {
  co_return co_await Recheck(session, plan, going, step).run();
}

net::Task<Diagnostics> recheck_all(Session& session, std::vector<ApplicationPlan>& plans) {
  // One that would only bring the inventory up to date has been overtaken, and is not worth a refusal.
  std::erase_if(plans,
                [&](const ApplicationPlan& plan) { return !plan.writes() && !check_record(session, plan).empty(); });
  Diagnostics reasons;
  co_await net::for_each(plans, [&](ApplicationPlan& plan) { return recheck_plan(session, plan, reasons); });
  std::ranges::sort(reasons);
  co_return reasons;
}

Value with_preconditions(const Step& step) {
  Value object = step.desired;
  Value& metadata = object.edit("metadata");
  // A server creates an absent object whatever version is asked for, and no object that exists has the first.
  metadata.set("resourceVersion", step.live.is_null() ? Value("1") : step.live["metadata"]["resourceVersion"]);
  if (!step.live.is_null()) metadata.set("uid", uid_of(step.live));
  return object;
}

}  // namespace drover::sync
