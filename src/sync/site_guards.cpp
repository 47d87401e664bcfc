#include "sync/site_guards.hpp"

#include <algorithm>

#include "fleet/clusterinstance/references.hpp"
#include "fleet/clusterinstance/secrets.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/hub_objects.hpp"

namespace drover::sync {
namespace {

net::Task<std::vector<Value>> list_if_served(Session& session, GroupKind type, std::string ns) {
  const std::optional<kube::Resource> resource = co_await session.discovery.find(std::move(type), "v1alpha1");
  if (!resource) co_return std::vector<Value>();
  co_return co_await session.client.list(*resource, {.ns = std::move(ns)});
}

}  // namespace

net::Task<std::string> site_needing(Session& session, const Value& object, const std::set<ObjectId>& going) {
  const ObjectId id = fleet::site::secret_given_by(object).value_or(ObjectId::of(object));
  if (!id.type.is("", "Secret") && !id.type.is("", "ConfigMap")) co_return "";
  // A site's own objects go in the order of their waves.
  if (labels_of(object).contains(fleet::site::owned_by_label)) co_return "";
  if (id.type.kind == "Secret" && (kind_of(object) != "Secret" || object["data"].contains("username"))) {
    for (const Value& host : co_await list_if_served(session, {"metal3.io", "BareMetalHost"}, id.ns)) {
      if (host["spec"]["bmc"]["credentialsName"] != id.name || going.contains(ObjectId::of(host))) continue;
      co_return fmt::format("the host {} needs it until it is gone", name_of(host));
    }
  }
  const fleet::HubType& type = fleet::type_of(fleet::HubKind::ClusterInstance);
  for (const Value& instance :
       co_await list_if_served(session, {std::string(type.group), std::string(type.kind)}, id.ns)) {
    const auto references = fleet::site::references_of(instance["spec"], id.ns);
    if (std::ranges::none_of(references, [&](const auto& one) { return one.is_needed && one.id == id; })) continue;
    co_return fmt::format("the site {} refers to it", name_of(instance));
  }
  co_return "";
}

}  // namespace drover::sync
