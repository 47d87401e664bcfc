#include "sync/health.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "fleet/sync_annotations.hpp"
#include "schema/built_in.hpp"
#include "script/lua.hpp"
#include "sync/diff.hpp"
#include "sync/health_rules.hpp"
#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

using Status = Health::Status;

constexpr std::array<std::string_view, 6> names{"Healthy", "Suspended", "Progressing",
                                                "Missing", "Degraded",  "Unknown"};

std::optional<Health> by_script(const fleet::Settings::HealthCheck& check, const Value& object) {
  const auto failed = [&](std::string_view problem) {
    return Health{Status::Unknown,
                  redact_text(fmt::format("the health check for {} failed: {}", check.kinds.text(), problem), object)};
  };
  if (!check.problem.empty()) return failed(check.problem);
  try {
    const Value result = script::run_lua(check.script, object);
    if (result.empty()) return std::nullopt;
    const std::optional<Status> status = health_status(result["status"].text());
    if (!status) return failed(fmt::format("\"{}\" is no status", result["status"].text()));
    return Health{*status, redact_text(result["message"].text(), object)};
  } catch (const std::exception& problem) {
    return failed(problem.what());
  }
}

bool is_custom(const GroupKind& type, std::string_view api_version) {
  return schema::find_built_in(api_version, type.kind) == nullptr;
}

}  // namespace

std::string_view to_string(Status status) {
  return names.at(static_cast<size_t>(status));
}

std::optional<Status> health_status(std::string_view name) {
  const auto* const found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Status>(found - names.begin()));
}

std::optional<Health> health_of(const Value& object, const fleet::Settings& settings) {
  const GroupKind type = GroupKind::of(object);
  // An Application that manages itself would wait for itself.
  if (type.is("argoproj.io", "Application") && owner_of(object) == fleet::key_of(object)) return std::nullopt;
  if (is_terminating(object)) return health_rules::progressing("it is being deleted");
  // A hook's health is how a sync knows that it has ended.
  const bool is_ignored = annotations_of(object)["argocd.argoproj.io/ignore-healthcheck"] == "true";
  if (is_ignored && fleet::hook_phases_of(object).empty()) return std::nullopt;
  if (const auto* check = settings.health_check(type)) return by_script(*check, object);
  if (const auto rule = health_rules::for_built_in(type)) return rule(object);
  if (const auto rule = health_rules::for_custom(type)) return rule(object);
  return is_custom(type, object["apiVersion"].text()) ? health_rules::by_conventions(object) : std::nullopt;
}

bool may_have_health(const GroupKind& type, std::string_view api_version, const fleet::Settings& settings) {
  return health_rules::for_built_in(type) != nullptr || is_custom(type, api_version) ||
         settings.health_check(type) != nullptr;
}

bool bears_on_application(const GroupKind& type, Status status) {
  return !type.is("argoproj.io", "Application") || (status != Status::Missing && status != Status::Unknown);
}

}  // namespace drover::sync
