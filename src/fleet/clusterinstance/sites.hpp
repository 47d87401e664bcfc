#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fleet/clusterinstance/site.hpp"

// All the sites of an expansion.
namespace drover::fleet::site {

/// Reads objects from the hub cluster, and blocks until it has them all.
using AskHub = std::function<Answers(const Questions&)>;

struct Sites {
  std::vector<Site> all;  ///< sorted by key
  Diagnostics not_checked;
};

/// `context` is what the live hub stores. `surroundings` keeps the hub's answers, for the next call.
Sites survey_sites(std::span<const Member* const> instances, const HubObjects& context, Surroundings& surroundings,
                   const AskHub& ask_hub, Time now);

/// The site's ManagedCluster as it will be, with what others have written to the one in `context`. Null if the site
/// changes none.
Value managed_cluster_of(const Site& site, const HubObjects& context);

/// The objects that the sites' templates give and that are to be applied.
std::vector<Value> rendered_objects(std::span<const Site> sites);

}  // namespace drover::fleet::site
