#include "server/argo/tree.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/sensitive.hpp"
#include "schema/built_in.hpp"
#include "server/argo/service.hpp"
#include "sync/health.hpp"
#include "sync/tracking.hpp"

namespace drover::server::argo {
namespace {

/// The kinds among which to look for what an object owns, directly or not.
std::vector<kube::Resource> kinds_below(const kube::Resource& owner) {
  const kube::Resource pods{{"", "Pod"}, "v1", "pods"};
  const kube::Resource replica_sets{{"apps", "ReplicaSet"}, "v1", "replicasets"};
  const kube::Resource jobs{{"batch", "Job"}, "v1", "jobs"};
  const GroupKind& type = owner.type;
  if (type.is("apps", "Deployment")) return {replica_sets, pods};
  if (type.is("batch", "CronJob")) return {jobs, pods};
  if (type.group == "apps" || type == jobs.type || type.is("", "ReplicationController")) return {pods};
  if (type.is("", "Service")) return {{{"discovery.k8s.io", "EndpointSlice"}, "v1", "endpointslices"}};
  if (type.is("argoproj.io", "ApplicationSet")) return {{{"argoproj.io", "Application"}, "v1alpha1", "applications"}};
  if (type.is("argoproj.io", "Application") || schema::find_built_in(owner.api_version(), type.kind) != nullptr)
    return {};
  // What an operator makes is anybody's guess.
  return {{{"apps", "Deployment"}, "v1", "deployments"},
          {{"apps", "StatefulSet"}, "v1", "statefulsets"},
          {{"apps", "DaemonSet"}, "v1", "daemonsets"},
          {{"", "Service"}, "v1", "services"},
          {{"", "PersistentVolumeClaim"}, "v1", "persistentvolumeclaims"},
          replica_sets,
          jobs,
          pods};
}

Value health_in(const Value& object, const hub::ClusterLink& link) {
  const std::optional<sync::Health> health = sync::health_of(object, link.live.settings());
  if (!health) return {};
  Value shown = Value::map({{"status", to_string(health->status)}});
  set_unless_empty(shown, "message", health->message);
  return shown;
}

/// What the objects that `owner` makes must hide. Where a template is hidden as a whole, so is all that comes from it.
Value marks_below(const Tree::Node& owner) {
  std::set<std::string_view> names;
  for (const Value* carrier : {&owner.object, &owner.inherited}) {
    for (const std::string_view name : split(annotations_of(*carrier)[sensitive_annotation].text(), ',')) {
      if (!name.empty()) names.insert(name);
      if (name == "spec" || name.ends_with("emplate") || name.ends_with("emplate.spec") ||
          name.ends_with("emplate.metadata"))
        names.insert({"spec", "metadata.annotations", "metadata.labels"});
    }
  }
  Value marks;
  if (!names.empty())
    marks.edit("metadata").edit("annotations").set(sensitive_annotation, fmt::to_string(fmt::join(names, ",")));
  return marks;
}

Value reference_to(const Tree::Node& node) {
  Value reference =
      Value::map({{"kind", node.id.type.kind}, {"name", node.id.name}, {"version", node.resource.version}});
  set_unless_empty(reference, "group", node.id.type.group);
  set_unless_empty(reference, "namespace", node.id.ns);
  set_unless_empty(reference, "uid", uid_of(node.object));
  return reference;
}

void add_info(Value& node, std::string_view name, std::string_view text) {
  if (!text.empty()) node.edit("info").push_back(Value::map({{"name", name}, {"value", text}}));
}

void describe_pod(Value& node, const Value& pod) {
  const Value& status = pod["status"];
  std::string_view reason = status[status.contains("reason") ? "reason" : "phase"].text();
  int64_t ready = 0;
  int64_t restarts = 0;
  for (const Value& container : status["containerStatuses"].items()) {
    ready += container["ready"].boolean() ? 1 : 0;
    restarts += container["restartCount"].integer();
    for (const std::string_view state : {"waiting", "terminated"}) {
      if (const Value& why = container["state"][state]["reason"]; why.is_string()) reason = why.text();
    }
  }
  add_info(node, "Status Reason", is_terminating(pod) ? "Terminating" : reason);
  add_info(node, "Node", pod["spec"]["nodeName"].text());
  add_info(node, "Containers", fmt::format("{}/{}", ready, pod["spec"]["containers"].size()));
  if (restarts > 0) add_info(node, "Restart Count", std::to_string(restarts));
  std::set<std::string_view> images;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Value& container : pod["spec"][list].items()) images.insert(container["image"].text());
  }
  node.set("images", to_list(images));
}

Value networking_of(const Tree::Node& node) {
  const Value object = SensitiveFields(node.object, node.inherited).hide(node.object);
  const Value& spec = object["spec"];
  Value networking = Value::map();
  if (node.id.type.is("", "Pod")) set_unless_empty(networking, "labels", labels_of(object));
  if (node.id.type.is("", "Service")) set_unless_empty(networking, "targetLabels", spec["selector"]);
  set_unless_empty(networking, "ingress", node.object["status"]["loadBalancer"]["ingress"]);
  const auto add_url = [&](const Value& host) {
    if (host.text().empty() || host.text().starts_with('*')) return;
    networking.edit("externalURLs")
        .push_back(fmt::format("{}://{}", spec["tls"].empty() ? "http" : "https", host.text()));
  };
  if (node.id.type.is("route.openshift.io", "Route")) add_url(spec["host"]);
  if (node.id.type.is("networking.k8s.io", "Ingress")) {
    for (const Value& rule : spec["rules"].items()) add_url(rule["host"]);
  }
  return networking;
}

}  // namespace

Tree::Tree(hub::Mirror& mirror, const fleet::Target& target, std::function<void()> on_change)
    : target_(target), link_(mirror.pool.open(target.cluster)), on_change_(std::move(on_change)) {
  if (on_change_) own_client_.emplace(link_->client.connection());
}

net::Task<> Tree::read_root(Node& node) {
  const auto resource = co_await link_->discovery.find_any(node.id.type, node.resource.version);
  if (!resource) co_return;
  node.resource = *resource;
  const Value object = co_await client().find(resource->path(node.id.ns, node.id.name));
  // The status may be older than the destination or the project, and Git may name what is another application's.
  const std::string owner = sync::owner_of(object);
  if (object.is_null() || !(owner.empty() || owner == target_.application.key)) co_return;
  const auto check = [&](Diagnostics&) {
    return target_.project.check_object(object, resource->namespaced, target_.cluster), true;
  };
  if (attempt({}, check).value) node.object = object;
}

net::Task<> Tree::read_roots(Value application) {
  std::map<ObjectId, Value> listed;
  const auto add = [&](const Value& entry) {
    listed.try_emplace(
        {{entry["group"].string(), entry["kind"].string()}, entry["namespace"].string(), entry["name"].string()},
        entry);
  };
  for (const Value& entry : application["status"]["resources"].items()) add(entry);
  for (const Value& entry : application["status"]["operationState"]["syncResult"]["resources"].items()) {
    if (entry.contains("hookType")) add(entry);
  }
  std::vector<Node> roots;
  for (const auto& [id, entry] : listed) {
    if (!id.name.empty())
      roots.push_back({.id = id, .resource = {id.type, entry["version"].string()}, .health = entry["health"]});
  }
  co_await net::for_each(roots, [this](Node& node) { return read_root(node); });
  std::erase_if(roots,
                [&](const Node& node) { return node.object.is_null() && listed.at(node.id).contains("hookType"); });
  for (Node& node : roots) {
    if (node.object.is_null()) node.health = Value::map({{"status", "Missing"}});
    if (node.object.is_map() && (node.health.is_null() || node.health["status"] == "Missing"))
      node.health = health_in(node.object, *link_);
  }
  nodes_ = std::move(roots);
  roots_ = nodes_.size();
}

net::Task<> Tree::read(Collection& collection, std::string ns) {
  const auto keep = [&collection](const Value& object) {
    if (!object["metadata"]["ownerReferences"].empty()) collection.objects[std::string(name_of(object))] = object;
  };
  try {
    if (!on_change_) {
      co_await client().list(collection.resource, {.ns = ns}, keep);
      co_return;
    }
    if (!collection.watch) {
      const auto removed = [this, &collection](const ObjectId& id) {
        collection.objects.erase(id.name);
        on_change_();
      };
      const auto changed = [keep, removed](const Value& object) {
        removed(ObjectId::of(object));
        keep(object);
      };
      collection.watch.emplace(client(), collection.resource, kube::ListOptions{.ns = ns},
                               kube::Watch::Handlers{changed, removed});
    }
    co_await collection.watch->ready();
  } catch (const kube::ApiError& error) {
    // An account with few rights still shows what it can.
    if (error.code != 403 && !error.not_found()) throw;
  }
}

net::Task<> Tree::read_owned() {
  nodes_.resize(roots_);
  for (const Node& root : nodes_) {
    if (root.object.is_null() || root.id.ns.empty()) continue;
    for (const kube::Resource& kind : kinds_below(root.resource)) collections_[{kind.type, root.id.ns}].resource = kind;
  }
  co_await net::for_each(collections_, [this](auto& entry) { return read(entry.second, entry.first.second); });

  std::multimap<std::string_view, std::pair<const Collection*, const Value*>> by_owner;
  for (const auto& [key, collection] : collections_) {
    for (const auto& [name, object] : collection.objects) {
      for (const Value& owner : object["metadata"]["ownerReferences"].items()) {
        by_owner.emplace(owner["uid"].text(), std::pair(&collection, &object));
      }
    }
  }
  std::map<ObjectId, size_t> places;
  for (size_t index = 0; index < roots_; ++index) places[nodes_[index].id] = index;
  for (size_t index = 0; index < nodes_.size(); ++index) {
    if (nodes_[index].object.is_null()) continue;
    for (auto [next, end] = by_owner.equal_range(uid_of(nodes_[index].object)); next != end; ++next) {
      const auto [collection, object] = next->second;
      const auto [place, added] = places.try_emplace(ObjectId::of(*object), nodes_.size());
      if (added) {
        Node node{place->first, collection->resource,      *object, health_in(*object, *link_),
                  {},           marks_below(nodes_[index])};
        if (const Value message = node.health["message"]; message.is_string())
          node.health.set("message", SensitiveFields(node.inherited).hide_in(message.string(), *object));
        nodes_.push_back(std::move(node));
      }
      if (place->second >= roots_) nodes_[place->second].parents.push_back(index);
    }
  }
}

Value Tree::describe() const {
  Value described = Value::list();
  for (const Node& node : nodes_) {
    const Value& metadata = node.object["metadata"];
    Value shown = reference_to(node);
    for (const size_t parent : node.parents) shown.edit("parentRefs").push_back(reference_to(nodes_[parent]));
    set_unless_empty(shown, "health", node.health);
    set_unless_empty(shown, "resourceVersion", metadata["resourceVersion"]);
    set_unless_empty(shown, "createdAt", metadata["creationTimestamp"]);
    set_unless_empty(shown, "networkingInfo", networking_of(node));
    if (const Value& revision = metadata["annotations"]["deployment.kubernetes.io/revision"]; revision.is_string()) {
      add_info(shown, "Revision", "Rev:" + revision.string());
    }
    if (node.id.type.is("", "Pod") && node.object.is_map())
      describe_pod(shown, SensitiveFields(node.object, node.inherited).hide(node.object));
    described.push_back(std::move(shown));
  }
  return Value::map({{"nodes", described}});
}

}  // namespace drover::server::argo
