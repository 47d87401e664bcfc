#pragma once

#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server {

/// The routes that need only the hub, and so serve a command without a login too. The mirror outlives them.
Routes hub_routes(hub::Mirror& mirror);

void append(Routes& routes, Routes more);

}  // namespace drover::server
