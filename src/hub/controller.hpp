#pragma once

#include "hub/mirror.hpp"

namespace drover::hub {

struct ControllerOptions {
  bool ocm_placement = false;  ///< OCM's hub decides the Placements
  Duration lease = std::chrono::seconds(15);
};

/// Keeps this replica's share of the fleet as the hub's objects declare it, until cancelled. The mirror must have
/// loaded, so that nothing is decided, and so nothing is deleted, on a part of the inputs.
net::Task<> run_controller(Mirror& mirror, ControllerOptions options);

}  // namespace drover::hub
