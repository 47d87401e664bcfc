#pragma once

#include <string_view>

#include "hub/mirror.hpp"
#include "server/route.hpp"

// Which line of the policy speaks for each of the hub's objects.
namespace drover::server::own {

/// Placements and sites concern the whole fleet, and so go by the line for all clusters.
Permission on_fleet(std::string_view action);
Guard guard_fleet(std::string_view action);

/// As lists name an Application: with "NAMESPACE/" in front outside the hub namespace.
std::string listed_name(const Value& application, std::string_view hub_namespace);

/// For an Application, an ApplicationSet, a Placement or a site.
Permission permission_for(const Value& object, std::string_view action, std::string_view hub_namespace);
Permission permission_for(const fleet::Cluster& cluster, std::string_view action);
/// So that a client can ask about its rights before it offers an action.
Value to_value(const Permission& permission);

// What the call's `name` and `namespace` give, if the caller may see it and do this to it. The refusal is the same for
// one that the caller may not see as for one that is absent.
Value find_object(const hub::Mirror& mirror, const Call& call, fleet::HubKind kind, std::string_view action = "get");
fleet::Cluster find_cluster(const hub::Mirror& mirror, const Call& call, std::string_view name,
                            std::string_view action = "get");

/// For a name that no cluster has, whether the caller may see them all.
bool may_see_cluster(const access::Caller& caller, const hub::Mirror& mirror, std::string_view name);
/// Null if it leads nowhere. It lasts until the next wait.
const fleet::Cluster* destination_of(const hub::Mirror& mirror, const Value& application);

/// The hub as if it had only the clusters that the caller may see. A selector or a template that the caller wrote must
/// not be tried on the others, since even a count would tell of their labels.
struct VisibleHub {
  VisibleHub(const hub::Mirror& mirror, const access::Caller& caller);

  fleet::HubObjects objects;
  bool is_partial = false;
};

}  // namespace drover::server::own
