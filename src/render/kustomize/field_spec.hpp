#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

namespace drover::render::kustomize {

/// A group, version and kind. As a filter, an empty part stands for any.
struct Type {
  std::string group;
  std::string version;
  std::string kind;

  /// From the fields `group`, `version` and `kind`.
  static Type from(const Value& fields);
  static Type of(std::string_view api_version, std::string_view kind);

  bool selects(const Type& other) const {
    return (kind.empty() || kind == other.kind) && (group.empty() || group == other.group) &&
           (version.empty() || version == other.version);
  }
  /// Orders types that have the same rank.
  std::string sort_text() const;

  friend bool operator==(const Type&, const Type&) = default;
};

/// Kustomize's order of kinds: below zero for those that come first, above zero for those that come last.
int usual_rank(std::string_view kind);

/// A field that a transformer sets, in objects of some type.
struct FieldSpec {
  Type type;
  std::string path;  ///< steps between slashes, which pass through lists by themselves
  bool create = false;
  Position position;
};

using FieldSpecs = std::vector<FieldSpec>;

FieldSpecs parse_field_specs(const Value& list);
/// Adds each spec, unless one with the same path is there whose type it selects.
void merge_field_specs(FieldSpecs& specs, std::span<const FieldSpec> more);

/// What a missing last step becomes, if the spec says `create`.
enum class Create : uint8_t { Nothing, Text, Map };

/// Calls `visit` for each value at the spec's path. It does not look at the type.
void visit_fields(Value& object, const FieldSpec& spec, Create create, const std::function<void(Value&)>& visit);

/// The fields that name an object of one type.
struct NameReference {
  Type target;
  FieldSpecs referrers;
};

/// Where each transformer acts: the defaults, with what `configurations` and `crds` add.
struct FieldConfig {
  FieldSpecs name_prefix;
  FieldSpecs name_suffix;
  FieldSpecs ns;
  FieldSpecs common_labels;
  FieldSpecs labels;
  FieldSpecs template_labels;
  FieldSpecs annotations;
  FieldSpecs vars;
  FieldSpecs images;
  FieldSpecs replicas;
  std::vector<NameReference> name_references;

  /// From a `configurations` file that conforms to its shape.
  static FieldConfig from(const Value& file);
  /// From a `crds` file, which holds OpenAPI definitions by their Go type names.
  static FieldConfig from_definitions(const Value& file);
};

/// Sorts by type afterwards, so in the next merge a spec for one kind pushes out the general spec with its path.
FieldConfig merged(FieldConfig config, const FieldConfig& more);

using FieldConfigPtr = std::shared_ptr<const FieldConfig>;

const FieldConfigPtr& default_field_config();

}  // namespace drover::render::kustomize
