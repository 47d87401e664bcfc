#include "render/kustomize/shape.hpp"
#include "render/kustomize/steps.hpp"

// The built-in generators and transformers, configured by objects whose apiVersion is `builtin`.
namespace drover::render::kustomize {
namespace {

template <class Function>
struct Plugin {
  std::string_view kind;
  Function* run;
};

std::vector<Resource> generate_named(const Layer& layer, std::string_view kind, Value settings) {
  for (const std::string_view key : {"name", "namespace"}) {
    if (settings[key].text().empty()) settings.set(key, Value(settings["metadata"][key]));
  }
  return {generate_data(layer, kind, settings, {})};
}

FieldSpecs specs_of(const Value& settings) {
  return parse_field_specs(settings["fieldSpecs"]);
}

void add_affixes(const Layer& /*layer*/, ResourceSet& set, const Value& settings) {
  if (!settings.contains("fieldSpecs")) throw Error(settings.position(), "this transformer needs fieldSpecs");
  add_affix(set, Affix::Prefix, settings["prefix"], specs_of(settings));
  add_affix(set, Affix::Suffix, settings["suffix"], specs_of(settings));
}

using Generate = std::vector<Resource>(const Layer& layer, const Value& settings);
constexpr auto generators = std::to_array<Plugin<Generate>>({
    {"ConfigMapGenerator", [](auto& layer, auto& settings) { return generate_named(layer, "ConfigMap", settings); }},
    {"HelmChartInflationGenerator",
     [](auto& layer, auto& settings) { return generate_chart(layer, settings, settings); }},
    {"IAMPolicyGenerator",
     [](auto& layer, auto& settings) { return std::vector{generate_cloud_account(layer, settings)}; }},
    {"SecretGenerator", [](auto& layer, auto& settings) { return generate_named(layer, "Secret", settings); }},
});

using Transform = void(const Layer& layer, ResourceSet& set, const Value& settings);
constexpr auto transformers = std::to_array<Plugin<Transform>>({
    {"AnnotationsTransformer",
     [](auto&, auto& set, auto& settings) { set_pairs(set, settings["annotations"], specs_of(settings)); }},
    {"HashTransformer", [](auto& layer, auto& set, auto&) { add_hash_suffixes(layer.build, set); }},
    {"ImageTagTransformer",
     [](auto&, auto& set, auto& settings) { set_images(set, {&settings["imageTag"], 1}, specs_of(settings)); }},
    {"LabelTransformer",
     [](auto&, auto& set, auto& settings) { set_pairs(set, settings["labels"], specs_of(settings)); }},
    {"NamespaceTransformer",
     [](auto&, auto& set, auto& settings) {
       set_namespace(set, settings["metadata"]["namespace"], specs_of(settings), settings);
     }},
    {"PatchJson6902Transformer",
     [](auto& layer, auto& set, auto& settings) { apply_json_patch(layer, set, settings, "jsonOp"); }},
    {"PatchStrategicMergeTransformer",
     [](auto& layer, auto& set, auto& settings) {
       Value entries = settings["paths"].at(settings.position());
       entries.push_back(settings["patches"]);
       apply_merge_patches(layer, set, entries);
     }},
    {"PatchTransformer", apply_patch},
    {"PrefixSuffixTransformer", add_affixes},
    {"PrefixTransformer", add_affixes},
    {"ReplacementTransformer",
     [](auto& layer, auto& set, auto& settings) { apply_replacements(layer, set, settings["replacements"]); }},
    {"ReplicaCountTransformer",
     [](auto& layer, auto& set, auto& settings) { set_replicas(layer, set, settings["replica"], specs_of(settings)); }},
    {"SuffixTransformer", add_affixes},
    {"ValueAddTransformer", add_value},
});

template <class Plugins>
auto* find_plugin(const Plugins& plugins, const Resource& plugin, std::string_view role) {
  if (plugin.object["apiVersion"] != "builtin") {
    Diagnostic error =
        error_at(plugin.object.position(), "{} is an external plugin, and those are not supported", plugin.type.kind);
    error.hint = "render this folder through a plugin source";
    throw Error(error);
  }
  for (const auto& [kind, run] : plugins) {
    if (kind == plugin.type.kind) return run;
  }
  throw Error(plugin.object.position_of("kind"), "{} is not a built-in {}", plugin.type.kind, role);
}

std::shared_ptr<const Origin> origin_of(const Resource& plugin) {
  if (!plugin.history.origin) return nullptr;
  Origin origin = *plugin.history.origin;
  origin.configured_by = plugin.object;
  return std::make_shared<const Origin>(std::move(origin));
}

}  // namespace

void run_generator(const Layer& layer, ResourceSet& set, const Resource& plugin) {
  Generate* const generate = find_plugin(generators, plugin, "generator");
  const Value settings = conform(plugin.object, plugin.type.kind, &layer.build.warnings);
  absorb_all(layer, set, generate(layer, settings), settings, origin_of(plugin));
}

void run_transformer(const Layer& layer, ResourceSet& set, const Resource& plugin) {
  Transform* const transform = find_plugin(transformers, plugin, "transformer");
  transform(layer, set, conform(plugin.object, plugin.type.kind, &layer.build.warnings));
  note_transformer(set, origin_of(plugin));
}

void absorb_all(const Layer& layer, ResourceSet& set, std::vector<Resource> generated, const Value& settings,
                const std::shared_ptr<const Origin>& origin) {
  for (Resource& resource : generated) {
    resource.history.origin = origin;
    absorb(layer, set, std::move(resource), settings["behavior"]);
  }
}

void note_transformer(ResourceSet& set, const std::shared_ptr<const Origin>& origin) {
  if (!origin) return;
  set.edit_all([&](Resource& resource) {
    if (resource.history.origin) {
      resource.history.transformers.push_back(origin);
    } else {
      resource.history.origin = origin;
    }
  });
}

}  // namespace drover::render::kustomize
