#pragma once

#include "server/route.hpp"

namespace drover::server {

/// For `serve --read-only`. The fence on its clients is what stops a write: this answers before any work is done.
void refuse_changes(Routes& routes);

}  // namespace drover::server
