#pragma once

#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server {

/// Argo CD's routes for applications, ApplicationSets, clusters, repositories and projects.
Routes argo_routes(hub::Mirror& mirror);

}  // namespace drover::server
