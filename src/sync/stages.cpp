#include "sync/stages.hpp"

#include <algorithm>
#include <set>

namespace drover::sync {
namespace {

using Place = Waves::key_type;

/// Within a wave, what others cannot do without comes first and goes last.
int tier_of(const GroupKind& type) {
  static const std::set<std::string_view> used_by_workloads{
      "ClusterRole",   "ConfigMap",     "LimitRange", "NetworkPolicy", "PersistentVolume", "PersistentVolumeClaim",
      "PriorityClass", "ResourceQuota", "Role",       "Secret",        "Service",          "ServiceAccount",
      "StorageClass"};
  if (type.is("", "Namespace") || kube::is_definition(type)) return 0;
  // A Job must not start before it has its rights.
  if (type.group == "rbac.authorization.k8s.io" && type.kind.ends_with("Binding")) return 2;
  // A webhook that comes before its own Pods would refuse them.
  if (type.group == "admissionregistration.k8s.io" || type.kind == "APIService") return 4;
  return used_by_workloads.contains(type.kind) ? 1 : 3;
}

Place place_of(const Step& step) {
  return {step.phase, step.wave};
}

}  // namespace

Waves waves_of(const ApplicationPlan& plan) {
  std::vector<const Step*> steps;
  for (const Step& step : plan.steps) {
    if (step.is_declared() && step.writes()) steps.push_back(&step);
  }
  if (plan.runs_hooks()) {
    for (const Step& hook : plan.hooks) steps.push_back(&hook);
  }
  std::ranges::stable_sort(steps, {}, [](const Step* step) { return place_of(*step); });
  std::map<std::string, Place> namespaces;
  std::map<GroupKind, Place> kinds;
  const auto first_use = [](const auto& uses, const auto& key, Place own) {
    const auto found = uses.find(key);
    return found == uses.end() ? own : found->second;
  };

  Waves waves;
  for (const Step* step : steps) {
    Place place = place_of(*step);
    if (step->action == Action::Create && !step->is_hook && step->id.type.is("", "Namespace")) {
      place = first_use(namespaces, step->id.name, place);
    } else if (step->action == Action::Create && !step->is_hook && kube::is_definition(step->id.type)) {
      place = first_use(kinds, kube::Resource::defined_by(step->desired, "").type, place);
    }
    namespaces.try_emplace(step->id.ns, place);
    kinds.try_emplace(step->id.type, place);
    waves[place][tier_of(step->id.type)].push_back(step);
  }
  return waves;
}

std::vector<std::vector<const Step*>> deletions_of(const ApplicationPlan& plan,
                                                   const std::function<bool(const Step&)>& belongs) {
  std::map<std::pair<int, int>, std::vector<const Step*>, std::greater<>> stages;
  for (const Step& step : plan.steps) {
    const bool goes = (step.action == Action::Delete && step.writes()) || step.action == Action::Await;
    if (goes && belongs(step)) stages[{step.wave, tier_of(step.id.type)}].push_back(&step);
  }
  std::vector<std::vector<const Step*>> groups;
  groups.reserve(stages.size());
  for (auto& [stage, steps] : stages) groups.push_back(std::move(steps));
  return groups;
}

}  // namespace drover::sync
