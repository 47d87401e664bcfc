#include <algorithm>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/kustomize/steps.hpp"
#include "value/yaml.hpp"

namespace drover::render::kustomize {
namespace {

SourcePtr patch_source(const Layer& layer, const Value& entry, std::string_view text_field, std::string_view text) {
  if (text.empty() == entry["path"].text().empty()) {
    throw Error(entry.position(), "a patch needs either path or {}, and not both", text_field);
  }
  return text.empty() ? layer.read(entry["path"]) : layer.embed(entry[text_field], text);
}

/// Turns the values of the labels or annotations into strings, so that even a null sets text instead of removing.
void spell_out(Spellings& spellings, Value& object, std::string_view key, Spelled spelled) {
  const Value& pairs = object["metadata"][key];
  if (pairs.empty()) {
    object.edit("metadata").erase(key);
  } else {
    object.edit("metadata").set(key, spellings.texts(pairs, spelled));
  }
}

void merge_into(Build& build, Resource& resource, const Value& patch, const Value& options) {
  const bool renames = options["allowNameChange"].boolean();
  const bool retypes = options["allowKindChange"].boolean();
  if (renames || retypes) resource.remember_name();
  // A patch that removes or replaces the annotations takes Kustomize's notes along.
  constexpr std::string_view notes = "internal.config.kubernetes.io/previousNames";
  const bool has_notes = annotations_of(resource.object).is_map();
  if (has_notes) resource.annotations().set(notes, "");

  const Value before = std::move(resource.object);
  Value& object = resource.object = strategic_merge(
      before, patch,
      {.rule_for = [&](const Value& map) { return build.kinds.merge_rule(map["apiVersion"].text(), kind_of(map)); },
       .pass_scalar = [&](const Value& scalar) { return build.spellings.merged(scalar, resource.spelled); },
       .replace_scalar =
           [&](const Value& old, const Value& replacement) {
             return build.spellings.in_style_of(old, replacement, resource.spelled);
           }});
  if (object.is_null()) return;
  resource.spread_shared_values();
  if (has_notes && !resource.annotations().erase(notes)) resource.history = {};
  if (!retypes) object.set("kind", before["kind"]);
  Value& metadata = object.edit("metadata");
  if (!renames) metadata.set("name", before["metadata"]["name"]);
  metadata.erase("namespace");
  if (!scalar_text(before["metadata"]["namespace"]).empty()) metadata.set(*before["metadata"].find_entry("namespace"));
}

void merge_into_each(Build& build, ResourceSet& set, const std::vector<size_t>& targets, Resource patch,
                     const Value& options) {
  for (const std::string_view key : {"labels", "annotations"})
    spell_out(build.spellings, patch.object, key, patch.spelled);
  for (const size_t index : targets) {
    set.edit(index, [&](Resource& resource) {
      patch.object.set("apiVersion", resource.object["apiVersion"]);
      merge_into(build, resource, patch.object, options);
    });
  }
}

size_t object_named_by(ResourceSet& set, const Resource& patch) {
  const std::vector<size_t> found = set.find(patch.type, patch.current);
  if (found.size() == 1) return found[0];
  const Position position = patch.object.position();
  if (!found.empty()) throw Error(position, "{} objects have been called {}", found.size(), to_string(patch));
  Diagnostic error = error_at(position, "there is no {} to patch", to_string(patch));
  for (const size_t index : set.named(patch.current.name)) {
    if (set[index].type.kind != patch.type.kind || !error.hint.empty()) continue;
    error.hint = fmt::format("the apiVersion and namespace must match too, and there is a {} {}",
                             set[index].object["apiVersion"].text(), to_string(set[index]));
  }
  throw Error(error);
}

std::vector<size_t> targets_of(const Layer& layer, ResourceSet& set, const Value& entry) {
  if (!entry.contains("target")) throw Error(entry.position(), "a JSON patch needs a target");
  std::vector<size_t> targets = set.select(Target(entry["target"]));
  // A component is written for many builds, so there it is no surprise.
  if (targets.empty() && !layer.is_component) {
    layer.build.warnings.push_back(
        warning_at("unmatched-patch", entry.position_of("target"), "this target matches no object"));
  }
  return targets;
}

void apply_operations(Build& build, Resource& resource, const Value& operations) {
  const Position position = resource.object.position();
  resource.object =
      json_patch(build.spellings.rewritten(resource.object, resource.spelled), build.spellings.unfolded(operations));
  resource.shared_values.clear();
  if (!resource.object.is_map()) throw Error(position, "the patch leaves no object");
  resource.spelled = Spelled::AsJson;
  const bool has_notes = !resource.history.names.empty() || resource.history.needs_hash;
  spell_out(build.spellings, resource.object, "annotations", Spelled::AsJson);
  if (has_notes) resource.annotations();
}

}  // namespace

void apply_patch(const Layer& layer, ResourceSet& set, const Value& entry) {
  const SourcePtr source = patch_source(layer, entry, "patch", trim(entry["patch"].text()));
  std::vector<Value> documents = layer.parse_documents(source);
  std::erase(documents, Value());
  if (!documents.empty() && documents[0].is_list()) {
    // A JSON patch is read in the other dialect, where `yes` is a boolean.
    const Value operations = parse_yaml(*source);
    if (operations.empty()) return;
    for (const size_t index : targets_of(layer, set, entry)) {
      set.edit(index, [&](Resource& resource) {
        resource.remember_name();
        apply_operations(layer.build, resource, operations);
      });
    }
    return;
  }

  const Value& options = entry["options"];
  std::vector<Resource> patches = layer.to_resources(std::move(documents));
  if (entry.contains("target") && patches.size() > 1) {
    throw Error(entry.position_of("target"), "a patch with a target must be one document");
  }
  for (Resource& patch : patches) {
    if (entry.contains("target")) {
      merge_into_each(layer.build, set, targets_of(layer, set, entry), std::move(patch), options);
      continue;
    }
    if (options["allowNameChange"].boolean() || options["allowKindChange"].boolean()) {
      spell_out(layer.build.spellings, patch.object, "annotations", patch.spelled);
    }
    set.edit(object_named_by(set, patch),
             [&](Resource& resource) { merge_into(layer.build, resource, patch.object, options); });
  }
}

void apply_merge_patches(const Layer& layer, ResourceSet& set, const Value& entries) {
  std::vector<Resource> patches;
  for (const Value& entry : entries.items()) {
    const SourcePtr source = is_inline(entry) ? layer.embed(entry, entry.text()) : layer.read(entry);
    std::ranges::move(layer.parse_resources(source), std::back_inserter(patches));
  }
  if (patches.empty() && !entries.empty()) throw Error(entries.position(), "these patches are all empty");
  for (Resource& patch : patches) {
    const size_t index = object_named_by(set, patch);
    merge_into_each(layer.build, set, {index}, std::move(patch), {});
  }
}

void apply_json_patch(const Layer& layer, ResourceSet& set, const Value& entry, std::string_view text_field) {
  if (entry["target"]["name"].text().empty())
    throw Error(entry.position_of("target"), "this patch needs a target with a name");
  const Value operations = layer.parse_settings(patch_source(layer, entry, text_field, entry[text_field].text()));
  if (!operations.is_list() || operations.empty())
    throw Error(entry.position(), "this patch has no list of operations");
  for (const size_t index : targets_of(layer, set, entry)) {
    set.edit(index, [&](Resource& resource) { apply_operations(layer.build, resource, operations); });
  }
}

}  // namespace drover::render::kustomize
