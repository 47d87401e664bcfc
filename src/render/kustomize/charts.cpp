#include <algorithm>

#include "render/kustomize/steps.hpp"
#include "source/path.hpp"
#include "value/yaml.hpp"

namespace drover::render::kustomize {
namespace {

/// The first `-f` file: `valuesFile`, or else the chart's own values, combined with `valuesInline`.
Value first_values(const Layer& layer, const Value& settings, const Value& file, const Value& chart_values) {
  const Value& inline_values = settings["valuesInline"];
  if (inline_values.empty()) return file.is_null() ? chart_values : layer.parse_settings(layer.read(file));
  if (settings["valuesMerge"] == "replace") return inline_values;

  Value values = chart_values;
  if (!file.is_null()) {
    const SourcePtr source = layer.read(file);
    layer.build.spellings.add(source);
    values = parse_yaml(*source, {.dialect = YamlDialect::Kustomize});
  }
  if (values.is_null()) return inline_values;
  const MergeOptions options{
      .pass_scalar = [&](const Value& scalar) { return layer.build.spellings.merged(scalar, Spelled::AsWritten); }};
  return settings["valuesMerge"] == "merge" ? strategic_merge(inline_values, values, {})
                                            : strategic_merge(values, inline_values, options);
}

}  // namespace

std::vector<Resource> generate_chart(const Layer& layer, const Value& settings, const Value& globals) {
  const Position position = settings.position();
  if (!layer.build.options.render_chart) throw Error(position, "Helm charts in kustomizations are not enabled");
  const Value& merging = settings["valuesMerge"];
  if (!merging.text().empty() && merging != "merge" && merging != "override" && merging != "replace") {
    throw Error(merging.position(), "valuesMerge must be merge, override or replace");
  }
  const auto own_or_overridden = [&](std::string_view key) -> const Value& {
    return (settings.contains(key) ? settings : layer.build.overrides)[key];
  };
  HelmChart chart{.asked_at = position,
                  .name = settings["name"].string(),
                  .version = settings["version"].string(),
                  .repository = settings["repo"].string(),
                  .devel = settings["devel"].boolean(),
                  .release = settings["releaseName"].string(),
                  .name_template = settings["nameTemplate"].string(),
                  .ns = settings["namespace"].string(),
                  .kube_version = own_or_overridden("kubeVersion").string(),
                  .include_crds = settings["includeCRDs"].boolean(),
                  .skip_hooks = settings["skipHooks"].boolean(),
                  .skip_tests = settings["skipTests"].boolean()};
  if (chart.name.empty()) throw Error(position, "this chart needs a name");
  for (const Value& version : own_or_overridden("apiVersions").items()) chart.api_versions.push_back(version.string());

  std::string path = globals["chartHome"].text().empty() ? "charts" : globals["chartHome"].string();
  if (!chart.version.empty() && !chart.repository.empty()) path += fmt::format("/{}-{}", chart.name, chart.version);
  path += "/" + chart.name;
  const std::string folder = layer.files.resolve(layer.folder, path, position);
  Value file = settings["valuesFile"].text().empty() ? Value() : settings["valuesFile"];
  if (layer.files.kind(folder) == source::FileKind::Folder) {
    chart.folder = folder;
    if (file.is_null()) file = Value(path + "/values.yaml").at(position);
  } else if (chart.repository.empty()) {
    throw Error(position, "there is no chart in {}, and no repo to fetch it from", layer.files.display_name(folder));
  }
  chart.values = [&](const Value& chart_values) {
    std::vector<Value> all{first_values(layer, settings, file, chart_values)};
    for (const Value& more : settings["additionalValuesFiles"].items())
      all.push_back(layer.parse_settings(layer.read(more)));
    return all;
  };

  // Kustomize reads Helm's text by its own rules. Helm has already warned of repeated keys.
  std::vector<Value> documents;
  for (const SourcePtr& text : layer.build.options.render_chart(layer.files, chart)) {
    layer.build.spellings.add(text);
    std::ranges::move(parse_yaml_documents(*text, {.dialect = YamlDialect::Kustomize}), std::back_inserter(documents));
  }
  std::vector<Resource> resources = layer.to_resources(std::move(documents));
  for (Resource& resource : resources) {
    resource.history.from_chart = true;
    resource.annotations();
  }
  return resources;
}

}  // namespace drover::render::kustomize
