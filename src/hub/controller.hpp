#pragma once

#include <string>

#include "kube/connection.hpp"
#include "net/task.hpp"
#include "render/renderer.hpp"
#include "source/repositories.hpp"

namespace drover::hub {

struct ControllerOptions {
  kube::Connection hub;
  std::string hub_namespace;
  Duration poll{};
  bool ocm_placement = false;  ///< OCM's hub decides the Placements
  source::RepositoryOptions repositories;
  render::RendererOptions rendering;
};

/// Keeps the fleet as the hub's objects declare it, until cancelled. Throws only if it cannot start.
net::Task<> run_controller(ControllerOptions options);

}  // namespace drover::hub
