#include "fleet/clusterinstance/site_expansion.hpp"

#include "object/cluster_secret.hpp"

namespace drover::fleet::site {

void SiteExpansion::settle(const Members& members, const Round& round, HubObjects& hub) {
  std::vector<const Member*> instances;
  for (const auto& [name, member] : members) {
    if (is_site_key(name) && !is_terminating(member.object)) instances.push_back(&member);
  }
  sites = {};
  if (instances.empty()) return;
  surroundings_ = {.answers = std::move(surroundings_.answers)};
  round.add_inputs(surroundings_);
  sites = survey_sites(instances, context_, surroundings_, ask_hub_, now_);
  for (Site& site : sites.all) {
    const std::string parent = site.lineage.empty() ? "" : site.lineage.back();
    if (const auto* target = round.find_target(parent.substr(parent.find('/') + 1))) site.enforce(*target);
    add_cluster(site, members, hub);
  }
}

void SiteExpansion::add_cluster(Site& site, const Members& members, HubObjects& hub) const {
  const Value cluster = managed_cluster_of(site, context_);
  if (cluster.is_null()) return;
  const auto given = members.find(owner_name(cluster));
  if (given == members.end()) {
    hub.put(cluster);
  } else if (!labels_of(given->second.object).contains(owned_by_label)) {
    site.diagnostics.push_back(two_owners(given->second.object, cluster));
    site.diagnostics.back().hint = "move its labels to the ClusterInstance's extraLabels";
    site.course.reset();
  }
}

std::set<std::string, std::less<>> SiteExpansion::awaited_clusters(const Clusters& clusters) const {
  std::set<std::string, std::less<>> awaited;
  if (!ask_hub_) return awaited;
  for (const Site& site : sites.all) {
    const Cluster* cluster = clusters.named(site.cluster_name());
    if (cluster == nullptr || (!has_config(cluster->secret) && !cluster->is_hub)) awaited.emplace(site.cluster_name());
  }
  return awaited;
}

}  // namespace drover::fleet::site
