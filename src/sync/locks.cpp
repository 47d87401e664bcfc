#include "sync/locks.hpp"

#include <algorithm>

#include "sync/lock_policy.hpp"
#include "sync/refusal.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

/// A custom kind with `replicas` most likely has the subresource. If not, its binding matches nothing.
bool can_be_scaled(const Desired& one) {
  const GroupKind& type = one.id.type;
  const bool is_built_in = type.is("apps", "Deployment") || type.is("apps", "StatefulSet") ||
                           type.is("apps", "ReplicaSet") || type.is("", "ReplicationController");
  return is_built_in || (one.object["spec"].contains("replicas") && !one.resource.plural.empty());
}

/// Revisions are whole numbers.
bool is_later(const Value& policy, const Value& other) {
  const auto rank = [](const Value& object) {
    const std::string_view revision = annotations_of(object)[policy_revision_annotation].text();
    return std::pair(revision.size(), revision);
  };
  return rank(policy) > rank(other);
}

net::Task<> plan_policy(Session& session, const Value& policy, ApplicationPlan& plan) {
  const ObjectId id = ObjectId::of(policy);
  const kube::Resource resource = id.type == admission_policies().type ? admission_policies() : admission_bindings();
  // The policies spell the server's defaults out, so that this spares every application a request.
  const Observed* seen = session.live.find(resource, id);
  if (seen != nullptr && seen->content == content_digest(policy)) co_return;

  Step step{.action = Action::Create,
            .id = id,
            .resource = resource,
            .wave = std::ranges::min(plan.steps, {}, &Step::wave).wave,
            .tracked = false,
            .desired = policy,
            .note = "for locks"};
  step.live = co_await session.absence.find(resource, id);
  if (!step.live.is_null()) {
    if (is_later(step.live, policy)) co_return;
    step.action = Action::Update;
    try {
      step.predicted = co_await session.client.apply(resource.path_of(policy), policy, true);
    } catch (const kube::ApiError& error) {
      co_return plan.diagnostics.push_back(explain_refusal(error, step, session.name()));
    }
    if (content_of(step.predicted) == content_of(step.live)) co_return;
  }
  plan.steps.push_back(std::move(step));
}

}  // namespace

bool is_locked(const Value& object) {
  return labels_of(object)[locked_label] == "true";
}

Value with_lock(Value object, bool by_default) {
  const Value* label = labels_of(object).find(locked_label);
  if (label == nullptr && by_default) {
    object.edit("metadata").edit("labels").set(locked_label, "true");
  } else if (label != nullptr && *label != "true" && *label != "false") {
    throw Error(label->position(), R"(the label {} must be "true" or "false", in quotes)", locked_label);
  }
  return object;
}

net::Task<std::vector<ObjectId>> declare_locks(Session& session, const std::string& application,
                                               std::vector<Desired>& desired) {
  const auto first = std::ranges::find_if(desired, is_locked, &Desired::object);
  if (first == desired.end()) co_return {};
  if (!co_await session.discovery.find(admission_policies().type, admission_policies().version)) {
    throw Error(first->object.position(), "{} cannot be locked: that needs Kubernetes 1.30 or later on cluster {}",
                to_string(first->id), session.name());
  }
  co_await session.live.read(admission_policies());
  co_await session.live.read(admission_bindings());

  // As drover's own field, an exception that is made by hand shows as drift and is undone.
  for (Desired& one : desired) {
    if (!is_locked(one.object) || annotations_of(one.object).contains(lock_allows_annotation)) continue;
    one.object.edit("metadata").edit("annotations").set(lock_allows_annotation, "");
  }

  std::vector<ObjectId> needed;
  for (const Value& policy : lock_policies()) needed.push_back(ObjectId::of(policy));
  // Without an application, nothing would remove a binding once its workload is unlocked.
  if (application.empty()) co_return needed;
  std::vector<Desired> bindings;
  for (const Desired& one : desired) {
    if (!is_locked(one.object) || !can_be_scaled(one)) continue;
    const Value binding = with_tracking(scale_lock(one.resource, one.id), application);
    needed.push_back(ObjectId::of(binding));
    bindings.push_back({.id = needed.back(), .resource = admission_bindings(), .object = binding, .wave = one.wave});
  }
  std::ranges::move(bindings, std::back_inserter(desired));
  co_return needed;
}

net::Task<> plan_lock_policies(Session& session, ApplicationPlan& plan) {
  if (std::ranges::none_of(plan.steps, is_locked, &Step::desired)) co_return;
  for (const Value& policy : lock_policies()) co_await plan_policy(session, policy, plan);
}

}  // namespace drover::sync
