#include "cli/installation.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "schema/schema.hpp"
#include "sync/tracking.hpp"

namespace drover::cli {
namespace {

/// Every kind that the chart has, or once had.
std::vector<kube::Resource> chart_kinds() {
  const std::string rbac = "rbac.authorization.k8s.io";
  return {{{"", "Service"}, "v1", "services"},
          {{"", "ServiceAccount"}, "v1", "serviceaccounts"},
          {{"apps", "Deployment"}, "v1", "deployments"},
          {{"networking.k8s.io", "Ingress"}, "v1", "ingresses"},
          {{"policy", "PodDisruptionBudget"}, "v1", "poddisruptionbudgets"},
          {{rbac, "ClusterRole"}, "v1", "clusterroles", false},
          {{rbac, "ClusterRoleBinding"}, "v1", "clusterrolebindings", false},
          {{rbac, "Role"}, "v1", "roles"},
          {{rbac, "RoleBinding"}, "v1", "rolebindings"}};
}

/// People give the chart's labels to objects of their own, and controllers copy them to what they derive.
bool has_chart_name(const ObjectId& id, const std::string& hub_namespace) {
  const std::string role = "drover-" + hub_namespace;
  if (id.name == "drover") return id.ns == hub_namespace;
  return id.type.group == "rbac.authorization.k8s.io" && (id.name == role || id.name.starts_with(role + ":"));
}

bool is_written_by_others(const Value& definition) {
  const std::span<const Value> managers = definition["metadata"]["managedFields"].items();
  const auto has_spec = [](const Value& entry) { return entry["fieldsV1"].contains("f:spec"); };
  const auto is_foreign = [&](const Value& entry) {
    return has_spec(entry) && !entry["manager"].text().starts_with(kube::field_manager);
  };
  return std::ranges::none_of(managers, has_spec) || std::ranges::any_of(managers, is_foreign);
}

void refuse_if_managed(const Value& object) {
  const Value& annotations = annotations_of(object);
  const bool is_helms = annotations.contains("meta.helm.sh/release-name");
  if (!is_helms && !annotations.contains("argocd.argoproj.io/tracking-id") && sync::owner_of(object).empty()) return;
  throw Error(Diagnostic{.message = fmt::format("{} belongs to {}", to_string(ObjectId::of(object)),
                                                is_helms ? "a Helm release" : "an Application"),
                         .hint = "upgrade it there, and its CRDs with `drover install --crds --apply`"});
}

net::Task<std::vector<sync::Step>> plan_leftovers(kube::Client& hub, std::string hub_namespace,
                                                  std::set<ObjectId> wanted) {
  const kube::ListOptions installed{.labels = "app.kubernetes.io/name=drover,drover.io/installation=" + hub_namespace};
  std::vector<sync::Step> steps;
  for (const kube::Resource& resource : chart_kinds()) {
    const std::vector<Value> objects = co_await hub.list(resource, installed);
    for (const Value& object : objects) {
      const ObjectId id = ObjectId::of(object);
      if (!has_chart_name(id, hub_namespace)) continue;
      refuse_if_managed(object);
      if (wanted.contains(id) || !object["metadata"]["ownerReferences"].empty()) continue;
      steps.push_back(
          {.action = sync::Action::Delete, .id = id, .resource = resource, .tracked = false, .live = object});
    }
  }
  co_return steps;
}

}  // namespace

net::Task<InstallationPlan> plan_installation(sync::Sessions& sessions, std::string hub_namespace,
                                              std::vector<Value> objects) {
  kube::Client& hub = sessions.hub().client;
  std::vector<sync::Step> leftovers;
  if (!objects.empty()) {
    std::set<ObjectId> wanted;
    for (const Value& object : objects) wanted.insert(ObjectId::of(object));
    leftovers = co_await plan_leftovers(hub, hub_namespace, std::move(wanted));
    if ((co_await hub.find(kube::namespaces().path("", hub_namespace))).is_null())
      objects.push_back(kube::namespace_object(hub_namespace));
  }

  InstallationPlan plan;
  for (const Value& definition : schema::hub_crds()) {
    const Value live = co_await hub.find(kube::definitions().path_of(definition));
    if (live.is_map() && is_written_by_others(live)) {
      plan.foreign_crds.emplace_back(name_of(definition));
    } else {
      objects.push_back(definition);
    }
  }
  if (objects.empty()) co_return plan;

  const fleet::Expansion nothing_else{.clusters = fleet::Clusters({}, hub_namespace)};
  plan.hub =
      (co_await sync::plan_fleet(sessions, nothing_else, std::move(objects), {.plan = {.verify_creates = true}})).at(0);
  for (sync::ApplicationPlan& only : plan.hub.applications) {
    std::ranges::copy(leftovers, back_inserter(only.steps));
    // In the foreground, a binding would go on granting its rights until the garbage collector came by.
    only.options.propagation = fleet::Propagation::Background;
  }
  co_return plan;
}

}  // namespace drover::cli
