#pragma once

#include "server/route.hpp"

namespace drover::server {

/// The console's files, and its page at every other address.
Routes console_routes();

}  // namespace drover::server
