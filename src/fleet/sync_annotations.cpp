#include "fleet/sync_annotations.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "object/identity.hpp"
#include "object/wave.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view options_annotation = "argocd.argoproj.io/sync-options";
constexpr std::string_view argo_hooks = "argocd.argoproj.io/hook";
constexpr std::string_view helm_hooks = "helm.sh/hook";

std::vector<std::string_view> annotated_list(const Value& object, std::string_view annotation) {
  std::vector<std::string_view> words;
  if (!annotations_of(object).contains(annotation)) return words;
  for (const std::string_view word : split(annotations_of(object)[annotation].text(), ',')) {
    if (!trim(word).empty()) words.push_back(trim(word));
  }
  return words;
}

/// Argo CD's own annotation wins over Helm's, whose `crd-install` marks an ordinary object.
std::vector<std::string_view> hook_words(const Value& object) {
  std::vector<std::string_view> words = annotated_list(object, argo_hooks);
  if (words.empty()) words = annotated_list(object, helm_hooks);
  if (std::ranges::count(words, "crd-install") > 0) words.clear();
  return words;
}

std::optional<HookPhase> phase_named(std::string_view word) {
  const auto* const found = std::ranges::find(hook_phase_names, word);
  if (found != hook_phase_names.end()) return static_cast<HookPhase>(found - hook_phase_names.begin());
  if (word == "pre-install" || word == "pre-upgrade") return HookPhase::PreSync;
  if (word == "post-install" || word == "post-upgrade") return HookPhase::PostSync;
  if (word == "pre-delete") return HookPhase::PreDelete;
  if (word == "post-delete") return HookPhase::PostDelete;
  return std::nullopt;
}

bool is_known_hook(std::string_view word) {
  return phase_named(word) || word == "Skip" || word.starts_with("test") || word.ends_with("-rollback");
}

void require_known_hooks(const Value& object) {
  for (const std::string_view word : hook_words(object)) {
    if (is_known_hook(word)) continue;
    const Value& annotations = annotations_of(object);
    Diagnostic error = error_at(annotations.position_of(annotations.contains(argo_hooks) ? argo_hooks : helm_hooks),
                                "there is no hook \"{}\"", word);
    const std::string_view meant = nearest(word, hook_phase_names);
    if (!meant.empty()) error.hint = fmt::format("did you mean {}?", meant);
    throw Error(error);
  }
}

void require_name(const Value& object) {
  const bool is_generated = name_of(object).empty();
  const Value& name = object["metadata"][is_generated ? "generateName" : "name"];
  if (is_generated && hook_phases_of(object).empty()) {
    Diagnostic error = error_at(object["metadata"].position_of("generateName"), "only a hook can use generateName");
    error.hint = "give the object a name, or the annotation argocd.argoproj.io/hook";
    throw Error(error);
  }
  if (name.text().empty() || name == "." || name == ".." || contains(name.text(), "/")) {
    throw Error(name.position(), "\"{}\" cannot be an object's name", name.text());
  }
}

}  // namespace

bool has_sync_option(const Value& object, std::string_view option) {
  return std::ranges::count(annotated_list(object, options_annotation), option) > 0;
}

int wave_of(const Value& object) {
  const bool is_of_site = labels_of(object).contains(site::owned_by_label);
  const Value& wave = annotations_of(object)[is_of_site ? site::wave_annotation : "argocd.argoproj.io/sync-wave"];
  const Value& weight = annotations_of(object)["helm.sh/hook-weight"];
  if (!wave.is_null() || weight.is_null()) return parse_wave(wave);
  // Helm takes a weight that is no number for 0, and charts count on that.
  return attempt({}, [&](Diagnostics&) { return parse_wave(weight); }).value.value_or(0);
}

int wave_or_zero(const Value& object) {
  return attempt({}, [&](Diagnostics&) { return wave_of(object); }).value.value_or(0);
}

bool is_never_applied(const Value& object) {
  const std::vector<std::string_view> words = hook_words(object);
  return !words.empty() && std::ranges::all_of(words, is_known_hook) && hook_phases_of(object).empty();
}

std::vector<HookPhase> hook_phases_of(const Value& object) {
  std::vector<HookPhase> phases;
  for (const std::string_view word : hook_words(object)) {
    const std::optional<HookPhase> phase = phase_named(word);
    if (phase && std::ranges::count(phases, *phase) == 0) phases.push_back(*phase);
  }
  std::ranges::sort(phases);
  return phases;
}

HookCleanup hook_cleanup_of(const Value& object) {
  const auto says = [&](std::string_view argo, std::string_view helm) {
    return std::ranges::count(annotated_list(object, "argocd.argoproj.io/hook-delete-policy"), argo) > 0 ||
           std::ranges::count(annotated_list(object, "helm.sh/hook-delete-policy"), helm) > 0;
  };
  const HookCleanup cleanup{says("BeforeHookCreation", "before-hook-creation"), says("HookSucceeded", "hook-succeeded"),
                            says("HookFailed", "hook-failed")};
  return cleanup == HookCleanup() ? HookCleanup{.before_creation = true} : cleanup;
}

void require_syncable(const Value& object) {
  require_known_hooks(object);
  require_name(object);
  const Value& metadata = object["metadata"];
  for (const auto& [key, kind] : {std::pair("labels", Value::Kind::Map), std::pair("annotations", Value::Kind::Map),
                                  std::pair("namespace", Value::Kind::String)}) {
    if (!metadata[key].is_null() && metadata[key].kind() != kind) {
      throw Error(metadata[key].position(), "metadata.{} must be {}", key, describe(kind));
    }
  }
  wave_of(object);
}

Diagnostic lacks_namespace(const Value& object) {
  return error_at(object.position_of("metadata"), "{} {} has no namespace, and the destination gives none",
                  kind_of(object), name_of(object));
}

}  // namespace drover::fleet
