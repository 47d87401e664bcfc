#include "schema/built_in.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/guarded.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "schema/definitions.hpp"
#include "schema/notation.hpp"
#include "schema/text_rules.hpp"

namespace drover::schema {
namespace {

#include "schema/built_in_table.inc"

/// Where the API server's validation asks for more or less than its OpenAPI says. A null keeps the field's type.
constexpr std::string_view amendments = R"yaml(
apiextensions.v1.CustomResourceDefinitionVersion: {served: ~, storage: ~, schema!: ~}
apps.v1.ControllerRevision: {revision: ~}
apps.v1.DaemonSet: {spec!: ~}
apps.v1.Deployment: {spec!: ~}
apps.v1.StatefulSet: {spec!: ~}
batch.v1.CronJob: {spec!: ~}
batch.v1.Job: {spec!: ~}
batch.v1.JobTemplateSpec: {spec!: ~}
batch.v1.PodFailurePolicy: {rules: ~}
batch.v1.PodFailurePolicyOnPodConditionsPattern: {status: ~}
core.v1.ConfigMap: {data: <string> file-name, binaryData: <bytes> file-name}
core.v1.Container: {name!: dns-label, image!: ~}
core.v1.ContainerPort: {name: port-name, containerPort!: integer 1..65535}
core.v1.Event: {involvedObject: ~}
core.v1.HTTPHeader: {value: ~}
core.v1.ISCSIPersistentVolumeSource: {lun: ~}
core.v1.ISCSIVolumeSource: {lun: ~}
core.v1.LimitRangeSpec: {limits: ~}
core.v1.Pod: {spec!: ~}
core.v1.PodSpec: {nodeSelector: labels}
core.v1.PodTemplateSpec: {spec!: ~}
core.v1.PreferredSchedulingTerm: {preference: ~}
core.v1.ResourceRequirements: {limits: <quantity> resource-name, requests: <quantity> resource-name}
core.v1.Secret: {data: <bytes> file-name, stringData: <string> file-name}
core.v1.ServicePort: {name: service-port-name, port!: integer 1..65535}
core.v1.ServiceSpec: {selector: labels}
core.v1.SleepAction: {seconds: ~}
core.v1.Sysctl: {value: ~}
core.v1.Volume: {name!: dns-label}
core.v1.WeightedPodAffinityTerm: {weight!: integer 1..100}
discovery.v1.EndpointSlice: {endpoints: ~}
meta.v1.LabelSelector: {matchLabels: labels}
rbac.v1.RoleRef: {apiGroup: ~}
resource.v1.DeviceClass: {spec: ~}
resource.v1.ResourceClaim: {spec: ~}
resource.v1.ResourceClaimTemplate: {spec: ~}
resource.v1.ResourceClaimTemplateSpec: {spec: ~}
resource.v1.ResourcePool: {generation: ~}
scheduling.v1.PriorityClass: {value: ~}
storage.v1.CSIDriver: {spec: ~}
storage.v1.CSINode: {spec: ~}
storage.v1.CSINodeSpec: {drivers: ~}
storage.v1.TokenRequest: {audience: ~}
)yaml";

/// The rest take a DNS subdomain.
constexpr std::pair<std::string_view, std::string_view> name_rules[] = {
    {"path-segment",
     " APIService CertificateSigningRequest ClusterRole ClusterRoleBinding CSIDriver Event IPAddress "
     "PodDisruptionBudget Role RoleBinding "},
    {"dns-label", " Namespace StatefulSet "},
    {"service-name", " Service "},
    {"job-name", " Job "},
    {"cron-job-name", " CronJob "}};

struct Removal {
  std::string_view api_version;
  std::string_view kinds;  ///< empty for all that an earlier row does not name
  int minor_version;
};

/// From Kubernetes' guide to migrating from deprecated APIs.
constexpr Removal removals[] = {
    {"extensions/v1beta1", " Ingress ", 22},
    {"extensions/v1beta1", "", 16},
    {"apps/v1beta1", "", 16},
    {"apps/v1beta2", "", 16},
    {"admissionregistration.k8s.io/v1beta1", " MutatingWebhookConfiguration ValidatingWebhookConfiguration ", 22},
    {"apiextensions.k8s.io/v1beta1", "", 22},
    {"apiregistration.k8s.io/v1beta1", "", 22},
    {"authentication.k8s.io/v1beta1", " TokenReview ", 22},
    {"authorization.k8s.io/v1beta1", "", 22},
    {"certificates.k8s.io/v1beta1", " CertificateSigningRequest ", 22},
    {"coordination.k8s.io/v1beta1", " Lease ", 22},
    {"networking.k8s.io/v1beta1", " Ingress IngressClass ", 22},
    {"rbac.authorization.k8s.io/v1beta1", "", 22},
    {"scheduling.k8s.io/v1beta1", " PriorityClass ", 22},
    {"storage.k8s.io/v1beta1", " CSIDriver CSINode StorageClass VolumeAttachment ", 22},
    {"batch/v1beta1", "", 25},
    {"discovery.k8s.io/v1beta1", "", 25},
    {"events.k8s.io/v1beta1", "", 25},
    {"autoscaling/v2beta1", "", 25},
    {"policy/v1beta1", "", 25},
    {"node.k8s.io/v1beta1", "", 25},
    {"flowcontrol.apiserver.k8s.io/v1beta1", "", 26},
    {"autoscaling/v2beta2", "", 26},
    {"storage.k8s.io/v1beta1", " CSIStorageCapacity ", 27},
    {"flowcontrol.apiserver.k8s.io/v1beta2", "", 29},
    {"flowcontrol.apiserver.k8s.io/v1beta3", "", 32}};

/// The rest of each line, by its first word.
std::map<std::string_view, std::string_view> by_first_word(std::string_view table) {
  std::map<std::string_view, std::string_view> rows;
  for (const std::string_view line : split(trim(table), '\n')) {
    const size_t space = line.find(' ');
    rows.emplace_hint(rows.end(), line.substr(0, space), line.substr(space + 1));
  }
  return rows;
}

/// Parses only the kinds that a run meets.
class Table {
 public:
  const Kind* find(std::string_view api_version, std::string_view kind) {
    const auto row = kind_rows_.find(fmt::format("{}/{}", api_version, kind));
    if (row == kind_rows_.end()) return nullptr;
    Kind& known = kinds_[row->first];
    if (known.type) return &known;
    const std::vector<std::string_view> words = split(row->second, ' ');
    const auto* rule = std::ranges::find_if(name_rules, [&](const auto& one) { return has_word(one.second, kind); });
    known = {parser_.type_of(words[1]), words[0] == "namespaced",
             text_rule(rule == std::end(name_rules) ? "dns-subdomain" : rule->first)};
    return &known;
  }

  TypePtr type_of(std::string_view notation) { return parser_.type_of(parse_notation(notation)); }

 private:
  Value declaration(std::string_view name) const {
    const auto row = type_rows_.find(name);
    if (row == type_rows_.end()) return common_["types"][name];
    Value fields = parse_notation(row->second);
    for (const auto& [key, type] : amendments_[name].entries()) {
      const std::string plain(trim(key.text(), "!"));
      const Value published = fields[fields.contains(plain) ? plain : plain + "!"];
      fields.erase(plain);
      fields.erase(plain + "!");
      fields.set(key.text(), type.is_null() ? published : type);
    }
    return fields;
  }

  std::map<std::string_view, std::string_view> kind_rows_ = by_first_word(kinds_table);
  std::map<std::string_view, std::string_view> type_rows_ = by_first_word(types_table);
  Value common_ = parse_notation(common_definitions);
  Value amendments_ = parse_notation(amendments);
  TypeParser parser_{[this](std::string_view name) { return declaration(name); }};
  std::map<std::string_view, Kind> kinds_;
};

Guarded<Table>& table() {
  // Never destroyed, since its types hold themselves.
  static auto* const instance = new Guarded<Table>;
  return *instance;
}

}  // namespace

int built_in_minor_version() {
  return table_minor_version;
}

const Kind* find_built_in(std::string_view api_version, std::string_view kind) {
  return table().lock()->find(api_version, kind);
}

std::vector<KindName> built_in_kinds() {
  std::vector<KindName> kinds;
  for (const auto& [name, rest] : by_first_word(kinds_table)) {
    kinds.push_back({name.substr(0, name.rfind('/')), name.substr(name.rfind('/') + 1)});
  }
  return kinds;
}

std::optional<int> removed_in(std::string_view api_version, std::string_view kind) {
  for (const Removal& removal : removals) {
    if (removal.api_version == api_version && (removal.kinds.empty() || has_word(removal.kinds, kind))) {
      return removal.minor_version;
    }
  }
  return std::nullopt;
}

std::optional<int> field_removed_in(std::string_view path) {
  static const std::pair<RE2, int> fields[] = {{R"(resourceClaims\[\d+\]\.source$)", 31},
                                               {R"(spec\.resources\.claims$)", 29},
                                               {R"(metadata\.clusterName$)", 25},
                                               {R"(spec\.topologyKeys$)", 22}};
  for (const auto& [pattern, minor_version] : fields) {
    if (RE2::PartialMatch(path, pattern)) return minor_version;
  }
  return std::nullopt;
}

const Kind& undescribed_kind() {
  static const Kind kind = [] {
    Type type = *table().lock()->type_of("{metadata: Metadata, status: any}");
    type.element = std::make_shared<Type>(Type{.shape = Type::Shape::Undescribed});
    return Kind{std::make_shared<Type>(std::move(type)), true, text_rule("path-segment")};
  }();
  return kind;
}

}  // namespace drover::schema
