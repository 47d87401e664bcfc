#include "sync/lock_policy.hpp"

#include <array>

#include "base/digest.hpp"
#include "object/selector.hpp"
#include "sync/tracking.hpp"
#include "value/yaml.hpp"

// The server's defaults are all spelled out, so that a digest can show an installed policy to be current.
namespace drover::sync {
namespace {

/// Raise it with any change to the policies.
constexpr std::string_view revision = "2";

constexpr std::string_view namespace_label = "kubernetes.io/metadata.name";
constexpr std::string_view object_policy_name = "drover-locks";
constexpr std::string_view scale_policy_name = "drover-scale-locks";

/// Who is asking. Whoever can write the inventory can run drover, so that right stands in for a list of names.
/// People and pipelines often use an account in kube-system, and a deletion does not say that kubectl sent it.
constexpr std::string_view requester_variables = R"(
- name: user
  expression: request.userInfo.username
- name: manager
  expression: "has(request.options.fieldManager) ? request.options.fieldManager : ''"
- name: mayDeliver
  expression: >-
    authorizer.group('').resource('secrets').namespace('kube-system').name('drover-inventory-0').check('update').allowed()
- name: isServiceAccount
  expression: variables.user.startsWith('system:serviceaccount:') && !variables.manager.startsWith('kubectl')
- name: deletesAsPerson
  expression: >-
    request.operation == 'DELETE' && variables.user.startsWith('system:serviceaccount:kube-system:') &&
    !variables.user.matches('-(controller|collector|cleaner|binder)$') &&
    !(has(request.userInfo.extra) && 'authentication.kubernetes.io/pod-name' in request.userInfo.extra)
- name: isClusterController
  expression: >-
    variables.user.matches('^(system:(apiserver|kube-scheduler|(kube|cloud)-controller-manager|node:.*)|eks:.*)$') ||
    variables.isServiceAccount && variables.user.matches('^system:serviceaccount:(kube-system|openshift-[^:]*):') &&
    !variables.user.matches(':(drover[^:]*|argocd-manager)$') && !variables.deletesAsPerson
)";

/// A deletion has no field manager. Drover's name the object's version, which kubectl's and Terraform's do not.
/// The uid would not do: the server adds it to each deletion of a Namespace or a CRD.
constexpr std::string_view object_policy = R"(
matchConstraints:
  matchPolicy: Equivalent
  namespaceSelector: {}
  objectSelector: {matchLabels: {drover.io/locked: "true"}}
  resourceRules:
  - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: "*", operations: [UPDATE, DELETE]}
matchConditions:
- name: was-locked
  expression: oldObject.metadata.?labels[?'drover.io/locked'].orValue('') == 'true'
- name: is-not-being-deleted
  expression: '!has(oldObject.metadata.deletionTimestamp)'
variables:
- name: trackingId
  expression: oldObject.metadata.?annotations[?'drover.io/tracking-id'].orValue('')
- name: labelIsACopy
  expression: >-
    variables.trackingId == '' ? has(oldObject.metadata.ownerReferences) : !variables.trackingId.endsWith(
    '/' + oldObject.kind + ':' + oldObject.metadata.?namespace.orValue('') + '/' + oldObject.metadata.name)
- name: isAllowedByName
  expression: >-
    oldObject.metadata.?annotations[?'drover.io/lock-allows'].orValue('').split(',').exists(name,
    name.trim() == variables.user || name.trim() in request.userInfo.groups)
- name: isDrover
  expression: >-
    request.operation == 'DELETE'
    ? request.options.?preconditions.?resourceVersion.hasValue() && variables.mayDeliver
    : variables.manager in ['drover', 'drover-controller'] && (request.dryRun || variables.mayDeliver)
- name: breaksGlass
  expression: variables.manager == 'break-glass' && variables.mayDeliver
- name: keepsContent
  expression: >-
    request.operation == 'UPDATE' && [object, oldObject].all(side, side.all(key,
    key in ['metadata', 'status'] || key in object && key in oldObject && object[key] == oldObject[key]))
- name: keepsMetadata
  expression: >-
    ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(key,
    object.metadata[?key] == oldObject.metadata[?key])
- name: keepsLock
  expression: >-
    object.metadata.?labels[?'drover.io/locked'].orValue('') == 'true' &&
    ['drover.io/tracking-id', 'drover.io/lock-allows'].all(key,
    object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key])
validations:
- expression: >-
    variables.isDrover || variables.isClusterController || variables.labelIsACopy || variables.isAllowedByName ||
    variables.breaksGlass ||
    variables.keepsContent && (variables.keepsMetadata || variables.isServiceAccount && variables.keepsLock)
  messageExpression: >-
    'it is locked: change it in Git' +
    (variables.trackingId == '' ? '' : ', in the source of Application ' + variables.trackingId.split(':')[0]) +
    '. In an emergency, an administrator can edit it with --field-manager=break-glass'
  reason: Forbidden
)";

/// An autoscaler from outside Kubernetes is a service account with fewer rights than drover.
constexpr std::string_view scale_policy = R"(
matchConstraints:
  matchPolicy: Equivalent
  namespaceSelector: {}
  objectSelector: {}
  resourceRules:
  - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*/scale"], scope: "*", operations: [UPDATE]}
validations:
- expression: variables.isClusterController || variables.isServiceAccount && !variables.mayDeliver
  message: >-
    it is locked: change its replicas in Git.
    In an emergency, an administrator can edit it with --field-manager=break-glass
  reason: Forbidden
)";

Value parse(std::string_view text) {
  return parse_yaml(*Source::make("lock policy", std::string(text)));
}

Value admission_object(const kube::Resource& resource, std::string_view name, Value spec) {
  const Value metadata = Value::map({{"name", name},
                                     {"labels", Value::map({{managed_label, "true"}})},
                                     {"annotations", Value::map({{policy_revision_annotation, revision}})}});
  return Value::map({{"apiVersion", resource.api_version()},
                     {"kind", resource.type.kind},
                     {"metadata", metadata},
                     {"spec", std::move(spec)}});
}

Value policy(std::string_view name, std::string_view text) {
  Value spec = parse(text);
  Value variables = parse(requester_variables);
  for (const Value& variable : spec["variables"].items()) variables.push_back(variable);
  spec.set("variables", std::move(variables));
  spec.set("failurePolicy", "Fail");
  return admission_object(admission_policies(), name, std::move(spec));
}

Value binding(std::string_view name, std::string_view policy_name) {
  return admission_object(admission_bindings(), name,
                          Value::map({{"policyName", policy_name}, {"validationActions", Value::list({"Deny"})}}));
}

}  // namespace

kube::Resource admission_policies() {
  return {{"admissionregistration.k8s.io", "ValidatingAdmissionPolicy"}, "v1", "validatingadmissionpolicies", false};
}

kube::Resource admission_bindings() {
  return {{"admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding"},
          "v1",
          "validatingadmissionpolicybindings",
          false};
}

std::span<const Value> lock_policies() {
  static const std::array objects{policy(object_policy_name, object_policy),
                                  binding(object_policy_name, object_policy_name),
                                  policy(scale_policy_name, scale_policy)};
  return objects;
}

// One policy could look the label up, with the workloads as its parameters. But once such a policy has been deleted,
// kube-apiserver 1.34 never refreshes its cache of that kind again.
Value scale_lock(const kube::Resource& resource, const ObjectId& workload) {
  std::string name(scale_policy_name);
  for (const std::string& part : {resource.plural, resource.type.group, workload.ns, workload.name}) {
    if (!part.empty()) name.append(".").append(part);
  }
  if (!is_dns_subdomain(name)) name = fmt::format("{}.{}", scale_policy_name, Digest::of(name).hex());
  const Value rule = Value::map({{"apiGroups", Value::list({resource.type.group})},
                                 {"apiVersions", Value::list({"*"})},
                                 {"resources", Value::list({resource.plural + "/scale"})},
                                 {"resourceNames", Value::list({workload.name})},
                                 {"operations", Value::list({"UPDATE"})}});
  Value object = binding(name, scale_policy_name);
  Value& match = object.edit("spec").edit("matchResources");
  match.set("resourceRules", Value::list({rule}));
  if (resource.namespaced) match.edit("namespaceSelector").edit("matchLabels").set(namespace_label, workload.ns);
  return object;
}

bool is_scale_lock(const ObjectId& id) {
  return id.type == admission_bindings().type && id.name.starts_with(fmt::format("{}.", scale_policy_name));
}

}  // namespace drover::sync
