#include "render/kustomize/field_spec.hpp"

#include <algorithm>

#include "value/diagnostic.hpp"

namespace drover::render::kustomize {
namespace {

constexpr auto sections = std::to_array<std::pair<std::string_view, FieldSpecs FieldConfig::*>>({
    {"namePrefix", &FieldConfig::name_prefix},
    {"nameSuffix", &FieldConfig::name_suffix},
    {"namespace", &FieldConfig::ns},
    {"commonLabels", &FieldConfig::common_labels},
    {"labels", &FieldConfig::labels},
    {"templateLabels", &FieldConfig::template_labels},
    {"commonAnnotations", &FieldConfig::annotations},
    {"varReference", &FieldConfig::vars},
    {"images", &FieldConfig::images},
    {"replicas", &FieldConfig::replicas},
});

bool comes_before(const Type& one, const Type& other) {
  if (one == other) return false;
  const int difference = usual_rank(one.kind) - usual_rank(other.kind);
  return difference != 0 ? difference < 0 : one.sort_text() < other.sort_text();
}

void sort_by_type(FieldSpecs& specs) {
  std::ranges::stable_sort(specs, comes_before, &FieldSpec::type);
}

class FieldVisitor {
 public:
  FieldVisitor(const FieldSpec& spec, Create create, const std::function<void(Value&)>& visit)
      : spec_(spec), create_(spec.create ? create : Create::Nothing), visit_(visit) {}

  void descend(Value& node, std::string_view path) const {
    if (node.is_null()) return;
    if (node.is_list()) {
      for (Value& item : node.edit_items()) descend(item, path);
      return;
    }
    if (!node.is_map()) {
      throw Error(node.position(), "expected a map or a list on the way to {}, not {}", spec_.path,
                  describe(node.kind()));
    }
    size_t end = path.find('/');
    std::string_view key = path.substr(0, end);
    std::string unescaped;
    while (key.ends_with('\\') && end != std::string_view::npos) {
      const size_t start = std::exchange(end, path.find('/', end + 1));
      unescaped = fmt::format("{}{}", key.substr(0, key.size() - 1), path.substr(start, end - start));
      key = unescaped;
    }
    const bool last = end == std::string_view::npos;
    const bool names_list = key.ends_with("[]");
    if (names_list) key.remove_suffix(2);
    if (key.empty()) throw Error(spec_.position, "the path \"{}\" has an empty step", spec_.path);

    const bool creates = create_ != Create::Nothing && !names_list;
    if (!creates && !node.contains(key)) return;
    Value& member = node.edit(key);
    if (member.is_null() && (creates || names_list)) {
      const Position position = member.position() ? member.position() : node.position();
      member = (names_list ? Value::list() : last && create_ == Create::Text ? Value("") : Value::map()).at(position);
    }
    last ? visit_(member) : descend(member, path.substr(end + 1));
  }

 private:
  const FieldSpec& spec_;
  Create create_;
  const std::function<void(Value&)>& visit_;
};

/// Gathers the fields that a definition and those below it mark with `x-kubernetes-` extensions.
class DefinitionReader {
 public:
  explicit DefinitionReader(const Value& file) : file_(file) {}

  static const Value& properties_of(const Value& definition) {
    return definition[definition.contains("Schema") ? "Schema" : "schema"]["properties"];
  }

  void read(const Type& type, const Value& definition, const std::string& prefix, size_t depth) {
    constexpr size_t max_depth = 100;
    constexpr size_t max_fields = 1'000'000;
    for (const auto& [name, property] : properties_of(definition).entries()) {
      if (depth > max_depth || ++fields_ > max_fields) {
        throw Error(property.position(), "these definitions nest more than {} deep, or have over {} fields", max_depth,
                    max_fields);
      }
      const FieldSpec spec{type, prefix + name.string(), false, name.position()};
      if (property["x-kubernetes-annotation"].is_string()) config.annotations.push_back(spec);
      if (property["x-kubernetes-label-selector"].is_string()) config.common_labels.push_back(spec);
      if (property["x-kubernetes-identity"].is_string()) config.name_prefix.push_back(spec);
      const Value& version = property["x-kubernetes-object-ref-api-version"];
      const Value& kind = property["x-kubernetes-object-ref-kind"];
      if (version.is_string() && kind.is_string()) {
        const Value& key = property["x-kubernetes-object-ref-name-key"];
        config.name_references.push_back({{"", version.string(), kind.string()},
                                          {{type, spec.path + "/" + (key.is_string() ? key.string() : "name")}}});
      }
      read(type, file_[property["$ref"].text()], spec.path + "/", depth + 1);
    }
  }

  FieldConfig config;

 private:
  const Value& file_;
  size_t fields_ = 0;
};

}  // namespace

Type Type::from(const Value& fields) {
  return {fields["group"].string(), fields["version"].string(), fields["kind"].string()};
}

Type Type::of(std::string_view api_version, std::string_view kind) {
  const size_t slash = api_version.find('/');
  return {std::string(slash == std::string_view::npos ? "" : api_version.substr(0, slash)),
          std::string(api_version.substr(slash + 1)), std::string(kind)};
}

std::string Type::sort_text() const {
  return (group.empty() ? "~G" : group) + '_' + (version.empty() ? "~V" : version) + '_' + (kind.empty() ? "~K" : kind);
}

int usual_rank(std::string_view kind) {
  static constexpr auto first = std::to_array<std::string_view>({"Namespace",
                                                                 "ResourceQuota",
                                                                 "StorageClass",
                                                                 "CustomResourceDefinition",
                                                                 "ServiceAccount",
                                                                 "PodSecurityPolicy",
                                                                 "Role",
                                                                 "ClusterRole",
                                                                 "RoleBinding",
                                                                 "ClusterRoleBinding",
                                                                 "ConfigMap",
                                                                 "Secret",
                                                                 "Endpoints",
                                                                 "Service",
                                                                 "LimitRange",
                                                                 "PriorityClass",
                                                                 "PersistentVolume",
                                                                 "PersistentVolumeClaim",
                                                                 "Deployment",
                                                                 "StatefulSet",
                                                                 "CronJob",
                                                                 "PodDisruptionBudget"});
  if (kind == "MutatingWebhookConfiguration") return 1;
  if (kind == "ValidatingWebhookConfiguration") return 2;
  return static_cast<int>(std::ranges::find(first, kind) - first.end());
}

FieldSpecs parse_field_specs(const Value& list) {
  FieldSpecs specs;
  for (const Value& spec : list.items()) {
    specs.push_back({Type::from(spec), spec["path"].string(), spec["create"].boolean(), spec.position()});
  }
  return specs;
}

void merge_field_specs(FieldSpecs& specs, std::span<const FieldSpec> more) {
  for (const FieldSpec& spec : more) {
    const auto known = std::ranges::find_if(
        specs, [&](const FieldSpec& other) { return other.path == spec.path && spec.type.selects(other.type); });
    if (known == specs.end()) {
      specs.push_back(spec);
    } else if (known->create != spec.create) {
      throw Error(spec.position ? spec.position : known->position,
                  "{} is already configured, with the opposite value of create", spec.path);
    }
  }
}

void visit_fields(Value& object, const FieldSpec& spec, Create create, const std::function<void(Value&)>& visit) {
  FieldVisitor(spec, create, visit)
      .descend(object, std::string_view(spec.path).substr(spec.path.starts_with('/') ? 1 : 0));
}

FieldConfig FieldConfig::from(const Value& file) {
  FieldConfig config;
  for (const auto& [name, section] : sections) {
    config.*section = parse_field_specs(file[name]);
    sort_by_type(config.*section);
  }
  for (const Value& reference : file["nameReference"].items()) {
    config.name_references.push_back({Type::from(reference), parse_field_specs(reference["fieldSpecs"])});
  }
  return config;
}

FieldConfig FieldConfig::from_definitions(const Value& file) {
  if (!file.is_map()) throw Error(file.position(), "expected a map of OpenAPI definitions");
  DefinitionReader reader(file);
  for (const auto& [name, definition] : file.entries()) {
    if (!definition.is_map()) {
      throw Error(name.position(), "crds takes OpenAPI definitions by type name; list manifests under resources");
    }
    const Value& properties = DefinitionReader::properties_of(definition);
    if (properties.contains("kind") && properties.contains("apiVersion") && properties.contains("metadata")) {
      reader.read({.kind = std::string(name.text().substr(name.text().rfind('.') + 1))}, definition, "", 0);
    }
  }
  return std::move(reader.config);
}

FieldConfig merged(FieldConfig config, const FieldConfig& more) {
  for (const auto& [name, section] : sections) {
    merge_field_specs(config.*section, more.*section);
    sort_by_type(config.*section);
  }
  std::vector<NameReference>& references = config.name_references;
  for (const NameReference& reference : more.name_references) {
    const auto known = std::ranges::find(references, reference.target, &NameReference::target);
    if (known != references.end()) {
      merge_field_specs(known->referrers, reference.referrers);
      continue;
    }
    references.insert(std::ranges::upper_bound(references, reference.target, comes_before, &NameReference::target),
                      reference);
  }
  return config;
}

}  // namespace drover::render::kustomize
