// Custom resources: Argo's, OpenShift's, those that install clusters, and all that follow the API's conventions.
#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>
#include <re2/re2.h>

#include "object/quantity.hpp"
#include "sync/health_rules.hpp"

namespace drover::sync::health_rules {
namespace {

/// The first of these conditions that holds, or null.
const Value* first_holding(const Value& object, std::initializer_list<std::string_view> types) {
  for (const std::string_view type : types) {
    if (const Value& condition = condition_of(object, type); holds(condition)) return &condition;
  }
  return nullptr;
}

/// Of a status or a condition. Some controllers write the number as a string.
bool is_stale(const Value& object, const Value& report) {
  const std::optional<double> generation = parse_quantity(report["observedGeneration"]);
  return generation && *generation < object["metadata"]["generation"].number();
}

/// For a condition that should hold. Whether it may yet come to is told only by its reason.
Health by_goal(const Value& object, const Value& goal) {
  static const RE2 failure("(?i)^err|fail|error|invalid|denied|timed?out|exceeded");
  if (goal.is_null() || is_stale(object, goal)) return unobserved();
  if (holds(goal)) return {};
  const bool has_failed =
      goal["status"] == "False" && (goal["severity"] == "Error" || RE2::PartialMatch(goal["reason"].text(), failure));
  return from_condition(has_failed ? Status::Degraded : Status::Progressing, goal);
}

/// For kinds whose controllers are known to report, so that silence means that they have yet to.
Health once_reported(const Value& object) {
  return by_conventions(object).value_or(unobserved());
}

Health by_phase(const Value& object, std::string_view done, std::initializer_list<std::string_view> failed) {
  const std::string_view phase = object["status"]["phase"].text();
  if (phase == done) return {};
  return {std::ranges::count(failed, phase) > 0 ? Status::Degraded : Status::Progressing,
          object["status"]["message"].string()};
}

/// Without what Go leaves out when it writes the value again.
Value without_defaults(const Value& value) {
  if (value == false || (value.is_string() && value.text().empty())) return {};
  if (!value.is_map() && !value.is_list()) return value;
  Value result;
  for (const Value& item : value.items()) result.push_back(without_defaults(item));
  for (const auto& [key, member] : value.entries()) {
    if (Value kept = without_defaults(member); !kept.is_null()) result.set(key.text(), std::move(kept));
  }
  return result;
}

/// Its own health, once that speaks of its present sources and of a sync that has ended.
Health application(const Value& object) {
  const Value& status = object["status"];
  const std::optional<Status> reported = health_status(status["health"]["status"].text());
  if (!reported) return unobserved();
  const std::string_view sources = object["spec"]["sources"].empty() ? "source" : "sources";
  const Value& compared = status["sync"]["comparedTo"];
  if (compared.is_map() && without_defaults(compared[sources]) != without_defaults(object["spec"][sources])) {
    return unobserved();
  }
  const Value& phase = status["operationState"]["phase"];
  if ((phase == "Failed" || phase == "Error") && status["sync"]["status"] == "OutOfSync" &&
      *reported < Status::Degraded) {
    return {Status::Degraded, "its sync failed"};
  }
  if (phase == "Running" && *reported != Status::Progressing && *reported != Status::Degraded) {
    return progressing("its sync is under way");
  }
  return {*reported, status["health"]["message"].string()};
}

Health application_set(const Value& object) {
  const Value& health = object["status"]["health"];
  if (const std::optional<Status> reported = health_status(health["status"].text())) {
    return {*reported, *reported == Status::Healthy ? "" : health["message"].string()};
  }
  if (const Value* error = first_holding(object, {"ErrorOccurred"})) return from_condition(Status::Degraded, *error);
  if (const Value* rollout = first_holding(object, {"RolloutProgressing"}))
    return from_condition(Status::Progressing, *rollout);
  const Value& current = condition_of(object, "ResourcesUpToDate");
  if (current.is_null()) return unobserved();
  return holds(current) ? Health{} : from_condition(Status::Degraded, current);
}

Health workflow(const Value& object) {
  constexpr std::array phases{"", "Pending", "Running", "Succeeded", "Failed", "Error"};
  if (std::ranges::count(phases, object["status"]["phase"].text()) == 0) return {Status::Unknown};
  return by_phase(object, "Succeeded", {"Failed", "Error"});
}

Health rollout(const Value& object) {
  if (is_stale(object, object["status"])) return unobserved();
  if (object["status"]["phase"] == "Paused") return {Status::Suspended, object["status"]["message"].string()};
  return object["status"].contains("phase") ? by_phase(object, "Healthy", {"Degraded"}) : once_reported(object);
}

Health route(const Value& object) {
  const std::span<const Value> routers = object["status"]["ingress"].items();
  size_t admitted = 0;
  for (const Value& router : routers) {
    for (const Value& condition : router["conditions"].items()) {
      if (condition["type"] != "Admitted") continue;
      if (condition["status"] == "False") return from_condition(Status::Degraded, condition);
      admitted += holds(condition) ? 1 : 0;
    }
  }
  return admitted > 0 && admitted == routers.size() ? Health{} : progressing("it is not admitted by a router yet");
}

Health deployment_config(const Value& object) {
  const Value& status = object["status"];
  if (status["conditions"].empty() || !status.contains("replicas")) return unobserved();
  const Value& progress = condition_of(object, "Progressing");
  const bool is_rolled_out = holds(progress) && progress["reason"] == "NewReplicationControllerAvailable";
  const bool is_available = holds(condition_of(object, "Available"));
  if ((is_rolled_out && is_available) || status["replicas"] == 0) return {};
  return {is_rolled_out || is_available ? Status::Progressing : Status::Degraded, "not all Pods are available"};
}

Health subscription(const Value& object) {
  const Value& status = object["status"];
  if (status["conditions"].empty()) return unobserved();
  if (const Value* failure =
          first_holding(object, {"CatalogSourcesUnhealthy", "InstallPlanFailed", "ResolutionFailed"})) {
    return from_condition(Status::Degraded, *failure);
  }
  const Value& missing = condition_of(object, "InstallPlanMissing");
  if (missing.is_map() && missing["reason"] != "ReferencedInstallPlanNotFound")
    return from_condition(Status::Degraded, missing);
  const std::string_view state = status["state"].text();
  if (state == "UpgradeFailed") return {Status::Degraded, "its upgrade failed"};

  const Value& pending = condition_of(object, "InstallPlanPending");
  const bool needs_approval = holds(pending) && pending["reason"] == "RequiresApproval";
  // An operator that runs is none the worse for an upgrade that nobody has approved.
  const bool is_pinned =
      needs_approval && object["spec"]["installPlanApproval"] == "Manual" && status.contains("installedCSV");
  if (state.empty() || state == "UpgradeAvailable" || (!is_pinned && (holds(pending) || state == "UpgradePending"))) {
    return progressing(needs_approval ? "its install plan needs approval" : "its operator is being installed");
  }
  return {};
}

Health service_version(const Value& object) {
  return by_phase(object, "Succeeded", {"Failed"});
}

Health cluster_instance(const Value& object) {
  for (const Value& condition : object["status"]["conditions"].items()) {
    const bool has_failed = condition["reason"] == "Failed" || condition["reason"] == "TimedOut";
    if (has_failed && !holds(condition)) return from_condition(Status::Degraded, condition);
  }
  return by_goal(object, condition_of(object, "Provisioned"));
}

Health cluster_deployment(const Value& object) {
  if (object["spec"]["installed"].boolean()) {
    return first_holding(object, {"Hibernating"}) != nullptr ? Health{Status::Suspended, "it hibernates"} : Health{};
  }
  const Value* failure = first_holding(object, {"ProvisionFailed", "ClusterInstallFailed", "InstallLaunchError"});
  return failure != nullptr ? from_condition(Status::Degraded, *failure) : progressing("it is not installed yet");
}

/// Hive's contract for installers.
Health cluster_install(const Value& object) {
  if (first_holding(object, {"Completed"}) != nullptr) return {};
  if (const Value* failure = first_holding(object, {"Failed"})) {
    return from_condition(Status::Degraded, *failure);
  }
  if (object["spec"]["holdInstallation"].boolean()) return {Status::Suspended, "its installation is on hold"};
  return progressing("it is not installed yet");
}

Health infra_env(const Value& object) {
  return by_goal(object, condition_of(object, "ImageCreated"));
}

Health bare_metal_host(const Value& object) {
  constexpr std::array at_rest{"available", "ready", "provisioned", "externally provisioned", "unmanaged"};
  const Value& status = object["status"];
  if (status["operationalStatus"] == "error") return {Status::Degraded, status["errorMessage"].string()};
  const std::string_view state = status["provisioning"]["state"].text();
  if (status["operationalStatus"] == "detached" || std::ranges::count(at_rest, state) > 0) return {};
  return state.empty() ? unobserved() : progressing(fmt::format("it is {}", state));
}

/// The Gateway API's routes report for each gateway.
Health gateway_route(const Value& object) {
  Health worst = object["status"]["parents"].empty() ? unobserved() : Health{};
  for (const Value& parent : object["status"]["parents"].items()) {
    for (const Value& condition : parent["conditions"].items()) {
      const bool is_verdict = condition["type"] == "Accepted" || condition["type"] == "ResolvedRefs";
      if (!is_verdict && condition["type"] != "Programmed") continue;
      if (is_stale(object, condition) || holds(condition)) continue;
      const Status status = is_verdict && condition["status"] == "False" ? Status::Degraded : Status::Progressing;
      if (status > worst.status) worst = from_condition(status, condition);
    }
  }
  return worst;
}

}  // namespace

std::optional<Health> by_conventions(const Value& object) {
  const Value& status = object["status"];
  if (status["conditions"].empty() && !status.contains("observedGeneration")) return std::nullopt;
  if (object["spec"]["suspend"].boolean() || object["spec"]["paused"].boolean() ||
      first_holding(object, {"Paused"}) != nullptr) {
    return Health{Status::Suspended, "it is paused"};
  }
  if (is_stale(object, status)) return unobserved();
  if (const Value* failure = first_holding(object, {"Stalled", "Degraded", "Failed"})) {
    return is_stale(object, *failure) ? unobserved() : from_condition(Status::Degraded, *failure);
  }
  if (const Value* work = first_holding(object, {"Reconciling"})) return from_condition(Status::Progressing, *work);
  // It may be ready as it was, and unable to become what it should be.
  if (const Value& synced = condition_of(object, "Synced"); synced["status"] == "False") return by_goal(object, synced);
  for (const std::string_view type : {"Ready", "Available", "Healthy", "Programmed", "Succeeded"}) {
    if (const Value& goal = condition_of(object, type); goal.is_map()) return by_goal(object, goal);
  }
  return status.contains("observedGeneration") ? std::optional(Health{}) : std::nullopt;
}

Rule for_custom(const GroupKind& type) {
  static const std::map<GroupKind, Rule> rules{
      {{"agent-install.openshift.io", "InfraEnv"}, infra_env},
      {{"apps.openshift.io", "DeploymentConfig"}, deployment_config},
      {{"argoproj.io", "Application"}, application},
      {{"argoproj.io", "ApplicationSet"}, application_set},
      {{"argoproj.io", "Rollout"}, rollout},
      {{"argoproj.io", "Workflow"}, workflow},
      {{"cert-manager.io", "Certificate"}, once_reported},
      {{"cert-manager.io", "ClusterIssuer"}, once_reported},
      {{"cert-manager.io", "Issuer"}, once_reported},
      {{"cluster.x-k8s.io", "Cluster"}, once_reported},
      {{"cluster.x-k8s.io", "MachineDeployment"}, once_reported},
      {{"extensions.hive.openshift.io", "AgentClusterInstall"}, cluster_install},
      {{"extensions.hive.openshift.io", "ImageClusterInstall"}, cluster_install},
      {{"external-secrets.io", "ExternalSecret"}, once_reported},
      {{"gateway.networking.k8s.io", "GRPCRoute"}, gateway_route},
      {{"gateway.networking.k8s.io", "HTTPRoute"}, gateway_route},
      {{"hive.openshift.io", "ClusterDeployment"}, cluster_deployment},
      {{"keda.sh", "ScaledObject"}, once_reported},
      {{"metal3.io", "BareMetalHost"}, bare_metal_host},
      {{"operators.coreos.com", "ClusterServiceVersion"}, service_version},
      {{"operators.coreos.com", "Subscription"}, subscription},
      {{"route.openshift.io", "Route"}, route},
      {{"siteconfig.open-cluster-management.io", "ClusterInstance"}, cluster_instance},
  };
  const auto rule = rules.find(type);
  return rule == rules.end() ? nullptr : rule->second;
}

}  // namespace drover::sync::health_rules
