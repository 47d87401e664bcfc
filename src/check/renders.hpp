#pragma once

#include <functional>

#include "check/objects.hpp"
#include "fleet/project.hpp"
#include "render/renderer.hpp"

// A fault is found in an ordinary render, and then again in a traced one, which knows the line to edit.
namespace drover::check {

/// Renders one source, plainly or traced.
using Render = std::function<Outcome<render::Rendered>(bool traced)>;

/// Empty if it is unknown. It may ask the cluster.
std::string kube_version_for(const render::Request& request);

Render render_of(render::Renderer& renderer, render::Request request);

/// For a source whose hub objects will be interpreted: traced if that could name a better line.
/// With `past_errors`, their unknown fields are reported and dropped, so that what they lead to can be checked too.
Outcome<render::Rendered> render_hub_objects(const Render& render, bool past_errors);

/// `interpreted` says that the hub kinds among a traced render's objects are checked elsewhere.
Findings inspect_render(const render::Rendered& rendered, const Render& render, const Standard& standard,
                        schema::CustomKinds& custom_kinds, bool interpreted);

/// One Application on its own, as the controller has it. The answer is unknown if a check fails. Never throws.
Outcome<render::Rendered> render_checked(render::Renderer& renderer, const render::Request& request,
                                         const fleet::Target& target);

}  // namespace drover::check
