#include "render/kustomize/field_spec.hpp"

// The fields that Kustomize's transformers act on unless told more. The gaps, such as a ReplicaSet's service account,
// are Kustomize's own.
namespace drover::render::kustomize {
namespace {

using Words = std::initializer_list<std::string_view>;

Type any(std::string_view kind) {
  return {.kind = std::string(kind)};
}
Type core(std::string_view kind) {
  return {.version = "v1", .kind = std::string(kind)};
}
Type in(std::string_view group, std::string_view kind) {
  return {.group = std::string(group), .kind = std::string(kind)};
}

void add(FieldSpecs& specs, const Type& type, Words paths, bool create = false) {
  for (const std::string_view path : paths) specs.push_back({type, std::string(path), create});
}

void add_in_pod(FieldSpecs& specs, const Type& type, Words paths) {
  const std::string_view pod = type.kind == "Pod"           ? "spec/"
                               : type.kind == "PodTemplate" ? "template/spec/"
                               : type.kind == "CronJob"     ? "spec/jobTemplate/spec/template/spec/"
                                                            : "spec/template/spec/";
  for (const std::string_view path : paths) specs.push_back({type, std::string(pod).append(path)});
}

/// The metadata of an object and of its templates.
FieldSpecs metadata_fields(const std::string& field, const Type& stateful_set) {
  FieldSpecs specs{{{}, "metadata/" + field, true}};
  for (const Type& type : {core("ReplicationController"), any("Deployment"), any("ReplicaSet"), any("DaemonSet"),
                           stateful_set, in("batch", "Job")}) {
    add(specs, type, {"spec/template/metadata/" + field}, true);
  }
  add(specs, in("batch", "CronJob"),
      {"spec/jobTemplate/metadata/" + field, "spec/jobTemplate/spec/template/metadata/" + field}, true);
  return specs;
}

void add_selectors(FieldSpecs& specs) {
  for (const Type& type : {core("Service"), core("ReplicationController")}) add(specs, type, {"spec/selector"}, true);
  for (const Type& type : {any("Deployment"), any("ReplicaSet"), any("DaemonSet"), in("apps", "StatefulSet")}) {
    add(specs, type, {"spec/selector/matchLabels"}, true);
  }
  for (const Type& type : {in("apps", "Deployment"), in("apps", "StatefulSet")}) {
    for (const std::string affinity : {"affinity/podAffinity/", "affinity/podAntiAffinity/"}) {
      add_in_pod(
          specs, type,
          {affinity + "preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels",
           affinity + "requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels"});
    }
    add_in_pod(specs, type, {"topologySpreadConstraints/labelSelector/matchLabels"});
  }
  add(specs, in("batch", "Job"), {"spec/selector/matchLabels"});
  add(specs, in("batch", "CronJob"), {"spec/jobTemplate/spec/selector/matchLabels"});
  add(specs, in("policy", "PodDisruptionBudget"), {"spec/selector/matchLabels"});
  add(specs, in("networking.k8s.io", "NetworkPolicy"),
      {"spec/podSelector/matchLabels", "spec/ingress/from/podSelector/matchLabels",
       "spec/egress/to/podSelector/matchLabels"});
}

FieldSpecs var_fields() {
  FieldSpecs specs;
  for (const std::string_view kind :
       {"CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet"}) {
    add_in_pod(specs, any(kind),
               {"containers/args", "containers/command", "containers/env/value", "containers/volumeMounts/mountPath",
                "initContainers/args", "initContainers/command", "initContainers/env/value",
                "initContainers/volumeMounts/mountPath"});
    if (kind != "CronJob" && kind != "StatefulSet") add_in_pod(specs, any(kind), {"volumes/nfs/server"});
  }
  add(specs, any("CronJob"), {"spec/jobTemplate/spec/template/volumes/nfs/server"});
  add(specs, any("StatefulSet"), {"spec/volumeClaimTemplates/spec/nfs/server"});
  add(specs, any("Deployment"), {"spec/template/metadata/annotations"});
  add(specs, any("Ingress"), {"spec/rules/host", "spec/tls/hosts", "spec/tls/secretName"});
  add(specs, any("Service"), {"spec/ports/port", "spec/ports/targetPort"});
  add(specs, any("PersistentVolume"), {"spec/nfs/server"});
  add(specs, {}, {"metadata/labels", "metadata/annotations"});
  return specs;
}

FieldSpecs in_workloads(std::string_view path) {
  FieldSpecs specs;
  for (const std::string_view kind :
       {"Pod", "StatefulSet", "Deployment", "ReplicationController", "CronJob", "Job", "DaemonSet"}) {
    add_in_pod(specs, any(kind), {path});
  }
  return specs;
}

FieldSpecs in_pods_and_roles(Words paths) {
  FieldSpecs specs;
  add_in_pod(specs, core("Pod"), paths);
  for (const std::string_view kind :
       {"PodTemplate", "Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "Job", "CronJob"}) {
    add_in_pod(specs, any(kind), paths);
  }
  for (const std::string_view kind : {"Role", "ClusterRole"}) add(specs, any(kind), {"rules/resourceNames"});
  return specs;
}

FieldSpecs config_map_referrers() {
  FieldSpecs specs = in_pods_and_roles(
      {"volumes/configMap/name", "volumes/projected/sources/configMap/name",
       "containers/env/valueFrom/configMapKeyRef/name", "containers/envFrom/configMapRef/name",
       "initContainers/env/valueFrom/configMapKeyRef/name", "initContainers/envFrom/configMapRef/name"});
  add(specs, any("Node"), {"spec/configSource/configMap"});
  add(specs, any("Ingress"), {R"(metadata/annotations/nginx.ingress.kubernetes.io\/fastcgi-params-configmap)"});
  return specs;
}

FieldSpecs secret_referrers() {
  FieldSpecs specs =
      in_pods_and_roles({"volumes/secret/secretName", "volumes/projected/sources/secret/name", "imagePullSecrets/name",
                         "containers/env/valueFrom/secretKeyRef/name", "containers/envFrom/secretRef/name",
                         "initContainers/env/valueFrom/secretKeyRef/name", "initContainers/envFrom/secretRef/name"});
  add(specs, any("Ingress"),
      {"spec/tls/secretName", R"(metadata/annotations/ingress.kubernetes.io\/auth-secret)",
       R"(metadata/annotations/nginx.ingress.kubernetes.io\/auth-secret)",
       R"(metadata/annotations/nginx.ingress.kubernetes.io\/auth-tls-secret)"});
  add(specs, any("ServiceAccount"), {"imagePullSecrets/name"});
  add(specs, any("StorageClass"),
      {"parameters/secretName", "parameters/adminSecretName", "parameters/userSecretName", "parameters/secretRef"});
  add_in_pod(specs, {"serving.knative.dev", "v1", "Service"}, {"containers/env/valueFrom/secretKeyRef/name"});
  add(specs, any("PersistentVolume"), {"spec/azureFile/secretName"});
  return specs;
}

/// In Kustomize's order of kinds, which decides between two targets of one field.
std::vector<NameReference> name_references() {
  constexpr std::string_view rbac = "rbac.authorization.k8s.io";
  constexpr std::string_view admission = "admissionregistration.k8s.io";
  FieldSpecs accounts = in_workloads("serviceAccountName");
  for (const std::string_view kind : {"RoleBinding", "ClusterRoleBinding"}) add(accounts, in(rbac, kind), {"subjects"});
  FieldSpecs services{{in("apps", "StatefulSet"), "spec/serviceName"},
                      {in("apiregistration.k8s.io", "APIService"), "spec/service/name"},
                      {in(admission, "ValidatingWebhookConfiguration"), "webhooks/clientConfig/service"},
                      {in(admission, "MutatingWebhookConfiguration"), "webhooks/clientConfig/service"}};
  add(services, any("Ingress"),
      {"spec/rules/http/paths/backend/serviceName", "spec/backend/serviceName",
       "spec/rules/http/paths/backend/service/name", "spec/defaultBackend/service/name"});
  const FieldSpecs scalers{{any("HorizontalPodAutoscaler"), "spec/scaleTargetRef/name"}};
  const FieldSpec role_binding{in(rbac, "RoleBinding"), "roleRef/name"};

  std::vector<NameReference> all;
  const auto refer = [&](Type target, FieldSpecs referrers) {
    all.push_back({std::move(target), std::move(referrers)});
  };
  refer({"storage.k8s.io", "v1", "StorageClass"},
        {{any("PersistentVolume"), "spec/storageClassName"},
         {any("PersistentVolumeClaim"), "spec/storageClassName"},
         {any("StatefulSet"), "spec/volumeClaimTemplates/spec/storageClassName"}});
  refer(core("ServiceAccount"), std::move(accounts));
  refer(in(rbac, "Role"), {role_binding});
  refer(in(rbac, "ClusterRole"), {role_binding, {in(rbac, "ClusterRoleBinding"), "roleRef/name"}});
  refer(core("ConfigMap"), config_map_referrers());
  refer(core("Secret"), secret_referrers());
  refer(core("Service"), std::move(services));
  refer({"scheduling.k8s.io", "v1", "PriorityClass"}, in_workloads("priorityClassName"));
  refer(core("PersistentVolume"),
        {{any("PersistentVolumeClaim"), "spec/volumeName"}, {any("ClusterRole"), "rules/resourceNames"}});
  refer(core("PersistentVolumeClaim"), in_workloads("volumes/persistentVolumeClaim/claimName"));
  refer(any("Deployment"), scalers);
  refer(any("StatefulSet"), scalers);
  refer(in(admission, "ValidatingAdmissionPolicy"),
        {{in(admission, "ValidatingAdmissionPolicyBinding"), "spec/policyName"}});
  refer(any("ReplicaSet"), scalers);
  refer(any("ReplicationController"), scalers);
  return all;
}

FieldConfig make_defaults() {
  FieldConfig config;
  config.name_prefix = config.name_suffix = {{{}, "metadata/name"}};
  config.ns = {{any("Namespace"), "metadata/name", true},
               {in("apiregistration.k8s.io", "APIService"), "spec/service/namespace", true},
               {in("apiextensions.k8s.io", "CustomResourceDefinition"),
                "spec/conversion/webhook/clientConfig/service/namespace"}};
  config.annotations = metadata_fields("annotations", any("StatefulSet"));
  config.template_labels = metadata_fields("labels", in("apps", "StatefulSet"));
  add(config.template_labels, in("apps", "StatefulSet"), {"spec/volumeClaimTemplates[]/metadata/labels"}, true);
  config.common_labels = config.template_labels;
  add_selectors(config.common_labels);
  config.vars = var_fields();
  for (const std::string pod : {"spec/", "spec/template/spec/"}) {
    add(config.images, {},
        {pod + "containers[]/image", pod + "initContainers[]/image", pod + "volumes[]/image/reference"}, true);
  }
  for (const std::string_view kind : {"Deployment", "ReplicationController", "ReplicaSet", "StatefulSet"}) {
    add(config.replicas, any(kind), {"spec/replicas"}, true);
  }
  config.name_references = name_references();
  return config;
}

}  // namespace

const FieldConfigPtr& default_field_config() {
  static const FieldConfigPtr config = std::make_shared<const FieldConfig>(make_defaults());
  return config;
}

}  // namespace drover::render::kustomize
