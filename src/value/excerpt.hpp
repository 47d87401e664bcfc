#pragma once

#include "value/position.hpp"

namespace drover {

/// Leaves only the key of the quoted line, for a line whose value may be meant for a Secret.
void hide_value(Location& location);

}  // namespace drover
