#include "render/kustomize/kustomization.hpp"

#include <algorithm>

#include "render/kustomize/shape.hpp"
#include "source/path.hpp"

namespace drover::render::kustomize {
namespace {

std::vector<std::string> kustomization_files(source::TreeReader& files, const std::string& folder) {
  std::vector<std::string> found;
  for (const char* name : {"kustomization.yaml", "kustomization.yml", "Kustomization"}) {
    if (files.kind(source::child_path(folder, name)) == source::FileKind::File) found.emplace_back(name);
  }
  return found;
}

void check_type(const Value& fields) {
  const bool component = fields["kind"] == "Component";
  if (!component && !fields["kind"].text().empty() && fields["kind"] != "Kustomization") {
    throw Error(fields["kind"].position(), "kind must be Kustomization or Component");
  }
  const std::string_view version = component ? "kustomize.config.k8s.io/v1alpha1" : "kustomize.config.k8s.io/v1beta1";
  if (!fields["apiVersion"].text().empty() && fields["apiVersion"] != version) {
    throw Error(fields["apiVersion"].position(), "apiVersion must be {}", version);
  }
}

void fold_old_charts(Value& fields) {
  constexpr auto renamed = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"chartName", "name"},
      {"chartVersion", "version"},
      {"chartRepoUrl", "repo"},
      {"values", "valuesFile"},
      {"valuesLocal", "valuesInline"},
      {"valuesMerge", "valuesMerge"},
      {"releaseName", "releaseName"},
  });
  const Value old_charts = fields["helmChartInflationGenerator"];
  const bool has_globals = fields.contains("helmGlobals");
  for (const Value& old : old_charts.items()) {
    Value chart = Value::map().at(old.position());
    for (const auto& [from, to] : renamed) chart.set(to, old[from]);
    fields.edit("helmCharts").push_back(chart);
    if (!has_globals && old.contains("chartHome")) fields.edit("helmGlobals").set("chartHome", old["chartHome"]);
  }
}

void fold_deprecated(Value& fields) {
  for (const auto& [from, to] : {std::pair{"bases", "resources"}, {"imageTags", "images"}}) {
    const Value old = fields[from];
    for (const Value& item : old.items()) fields.edit(to).push_back(item);
  }
  for (const std::string_view key : {"configMapGenerator", "secretGenerator"}) {
    if (!fields.contains(key)) continue;
    for (Value& generator : fields.edit(key).edit_items()) {
      const Value file = generator["env"];
      if (!file.text().empty()) generator.edit("envs").push_back(file);
    }
  }
  fold_old_charts(fields);
}

}  // namespace

bool is_kustomization(source::TreeReader& files, const std::string& folder) {
  return !kustomization_files(files, folder).empty();
}

Kustomization load_kustomization(const Layer& layer, Position asked_at) {
  const std::vector<std::string> names = kustomization_files(layer.files, layer.folder);
  if (names.size() != 1) {
    const source::FileKind kind = layer.files.kind(layer.folder, asked_at);
    throw Error(asked_at, "{} {}", layer.files.display_name(layer.folder),
                kind == source::FileKind::Missing ? "does not exist"
                : kind == source::FileKind::File  ? "is a file, not a folder"
                : names.empty()                   ? "has no kustomization.yaml"
                                                  : "has more than one kustomization file");
  }
  const SourcePtr source = layer.read(Value(names[0]).at(asked_at));
  Value fields = conform(layer.parse_settings(source), "Kustomization");
  check_type(fields);
  const bool says_nothing = std::ranges::all_of(fields.entries(), [](const Entry& entry) {
    return entry.key == "apiVersion" || entry.key == "kind" || (entry.value.is_string() && entry.value.text().empty());
  });
  if (says_nothing && (layer.parent != nullptr || layer.build.overrides.empty())) {
    throw Error(source->position(1, 1), "this kustomization is empty");
  }
  fold_deprecated(fields);
  return {names[0], std::move(fields)};
}

}  // namespace drover::render::kustomize
