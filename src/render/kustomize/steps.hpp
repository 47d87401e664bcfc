#pragma once

#include <map>
#include <string>
#include <vector>

#include "render/kustomize/layer.hpp"

// The steps of a build. A kustomization's fields and the built-in plugins' configurations both come down to these.
// Their settings have been through `conform`.
namespace drover::render::kustomize {

// generators.cpp
/// `kind` is ConfigMap or Secret, and `defaults` is `generatorOptions`.
Resource generate_data(const Layer& layer, std::string_view kind, const Value& settings, const Value& defaults);
Resource generate_cloud_account(const Layer& layer, const Value& settings);
/// Adds a generated object, or lets it merge with or replace an earlier one, as `behavior` says.
void absorb(const Layer& layer, ResourceSet& set, Resource generated, const Value& behavior);
void add_hash_suffixes(Build& build, ResourceSet& set);

// charts.cpp
std::vector<Resource> generate_chart(const Layer& layer, const Value& settings, const Value& globals);

// patches.cpp
/// An entry of `patches`, which may be of either kind.
void apply_patch(const Layer& layer, ResourceSet& set, const Value& entry);
/// The entries of `patchesStrategicMerge`: each a path or the patch itself.
void apply_merge_patches(const Layer& layer, ResourceSet& set, const Value& entries);
/// An entry of `patchesJson6902`, whose inline text is under `text_field`.
void apply_json_patch(const Layer& layer, ResourceSet& set, const Value& entry, std::string_view text_field);

// transformers.cpp
enum class Affix : uint8_t { Prefix, Suffix };
/// `settings` may hold `unsetOnly` and `setRoleBindingSubjects`.
void set_namespace(ResourceSet& set, const Value& ns, const FieldSpecs& specs, const Value& settings = {});
void add_affix(ResourceSet& set, Affix affix, const Value& text, const FieldSpecs& specs);
/// Labels or annotations.
void set_pairs(ResourceSet& set, const Value& pairs, const FieldSpecs& specs);
void set_replicas(const Layer& layer, ResourceSet& set, const Value& replica, const FieldSpecs& specs);
void add_value(const Layer& layer, ResourceSet& set, const Value& settings);

// images.cpp
struct ImageName {
  std::string name;
  std::string tag;
  std::string digest;
};
ImageName split_image(std::string_view image);
void set_images(ResourceSet& set, std::span<const Value> images, const FieldSpecs& specs);

// replacements.cpp
void apply_replacements(const Layer& layer, ResourceSet& set, const Value& entries);

// vars.cpp
using Vars = std::map<std::string, Value, std::less<>>;
/// Throws Error if the name is taken.
void add_var(Vars& vars, const Value& var);
/// Ties the var to its object, which keeps it through renames.
void bind_var(ResourceSet& set, const Value& var);
void substitute_vars(Build& build, ResourceSet& set, const Vars& vars, const FieldSpecs& specs);

// name_references.cpp
void follow_renames(Build& build, ResourceSet& set, const std::vector<NameReference>& references);

// plugins.cpp
void run_generator(const Layer& layer, ResourceSet& set, const Resource& plugin);
void run_transformer(const Layer& layer, ResourceSet& set, const Resource& plugin);
/// Gives the objects their origin, and absorbs them.
void absorb_all(const Layer& layer, ResourceSet& set, std::vector<Resource> generated, const Value& settings,
                const std::shared_ptr<const Origin>& origin);
/// Notes on every object that a transformer has run.
void note_transformer(ResourceSet& set, const std::shared_ptr<const Origin>& origin);

// overrides.cpp
Value with_overrides(const Layer& layer, Value kustomization);

// output.cpp
/// Drops local configuration, sorts, and writes `buildMetadata`.
std::vector<Value> finish(Build& build, ResourceSet set, const Value& kustomization);

}  // namespace drover::render::kustomize
