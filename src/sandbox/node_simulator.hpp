#pragma once

#include "kube/connection.hpp"
#include "net/task.hpp"

namespace drover::sandbox {

/// Stands in for a cluster's scheduler and kubelets, until cancelled. No container runs: it binds each Pod to a
/// Node and reports it as running and ready, or as succeeded if it is not meant to run for ever.
net::Task<> simulate_nodes(kube::Connection cluster);

}  // namespace drover::sandbox
