#pragma once

#include <vector>

#include "fleet/settle.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// Stores the Placements' decisions and statuses. It writes only what differs, and goes on past failures.
net::Task<> write_placements(Store& store, const std::vector<fleet::SettledPlacement>& placements);

}  // namespace drover::hub
