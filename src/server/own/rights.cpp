#include "server/own/rights.hpp"

#include <fmt/format.h>

#include "server/argo/service.hpp"
#include "server/own/fleet_entry.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;

Permission on_named(HubKind kind, std::string_view project, std::string_view name, std::string_view action) {
  if (kind != HubKind::Application && kind != HubKind::ApplicationSet) return on_fleet(action);
  return {kind == HubKind::Application ? "applications" : "applicationsets", std::string(action),
          fmt::format("{}/{}", project, name)};
}

/// `to_know` is what it takes to be told that there is none.
[[noreturn]] void refuse_unseen(const Call& call, const Permission& to_know, std::string_view kind,
                                std::string_view name) {
  if (call.caller.may(to_know)) throw Failure(Code::NotFound, "there is no {} {}", kind, name);
  throw Failure(Code::PermissionDenied, "{} (or there is no such {})", call.caller.rights->refusal(to_know), kind);
}

}  // namespace

Permission on_fleet(std::string_view action) {
  return {"clusters", std::string(action), "*"};
}

Guard guard_fleet(std::string_view action) {
  return Guard::all_of([needed = on_fleet(action)](const Value&) { return std::vector{needed}; });
}

std::string listed_name(const Value& application, std::string_view hub_namespace) {
  return argo::qualified(name_of(application), namespace_of(application), hub_namespace);
}

Permission permission_for(const Value& object, std::string_view action, std::string_view hub_namespace) {
  return on_named(*fleet::hub_kind(object), argo::project_of(object), listed_name(object, hub_namespace), action);
}

Permission permission_for(const fleet::Cluster& cluster, std::string_view action) {
  return {"clusters", std::string(action), argo::scoped(cluster.project, cluster.server)};
}

Value to_value(const Permission& permission) {
  return Value::map({{"action", permission.action}, {"object", permission.object}, {"resource", permission.resource}});
}

Value find_object(const hub::Mirror& mirror, const Call& call, HubKind kind, std::string_view action) {
  const std::string_view name = call.input["name"].text();
  const std::string_view given = call.input["namespace"].text();
  const std::string_view ns = given.empty() ? std::string_view(mirror.ns()) : given;
  const Value* object = mirror.objects().find(kind, ns, name);
  if (object == nullptr || !call.caller.may(permission_for(*object, "get", mirror.ns()))) {
    refuse_unseen(call, on_named(kind, "*", argo::qualified(name, ns, mirror.ns()), "get"), fleet::type_of(kind).kind,
                  name);
  }
  call.require(permission_for(*object, action, mirror.ns()));
  return *object;
}

fleet::Cluster find_cluster(const hub::Mirror& mirror, const Call& call, std::string_view name,
                            std::string_view action) {
  const fleet::Cluster* cluster = mirror.clusters()->named(name);
  if (cluster == nullptr || !call.caller.may(permission_for(*cluster, "get"))) {
    refuse_unseen(call, on_fleet("get"), "cluster", name);
  }
  call.require(permission_for(*cluster, action));
  return *cluster;
}

bool may_see_cluster(const access::Caller& caller, const hub::Mirror& mirror, std::string_view name) {
  const fleet::Cluster* cluster = mirror.clusters()->named(name);
  return cluster == nullptr ? caller.rights->allows_all("clusters", "get")
                            : caller.may(permission_for(*cluster, "get"));
}

const fleet::Cluster* destination_of(const hub::Mirror& mirror, const Value& application) {
  return cluster_at(application["spec"]["destination"], *mirror.clusters());
}

VisibleHub::VisibleHub(const hub::Mirror& mirror, const access::Caller& caller) : objects(mirror.objects()) {
  if (caller.rights->allows_all("clusters", "get")) return;
  // The mirror's own list of clusters may be a moment behind its objects.
  const fleet::Clusters clusters(objects, mirror.ns());
  for (const fleet::Cluster& cluster : clusters.all()) {
    if (!cluster.is_declared() || caller.may(permission_for(cluster, "get"))) continue;
    is_partial = true;
    objects.erase(HubKind::Secret, mirror.ns(), name_of(cluster.secret));
    objects.erase(HubKind::ManagedCluster, "", name_of(cluster.managed_cluster));
  }
}

}  // namespace drover::server::own
