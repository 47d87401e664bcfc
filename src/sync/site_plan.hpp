#pragma once

#include <string>
#include <vector>

#include "fleet/clusterinstance/site.hpp"
#include "sync/planner.hpp"

// A site goes to the hub cluster as an application does. These add what is particular to it.
namespace drover::sync {

net::Task<fleet::site::Answers> ask_hub(Session& hub, fleet::site::Questions questions);

/// The site's objects, its record and, once it is installed, its cluster Secret. The site must have a course.
Outcome<Delivery> site_delivery(const fleet::site::Site& site, const fleet::Clusters& clusters);

/// `desired` is what `declare` answered for the delivery. Everything that the plan writes has passed a dry run, and it
/// deletes only what the site's course says.
net::Task<ApplicationPlan> plan_site(Session& hub, const fleet::site::Site& site, const fleet::Clusters& clusters,
                                     const Delivery& delivery, std::vector<Desired> desired);

/// Deletes all of a site's objects, from the last wave to the first. Every deletion is held.
net::Task<ApplicationPlan> plan_teardown(Session& hub, std::string key);

/// Whether drover made the cluster's Secret. A new site is in nobody's kubeconfig, so commands then reach it by that.
bool is_registered_site(const fleet::Cluster& cluster);
/// Throws Error.
kube::Connection site_connection(const fleet::Cluster& cluster);

}  // namespace drover::sync
