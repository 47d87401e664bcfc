#pragma once

#include "server/route.hpp"

namespace drover::server {

constexpr std::string_view read_only_banner =
    "This drover is read-only. It shows what it would do, and changes nothing.";

/// For `serve --read-only`. The fence on its clients is what stops a write: this answers before any work is done.
void refuse_changes(Routes& routes);

}  // namespace drover::server
