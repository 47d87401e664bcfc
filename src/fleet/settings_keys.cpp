#include "fleet/settings_keys.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"

namespace drover::fleet {
namespace {

struct Key {
  std::string_view name;    ///< or its start, with a dot at the end
  std::string_view agreed;  ///< the value that asks for what drover does
  std::string_view hint;
  bool is_limit = false;
};

constexpr std::string_view any = "*";
constexpr std::string_view tracking = "drover marks objects with the annotation drover.io/tracking-id";
constexpr std::string_view no_switch = "drover cannot switch a renderer off";

/// The first that fits counts.
constexpr Key keys[] = {
    // The server reads these.
    {"accounts.", any},
    {"additionalUrls", any},
    {"admin.enabled", any},
    {"application.sync.requireOverridePrivilegeForRevisionSync", any},
    {"drover.trustedProxies", any},
    {"oidc.config", any},
    {"passwordPattern", any},
    {"server.maxPodLogsToRender", any},
    {"server.rbac.disableApplicationFineGrainedRBACInheritance", any},
    {"server.rbac.rollback.enforce.enable", any},
    {"url", any},
    {"users.session.duration", any},

    {"application.instanceLabelKey", "", tracking},
    {"application.resourceTrackingMethod", "annotation", tracking},
    {"application.sync.impersonation.enabled", "false", "limit the cluster Secret's own rights instead", true},
    {"application.sync.impersonation.enforced", any},
    {"globalProjects", "", "copy their limits and windows into each project", true},
    {"helm.enable", "true", no_switch, true},
    {"helm.valuesFileSchemes", "http, https", "limit values files at a URL with the project's sourceRepos"},
    {"installationID", "", tracking},
    {"jsonnet.enable", "true", no_switch, true},
    {"kustomize.enable", "true", no_switch, true},
    {"resource.ignoreResourceUpdatesEnabled", any},
    {"resource.respectRBAC", any},
    {"resource.sensitive.mask.annotations", any},
    {"timeout.hard.reconciliation", "0s"},
    {"timeout.reconciliation", "", "drover serve has the flag --poll"},
};

/// A misspelling of one of these would let drover at what it should leave alone.
constexpr std::array<std::string_view, 4> guarding_keys{"resource.exclusions", "resource.inclusions",
                                                        "resource.customizations", "cluster.inClusterEnabled"};

std::string_view misspelt_guard(std::string_view key) {
  const std::string_view head = key.substr(0, key.find('.', key.find('.') + 1));
  return nearest(head, guarding_keys);
}

/// Without one of these, a kustomization renders the same objects, or fails.
constexpr std::array<std::string_view, 9> harmless_build_options{
    "--enable-alpha-plugins", "--enable-exec", "--enable-helm", "--helm-command", "--load-restrictor",
    "--load_restrictor",      "--network",     "--reorder",     "--stack-trace"};

std::optional<Diagnostic> judge_build_options(const Value& data, std::string_view key) {
  std::optional<Diagnostic> remark;
  const std::string words = replace_all(trim(data[key].text()), "\n", " ");
  for (const std::string_view word : split(words, ' ')) {
    const std::string_view option = word.substr(0, word.find('='));
    if (!option.starts_with('-') || option == "--enable-helm") continue;
    if (std::ranges::count(harmless_build_options, option) == 0) {
      return error_at(data.position_of(key), "{} in {} is not supported, and could change what is rendered", option,
                      key);
    }
    remark = warning_at("unimplemented", data.position_of(key), "{} in {} is not supported", option, key);
    if (option.starts_with("--load")) remark->hint = "drover has the flag --load-restrictor";
  }
  return remark;
}

}  // namespace

std::optional<Diagnostic> judge_other_setting(const Value& data, std::string_view key) {
  if (key == "kustomize.buildOptions") return judge_build_options(data, key);
  const auto fits = [&](const Key& one) {
    return one.name.ends_with('.') ? key.starts_with(one.name) : key == one.name;
  };
  const auto* const known = std::ranges::find_if(keys, fits);
  const std::string_view value = trim(data[key].text());
  if (known == std::end(keys)) {
    if (const std::string_view meant = misspelt_guard(key); !meant.empty()) {
      Diagnostic error = error_at(data.position_of(key), "there is no setting {}", key);
      error.hint = fmt::format("did you mean {}?", meant);
      return error;
    }
    // A feature that drover lacks is as good as switched off.
    if (value == "false" && key.ends_with(".enabled")) return std::nullopt;
  } else if (known->agreed == any || known->agreed == value) {
    return std::nullopt;
  }
  // An empty list of schemes forbids them all.
  if (data[key].is_string() && value.empty() && key != "helm.valuesFileSchemes") return std::nullopt;
  Diagnostic remark = warning_at("unimplemented", data.position_of(key), "the setting {} is not supported", key);
  if (known == std::end(keys)) return remark;
  remark.hint = known->hint;
  if (known->is_limit) remark.severity = Severity::Error;
  return remark;
}

}  // namespace drover::fleet
