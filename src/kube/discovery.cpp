#include "kube/discovery.hpp"

#include <list>

#include "base/text.hpp"

namespace drover::kube {
namespace {

bool is_collectable(const Value& resource) {
  return lists(resource["verbs"], "list") && lists(resource["verbs"], "delete");
}

void add_aggregated(const Value& groups, Discovery::Catalog& catalog) {
  for (const Value& group : groups["items"].items()) {
    for (const Value& version : group["versions"].items()) {
      Resource resource{.type = {.group = std::string(name_of(group))}, .version = version["version"].string()};
      if (version["freshness"] == "Stale") catalog.failed.push_back(resource.api_version());
      for (const Value& served : version["resources"].items()) {
        resource.type.kind = served["responseKind"]["kind"].text();
        resource.plural = served["resource"].text();
        resource.namespaced = served["scope"] == "Namespaced";
        resource.collectable = is_collectable(served);
        if (!resource.type.kind.empty()) catalog.resources.push_back(resource);
      }
    }
  }
}

}  // namespace

net::Task<> Discovery::load(std::string group, std::string version) {
  const Value listed = co_await client_.find((group.empty() ? "/api" : "/apis/" + net::url_escape(group)) + "/" +
                                             net::url_escape(version));
  std::map<std::string, Resource>& kinds = versions_[{group, version}].kinds;
  kinds.clear();
  for (const Value& served : listed["resources"].items()) {
    if (contains(served["name"].text(), "/")) continue;
    // Some groups serve one kind under two names, of which only one stores objects.
    Resource resource{{group, served["kind"].string()},
                      version,
                      served["name"].string(),
                      served["namespaced"].boolean(),
                      is_collectable(served)};
    if (resource.collectable || !kinds.contains(resource.type.kind)) kinds[resource.type.kind] = resource;
  }
}

net::Task<std::optional<Resource>> Discovery::find(GroupKind type, std::string version) {
  Version& served = versions_[{type.group, version}];
  if (!served.kinds.contains(type.kind)) co_await served.loads.run([&] { return load(type.group, version); });
  const auto found = served.kinds.find(type.kind);
  co_return found == served.kinds.end() ? std::nullopt : std::optional(found->second);
}

net::Task<std::optional<Resource>> Discovery::find_any(GroupKind type, std::string preferred) {
  if (type.group.empty()) preferred = "v1";
  std::optional<Resource> resource;
  if (!preferred.empty()) resource = co_await find(type, preferred);
  if (resource || type.group.empty()) co_return resource;
  const Value group = co_await client_.find("/apis/" + net::url_escape(type.group));
  for (const Value& version : group["versions"].items()) {
    resource = co_await find(type, version["version"].string());
    if (resource) break;
  }
  co_return resource;
}

net::Task<> Discovery::add_version(std::string group, std::string version, Catalog& catalog) {
  try {
    co_await load(group, version);
    for (const auto& [kind, resource] : versions_[{group, version}].kinds) catalog.resources.push_back(resource);
  } catch (const ApiError&) {
    catalog.failed.push_back(group + "/" + version);
  }
}

net::Task<Discovery::Catalog> Discovery::catalog() {
  const Value groups = co_await client_.get(
      "/apis", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json");
  std::list<Catalog> parts(1);
  net::Scope requests;
  requests.spawn(add_version("", "v1", parts.front()));
  add_aggregated(groups, parts.emplace_back());
  // Before Kubernetes 1.30 the answer only names the versions.
  for (const Value& group : groups["groups"].items()) {
    for (const Value& version : group["versions"].items()) {
      requests.spawn(add_version(group["name"].string(), version["version"].string(), parts.emplace_back()));
    }
  }
  co_await requests.join();
  Catalog whole;
  for (const Catalog& part : parts) {
    whole.resources.insert(whole.resources.end(), part.resources.begin(), part.resources.end());
    whole.failed.insert(whole.failed.end(), part.failed.begin(), part.failed.end());
  }
  co_return whole;
}

void Discovery::forget(const Resource& resource) {
  versions_[{resource.type.group, resource.version}].kinds.erase(resource.type.kind);
}

}  // namespace drover::kube
