#pragma once

#include <string>
#include <vector>

#include "sync/fleet_plan.hpp"

namespace drover::cli {

struct InstallationPlan {
  sync::ClusterPlan hub;
  std::vector<std::string> foreign_crds;  ///< left alone, as something other than drover wrote them
};

/// Makes the hub hold drover's CRDs and the chart's `objects`, and deletes what an earlier installation had beyond
/// those. Without objects it is about the CRDs alone. Throws Error for an installation that another tool manages.
net::Task<InstallationPlan> plan_installation(sync::Sessions& sessions, std::string hub_namespace,
                                              std::vector<Value> objects);

}  // namespace drover::cli
