#pragma once

#include <functional>
#include <memory>

#include "fleet/project.hpp"
#include "render/renderer.hpp"
#include "sync/session.hpp"

namespace drover::sync {

/// Lets a render on another thread ask about its cluster: its version, its kinds, and the objects that the project
/// allows. `session` is called on the bridge's loop.
void connect_render(render::Request& request, const fleet::Target& target, const net::Bridge& bridge,
                    const std::function<std::shared_ptr<Session>()>& session);

}  // namespace drover::sync
