#include "sync/health.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "object/identity.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

using Status = Health::Status;

Health progressing(std::string message) {
  return {Status::Progressing, std::move(message)};
}

Health from_condition(Status status, const Value& condition) {
  return {status, condition["message"].string()};
}

bool holds(const Value& condition) {
  return condition["status"] == "True";
}

/// Progressing while a count in the status is short of its goal.
std::optional<Health> short_of(const Value& object, std::string_view count, int64_t goal, std::string_view what) {
  const int64_t reached = object["status"][count].integer();
  if (reached >= goal) return std::nullopt;
  return progressing(fmt::format("{} of {} Pods are {}", reached, goal, what));
}

std::optional<Health> unobserved(const Value& object) {
  if (object["metadata"]["generation"].integer() <= object["status"]["observedGeneration"].integer())
    return std::nullopt;
  return progressing("its controller has not seen the latest change yet");
}

int64_t replicas_of(const Value& object) {
  return object["spec"]["replicas"].integer(1);
}

Health deployment(const Value& object) {
  if (object["spec"]["paused"].boolean()) return {Status::Suspended, "it is paused"};
  if (auto health = unobserved(object)) return *health;
  const Value& progress = condition_of(object, "Progressing");
  if (progress["reason"] == "ProgressDeadlineExceeded") return from_condition(Status::Degraded, progress);
  if (auto health = short_of(object, "updatedReplicas", replicas_of(object), "updated")) return *health;
  const int64_t updated = object["status"]["updatedReplicas"].integer();
  if (object["status"]["replicas"].integer() > updated) return progressing("old Pods are still running");
  return short_of(object, "availableReplicas", updated, "available").value_or(Health{});
}

Health stateful_set(const Value& object) {
  if (auto health = unobserved(object)) return *health;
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
  if (auto health = unobserved(object)) return *health;
  if (object["spec"]["updateStrategy"]["type"] == "OnDelete") return {};
  const int64_t goal = object["status"]["desiredNumberScheduled"].integer();
  if (auto health = short_of(object, "updatedNumberScheduled", goal, "updated")) return *health;
  return short_of(object, "numberAvailable", goal, "available").value_or(Health{});
}

Health replica_set(const Value& object) {
  if (auto health = unobserved(object)) return *health;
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

Health pod(const Value& object) {
  const Value& status = object["status"];
  if (status["phase"] == "Succeeded") return {};
  if (status["phase"] == "Failed") return {Status::Degraded, status["message"].string()};
  if (object["spec"]["restartPolicy"] != "Always") return progressing("it has not finished");
  if (holds(condition_of(object, "Ready"))) return {};
  for (const Value& container : status["containerStatuses"].items()) {
    const Value& waiting = container["state"]["waiting"];
    const std::string_view reason = waiting["reason"].text();
    if (reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff")) {
      return from_condition(Status::Degraded, waiting);
    }
    if (container["lastState"].contains("terminated"))
      return {Status::Degraded, container["name"].string() + " restarted"};
  }
  return progressing("it is not ready");
}

Health volume_claim(const Value& object) {
  const Value& phase = object["status"]["phase"];
  if (phase == "Lost") return {Status::Degraded, "its volume is lost"};
  return phase == "Bound" ? Health{} : progressing("it has no volume yet");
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
  for (const Value& condition : conditions.items()) {
    const std::string_view reason = condition["reason"].text();
    if (reason.starts_with("Failed") || reason == "InvalidSelector") return from_condition(Status::Degraded, condition);
  }
  return std::ranges::any_of(conditions.items(), holds) ? Health{} : progressing("it has not measured its target yet");
}

Health api_service(const Value& object) {
  const Value& available = condition_of(object, "Available");
  return holds(available) ? Health{} : from_condition(Status::Progressing, available);
}

Health definition(const Value& object) {
  const Value& names = condition_of(object, "NamesAccepted");
  if (names["status"] == "False") return from_condition(Status::Degraded, names);
  return holds(condition_of(object, "Established")) ? Health{} : progressing("it is not established yet");
}

}  // namespace

std::string_view to_string(Health::Status status) {
  constexpr std::array names{"Healthy", "Suspended", "Progressing", "Missing", "Degraded", "Unknown"};
  return names.at(static_cast<size_t>(status));
}

std::optional<Health> health_of(const Value& object) {
  static const std::map<GroupKind, Health (*)(const Value&)> rules{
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
      {{"batch", "Job"}, job},
      {{"networking.k8s.io", "Ingress"}, load_balancer},
  };
  if (is_terminating(object)) return progressing("it is being deleted");
  if (annotations_of(object)["argocd.argoproj.io/ignore-healthcheck"] == "true") return std::nullopt;
  const auto rule = rules.find(GroupKind::of(object));
  return rule == rules.end() ? std::nullopt : std::optional(rule->second(object));
}

}  // namespace drover::sync
