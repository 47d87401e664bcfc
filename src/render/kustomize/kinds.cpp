#include "render/kustomize/kinds.hpp"

#include <algorithm>
#include <deque>

#include "base/text.hpp"
#include "base/words.hpp"
#include "value/diagnostic.hpp"
#include "value/yaml.hpp"

namespace drover::render::kustomize {
namespace {

struct BuiltIn {
  std::string_view group;
  std::string_view versions;
  std::string_view namespaced;
  std::string_view cluster_scoped;
};

constexpr auto built_ins = std::to_array<BuiltIn>({
    {"", "v1",
     "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController "
     "ResourceQuota Secret Service ServiceAccount",
     "ComponentStatus Namespace Node PersistentVolume"},
    {"apps", "v1", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet"},
    {"rbac.authorization.k8s.io", "v1 v1beta1", "Role RoleBinding", "ClusterRole ClusterRoleBinding"},
    {"admissionregistration.k8s.io", "v1 v1beta1", "", "MutatingWebhookConfiguration ValidatingWebhookConfiguration"},
    {"apiextensions.k8s.io", "v1 v1beta1", "", "CustomResourceDefinition"},
    {"apiregistration.k8s.io", "v1 v1beta1", "", "APIService"},
    {"authentication.k8s.io", "v1 v1beta1", "TokenRequest TokenReview"},
    {"authorization.k8s.io", "v1 v1beta1",
     "LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"},
    {"autoscaling", "v1", "Scale"},
    {"autoscaling", "v1 v2beta1 v2beta2", "HorizontalPodAutoscaler"},
    {"batch", "v1", "CronJob Job"},
    {"batch", "v1beta1", "CronJob"},
    {"certificates.k8s.io", "v1 v1beta1", "", "CertificateSigningRequest"},
    {"coordination.k8s.io", "v1 v1beta1", "Lease"},
    {"discovery.k8s.io", "v1 v1beta1", "EndpointSlice"},
    {"events.k8s.io", "v1 v1beta1", "Event"},
    {"extensions", "v1beta1", "Ingress"},
    {"flowcontrol.apiserver.k8s.io", "v1beta1", "", "FlowSchema PriorityLevelConfiguration"},
    {"kustomize.config.k8s.io", "v1beta1", "Kustomization"},
    {"networking.k8s.io", "v1", "Ingress NetworkPolicy", "IngressClass"},
    {"networking.k8s.io", "v1beta1", "Ingress", "IngressClass"},
    {"node.k8s.io", "v1 v1beta1", "", "RuntimeClass"},
    {"policy", "v1", "PodDisruptionBudget"},
    {"policy", "v1beta1", "Eviction PodDisruptionBudget", "PodSecurityPolicy"},
    {"scheduling.k8s.io", "v1 v1beta1", "", "PriorityClass"},
    {"storage.k8s.io", "v1", "", "CSIDriver CSINode StorageClass VolumeAttachment"},
    {"storage.k8s.io", "v1beta1", "CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment"},
});

const BuiltIn* find_built_in(std::string_view api_version, std::string_view kind) {
  const size_t slash = api_version.find('/');
  const std::string_view group = slash == std::string_view::npos ? "" : api_version.substr(0, slash);
  const auto* found = std::ranges::find_if(built_ins, [&](const BuiltIn& row) {
    return row.group == group && has_word(row.versions, api_version.substr(slash + 1)) &&
           (has_word(row.namespaced, kind) || has_word(row.cluster_scoped, kind));
  });
  return found == built_ins.end() ? nullptr : found;
}

/// The lists of the built-in kinds that merge, and the paths to them.
class BuiltInRules {
 public:
  const MergeRule* of(std::string_view kind) const {
    const auto found = kinds_.find(kind);
    return found == kinds_.end() ? &object_ : &found->second;
  }

 private:
  using Members = decltype(MergeRule::members);

  const MergeRule* map(Members members) { return &rules_.emplace_back(MergeRule{.members = std::move(members)}); }
  const MergeRule* list(std::vector<std::string> keys, Members members = {}) {
    return &rules_.emplace_back(MergeRule{true, std::move(keys), std::move(members)});
  }
  MergeRule object(Members members) const {
    members.emplace("metadata", metadata_);
    return {.members = std::move(members)};
  }
  const MergeRule* containers(const MergeRule* ports) {
    return list({"name"}, {{"env", by_name_},
                           {"ports", ports},
                           {"volumeDevices", list({"devicePath"})},
                           {"volumeMounts", list({"mountPath"})}});
  }

  std::deque<MergeRule> rules_;
  const MergeRule* by_name_ = list({"name"});
  const MergeRule* by_type_ = list({"type"});
  const MergeRule* status_ = map({{"conditions", by_type_}});
  const MergeRule* metadata_ = map({{"finalizers", list({})}, {"ownerReferences", list({"uid"})}});
  MergeRule object_ = object({});
  const MergeRule* containers_ = containers(list({"containerPort", "protocol"}));
  const MergeRule* pod_spec_ =
      map({{"containers", containers_},
           {"ephemeralContainers", containers(nullptr)},
           {"hostAliases", list({"ip"})},
           {"imagePullSecrets", by_name_},
           {"initContainers", containers_},
           {"topologySpreadConstraints", list({"topologyKey", "whenUnsatisfiable"})},
           {"volumes", list({"name"}, {{"ephemeral", map({{"volumeClaimTemplate", &object_}})}})}});
  MergeRule pod_template_ = object({{"spec", pod_spec_}});
  MergeRule workload_ = object({{"spec", map({{"template", &pod_template_}})}, {"status", status_}});
  MergeRule with_conditions_ = object({{"status", status_}});
  std::map<std::string_view, MergeRule> kinds_{
      {"APIService", with_conditions_},
      {"CSINode", object({{"spec", map({{"drivers", by_name_}})}})},
      {"ComponentStatus", object({{"conditions", by_type_}})},
      {"CronJob", object({{"spec", map({{"jobTemplate", &workload_}})}})},
      {"DaemonSet", workload_},
      {"Deployment", workload_},
      {"Job", workload_},
      {"Kustomization", {.members = {{"configMapGenerator", by_name_}, {"secretGenerator", by_name_}}}},
      {"MutatingWebhookConfiguration", object({{"webhooks", by_name_}})},
      {"Namespace", with_conditions_},
      {"Node", object({{"spec", map({{"podCIDRs", list({})}})},
                       {"status", map({{"addresses", by_type_}, {"conditions", by_type_}})}})},
      {"PersistentVolumeClaim", with_conditions_},
      {"Pod", object({{"spec", pod_spec_}, {"status", map({{"conditions", by_type_}, {"podIPs", list({"ip"})}})}})},
      {"PodDisruptionBudget", with_conditions_},
      {"PodTemplate", object({{"template", &pod_template_}})},
      {"ReplicaSet", workload_},
      {"ReplicationController", workload_},
      {"Service", object({{"spec", map({{"ports", list({"port", "protocol"})}})}, {"status", status_}})},
      {"ServiceAccount", object({{"secrets", by_name_}})},
      {"StatefulSet", workload_},
      {"ValidatingWebhookConfiguration", object({{"webhooks", by_name_}})},
  };
};

std::string type_key(std::string_view api_version, std::string_view kind) {
  return fmt::format("{} {}", api_version, kind);
}

std::string type_key(const Value& type) {
  const std::string_view group = type["group"].text();
  return type_key(fmt::format("{}{}{}", group, group.empty() ? "" : "/", type["version"].text()), type["kind"].text());
}

}  // namespace

void Kinds::choose(const Value& document) {
  if (!document.is_map()) throw Error(document.position(), "expected an OpenAPI document");
  constexpr std::string_view type_field = "x-kubernetes-group-version-kind";
  chosen_ = true;
  document_ = document;
  for (const Entry& definition : document["definitions"].entries()) {
    for (const Value& type : definition.value[type_field].items()) definitions_[type_key(type)] = definition.value;
  }
  for (const auto& [path, operations] : document["paths"].entries()) {
    const Value& type = operations["get"][type_field];
    if (!type.is_map()) continue;
    cluster_scoped_.try_emplace(type_key(type), true).first->second &= !contains(path.text(), "namespaces/{namespace}");
  }
}

bool Kinds::is_cluster_scoped(std::string_view api_version, std::string_view kind) {
  if (const BuiltIn* row = find_built_in(api_version, kind)) return has_word(row->cluster_scoped, kind);
  if (document_.is_null()) {
    built_in_needed_ = true;
    return false;
  }
  const auto found = cluster_scoped_.find(type_key(api_version, kind));
  return found != cluster_scoped_.end() && found->second;
}

const MergeRule* Kinds::merge_rule(std::string_view api_version, std::string_view kind) {
  built_in_needed_ |= document_.is_null();
  const auto found = definitions_.find(type_key(api_version, kind));
  if (found != definitions_.end()) return rule_from(found->second, 0);
  if (!built_in_needed_ || find_built_in(api_version, kind) == nullptr) return nullptr;
  static const BuiltInRules rules;
  return rules.of(kind);
}

const MergeRule* Kinds::rule_from(const Value& schema, size_t depth) {
  if (!schema.is_map()) return nullptr;
  if (depth > max_yaml_depth)
    throw Error(schema.position(), "schemas refer to each other more than {} deep", max_yaml_depth);
  if (const std::string_view reference = schema["$ref"].text(); !reference.empty()) {
    const Value* referred = find_pointer(document_, reference.substr(reference.find('#') + 1));
    return referred == nullptr ? nullptr : rule_from(*referred, depth + 1);
  }
  const auto [entry, added] = rules_.try_emplace(schema.identity());
  MergeRule& rule = entry->second;
  if (!added) return &rule;

  rule.merges_items = contains(schema["x-kubernetes-patch-strategy"].text(), "merge");
  for (const Value& key : schema["x-kubernetes-list-map-keys"].items()) rule.keys.push_back(key.string());
  const Value& merge_key = schema["x-kubernetes-patch-merge-key"];
  if (rule.keys.empty() && merge_key.is_string()) rule.keys.push_back(merge_key.string());

  const Value* described = schema["type"] == "array" ? &schema["items"] : &schema;
  if (const std::string_view reference = (*described)["$ref"].text(); !reference.empty()) {
    described = find_pointer(document_, reference.substr(reference.find('#') + 1));
  }
  if (described == nullptr) return &rule;
  for (const auto& [name, member] : (*described)["properties"].entries()) {
    rule.members.emplace(name.text(), rule_from(member, depth + 1));
  }
  rule.other_members = rule_from((*described)["additionalProperties"], depth + 1);
  return &rule;
}

}  // namespace drover::render::kustomize
