#include <algorithm>
#include <array>

#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"
#include "server/argo/tree.hpp"
#include "value/json.hpp"

namespace drover::server::argo {
namespace {

using namespace std::chrono_literals;

net::Task<Message> resource_tree(Context& context, Call& call) {
  const Value application = context.application(call, "get", "applicationName");
  Tree tree(context.mirror, target_of(context.mirror, application));
  co_await tree.read_roots(application);
  co_await tree.read_owned();
  co_return tree.describe();
}

/// Ends when the application's spec changes, since its objects may then be elsewhere.
net::Task<> follow_tree(Context& context, Call& call, Value first) {
  hub::Mirror& mirror = context.mirror;
  net::Signal changed;
  bool roots_changed = true;
  bool any_changed = true;
  const auto wake = [&](bool concerns_roots) {
    roots_changed = roots_changed || concerns_roots;
    any_changed = true;
    changed.notify();
  };
  Tree tree(mirror, target_of(mirror, first), [&] { wake(false); });
  const std::string key = fleet::key_of(first);
  const net::Subscription on_hub = mirror.hub_changes.add([&](fleet::HubKind kind, const Value& before, const Value&) {
    if (kind == fleet::HubKind::Application && name_of(before) == name_of(first)) wake(true);
  });
  const net::Subscription on_cluster =
      mirror.cluster_changes.add([&](const hub::ClusterLink& link, const std::string& owner) {
        if (owner == key || (owner.empty() && &link == &tree.link())) wake(true);
      });

  for (Value sent;; co_await net::pause(200ms)) {
    co_await changed.wait_until([&] { return std::exchange(any_changed, false); });
    call.required.clear();  // or they would pile up
    const Value application = context.application(call, "get", "applicationName");
    if (application["spec"] != first["spec"]) co_return;
    if (std::exchange(roots_changed, false)) co_await tree.read_roots(application);
    co_await tree.read_owned();
    const Value described = tree.describe();
    if (std::exchange(sent, described) != described) co_await call.send(described);
  }
}

net::Task<Message> watch_tree(Context& context, Call& call) {
  for (;;) co_await follow_tree(context, call, context.application(call, "get", "applicationName"));
}

/// Throws unless it is part of the application.
net::Task<Tree::Node> find_node(Tree& tree, Value application, std::function<bool(const Tree::Node&)> is_wanted,
                                std::string what) {
  const auto is_there = [&](const Tree::Node& node) { return node.object.is_map() && is_wanted(node); };
  co_await tree.read_roots(application);
  if (std::ranges::none_of(tree.nodes(), is_there)) co_await tree.read_owned();
  const auto found = std::ranges::find_if(tree.nodes(), is_there);
  if (found != tree.nodes().end()) co_return *found;
  throw Failure(Code::InvalidArgument, "{} not found as part of application {}", what, name_of(application));
}

ObjectId asked_id(const Value& input) {
  return {
      {input["group"].string(), input["kind"].string()}, input["namespace"].string(), input["resourceName"].string()};
}

net::Task<Tree::Node> asked_node(Tree& tree, const Value& application, const Value& input) {
  const ObjectId id = asked_id(input);
  return find_node(tree, application, [id](const Tree::Node& node) { return node.id == id; }, to_string(id));
}

/// Changing one of an application's objects is an action of its own, such as "delete/apps/Deployment/shop/till".
Value application_to(const Context& context, const Call& call, const std::string& verb) {
  const bool inherits = context.setting("server.rbac.disableApplicationFineGrainedRBACInheritance") == "false";
  const bool is_inherited =
      inherits && call.caller.may({"applications", verb, policy_name(context.application(call), context.mirror.ns())});
  const ObjectId id = asked_id(call.input);
  return context.application(
      call, is_inherited ? verb : fmt::format("{}/{}/{}/{}/{}", verb, id.type.group, id.type.kind, id.ns, id.name));
}

Message manifest_of(const Value& object, const Tree::Node& node) {
  return Value::map({{"manifest", to_json(redacted(SensitiveFields(node.inherited).hide(object)))}});
}

net::Task<Message> get_resource(Context& context, Call& call) {
  const Value application = context.application(call);
  Tree tree(context.mirror, target_of(context.mirror, application));
  Tree::Node node = co_await asked_node(tree, application, call.input);
  const std::string version = call.input["version"].string();
  if (version.empty() || version == node.resource.version) co_return manifest_of(node.object, node);
  node.resource.version = version;
  co_return manifest_of(co_await tree.client().get(node.resource.path_of(node.object)), node);
}

kube::Patch patch_kind(std::string_view type) {
  if (type == "application/merge-patch+json") return kube::Patch::Merge;
  if (type == "application/json-patch+json") return kube::Patch::Json;
  if (type == "application/strategic-merge-patch+json") return kube::Patch::Strategic;
  throw Failure(Code::InvalidArgument,
                "the patch type must be application/merge-patch+json, json-patch+json or strategic-merge-patch+json");
}

net::Task<Message> patch_resource(Context& context, Call& call) {
  const Value application = application_to(context, call, "update");
  const kube::Patch kind = patch_kind(call.input["patchType"].text());
  const Value changes = parse_json(call.input["patch"].text());
  Tree tree(context.mirror, target_of(context.mirror, application));
  const Tree::Node node = co_await asked_node(tree, application, call.input);
  // These would bring a value to where it is shown, or let one be guessed.
  const auto reads = [](const Value& step) {
    return step["op"] == "copy" || step["op"] == "move" || step["op"] == "test";
  };
  const bool hides_values = is_secret(node.object) || has_sensitive_fields(node.object) || node.inherited.is_map() ||
                            redacted(node.object)["spec"] != node.object["spec"];
  if (hides_values && std::ranges::any_of(changes.items(), reads)) {
    throw Failure(Code::InvalidArgument, "a patch of an object with secret values cannot copy, move or test");
  }
  const std::string path = node.resource.path_of(node.object);
  try {
    if (has_sensitive_fields(node.object)) {
      const Value tried = co_await tree.client().patch(path, kind, changes, true);
      if (annotations_of(tried)[sensitive_annotation] != annotations_of(node.object)[sensitive_annotation])
        throw Failure(Code::InvalidArgument, "a patch cannot change {}, which hides secret values",
                      sensitive_annotation);
    }
    co_return manifest_of(co_await tree.client().patch(path, kind, changes), node);
  } catch (const kube::ApiError& error) {
    if (!hides_values) throw;
    // The server's message may quote the whole object.
    throw Failure(Failure::from(error).code, "the cluster refuses this patch of {}", to_string(node.id));
  }
}

net::Task<Message> delete_resource(Context& context, Call& call) {
  const Value application = application_to(context, call, "delete");
  Tree tree(context.mirror, target_of(context.mirror, application));
  const Tree::Node node = co_await asked_node(tree, application, call.input);
  Value options = Value::map({{"propagationPolicy", "Foreground"}});
  if (call.input["orphan"].boolean()) {
    options.set("propagationPolicy", "Orphan");
  } else if (call.input["force"].boolean()) {
    options = Value::map({{"gracePeriodSeconds", 0}, {"propagationPolicy", "Background"}});
  }
  co_await tree.client().remove(node.resource.path_of(node.object), std::string(uid_of(node.object)), options);
  co_return Message();
}

net::Task<Message> events(Context& context, Call& call) {
  const Value application = context.application(call);
  const std::string name = call.input["resourceName"].string();
  const std::string_view uid = call.input["resourceUID"].text();
  if (name.empty() && uid.empty()) co_return co_await events_of(context.mirror.client, application);
  Tree tree(context.mirror, target_of(context.mirror, application));
  const auto is_wanted = [&](const Tree::Node& node) { return uid_of(node.object) == uid; };
  const Tree::Node node = co_await find_node(tree, application, is_wanted, name);
  co_return co_await events_of(tree.client(), node.object);
}

}  // namespace

void add_resource_routes(Service& service) {
  service.add("GET /api/v1/applications/{applicationName}/resource-tree", "ResourceTree",
              "List an application's objects and what they own", "application.ResourcesQuery", "ApplicationTree",
              resource_tree);
  service
      .add("GET /api/v1/stream/applications/{applicationName}/resource-tree", "WatchResourceTree",
           "Follow an application's objects and what they own", "application.ResourcesQuery", "ApplicationTree",
           watch_tree)
      .streams = true;
  service.add("GET /api/v1/applications/{name}/resource", "GetResource", "Get one live object",
              "application.ApplicationResourceRequest", "application.ApplicationResourceResponse", get_resource);
  service
      .add("POST /api/v1/applications/{name}/resource", "PatchResource", "Patch one live object",
           "application.ApplicationResourcePatchRequest", "application.ApplicationResourceResponse", patch_resource)
      .body = "patch";
  service.add("DELETE /api/v1/applications/{name}/resource", "DeleteResource", "Delete one live object",
              "application.ApplicationResourceDeleteRequest", "application.ApplicationResponse", delete_resource);
  service.add("GET /api/v1/applications/{name}/events", "ListResourceEvents",
              "List the events of an application or of one of its objects",
              "application.ApplicationResourceEventsQuery", "events.EventList", events);
}

}  // namespace drover::server::argo
