#include "check/renders.hpp"

#include <algorithm>

#include "fleet/blind_render.hpp"
#include "fleet/rbac.hpp"
#include "fleet/settings.hpp"
#include "schema/schema.hpp"

namespace drover::check {
namespace {

using fleet::is_interpreted;

bool has_templates(const render::Rendered& rendered) {
  return rendered.source_type == "Helm" || rendered.source_type == "Kustomize" || rendered.revisions.size() > 1;
}

/// Broken settings would stop the very Application that could deliver their repair.
Diagnostics check_own_settings(const std::vector<Value>& objects, const fleet::Target& target) {
  const fleet::Application& application = target.application;
  for (const Value& object : target.cluster.is_hub ? std::span(objects) : std::span<const Value>()) {
    if (name_of(object) != fleet::settings_name || fleet::hub_kind(object) != fleet::HubKind::ConfigMap) continue;
    const Value placed = fleet::with_default_namespace(object, application.destination_namespace);
    if (namespace_of(placed) == namespace_of(application.object)) return fleet::Settings(object["data"]).diagnostics();
  }
  return {};
}

}  // namespace

std::string kube_version_for(const render::Request& request) {
  return request.capabilities ? request.capabilities().kube_version : "";
}

Render render_of(render::Renderer& renderer, render::Request request) {
  return [&renderer, request = std::move(request)](bool traced) {
    if (!traced) return renderer.render(request);
    render::Request slow = request;
    slow.traced = true;
    return renderer.render(slow);
  };
}

Outcome<render::Rendered> render_hub_objects(const Render& render, bool past_errors) {
  Outcome<render::Rendered> outcome = render(false);
  const auto is_faulty = [](const Value& object) {
    return is_interpreted(object) && !schema::validate(object).empty();
  };
  if (!outcome.value) return outcome;
  // Any fault of a child may lie in its parent's values. A kustomization's positions are exact without a trace.
  const auto is_worth_tracing = outcome.value->source_type == "Helm" ? is_interpreted : +is_faulty;
  if (has_templates(*outcome.value) && std::ranges::any_of(outcome.value->objects, is_worth_tracing)) {
    Outcome<render::Rendered> traced = render(true);
    if (traced.value && traced.value->objects == outcome.value->objects) outcome.value = std::move(traced.value);
  }
  for (Value& object : past_errors ? std::span(outcome.value->objects) : std::span<Value>()) {
    const Diagnostics faults = is_interpreted(object) ? schema::validate(object) : Diagnostics();
    if (faults.empty()) continue;
    Value known = schema::without_unknown_fields(object);
    // If more is wrong, the object goes no further anyway, and is reported where it stops.
    if (!schema::validate(known).empty()) continue;
    append(outcome.diagnostics, faults);
    object = std::move(known);
  }
  return outcome;
}

Findings inspect_render(const render::Rendered& rendered, const Render& render, const Standard& standard,
                        schema::CustomKinds& custom_kinds, bool interpreted) {
  const auto inspect = [&](std::vector<Value> objects) {
    Diagnostics of_policies;
    for (const Value& object : standard.is_hub ? objects : std::span<Value>())
      append(of_policies, fleet::rbac::check(object));
    if (interpreted) std::erase_if(objects, is_interpreted);
    Findings found = inspect_objects(objects, standard, custom_kinds);
    for (Diagnostic& fault : of_policies) found.all.push_back({std::move(fault)});
    return found;
  };
  Findings findings = inspect(rendered.objects);
  if (findings.all.empty() || !has_templates(rendered)) return findings;
  const Outcome<render::Rendered> traced = render(true);
  if (!traced.value) return findings;
  // What a chart looks up may have changed in between, and it is the first render that would be applied.
  Findings again = inspect(traced.value->objects);
  const auto rule_of = [](const Finding& finding) { return finding.diagnostic.rule; };
  return std::ranges::equal(findings.all, again.all, {}, rule_of, rule_of) ? again : findings;
}

Outcome<render::Rendered> render_checked(render::Renderer& renderer, const render::Request& request,
                                         const fleet::Target& target) {
  return attempt(request.application.position(), [&](Diagnostics& diagnostics) {
    const Render render = render_of(renderer, request);
    Outcome<render::Rendered> outcome = render(false);
    diagnostics = std::move(outcome.diagnostics);
    if (!outcome.value) return render::Rendered();
    Definitions crds = definitions_among(outcome.value->objects);
    schema::CustomKinds custom_kinds;
    const Standard standard{[&](const GroupKind& kind) { return crds[kind]; },
                            request.application["spec"]["syncPolicy"]["syncOptions"], target.cluster.is_hub};
    const auto version = [&] { return kube_version_for(request); };
    append(diagnostics, inspect_render(*outcome.value, render, standard, custom_kinds, false).in_version(version));
    append(diagnostics, check_own_settings(outcome.value->objects, target));
    return std::move(*outcome.value);
  });
}

}  // namespace drover::check
