#pragma once

#include "access/secrets.hpp"
#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server {

/// Takes Git hosts' signed news of pushes and pull requests. Its arguments outlive it.
Routes webhook_routes(hub::Mirror& mirror, const access::Secrets& secrets);

}  // namespace drover::server
