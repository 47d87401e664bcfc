#include "importer/defaults.hpp"

#include "object/identity.hpp"
#include "value/yaml.hpp"

// The tables have the shape of the objects. A scalar is a default, $any matches each value, and $derived a value that
// follows from its neighbours. A map's rules apply to each item of a list, and a map that ends up empty goes too.
namespace drover::importer {
namespace {

/// A few are the values that Terraform's provider writes for "not set". None of those is inside a field that an
/// apply replaces whole, where leaving it out would be a change.
constexpr std::string_view default_rules = R"(
parts:
- &probe
  timeoutSeconds: 1
  periodSeconds: 10
  successThreshold: 1
  failureThreshold: 3
  httpGet: &get {path: /, scheme: HTTP}
- &container
  imagePullPolicy: $derived
  terminationMessagePath: /dev/termination-log
  terminationMessagePolicy: File
  resources: {}
  ports: {protocol: TCP}
  env: {valueFrom: {fieldRef: {apiVersion: v1}, resourceFieldRef: {divisor: "0"}}}
  volumeMounts: {mountPropagation: None}
  livenessProbe: *probe
  readinessProbe: *probe
  startupProbe: *probe
  lifecycle: {postStart: {httpGet: *get}, preStop: {httpGet: *get}}
- &pod
  containers: *container
  initContainers: *container
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  restartPolicy: Always
  schedulerName: default-scheduler
  securityContext: {}
  serviceAccount: $derived
  shareProcessNamespace: false
  terminationGracePeriodSeconds: 30
  volumes:
    configMap: {defaultMode: 420, optional: false}
    secret: {defaultMode: 420, optional: false}
    downwardAPI: {defaultMode: 420, items: {fieldRef: {apiVersion: v1}}}
    projected: {defaultMode: 420, sources: {downwardAPI: {items: {fieldRef: {apiVersion: v1}}}}}
    hostPath: {type: ""}
    ephemeral: {volumeClaimTemplate: {metadata: {creationTimestamp: $any}, spec: &claim {volumeMode: Filesystem}}}
- &template
  metadata: {creationTimestamp: $any, annotations: {kubectl.kubernetes.io/restartedAt: $any}}
  spec: *pod
- &job
  backoffLimit: 6
  completionMode: NonIndexed
  manualSelector: false
  parallelism: $derived
  completions: $derived
  podReplacementPolicy: $derived
  suspend: false
  template: *template
- &webhooks
  webhooks:
    clientConfig: {service: {port: 443}}
    failurePolicy: Fail
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    reinvocationPolicy: Never
    rules: {scope: "*"}
    timeoutSeconds: 10
- &match {matchPolicy: Equivalent, namespaceSelector: {}, objectSelector: {}, resourceRules: {scope: "*"}}
all:
  metadata:
    generateName: $any
    ownerReferences: $any
    labels: {kubernetes.io/metadata.name: $any, drover.io/managed: $any}
    annotations:
      argocd.argoproj.io/tracking-id: $any
      deployment.kubernetes.io/revision: $any
      deprecated.daemonset.template.generation: $any
      drover.io/tracking-id: $any
      kubectl.kubernetes.io/last-applied-configuration: $any
/ConfigMap: {immutable: false}
/Namespace: {spec: {finalizers: $any}}
/PersistentVolume: {spec: *claim}
/PersistentVolumeClaim: {spec: *claim}
/Pod: {spec: *pod}
/ReplicationController: {spec: {template: *template}}
/Secret: {type: Opaque, immutable: false}
/Service:
  spec:
    allocateLoadBalancerNodePorts: true
    clusterIPs: $derived
    externalTrafficPolicy: Cluster
    internalTrafficPolicy: Cluster
    ports: {protocol: TCP, targetPort: $derived}
    sessionAffinity: None
    sessionAffinityConfig: {clientIP: {timeoutSeconds: 10800}}
    type: ClusterIP
/ServiceAccount: {automountServiceAccountToken: true}
admissionregistration.k8s.io/MutatingWebhookConfiguration: *webhooks
admissionregistration.k8s.io/ValidatingAdmissionPolicy: {spec: {failurePolicy: Fail, matchConstraints: *match}}
admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding: {spec: {matchResources: *match}}
admissionregistration.k8s.io/ValidatingWebhookConfiguration: *webhooks
apiextensions.k8s.io/CustomResourceDefinition: {spec: {conversion: {strategy: None}}}
apps/DaemonSet:
  spec:
    revisionHistoryLimit: 10
    template: *template
    updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
apps/Deployment:
  spec:
    progressDeadlineSeconds: 600
    revisionHistoryLimit: 10
    strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}
    template: *template
apps/ReplicaSet: {spec: {template: *template}}
apps/StatefulSet:
  spec:
    persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
    podManagementPolicy: OrderedReady
    revisionHistoryLimit: 10
    serviceName: ""
    template: *template
    updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
    volumeClaimTemplates: {apiVersion: $any, kind: $any, metadata: {creationTimestamp: $any}, spec: *claim, status: $any}
autoscaling/HorizontalPodAutoscaler: {spec: {minReplicas: 1}}
batch/CronJob:
  spec:
    concurrencyPolicy: Allow
    failedJobsHistoryLimit: 1
    jobTemplate: {metadata: {creationTimestamp: $any}, spec: *job}
    successfulJobsHistoryLimit: 3
    suspend: false
batch/Job: {spec: *job}
networking.k8s.io/NetworkPolicy: {spec: {egress: {ports: {protocol: TCP}}, ingress: {ports: {protocol: TCP}}}}
scheduling.k8s.io/PriorityClass: {preemptionPolicy: PreemptLowerPriority}
storage.k8s.io/StorageClass: {reclaimPolicy: Delete, volumeBindingMode: Immediate}
)";

constexpr std::string_view assigned_rules = R"(
/PersistentVolume: {metadata: {finalizers: $any}, spec: {claimRef: $any}}
/PersistentVolumeClaim:
  metadata:
    finalizers: $any
    annotations:
      pv.kubernetes.io/bind-completed: $any
      pv.kubernetes.io/bound-by-controller: $any
      volume.beta.kubernetes.io/storage-provisioner: $any
      volume.kubernetes.io/selected-node: $any
      volume.kubernetes.io/storage-provisioner: $any
/Pod: {spec: {nodeName: $any}}
/Service:
  spec: {clusterIP: $derived, clusterIPs: $any, healthCheckNodePort: $any, ipFamilies: $any, ipFamilyPolicy: SingleStack}
batch/Job:
  metadata:
    labels: &job-labels
      {batch.kubernetes.io/controller-uid: $any, batch.kubernetes.io/job-name: $any, controller-uid: $any, job-name: $any}
  spec: {selector: $derived, template: {metadata: {labels: *job-labels}}}
)";

bool pulls_always(std::string_view image) {
  const std::string_view name = image.substr(0, image.find('@'));
  const size_t colon = name.find(':', name.rfind('/') + 1);
  return colon == std::string_view::npos ? name == image : name.substr(colon) == ":latest";
}

bool is_derived(const Value& parent, std::string_view key) {
  const Value& value = parent[key];
  if (key == "imagePullPolicy") return value == (pulls_always(parent["image"].text()) ? "Always" : "IfNotPresent");
  if (key == "serviceAccount") return value == parent["serviceAccountName"];
  if (key == "targetPort") return value == parent["port"];
  if (key == "clusterIP") return value != "None";
  if (key == "clusterIPs") return value == Value::list({parent["clusterIP"]});
  if (key == "selector") return !parent["manualSelector"].boolean();
  if (key == "podReplacementPolicy") {
    return value == (parent.contains("podFailurePolicy") ? "Failed" : "TerminatingOrFailed");
  }
  // A Job gets both as 1 only if it sets neither.
  return parent["parallelism"] == 1 && parent["completions"] == 1;
}

Value strip(const Value& value, const Value& rules) {
  Value result = value;
  if (value.is_list()) {
    for (Value& item : result.edit_items()) item = strip(item, rules);
  }
  for (const auto& [name, rule] : rules.entries()) {
    const std::string_view key = name.text();
    const Value* member = value.find(key);
    if (member == nullptr) continue;
    if (rule.is_map()) {
      result.set(key, strip(*member, rule));
      if (member->is_map() && result[key].empty()) result.erase(key);
    } else if (rule == "$any" || (rule == "$derived" ? is_derived(value, key) : rule == *member)) {
      result.erase(key);
    }
  }
  return result;
}

Value parse_rules(std::string_view text) {
  return parse_yaml(*Source::make("import rules", std::string(text)));
}

Value strip_by_kind(const Value& object, const Value& table) {
  return strip(strip(object, table[fmt::format("{}/{}", group_of(object), kind_of(object))]), table["all"]);
}

}  // namespace

Value without_defaults(Value object) {
  static const Value table = parse_rules(default_rules);
  if (kind_of(object) == "ClusterRole" && object["aggregationRule"].is_map()) object.erase("rules");
  return strip_by_kind(object, table);
}

Value without_assigned_fields(const Value& object) {
  static const Value table = parse_rules(assigned_rules);
  return strip_by_kind(object, table);
}

Value without_schema_defaults(Value value, const Value& schema) {
  if (value.is_list()) {
    for (Value& item : value.edit_items()) item = without_schema_defaults(item, schema["items"]);
  }
  const Value whole = value;
  for (const auto& [name, member] : whole.entries()) {
    const Value* property = schema["properties"].find(name.text());
    const Value stripped =
        without_schema_defaults(member, property != nullptr ? *property : schema["additionalProperties"]);
    const Value* fallback = property != nullptr ? property->find("default") : nullptr;
    if (fallback != nullptr && (*fallback == member || *fallback == stripped)) {
      value.erase(name.text());
    } else {
      value.set(name.text(), stripped);
    }
  }
  return value;
}

}  // namespace drover::importer
