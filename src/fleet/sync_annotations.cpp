#include "fleet/sync_annotations.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "object/identity.hpp"
#include "object/wave.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view options_annotation = "argocd.argoproj.io/sync-options";

std::vector<std::string_view> annotated_list(const Value& object, std::string_view annotation) {
  std::vector<std::string_view> words;
  for (const std::string_view word : split(annotations_of(object)[annotation].text(), ',')) {
    if (!trim(word).empty()) words.push_back(trim(word));
  }
  return words;
}

struct Hooks {
  std::string_view annotation;
  std::string_view first_to_run;  ///< empty if a sync runs none of them
};

/// Argo CD's own annotation wins over Helm's.
std::optional<Hooks> hooks_of(const Value& object) {
  for (const std::string_view annotation : {"argocd.argoproj.io/hook", "helm.sh/hook"}) {
    if (!annotations_of(object).contains(annotation)) continue;
    const std::vector<std::string_view> hooks = annotated_list(object, annotation);
    for (const std::string_view hook : hooks) {
      if (hook == "crd-install") return std::nullopt;
      if (hook != "Skip" && !hook.starts_with("test") && !hook.ends_with("-rollback")) return Hooks{annotation, hook};
    }
    if (!hooks.empty()) return Hooks{annotation};
  }
  return std::nullopt;
}

}  // namespace

bool has_sync_option(const Value& object, std::string_view option) {
  return annotations_of(object).contains(options_annotation) &&
         std::ranges::count(annotated_list(object, options_annotation), option) > 0;
}

int wave_of(const Value& object) {
  const bool is_of_site = labels_of(object).contains(site::owned_by_label);
  return parse_wave(annotations_of(object)[is_of_site ? site::wave_annotation : "argocd.argoproj.io/sync-wave"]);
}

bool is_never_applied(const Value& object) {
  const std::optional<Hooks> hooks = hooks_of(object);
  return hooks && hooks->first_to_run.empty();
}

void require_syncable(const Value& object) {
  // It would be wrong to apply a hook as an ordinary object.
  if (const std::optional<Hooks> hooks = hooks_of(object)) {
    Diagnostic error = error_at(annotations_of(object).position_of(hooks->annotation), "{} hooks are not supported",
                                hooks->first_to_run);
    error.hint = "switch this object off in the chart's values, or remove the annotation to apply it like any other";
    throw Error(error);
  }
  const Value& metadata = object["metadata"];
  if (name_of(object).empty()) throw Error(metadata.position_of("generateName"), "generateName is not supported");
  if (name_of(object) == "." || name_of(object) == ".." || contains(name_of(object), "/")) {
    throw Error(metadata["name"].position(), "\"{}\" cannot be an object's name", name_of(object));
  }
  for (const auto& [key, kind] : {std::pair("labels", Value::Kind::Map), std::pair("annotations", Value::Kind::Map),
                                  std::pair("namespace", Value::Kind::String)}) {
    if (!metadata[key].is_null() && metadata[key].kind() != kind) {
      throw Error(metadata[key].position(), "metadata.{} must be {}", key, describe(kind));
    }
  }
  for (const std::string_view option : {"Replace=true", "Force=true"}) {
    if (has_sync_option(object, option)) {
      throw Error(annotations_of(object).position_of(options_annotation), "the sync option {} is not supported",
                  option);
    }
  }
  wave_of(object);
}

Diagnostic lacks_namespace(const Value& object) {
  return error_at(object.position_of("metadata"), "{} {} has no namespace, and the destination gives none",
                  kind_of(object), name_of(object));
}

}  // namespace drover::fleet
