#include "fleet/application.hpp"

#include <algorithm>

#include "fleet/argo_extras.hpp"
#include "fleet/hub_objects.hpp"
#include "fleet/retry.hpp"
#include "fleet/unimplemented.hpp"
#include "object/identity.hpp"
#include "render/renderer.hpp"

namespace drover::fleet {
namespace {

/// Server-side apply and the inventory give what these ask for, whether they are on or off.
constexpr std::array<std::string_view, 7> harmless_options{
    "ServerSideApply",      "ApplyOutOfSyncOnly", "SkipDryRunOnMissingResource", "RespectIgnoreDifferences",
    "FailOnSharedResource", "Validate",           "ClientSideApplyMigration"};

/// False if drover does not implement it.
bool take_option(std::string_view text, SyncOptions& options) {
  const size_t equals = text.find('=');
  const std::string_view name = text.substr(0, equals);
  const std::string_view value = text.substr(equals + 1);
  if (name == "PrunePropagationPolicy") {
    constexpr std::array<std::string_view, 3> policies{"foreground", "background", "orphan"};
    const auto* const found = std::ranges::find(policies, value);
    if (found != policies.end()) options.propagation = static_cast<Propagation>(found - policies.begin());
    return found != policies.end();
  }
  if (text == "Prune=confirm" || text == "Delete=confirm") {
    (name == "Prune" ? options.confirm_prune : options.confirm_delete) = true;
    return true;
  }
  if (value != "true" && value != "false") return false;
  // An option counts if it is listed at all, as in Argo CD.
  const bool on = value == "true";
  if (name == "CreateNamespace") {
    options.create_namespace |= on;
  } else if (name == "PruneLast") {
    options.prune_last |= on;
  } else if (name == "Locked") {
    options.locked |= on;
  } else if (name == "Prune") {
    options.never_prune |= !on;
  } else if (name == "Delete") {
    options.never_delete |= !on;
  } else if (name == "Replace") {
    options.replace |= on;
  } else if (name == "Force") {
    options.force |= on;
  } else {
    return std::ranges::find(harmless_options, name) != harmless_options.end();
  }
  return true;
}

}  // namespace

bool is_cascade_finalizer(const Value& finalizer) {
  return finalizer.text().substr(0, finalizer.text().find('/')) == cascade_finalizer;
}

std::string_view project_name(const Value& name) {
  return name.text().empty() ? "default" : name.text();
}

Application Application::parse(const Value& object, Diagnostics& diagnostics) {
  const Value& spec = object["spec"];
  const Value& policy = spec["syncPolicy"];
  refuse_fields(spec, {"sourceHydrator"}, diagnostics);
  append(diagnostics, attempt({}, [&](Diagnostics&) {
                        if (annotations_of(object).contains(timeout_annotation))
                          parse_period(annotations_of(object)[timeout_annotation]);
                        return Retry::parse(policy["retry"]);
                      }).diagnostics);

  Application application{.key = key_of(object),
                          .object = object,
                          .project = std::string(project_name(spec["project"])),
                          .destination_namespace = spec["destination"]["namespace"].string()};
  for (const Value& source : render::sources_of(object)) application.repositories.push_back(source["repoURL"].string());
  if (application.repositories.empty() && spec["sourceHydrator"].is_null()) {
    diagnostics.push_back(error_at(object.position_of("spec"), "an Application needs spec.source or spec.sources"));
  }

  if (const Value& automated = policy["automated"]; automated.is_map() && automated["enabled"].boolean(true)) {
    application.automated = true;
    application.prune = automated["prune"].boolean();
    application.self_heal = automated["selfHeal"].boolean();
    application.allow_empty = automated["allowEmpty"].boolean();
  }
  for (const Value& option : policy["syncOptions"].items()) {
    if (take_option(option.text(), application.options)) continue;
    diagnostics.push_back(error_at(option.position(), "the sync option {} is not implemented", option.text()));
    if (option.text().ends_with("=True") || option.text().ends_with("=False"))
      diagnostics.back().hint = "write true and false in lower case";
  }
  for (const Value& entry : spec["ignoreDifferences"].items()) {
    application.ignored.push_back(IgnoredFields::parse(entry, diagnostics));
  }
  append(diagnostics, check_argo_metadata(object));
  application.cascades = std::ranges::any_of(object["metadata"]["finalizers"].items(), is_cascade_finalizer);
  return application;
}

}  // namespace drover::fleet
