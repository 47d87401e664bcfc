#pragma once

#include "server/route.hpp"

namespace drover::server {

/// `GET /api/openapi.json`, which describes these routes and itself.
Route openapi_route(const Routes& routes);

}  // namespace drover::server
