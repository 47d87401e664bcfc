#include "render/kustomize/shape.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/patch.hpp"

namespace drover::render::kustomize {
namespace {

struct Shape {
  std::string_view name;
  /// Each is `field` for a string, `field:Type`, or `+Shape` for all of that shape's fields. A type is a shape's name,
  /// `text`, `int`, `bool`, `any`, `[Type]` for a list or `{Type}` for a map.
  std::string_view fields;
};

constexpr auto shapes = std::to_array<Shape>({
    {"Kustomization",
     "apiVersion kind resources:[text] namespace namePrefix nameSuffix patches:[Patch] images:[Image] labels:[Labels] "
     "components:[text] configMapGenerator:[ConfigMap] secretGenerator:[Secret] generatorOptions:GeneratorOptions "
     "replicas:[Replica] replacements:[ReplacementEntry] commonLabels:{text} commonAnnotations:{text} bases:[text] "
     "metadata:Metadata openapi:{text} patchesStrategicMerge:[text] patchesJson6902:[Patch] imageTags:[Image] "
     "vars:[Var] sortOptions:SortOptions crds:[text] helmGlobals:HelmGlobals helmCharts:[HelmChart] "
     "helmChartInflationGenerator:[OldHelmChart] configurations:[text] generators:[text] transformers:[text] "
     "validators:[text] buildMetadata:[text]"},
    {"Metadata", "name namespace labels:{text} annotations:{text}"},
    {"Type", "group version kind"},
    {"Id", "+Type name namespace"},
    {"Selector", "+Id labelSelector annotationSelector"},
    {"FieldSpec", "+Type path create:bool"},
    {"Patch", "path patch target:Selector options:PatchOptions"},
    {"PatchOptions", "allowNameChange:bool allowKindChange:bool"},
    {"Image", "name newName newTag tagSuffix digest"},
    {"Labels", "pairs:{text} includeSelectors:bool includeTemplates:bool fields:[FieldSpec]"},
    {"Replica", "name count:int"},
    {"ConfigMap", "name namespace behavior literals:[text] files:[text] envs:[text] env options:GeneratorOptions"},
    {"Secret", "+ConfigMap type"},
    {"GeneratorOptions", "labels:{text} annotations:{text} disableNameSuffixHash:bool immutable:bool"},
    {"Replacement", "source:ReplacementSource sourceValue targets:[ReplacementTarget]"},
    {"ReplacementEntry", "+Replacement path"},
    {"ReplacementSource", "+Id fieldPath options:FieldOptions"},
    {"ReplacementTarget", "select:Selector reject:[Selector] fieldPaths:[text] options:FieldOptions"},
    {"FieldOptions", "delimiter index:int encoding create:bool"},
    {"Var", "name objref:VarObject fieldref:VarField"},
    {"VarObject", "+Id apiVersion"},
    {"VarField", "fieldPath"},
    {"SortOptions", "order legacySortOptions:LegacyOrder"},
    {"LegacyOrder", "orderFirst:[text] orderLast:[text]"},
    {"HelmGlobals", "chartHome configHome"},
    {"HelmChart",
     "name version repo releaseName namespace additionalValuesFiles:[text] valuesFile valuesInline:{any} valuesMerge "
     "includeCRDs:bool skipHooks:bool apiVersions:[text] kubeVersion nameTemplate skipTests:bool debug:bool "
     "devel:bool"},
    {"OldHelmChart",
     "chartName chartVersion chartRepoUrl chartHome chartRepoName helmBin helmHome values valuesLocal:{any} "
     "valuesMerge releaseName releaseNamespace extraArgs:[text]"},

    {"Configuration",
     "namePrefix:[FieldSpec] nameSuffix:[FieldSpec] namespace:[FieldSpec] commonLabels:[FieldSpec] labels:[FieldSpec] "
     "templateLabels:[FieldSpec] commonAnnotations:[FieldSpec] nameReference:[NameReference] "
     "varReference:[FieldSpec] images:[FieldSpec] replicas:[FieldSpec]"},
    {"NameReference", "+Type fieldSpecs:[FieldSpec]"},

    {"Plugin", "apiVersion kind metadata:any"},
    {"FieldPlugin", "+Plugin fieldSpecs:[FieldSpec]"},
    {"AnnotationsTransformer", "+FieldPlugin annotations:{text}"},
    {"ConfigMapGenerator", "+Plugin +ConfigMap"},
    {"HashTransformer", "+Plugin"},
    {"HelmChartInflationGenerator", "+Plugin +HelmGlobals +HelmChart"},
    {"IAMPolicyGenerator", "+Plugin cloud kubernetesService:Id serviceAccount:CloudAccount"},
    {"CloudAccount", "name projectId"},
    {"ImageTagTransformer", "+FieldPlugin imageTag:Image"},
    {"LabelTransformer", "+FieldPlugin labels:{text}"},
    {"NamespaceTransformer", "+FieldPlugin unsetOnly:bool setRoleBindingSubjects"},
    {"PatchJson6902Transformer", "+Plugin target:Selector path jsonOp"},
    {"PatchStrategicMergeTransformer", "+Plugin paths:[text] patches"},
    {"PatchTransformer", "+Plugin +Patch"},
    {"PrefixSuffixTransformer", "+FieldPlugin prefix suffix"},
    {"PrefixTransformer", "+FieldPlugin prefix"},
    {"ReplacementTransformer", "+Plugin replacements:[ReplacementEntry]"},
    {"ReplicaCountTransformer", "+FieldPlugin replica:Replica"},
    {"SecretGenerator", "+Plugin +Secret"},
    {"SuffixTransformer", "+FieldPlugin suffix"},
    {"ValueAddTransformer", "+Plugin +ValueTargets value targetFilePath"},
    {"ValueTargets", "targets:[ValueTarget]"},
    {"ValueTarget", "selector:Selector fieldPath filePathPosition:int"},

    {"Overrides",
     "namePrefix nameSuffix namespace images:[text] replicas:[ReplicaOverride] patches:[Patch] components:[text] "
     "ignoreMissingComponents:bool commonLabels:{text} forceCommonLabels:bool labelWithoutSelector:bool "
     "labelIncludeTemplates:bool commonAnnotations:{text} forceCommonAnnotations:bool commonAnnotationsEnvsubst:bool "
     "kubeVersion apiVersions:[text] version"},
    {"ReplicaOverride", "name count:any"},
});

struct Field {
  std::string_view name;
  std::string_view type;
};

void list_fields(std::string_view shape, std::vector<Field>& fields) {
  for (const std::string_view word : split(std::ranges::find(shapes, shape, &Shape::name)->fields, ' ')) {
    const std::string_view name = word.substr(0, word.find(':'));
    if (word.starts_with('+')) {
      list_fields(word.substr(1), fields);
    } else {
      fields.push_back({name, name == word ? "text" : word.substr(name.size() + 1)});
    }
  }
}

bool same_but_for_case(std::string_view one, std::string_view other) {
  return one.size() == other.size() && (one == other || to_lower(one) == to_lower(other));
}

Diagnostic unknown_field(const Value& key, std::string_view subject, const std::vector<Field>& fields) {
  Diagnostic problem = error_at(key.position(), "{} has no field {}", subject, key.text());
  std::vector<std::string_view> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  if (const std::string_view meant = nearest(key.text(), names); !meant.empty())
    problem.hint = fmt::format("did you mean {}?", meant);
  return problem;
}

void require_kind(const Value& value, Value::Kind kind, std::string_view subject) {
  if (value.kind() == kind) return;
  Diagnostic error =
      error_at(value.position(), "{} needs {} here, not {}", subject, describe(kind), describe(value.kind()));
  if (kind == Value::Kind::String && !value.is_map() && !value.is_list()) error.hint = "put it in quotes";
  throw Error(error);
}

Value conform_value(const Value& value, std::string_view type, std::string_view subject, Diagnostics* warnings);

Value conform_fields(const Value& map, std::string_view shape, std::string_view subject, Diagnostics* warnings) {
  std::vector<Field> fields;
  list_fields(shape, fields);
  std::vector<Entry> entries;
  for (const auto& [key, member] : map.entries()) {
    const std::string_view written = key.text();
    const auto field =
        std::ranges::find_if(fields, [&](const Field& known) { return same_but_for_case(known.name, written); });
    if (field == fields.end()) {
      Diagnostic problem = unknown_field(key, subject, fields);
      if (warnings == nullptr) throw Error(problem);
      problem.severity = Severity::Warning;
      problem.rule = "ignored-field";
      warnings->push_back(std::move(problem));
    } else if (!member.is_null()) {
      entries.push_back(
          {Value(field->name).at(key.position()), conform_value(member, field->type, field->name, warnings)});
    }
  }
  return Value::map(std::move(entries)).at(map.position());
}

Value conform_value(const Value& value, std::string_view type, std::string_view subject, Diagnostics* warnings) {
  if (type == "any") return value;
  if (type == "text") {
    const bool converts = value.is_null() || (warnings != nullptr && (value.is_number() || value.is_bool()));
    if (converts) return Value(scalar_text(value)).at(value.position());
    require_kind(value, Value::Kind::String, subject);
    return value;
  }
  if (type == "int" || type == "bool") {
    require_kind(value, type == "int" ? Value::Kind::Int : Value::Kind::Bool, subject);
    return value;
  }
  if (!value.is_null()) require_kind(value, type.starts_with('[') ? Value::Kind::List : Value::Kind::Map, subject);
  const std::string_view inner = type.substr(1, type.size() - 2);
  Value result = value;
  if (type.starts_with('[')) {
    for (Value& item : result.edit_items()) item = conform_value(item, inner, subject, warnings);
  } else if (type.starts_with('{')) {
    for (Entry& entry : result.edit_entries()) entry.value = conform_value(entry.value, inner, subject, warnings);
  } else {
    result = conform_fields(value, type, subject, warnings);
  }
  return result;
}

}  // namespace

Value conform(const Value& value, std::string_view shape, Diagnostics* warnings) {
  return conform_value(value, shape, shape == "Overrides" ? "kustomize" : trim(shape, "[]"), warnings);
}

}  // namespace drover::render::kustomize
