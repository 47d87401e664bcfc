#pragma once

#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::own {

/// One Application's plan, diagnostics, origins of values, and holds.
Routes application_routes(hub::Mirror& mirror);

}  // namespace drover::server::own
