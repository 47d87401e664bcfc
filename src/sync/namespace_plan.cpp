#include "sync/namespace_plan.hpp"

#include <algorithm>

#include "sync/tracking.hpp"
#include "value/patch.hpp"

namespace drover::sync {
namespace {

/// The merge patch that sets what is wanted, and removes what no longer is.
Value metadata_patch(const Value& earlier, const Value& wanted) {
  Value metadata = Value::map();
  for (const std::string_view section : {"annotations", "labels"}) {
    for (const auto& [key, value] : earlier[section].entries()) metadata.edit(section).set(key.text(), {});
    for (const auto& [key, value] : wanted[section].entries()) metadata.edit(section).set(key.text(), value);
  }
  return Value::map({{"metadata", metadata}});
}

}  // namespace

net::Task<> plan_namespace(Session& session, const fleet::Target& target, ApplicationPlan& plan) {
  const std::string& name = target.application.destination_namespace;
  const ObjectId id{kube::namespaces().type, "", name};
  if (!plan.options.create_namespace || name.empty() || std::ranges::count(plan.steps, id, &Step::id) > 0) co_return;

  const Value& wanted = plan.namespace_metadata =
      target.application.object["spec"]["syncPolicy"]["managedNamespaceMetadata"];
  const Record* record = session.inventory.find(plan.key);
  const Value earlier = record == nullptr ? Value() : record->namespace_metadata;
  const auto needs_it = [&](const Step& step) { return step.action == Action::Create && step.id.ns == name; };
  const bool is_needed =
      std::ranges::any_of(plan.steps, needs_it) || (plan.runs_hooks() && std::ranges::any_of(plan.hooks, needs_it));
  const bool changes = wanted.is_map() && wanted != earlier;
  if (!is_needed && !changes) co_return;

  Step step{.action = Action::Create,
            .id = id,
            .resource = kube::namespaces(),
            .wave = plan.steps.empty() ? 0 : std::ranges::min(plan.steps, {}, &Step::wave).wave,
            .tracked = false,
            .only_if_absent = true,
            .desired = kube::namespace_object(name),
            .live = co_await session.absence.find(kube::namespaces(), id),
            .drift = wanted.is_map() && !changes,
            .note = "for CreateNamespace"};
  if (wanted.is_map()) {
    step.patch = metadata_patch(earlier, wanted);
    step.desired = merge_patch(step.desired, step.patch).at(wanted.position());
    // Its labels can lift what its Pods may do.
    try {
      target.project.check_object(step.desired, false, target.cluster);
    } catch (const Error& error) {
      plan.diagnostics.push_back(diagnose(error, wanted.position()));
    }
  }
  if (!step.live.is_null()) {
    // A Namespace that an application declares is as that one has it.
    if (!changes || !owner_of(step.live).empty()) co_return;
    step.action = Action::Update;
    step.predicted = merge_patch(step.live, step.patch);
    step.note = "for managedNamespaceMetadata";
    if (step.predicted == step.live) co_return;
  }
  plan.steps.push_back(std::move(step));
}

}  // namespace drover::sync
