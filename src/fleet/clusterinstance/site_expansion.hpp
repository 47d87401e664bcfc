#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/clusterinstance/sites.hpp"
#include "fleet/clusters.hpp"

namespace drover::fleet::site {

/// The sites' part in the rounds of an expansion. Its arguments must outlive it.
class SiteExpansion {
 public:
  /// What the expansion knows so far. Neither is called if there is no site.
  struct Round {
    std::function<void(Surroundings&)> add_inputs;
    /// By an Application's key. Null for one that is not listed, and empty for one that is not admitted.
    std::function<const std::optional<Target>*(const std::string&)> find_target;
  };

  SiteExpansion(const HubObjects& context, const AskHub& ask_hub, Time now)
      : context_(context), ask_hub_(ask_hub), now_(now) {}

  /// Decides about the ClusterInstances among the members, and puts their ManagedClusters into `hub`.
  void settle(const Members& members, const Round& round, HubObjects& hub);

  /// The clusters that the live hub has yet to register. Their Applications wait.
  std::set<std::string, std::less<>> awaited_clusters(const Clusters& clusters) const;

  Sites sites;  ///< the latest round's

 private:
  void add_cluster(Site& site, const Members& members, HubObjects& hub) const;

  const HubObjects& context_;
  const AskHub& ask_hub_;
  Time now_;
  Surroundings surroundings_;
};

}  // namespace drover::fleet::site
