#pragma once

#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::own {

/// The matrix of applications by clusters, once or as a stream.
Routes fleet_routes(hub::Mirror& mirror);

}  // namespace drover::server::own
