#include "render/kustomize/kustomize.hpp"

#include <set>

#include "render/kustomize/kustomization.hpp"
#include "render/kustomize/shape.hpp"
#include "render/kustomize/steps.hpp"
#include "source/url.hpp"

namespace drover::render::kustomize {
namespace {

/// What a kustomization hands to the one that includes it.
struct Accumulated {
  ResourceSet set;
  FieldConfigPtr config;
  Vars vars;

  void add_config(const FieldConfigPtr& more) {
    const bool plain = more == default_field_config() && (!config || config == more);
    config = plain ? more : std::make_shared<const FieldConfig>(merged(config ? *config : FieldConfig(), *more));
  }

  void add(Accumulated base) {
    set.add_all(std::move(base.set));
    add_config(base.config);
    for (const auto& [name, var] : base.vars) add_var(vars, var);
  }
};

/// Carries out one kustomization, in Kustomize's fixed order of steps.
class Runner {
 public:
  Runner(Layer layer, Kustomization kustomization)
      : layer_(std::move(layer)),
        file_name_(std::move(kustomization.file_name)),
        fields_(std::move(kustomization.fields)) {
    if (!fields_["namespace"].text().empty()) layer_.chart_namespace = fields_["namespace"].text();
    layer_.is_component = fields_["kind"] == "Component";
  }

  void run(Accumulated& result) const {
    choose_schema();
    for (const Value& path : fields_["resources"].items()) add_resources(result, path);
    add_configurations(result);
    generate(result.set);
    for (const Value& path : fields_["components"].items()) include(result, path, true);
    transform(result.set, *result.config);
    for (const Resource& plugin : plugins("transformers")) run_transformer(layer_, result.set, plugin);
    for (const Resource& plugin : plugins("validators")) validate(result.set, plugin);
    for (const Value& var : fields_["vars"].items()) {
      bind_var(result.set, var);
      add_var(result.vars, var);
    }
  }

 private:
  void choose_schema() const {
    const Value& choice = fields_["openapi"];
    Kinds& kinds = layer_.build.kinds;
    if (choice.empty() || kinds.is_chosen()) return;
    if (choice.contains("path")) {
      if (choice.contains("version")) throw Error(choice.position(), "openapi takes a path or a version, and not both");
      kinds.choose(layer_.parse_settings(layer_.read(choice["path"])));
    } else if (choice["version"] == "v1.21.2") {
      kinds.choose_built_in();
    } else if (!choice["version"].text().empty()) {
      throw Error(choice["version"].position(), "the only built-in openapi version is v1.21.2");
    }
  }

  void include(Accumulated& result, const Value& path, bool as_component) const {
    Layer inner = layer_.enter(path);
    const Position position = path.position();
    Kustomization kustomization = load_kustomization(inner, position);
    if ((kustomization.fields["kind"] == "Component") != as_component) {
      throw Error(position, "{} is {}a Component, so it belongs under {}", source::without_credentials(path.text()),
                  as_component ? "not " : "", as_component ? "resources" : "components");
    }
    try {
      const Runner runner(std::move(inner), std::move(kustomization));
      if (as_component) return runner.run(result);
      Accumulated base{layer_.build.new_set()};
      runner.run(base);
      result.add(std::move(base));
    } catch (Error& error) {
      error.diagnostic.trace.push_back({locate(position), "included from here"});
      throw;
    }
  }

  static void add_objects(ResourceSet& set, std::vector<Resource> resources,
                          const std::shared_ptr<const Origin>& origin) {
    for (Resource& resource : resources) {
      resource.history.origin = origin;
      if (origin) resource.annotations();
      set.add(std::move(resource));
    }
  }

  void add_resources(Accumulated& result, const Value& path) const {
    if (!layer_.names_file(path)) return include(result, path, false);
    add_objects(result.set, layer_.parse_resources(layer_.read(path)), layer_.origin_of(path.text()));
  }

  void add_configurations(Accumulated& result) const {
    FieldConfig own;
    for (const Value& path : fields_["configurations"].items()) {
      const Value file = conform(layer_.parse_settings(layer_.read(path)), "Configuration");
      own = merged(std::move(own), FieldConfig::from(file));
    }
    result.add_config(fields_["configurations"].empty()
                          ? default_field_config()
                          : std::make_shared<const FieldConfig>(merged(*default_field_config(), own)));
    for (const Value& path : fields_["crds"].items()) {
      const Value file = layer_.parse_settings(layer_.read(path));
      result.add_config(std::make_shared<const FieldConfig>(FieldConfig::from_definitions(file)));
    }
  }

  /// The configurations that a field lists: first those written in place, then files and whole kustomizations.
  std::vector<Resource> plugins(std::string_view field) const {
    if (fields_[field].empty()) return {};
    Accumulated found{layer_.build.new_set()};
    for (const Value& entry : fields_[field].items()) {
      if (!is_inline(entry)) continue;
      add_objects(found.set, layer_.parse_resources(layer_.embed(entry, entry.text())), layer_.origin_of(file_name_));
    }
    for (const Value& entry : fields_[field].items()) {
      if (!is_inline(entry)) add_resources(found, entry);
    }
    return std::move(found.set).take();
  }

  std::shared_ptr<const Origin> origin_of(std::string_view plugin) const {
    if (!layer_.build.tracks_origins) return nullptr;
    return layer_.origin_of(file_name_, Value::map({{"apiVersion", "builtin"}, {"kind", plugin}}));
  }

  void generate(ResourceSet& set) const {
    for (const auto& [field, kind] : {std::pair{"configMapGenerator", "ConfigMap"}, {"secretGenerator", "Secret"}}) {
      for (const Value& settings : fields_[field].items()) {
        absorb_all(layer_, set, {generate_data(layer_, kind, settings, fields_["generatorOptions"])}, settings,
                   origin_of(std::string(kind) + "Generator"));
      }
    }
    for (Value chart : fields_["helmCharts"].items()) {
      if (chart["namespace"].text().empty()) chart.set("namespace", layer_.chart_namespace);
      absorb_all(layer_, set, generate_chart(layer_, chart, fields_["helmGlobals"]), chart,
                 origin_of("HelmChartInflationGenerator"));
    }
    for (const Resource& plugin : plugins("generators")) run_generator(layer_, set, plugin);
  }

  static FieldSpecs label_fields(const Value& entry, const FieldConfig& config) {
    FieldSpecs specs = parse_field_specs(entry["fields"]);
    merge_field_specs(specs, config.labels);
    if (entry["includeSelectors"].boolean()) {
      merge_field_specs(specs, config.common_labels);
      return specs;
    }
    if (entry["includeTemplates"].boolean()) merge_field_specs(specs, config.template_labels);
    merge_field_specs(specs, FieldSpecs{{{}, "metadata/labels", true}});
    return specs;
  }

  void transform(ResourceSet& set, const FieldConfig& config) const {
    const auto note = [&](std::string_view plugin, size_t runs) {
      const std::shared_ptr<const Origin> origin = origin_of(plugin);
      for (size_t i = 0; i < runs; ++i) note_transformer(set, origin);
    };
    const auto given = [&](std::string_view key) -> size_t {
      return fields_[key].empty() && fields_[key].text().empty() ? 0 : 1;
    };

    apply_merge_patches(layer_, set, fields_["patchesStrategicMerge"]);
    note("PatchStrategicMergeTransformer", given("patchesStrategicMerge"));
    for (const Value& entry : fields_["patches"].items()) apply_patch(layer_, set, entry);
    note("PatchTransformer", fields_["patches"].size());
    set_namespace(set, fields_["namespace"], config.ns);
    note("NamespaceTransformer", given("namespace"));
    add_affix(set, Affix::Prefix, fields_["namePrefix"], config.name_prefix);
    note("PrefixTransformer", given("namePrefix"));
    add_affix(set, Affix::Suffix, fields_["nameSuffix"], config.name_suffix);
    note("SuffixTransformer", given("nameSuffix"));
    for (const Value& entry : fields_["labels"].items()) set_pairs(set, entry["pairs"], label_fields(entry, config));
    set_pairs(set, fields_["commonLabels"], config.common_labels);
    note("LabelTransformer", fields_["labels"].size() + (given("labels") | given("commonLabels")));
    set_pairs(set, fields_["commonAnnotations"], config.annotations);
    note("AnnotationsTransformer", given("commonAnnotations"));
    for (const Value& entry : fields_["patchesJson6902"].items()) apply_json_patch(layer_, set, entry, "patch");
    note("PatchJson6902Transformer", fields_["patchesJson6902"].size());
    for (const Value& entry : fields_["replicas"].items()) set_replicas(layer_, set, entry, config.replicas);
    note("ReplicaCountTransformer", fields_["replicas"].size());
    set_images(set, fields_["images"].items(), config.images);
    note("ImageTagTransformer", fields_["images"].size());
    apply_replacements(layer_, set, fields_["replacements"]);
    note("ReplacementTransformer", given("replacements"));
  }

  /// A validator is a transformer that may change nothing but the label `validated-by`.
  void validate(ResourceSet& set, Resource plugin) const {
    const ResourceSet before = set;
    plugin.history.origin = nullptr;
    run_transformer(layer_, set, plugin);
    for (const size_t index : before.all()) {
      Value after = set[index].object;
      if (after["metadata"]["labels"].contains("validated-by")) {
        Value& metadata = after.edit("metadata");
        metadata.edit("labels").erase("validated-by");
        if (metadata["labels"].empty()) metadata.erase("labels");
      }
      if (after != before[index].object)
        throw Error(plugin.object.position(), "this validator changes {}", to_string(before[index]));
    }
  }

  Layer layer_;
  std::string file_name_;
  Value fields_;
};

}  // namespace

std::vector<Value> build(source::TreeReader& files, const std::string& folder, const Options& options,
                         Diagnostics& warnings) {
  Diagnostics noted;
  Build shared{options, noted, conform(options.overrides, "Overrides")};
  const Layer top{shared, files, files.resolve("", folder, options.asked_at)};
  Kustomization kustomization = load_kustomization(top, options.asked_at);
  kustomization.fields = with_overrides(top, std::move(kustomization.fields));
  shared.tracks_origins = !kustomization.fields["buildMetadata"].empty();

  Accumulated result{shared.new_set()};
  Runner(top, kustomization).run(result);
  add_hash_suffixes(shared, result.set);
  follow_renames(shared, result.set, result.config->name_references);
  substitute_vars(shared, result.set, result.vars, result.config->vars);
  std::vector<Value> objects = finish(shared, std::move(result.set), kustomization.fields);

  // A base that is included many times would repeat its warnings.
  const std::set<Diagnostic> distinct(noted.begin(), noted.end());
  warnings.insert(warnings.end(), distinct.begin(), distinct.end());
  return objects;
}

}  // namespace drover::render::kustomize
