#include <algorithm>
#include <charconv>

#include "render/kustomize/steps.hpp"
#include "source/path.hpp"

// Argo CD edits the kustomization file with `kustomize edit` before it builds. These are the same edits.
namespace drover::render::kustomize {
namespace {

using ByName = std::map<std::string, Value>;

Value substituted(const Layer& layer, const Value& text) {
  const auto& substitute = layer.build.options.substitute;
  return substitute ? Value(substitute(text.text())).at(text.position()) : text;
}

/// `kustomize edit set` leaves one entry for each name, sorted.
void set_by_name(Value& list, ByName changes) {
  for (const Value& entry : list.items()) changes.emplace(entry["name"].text(), entry);
  list = Value::list();
  for (auto& [name, entry] : changes) list.push_back(std::move(entry));
}

void override_images(const Layer& layer, Value& images, const Value& overrides) {
  ByName changes;
  for (const Value& written : overrides.items()) {
    const std::string text = substituted(layer, written).string();
    const size_t equals = text.find('=');
    const ImageName image = split_image(std::string_view(text).substr(equals + 1));
    if (image.name == text) throw Error(written.position(), "an image needs a new name, a tag or a digest");
    const bool renames = equals != std::string::npos && equals != 0;
    const std::string name = renames ? text.substr(0, equals) : image.name;
    Value change = Value::map(
        {{"name", name}, {"newName", renames ? image.name : ""}, {"newTag", image.tag}, {"digest", image.digest}});
    // A star keeps what the kustomization says.
    const auto old = std::ranges::find_if(images.items(), [&](const Value& entry) { return entry["name"] == name; });
    for (auto& [key, value] : change.edit_entries()) {
      if (key != "name" && value == "*") value = old == images.items().end() ? Value() : (*old)[key.text()];
      value = value.at(written.position());
    }
    changes[name] = change.at(written.position());
  }
  set_by_name(images, std::move(changes));
}

void override_replicas(Value& replicas, const Value& overrides) {
  ByName changes;
  for (Value replica : overrides.items()) {
    const std::string text = scalar_text(replica["count"]);
    int64_t count = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (problem != std::errc() || *end != '\0') throw Error(replica.position_of("count"), "count must be an integer");
    replica.set("count", Value(count).at(replica["count"].position()));
    changes[replica["name"].string()] = replica;
  }
  set_by_name(replicas, std::move(changes));
}

void add_pairs(const Layer& layer, Value& pairs, std::string_view field, std::string_view force, bool substitutes) {
  const Value& overrides = layer.build.overrides;
  for (const auto& [key, written] : overrides[field].entries()) {
    if (pairs.contains(key.text()) && !overrides[force].boolean()) {
      throw Error(key.position(), "the kustomization sets {} already; set {} to replace it", key.text(), force);
    }
    const Value value = substitutes ? substituted(layer, written) : written;
    const std::string_view text = value.text();
    const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
    pairs.set({key, quoted ? Value(text.substr(1, text.size() - 2)).at(value.position()) : value});
  }
}

Value& label_pairs(Value& kustomization, const Value& overrides) {
  const bool templates = overrides["labelIncludeTemplates"].boolean();
  if (!overrides["labelWithoutSelector"].boolean()) {
    if (templates)
      throw Error(overrides.position_of("labelIncludeTemplates"), "labelIncludeTemplates needs labelWithoutSelector");
    return kustomization.edit("commonLabels");
  }
  std::vector<Value>& entries = kustomization.edit("labels").edit_items();
  for (Value& entry : entries) {
    if (!entry["includeSelectors"].boolean() && entry["includeTemplates"].boolean() == templates)
      return entry.edit("pairs");
  }
  return entries.emplace_back(Value::map({{"includeTemplates", templates}})).edit("pairs");
}

bool exists(const Layer& layer, const Value& path) {
  const std::optional<std::string> joined = source::join_path(layer.folder, path.text());
  return joined && layer.files.kind(*joined, path.position()) != source::FileKind::Missing;
}

}  // namespace

Value with_overrides(const Layer& layer, Value kustomization) {
  const Value& overrides = layer.build.overrides;
  if (!overrides["version"].text().empty()) {
    throw Error(overrides.position_of("version"),
                "choosing a version of Kustomize is not supported: rendering follows 5.8.1");
  }
  for (const std::string_view key : {"namePrefix", "nameSuffix", "namespace"}) {
    if (!overrides[key].text().empty()) kustomization.set(*overrides.find_entry(key));
  }
  if (!overrides["images"].empty()) override_images(layer, kustomization.edit("images"), overrides["images"]);
  if (!overrides["replicas"].empty()) override_replicas(kustomization.edit("replicas"), overrides["replicas"]);
  if (!overrides["commonLabels"].empty()) {
    add_pairs(layer, label_pairs(kustomization, overrides), "commonLabels", "forceCommonLabels", true);
  }
  if (!overrides["commonAnnotations"].empty()) {
    add_pairs(layer, kustomization.edit("commonAnnotations"), "commonAnnotations", "forceCommonAnnotations",
              overrides["commonAnnotationsEnvsubst"].boolean());
  }
  for (const Value& patch : overrides["patches"].items()) kustomization.edit("patches").push_back(patch);
  for (const Value& component : overrides["components"].items()) {
    if (overrides["ignoreMissingComponents"].boolean() && !exists(layer, component)) continue;
    if (!lists(kustomization["components"], component.text())) kustomization.edit("components").push_back(component);
  }
  return kustomization;
}

}  // namespace drover::render::kustomize
