// Kubernetes' own kinds. The statuses are Argo CD's.
#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "sync/health_rules.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::sync::health_rules {
namespace {

/// Progressing while a count in the status is short of its goal.
std::optional<Health> short_of(const Value& object, std::string_view count, int64_t goal, std::string_view what) {
  const int64_t reached = object["status"][count].integer();
  if (reached >= goal) return std::nullopt;
  return progressing(fmt::format("{} of {} Pods are {}", reached, goal, what));
}

bool is_behind(const Value& object) {
  return object["metadata"]["generation"].integer() > object["status"]["observedGeneration"].integer();
}

int64_t replicas_of(const Value& object) {
  return object["spec"]["replicas"].integer(1);
}

Health deployment(const Value& object) {
  if (object["spec"]["paused"].boolean()) return {Status::Suspended, "it is paused"};
  if (is_behind(object)) return unobserved();
  const Value& progress = condition_of(object, "Progressing");
  if (progress["reason"] == "ProgressDeadlineExceeded") return {Status::Degraded, "it missed its progress deadline"};
  if (auto health = short_of(object, "updatedReplicas", replicas_of(object), "updated")) return *health;
  const int64_t updated = object["status"]["updatedReplicas"].integer();
  if (object["status"]["replicas"].integer() > updated) return progressing("old Pods are still running");
  return short_of(object, "availableReplicas", updated, "available").value_or(Health{});
}

Health stateful_set(const Value& object) {
  if (is_behind(object)) return unobserved();
  if (auto health = short_of(object, "readyReplicas", replicas_of(object), "ready")) return *health;
  const Value& strategy = object["spec"]["updateStrategy"];
  if (strategy["type"] == "OnDelete") return {};
  if (strategy["rollingUpdate"].is_map()) {
    const int64_t goal = replicas_of(object) - strategy["rollingUpdate"]["partition"].integer();
    return short_of(object, "updatedReplicas", goal, "updated").value_or(Health{});
  }
  const Value& status = object["status"];
  return status["updateRevision"] == status["currentRevision"] ? Health{} : progressing("old Pods are still running");
}

Health daemon_set(const Value& object) {
  if (is_behind(object)) return unobserved();
  if (object["spec"]["updateStrategy"]["type"] == "OnDelete") return {};
  const int64_t goal = object["status"]["desiredNumberScheduled"].integer();
  if (auto health = short_of(object, "updatedNumberScheduled", goal, "updated")) return *health;
  return short_of(object, "numberAvailable", goal, "available").value_or(Health{});
}

Health replica_set(const Value& object) {
  if (is_behind(object)) return unobserved();
  const Value& failure = condition_of(object, "ReplicaFailure");
  if (holds(failure)) return from_condition(Status::Degraded, failure);
  return short_of(object, "availableReplicas", replicas_of(object), "available").value_or(Health{});
}

Health job(const Value& object) {
  for (const auto& [type, status] : {std::pair("Failed", Status::Degraded), std::pair("Complete", Status::Healthy),
                                     std::pair("Suspended", Status::Suspended)}) {
    if (holds(condition_of(object, type))) return from_condition(status, condition_of(object, type));
  }
  return progressing("it has not finished");
}

/// A failed run does not count while another is under way, nor before any has succeeded.
Health cron_job(const Value& object) {
  const Value& status = object["status"];
  const bool last_run_failed = status.contains("lastSuccessfulTime") && status["active"].empty() &&
                               status["lastSuccessfulTime"].text() < status["lastScheduleTime"].text();
  return last_run_failed && !object["spec"]["suspend"].boolean() ? Health{Status::Degraded, "its last run failed"}
                                                                 : Health{};
}

std::string failure_of_pod(const Value& status) {
  if (status.contains("message")) return status["message"].string();
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& container : status[list].items()) {
      const Value& end = container["state"]["terminated"];
      if (end["exitCode"].integer() == 0) continue;
      return fmt::format("container {} ended with {}, exit code {}", container["name"].text(), end["reason"].text(),
                         end["exitCode"].integer());
    }
  }
  return "it failed";
}

Health pod(const Value& object) {
  const Value& status = object["status"];
  const Value& annotations = annotations_of(object);
  const bool is_hook = annotations.contains("argocd.argoproj.io/hook") || annotations.contains("helm.sh/hook");
  const bool keeps_running = object["spec"]["restartPolicy"] == "Always" ||
                             (annotations["argocd.argoproj.io/ignore-restart-policy"] == "true" && !is_hook);
  for (const Value& container : keeps_running ? status["containerStatuses"].items() : std::span<const Value>()) {
    const Value& waiting = container["state"]["waiting"];
    const std::string_view reason = waiting["reason"].text();
    if (reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff")) {
      return from_condition(Status::Degraded, waiting);
    }
  }
  if (status["phase"] == "Pending") return progressing("it has not started");
  if (status["phase"] == "Succeeded") return {};
  if (status["phase"] == "Failed") return {Status::Degraded, failure_of_pod(status)};
  if (status["phase"] != "Running") return {Status::Unknown, status["message"].string()};
  if (!keeps_running) return progressing("it has not finished");
  if (holds(condition_of(object, "Ready"))) return {};
  for (const Value& container : status["containerStatuses"].items()) {
    if (container["lastState"].contains("terminated"))
      return {Status::Degraded, fmt::format("container {} restarted", container["name"].text())};
  }
  return progressing("it is not ready");
}

/// Too few Pods to allow a disruption is often intended.
Health disruption_budget(const Value& object) {
  const std::span<const Value> conditions = object["status"]["conditions"].items();
  for (const Value& condition : conditions) {
    if (condition["status"] == "False" && condition["reason"] != "InsufficientPods")
      return from_condition(Status::Degraded, condition);
  }
  return conditions.empty() ? unobserved() : Health{};
}

Health volume_claim(const Value& object) {
  const Value& phase = object["status"]["phase"];
  if (phase == "Lost") return {Status::Degraded, "its volume is lost"};
  if (phase == "Pending") return progressing("it has no volume yet");
  return phase == "Bound" ? Health{} : Health{Status::Unknown};
}

Health load_balancer(const Value& object) {
  return object["status"]["loadBalancer"]["ingress"].empty() ? progressing("it has no address yet") : Health{};
}

Health service(const Value& object) {
  return object["spec"]["type"] == "LoadBalancer" ? load_balancer(object) : Health{};
}

Health autoscaler(const Value& object) {
  Value conditions = object["status"]["conditions"];
  // autoscaling/v1 has no field for them.
  const Value& annotated = annotations_of(object)["autoscaling.alpha.kubernetes.io/conditions"];
  if (annotated.is_string()) {
    conditions = attempt({}, [&](Diagnostics&) { return parse_json(annotated.text()); }).value.value_or(Value());
  }
  constexpr std::array failures{
      "FailedGetScale",      "FailedUpdateScale",       "FailedGetResourceMetric",      "FailedGetObjectMetric",
      "FailedGetPodsMetric", "FailedGetExternalMetric", "FailedComputeMetricsReplicas", "InvalidSelector"};
  bool scales = false;
  for (const Value& condition : conditions.items()) {
    if (std::ranges::count(failures, condition["reason"].text()) > 0)
      return from_condition(Status::Degraded, condition);
    scales =
        scales || (holds(condition) && (condition["type"] == "AbleToScale" || condition["type"] == "ScalingLimited"));
  }
  return scales ? Health{} : progressing("it has not measured its target yet");
}

Health api_service(const Value& object) {
  const Value& available = condition_of(object, "Available");
  return holds(available) ? Health{} : from_condition(Status::Progressing, available);
}

Health definition(const Value& object) {
  if (holds(condition_of(object, "Terminating"))) return progressing("it is being deleted");
  const Value& names = condition_of(object, "NamesAccepted");
  if (names["status"] == "False") return from_condition(Status::Degraded, names);
  const Value& schema = condition_of(object, "NonStructuralSchema");
  if (holds(schema)) return from_condition(Status::Degraded, schema);
  const Value& established = condition_of(object, "Established");
  if (holds(established)) return {};
  const bool is_early = object["status"]["conditions"].empty() || established["reason"] == "Installing";
  return {is_early ? Status::Progressing : Status::Degraded, "it is not established"};
}

}  // namespace

Rule for_built_in(const GroupKind& type) {
  static const std::map<GroupKind, Rule> rules{
      {{"", "PersistentVolumeClaim"}, volume_claim},
      {{"", "Pod"}, pod},
      {{"", "Service"}, service},
      {{"apiextensions.k8s.io", "CustomResourceDefinition"}, definition},
      {{"apiregistration.k8s.io", "APIService"}, api_service},
      {{"apps", "DaemonSet"}, daemon_set},
      {{"apps", "Deployment"}, deployment},
      {{"apps", "ReplicaSet"}, replica_set},
      {{"apps", "StatefulSet"}, stateful_set},
      {{"autoscaling", "HorizontalPodAutoscaler"}, autoscaler},
      {{"batch", "CronJob"}, cron_job},
      {{"batch", "Job"}, job},
      {{"networking.k8s.io", "Ingress"}, load_balancer},
      {{"policy", "PodDisruptionBudget"}, disruption_budget},
  };
  const auto rule = rules.find(type);
  return rule == rules.end() ? nullptr : rule->second;
}

}  // namespace drover::sync::health_rules
