#include <algorithm>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/kustomize/steps.hpp"
#include "value/yaml.hpp"

namespace drover::render::kustomize {
namespace {

constexpr std::string_view origin_annotation = "config.kubernetes.io/origin";
constexpr std::string_view transformers_annotation = "alpha.config.kubernetes.io/transformations";

/// What Kustomize and its functions leave in files while they work.
constexpr auto working_annotations = std::to_array<std::string_view>({
    origin_annotation,
    transformers_annotation,
    "config.k8s.io/id",
    "config.kubernetes.io/index",
    "config.kubernetes.io/path",
    "internal.config.kubernetes.io/annotations-migration-resource-id",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/seqindent",
});

int rank_in(const Value& order, std::string_view kind) {
  if (order.is_null()) return usual_rank(kind);
  const std::span<const Value> last = order["orderLast"].items();
  const std::span<const Value> first = order["orderFirst"].items();
  const auto late = std::ranges::find(last, kind, &Value::text);
  return static_cast<int>(late != last.end() ? late - last.begin() + 1
                                             : std::ranges::find(first, kind, &Value::text) - first.end());
}

std::vector<size_t> in_order(const ResourceSet& set, const Value& options) {
  const Value& order = options["legacySortOptions"];
  if (!options.is_null() && options["order"] != "legacy") {
    if (options["order"] != "fifo") throw Error(options.position_of("order"), "order must be fifo or legacy");
    if (!order.is_null()) throw Error(order.position(), "legacySortOptions needs the order legacy");
    return set.all();
  }
  std::vector<std::tuple<int, std::string, std::string, size_t>> keys;
  for (const size_t index : set.all()) {
    const Resource& resource = set[index];
    const std::string ns = scalar_text(resource.object["metadata"]["namespace"]);
    // The core group usually comes last, but its Namespace precedes any other group's.
    const bool core_namespace = resource.type.kind == "Namespace" && resource.type.group.empty();
    keys.emplace_back(rank_in(order, resource.type.kind), core_namespace ? "" : resource.type.sort_text(),
                      (ns.empty() ? "~X" : ns) + "|" + resource.current.name, index);
  }
  std::sort(keys.begin(), keys.end());
  std::vector<size_t> indexes(keys.size());
  std::ranges::transform(keys, indexes.begin(), [](const auto& key) { return std::get<size_t>(key); });
  return indexes;
}

std::string origin_text(const Origin& origin) {
  const auto line = [](std::string_view key, std::string_view value) {
    return value.empty() ? "" : fmt::format("{}: {}", key, to_yaml(value));
  };
  const Value& plugin = origin.configured_by;
  const std::string place = line("repo", origin.repository) + line("ref", origin.ref);
  if (plugin.is_null()) return line("path", origin.path) + place;
  return place + line("configuredIn", origin.path) + "configuredBy:\n" +
         line("  apiVersion", plugin["apiVersion"].text()) + line("  kind", kind_of(plugin)) +
         line("  name", name_of(plugin)) + line("  namespace", namespace_of(plugin));
}

void write_annotations(Build& build, Resource& resource, const Value& wanted) {
  Value annotations = build.spellings.texts(annotations_of(resource.object), resource.spelled);
  for (const std::string_view key : working_annotations) annotations.erase(key);
  const History& history = resource.history;
  if (history.origin && lists(wanted, "originAnnotations"))
    annotations.set(origin_annotation, origin_text(*history.origin));
  if (!history.transformers.empty() && lists(wanted, "transformerAnnotations")) {
    std::string text;
    for (const auto& origin : history.transformers)
      text += "- " + replace_all(trim(origin_text(*origin)), "\n", "\n  ") + "\n";
    annotations.set(transformers_annotation, text);
  }
  Value& metadata = resource.object.edit("metadata");
  if (annotations.entries().empty()) {
    metadata.erase("annotations");
  } else {
    metadata.set("annotations", std::move(annotations));
  }
}

}  // namespace

std::vector<Value> finish(Build& build, ResourceSet set, const Value& kustomization) {
  set.check_unique();
  const Value& wanted = kustomization["buildMetadata"];
  if (lists(wanted, "managedByLabel")) {
    set_pairs(set, Value::map({{"app.kubernetes.io/managed-by", "kustomize-v5.8.1"}}), {{{}, "metadata/labels", true}});
  }
  std::vector<Value> objects;
  for (const size_t index : in_order(set, kustomization["sortOptions"])) {
    set.edit(index, [&](Resource& resource) {
      if (resource.type.kind.empty() || (resource.current.name.empty() && !resource.type.kind.ends_with("List"))) {
        throw Error(resource.object.position(), "this object has lost its kind or its name");
      }
      write_annotations(build, resource, wanted);
      const Value* local = annotations_of(resource.object).find("config.kubernetes.io/local-config");
      if (local != nullptr && *local != "false") return;
      objects.push_back(build.spellings.rewritten(std::exchange(resource.object, {}), resource.spelled));
      if (build.options.earlier != nullptr) (*build.options.earlier)[objects.back().identity()] = resource.earlier;
    });
  }
  return objects;
}

}  // namespace drover::render::kustomize
