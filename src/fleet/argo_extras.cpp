#include "fleet/argo_extras.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/ignore_rules.hpp"
#include "object/identity.hpp"

namespace drover::fleet {
namespace {

/// By the start of their keys.
constexpr std::array<std::string_view, 7> idle_keys{"argocd.argoproj.io/auto-label-cluster-info",
                                                    "argocd.argoproj.io/client-side-apply-migration-manager",
                                                    "argocd.argoproj.io/managed-by-url",
                                                    "link.argocd.argoproj.io/",
                                                    "notice.argocd.argoproj.io/",
                                                    "notifications.argoproj.io/",
                                                    "pref.argocd.argoproj.io/"};

/// Those that count on an object, and those that say what holds without them.
constexpr std::string_view object_options[] = {"ApplyOutOfSyncOnly=true",
                                               "ClientSideApplyMigration=true",
                                               "Delete=confirm",
                                               "Delete=false",
                                               "Delete=true",
                                               "FailOnSharedResource=true",
                                               "Force=false",
                                               "Force=true",
                                               "Prune=confirm",
                                               "Prune=false",
                                               "Prune=true",
                                               "PruneLast=false",
                                               "PruneLast=true",
                                               "Replace=false",
                                               "Replace=true",
                                               "RespectIgnoreDifferences=true",
                                               "ServerSideApply=false",
                                               "ServerSideApply=true",
                                               "SkipDryRunOnMissingResource=false",
                                               "SkipDryRunOnMissingResource=true",
                                               "Validate=false",
                                               "Validate=true"};
constexpr std::array<std::string_view, 3> delete_policies{"BeforeHookCreation", "HookSucceeded", "HookFailed"};

/// Annotations whose misspelling would pass for somebody else's.
constexpr std::string_view steering_keys[] = {"argocd.argoproj.io/compare-options",
                                              "argocd.argoproj.io/hook",
                                              "argocd.argoproj.io/hook-delete-policy",
                                              "argocd.argoproj.io/sync-options",
                                              "argocd.argoproj.io/sync-wave",
                                              "drover.io/child-projects",
                                              "drover.io/depends-on",
                                              "drover.io/hold",
                                              "drover.io/hold-until",
                                              "drover.io/sync-timeout",
                                              "drover.io/values-from"};

void check_spelling(const Value& annotations, Diagnostics& warnings) {
  for (const auto& [key, value] : annotations.entries()) {
    if (!key.text().starts_with("argo") && !key.text().starts_with("drover")) continue;
    const std::string_view meant = nearest(key.text(), steering_keys);
    if (meant.empty() || key == meant) continue;
    warnings.push_back(warning_at("unimplemented", key.position(), "the annotation {} has no effect", key.text()));
    warnings.back().hint = fmt::format("did you mean {}?", meant);
  }
}

void check_words(const Value& annotations, std::string_view key, std::string_view what,
                 std::span<const std::string_view> known, Diagnostics& warnings) {
  if (!annotations.contains(key)) return;
  for (const std::string_view piece : split(annotations[key].text(), ',')) {
    const std::string_view word = trim(piece);
    if (word.empty() || std::ranges::count(known, word) > 0) continue;
    Diagnostic& warning = warnings.emplace_back(
        warning_at("unimplemented", annotations.position_of(key), "the {} {} has no effect here", what, word));
    if (const std::string_view meant = nearest(word, known); !meant.empty())
      warning.hint = fmt::format("did you mean {}?", meant);
  }
}

}  // namespace

Diagnostics check_argo_metadata(const Value& object) {
  Diagnostics warnings = check_compare_options(object);
  const Value& annotations = annotations_of(object);
  check_words(annotations, "argocd.argoproj.io/sync-options", "sync option", object_options, warnings);
  check_words(annotations, "argocd.argoproj.io/hook-delete-policy", "delete policy", delete_policies, warnings);
  check_spelling(annotations, warnings);
  for (const Value* section : {&annotations, &labels_of(object)}) {
    for (const Entry& entry : section->entries()) {
      const std::string_view key = entry.key.text();
      // Argo Rollouts sends notifications of its own, by the same annotations.
      if (key.starts_with("notifications.") && kind_of(object) == "Rollout") continue;
      if (std::ranges::none_of(idle_keys, [&](std::string_view start) { return key.starts_with(start); })) continue;
      warnings.push_back(warning_at("unimplemented", entry.key.position(), "{} is not implemented", key));
    }
  }
  return warnings;
}

Diagnostics check_argo_parameters(const Value& object) {
  Diagnostics warnings;
  if (name_of(object) != parameters_name || kind_of(object) != "ConfigMap") return warnings;
  for (const auto& [key, value] : object["data"].entries()) {
    if (key == "controller.sync.timeout.seconds" || value.text().empty()) continue;
    warnings.push_back(warning_at("unimplemented", key.position(), "the parameter {} is not supported", key.text()));
  }
  return warnings;
}

}  // namespace drover::fleet
