#include "check/renders.hpp"

#include <algorithm>
#include <map>

#include "schema/schema.hpp"

namespace drover::check {
namespace {

bool has_templates(const render::Rendered& rendered) {
  return rendered.source_type == "Helm" || rendered.source_type == "Kustomize" || rendered.revisions.size() > 1;
}

bool is_interpreted(const Value& object) {
  const auto kind = fleet::hub_kind(object);
  return kind && !fleet::is_built_in(*kind);
}

}  // namespace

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
  if (!outcome.value || !(past_errors || has_templates(*outcome.value)) ||
      std::ranges::none_of(outcome.value->objects, is_faulty)) {
    return outcome;
  }
  if (has_templates(*outcome.value)) {
    if (auto traced = render(true); traced.value) outcome.value = std::move(traced.value);
  }
  for (Value& object : past_errors ? std::span(outcome.value->objects) : std::span<Value>()) {
    if (!is_faulty(object)) continue;
    const Diagnostics faults = schema::validate(object);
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
    if (interpreted) std::erase_if(objects, is_interpreted);
    return inspect_objects(objects, standard, custom_kinds);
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
    std::map<GroupKind, Value> crds;
    for (const Value& object : outcome.value->objects) {
      if (schema::is_crd(object)) crds[kind_defined_by(object)] = object;
    }
    schema::CustomKinds custom_kinds;
    const Standard standard{[&](const GroupKind& kind) { return crds[kind]; },
                            request.application["spec"]["syncPolicy"]["syncOptions"], target.cluster.is_hub};
    const auto version = [&] { return request.capabilities ? request.capabilities().kube_version : ""; };
    append(diagnostics, inspect_render(*outcome.value, render, standard, custom_kinds, false).in_version(version));
    return std::move(*outcome.value);
  });
}

}  // namespace drover::check
