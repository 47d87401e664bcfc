#include "importer/terraform_state.hpp"

#include <map>

#include <re2/re2.h>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::importer {
namespace {

/// By the resource's type, without the provider's name and the version.
const GroupKind* typed_kind(std::string_view type) {
  constexpr const char* admission = "admissionregistration.k8s.io";
  constexpr const char* networking = "networking.k8s.io";
  constexpr const char* rbac = "rbac.authorization.k8s.io";
  static const std::map<std::string_view, GroupKind> kinds{
      {"api_service", {"apiregistration.k8s.io", "APIService"}},
      {"cluster_role", {rbac, "ClusterRole"}},
      {"cluster_role_binding", {rbac, "ClusterRoleBinding"}},
      {"config_map", {"", "ConfigMap"}},
      {"cron_job", {"batch", "CronJob"}},
      {"csi_driver", {"storage.k8s.io", "CSIDriver"}},
      {"daemon_set", {"apps", "DaemonSet"}},
      {"daemonset", {"apps", "DaemonSet"}},
      {"default_service_account", {"", "ServiceAccount"}},
      {"deployment", {"apps", "Deployment"}},
      {"endpoint_slice", {"discovery.k8s.io", "EndpointSlice"}},
      {"endpoints", {"", "Endpoints"}},
      {"horizontal_pod_autoscaler", {"autoscaling", "HorizontalPodAutoscaler"}},
      {"ingress", {networking, "Ingress"}},
      {"ingress_class", {networking, "IngressClass"}},
      {"job", {"batch", "Job"}},
      {"limit_range", {"", "LimitRange"}},
      {"mutating_webhook_configuration", {admission, "MutatingWebhookConfiguration"}},
      {"namespace", {"", "Namespace"}},
      {"network_policy", {networking, "NetworkPolicy"}},
      {"persistent_volume", {"", "PersistentVolume"}},
      {"persistent_volume_claim", {"", "PersistentVolumeClaim"}},
      {"pod", {"", "Pod"}},
      {"pod_disruption_budget", {"policy", "PodDisruptionBudget"}},
      {"pod_security_policy", {"policy", "PodSecurityPolicy"}},
      {"priority_class", {"scheduling.k8s.io", "PriorityClass"}},
      {"replication_controller", {"", "ReplicationController"}},
      {"resource_quota", {"", "ResourceQuota"}},
      {"role", {rbac, "Role"}},
      {"role_binding", {rbac, "RoleBinding"}},
      {"runtime_class", {"node.k8s.io", "RuntimeClass"}},
      {"secret", {"", "Secret"}},
      {"service", {"", "Service"}},
      {"service_account", {"", "ServiceAccount"}},
      {"stateful_set", {"apps", "StatefulSet"}},
      {"storage_class", {"storage.k8s.io", "StorageClass"}},
      {"validating_admission_policy", {admission, "ValidatingAdmissionPolicy"}},
      {"validating_webhook_configuration", {admission, "ValidatingWebhookConfiguration"}},
  };
  static const RE2 versioned(R"(kubernetes_(\w+?)(?:_v\d\w*\d|_v\d)?)");
  std::string name;
  const auto found = RE2::FullMatch(type, versioned, &name) ? kinds.find(name) : kinds.end();
  return found == kinds.end() ? nullptr : &found->second;
}

/// For a resource that is no whole object. Empty if it has nothing to do with Kubernetes.
std::string_view why_not_imported(std::string_view type) {
  static const RE2 partial("kubernetes_(annotations|labels|env|node_taint|.*_data)");
  static const RE2 passing("kubernetes_(certificate_signing|token)_request.*");
  if (RE2::FullMatch(type, partial)) return "it manages only part of an object";
  if (RE2::FullMatch(type, passing)) return "it is a request, and no lasting object";
  if (type == "helm_release") return "give its chart to an Application instead";
  if (type.starts_with("kubernetes_") || type.starts_with("kubectl_") || type.starts_with("kustomization_")) {
    return "its type is not supported: import its objects by kind, namespace or label";
  }
  return "";
}

/// Terraform writes a nested block as a list of one.
Value block(const Value& values, std::string_view name) {
  return values[name].items().empty() ? Value() : values[name].items().front();
}

void add_resource(const Value& resource, TerraformState& state) {
  const std::string_view type = resource["type"].text();
  const Value& values = resource["values"];
  StateEntry entry{.address = resource["address"].string()};
  if (type == "kubernetes_manifest") {
    // After `terraform import` there is no manifest yet.
    const Value& object = values["manifest"].is_map() ? values["manifest"] : values["object"];
    entry.id = ObjectId::of(object);
    entry.version = version_of(object);
    entry.manager = block(values, "field_manager")["name"].text();
  } else if (const GroupKind* kind = typed_kind(type)) {
    const Value metadata = block(values, "metadata");
    entry.id = {*kind, metadata["namespace"].string(), metadata["name"].string()};
    entry.uid = metadata["uid"].text();
  } else {
    const std::string_view reason = why_not_imported(type);
    if (!reason.empty()) state.left_out.push_back({entry.address, std::string(reason)});
    return;
  }
  if (entry.id.name.empty() || entry.id.type.kind.empty()) throw Error({}, "{} names no object", entry.address);
  state.entries.push_back(std::move(entry));
}

void add_module(const Value& module, TerraformState& state) {
  for (const Value& resource : module["resources"].items()) {
    if (resource["mode"] == "managed" && !resource.contains("deposed_key")) add_resource(resource, state);
  }
  for (const Value& child : module["child_modules"].items()) add_module(child, state);
}

TerraformState read_document(const Value& document) {
  if (!document["format_version"].is_string()) {
    throw Error(Diagnostic{.message = "this is not what `terraform show -json` prints",
                           .hint = "for a state file, run `terraform show -json FILE`"});
  }
  if (!document["format_version"].text().starts_with("1.") && !document["format_version"].text().starts_with("0.")) {
    throw Error({}, "its format_version is of a later Terraform than this drover knows");
  }
  // That of a saved plan holds the state too.
  const Value& shown = document.contains("planned_values") ? document["prior_state"] : document;
  TerraformState state;
  add_module(shown["values"]["root_module"], state);
  return state;
}

}  // namespace

TerraformState parse_terraform_state(std::string_view text, std::string_view file) try {
  return read_document(parse_json(without_bom(text)));
} catch (const Error& error) {
  Diagnostic located = error.diagnostic;
  located.location.file = file;
  throw Error(located);
}

}  // namespace drover::importer
