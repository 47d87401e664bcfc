#include "server/argo/sets.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/appset/answering.hpp"
#include "fleet/remote_sources.hpp"
#include "schema/schema.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"
#include "server/own/rights.hpp"
#include "source/url.hpp"
#include "sync/hub_questions.hpp"

namespace drover::server::argo {
namespace {

Value asked_set(const Context& context, const Call& call, const std::string& action = "get") {
  return context.sets.find(call, action, {call.input["name"].text(), call.input["appsetNamespace"].text()});
}

/// Calls `visit` with each value that has this key, at any depth.
void for_each_member(const Value& node, std::string_view key, const std::function<void(const Value&)>& visit) {
  for (const Value& item : node.items()) for_each_member(item, key, visit);
  for (const auto& [name, value] : node.entries()) {
    if (name.text() == key) visit(value);
    for_each_member(value, key, visit);
  }
}

/// What lets a set reach beyond the project that its template names, or "".
std::string_view overreach_of(const Value& set) {
  std::string_view reason = contains(project_of(set), "{{") ? "its project is a parameter" : "";
  const Value& generators = set["spec"]["generators"];
  for_each_member(generators, "template", [&](const Value& own) {
    const std::string_view project = own["spec"]["project"].text();
    if (!project.empty() && project != project_of(set)) reason = "a generator's template names another project";
  });
  for (const std::string_view key : {"secretName", "appSecretName"}) {
    for_each_member(generators, key,
                    [&](const Value&) { reason = "a generator sends one of the hub's Secrets to a server"; });
  }
  return reason;
}

/// A generator inside a matrix may have a parameter for its kind.
bool reads_clusters(const Value& generators) {
  return std::ranges::any_of(generators.items(), [](const Value& generator) {
    return std::ranges::any_of(generator.entries(), [](const Entry& kind) {
      return kind.key == "clusters" || kind.key == "clusterDecisionResource" || contains(kind.key.text(), "{{") ||
             reads_clusters(kind.value["generators"]);
    });
  });
}

Value reference_to(const Value& object) {
  Value reference = Value::map({{"group", "argoproj.io"},
                                {"kind", kind_of(object)},
                                {"name", name_of(object)},
                                {"namespace", namespace_of(object)},
                                {"version", "v1alpha1"}});
  set_unless_empty(reference, "uid", uid_of(object));
  return reference;
}

net::Task<Message> list(Context& context, Call& call) {
  co_return context.sets.list(call);
}

net::Task<Message> watch(Context& context, Call& call) {
  co_await context.sets.watch(call);
  co_return Message();
}

net::Task<Message> get(Context& context, Call& call) {
  co_return as_shown(asked_set(context, call));
}

/// A template can show any label of a cluster, so it is tried only on those that the caller may see.
net::Task<std::vector<Value>> preview(hub::Mirror& mirror, const Call& call, Value set) {
  return generate_from(mirror, call, std::move(set), own::VisibleHub(mirror, call.caller).objects);
}

net::Task<Message> generate(Context& context, Call& call) {
  std::vector<Value> applications =
      co_await preview(context.mirror, call, given_set(context.mirror, call, "applicationSet"));
  co_return as_shown(Value::map({{"applications", Value::list(std::move(applications))}}));
}

net::Task<Message> create(Context& context, Call& call) {
  Value given = given_set(context.mirror, call, "applicationset");
  if (call.input["dryRun"].boolean()) {
    for (const Value& application : co_await preview(context.mirror, call, given)) {
      given.edit("status").edit("resources").push_back(reference_to(application));
    }
    co_return as_shown(given);
  }
  if (context.sets.stored(name_of(given)).is_null()) {
    require_storable(call, given);
    co_return as_shown(co_await context.mirror.store.create(given));
  }

  const Value stored = context.sets.find(call, "get", {name_of(given)});
  const Value wanted = merged_into(stored, given);
  Value marked = stored;
  if (fleet::is_remote_only(wanted))
    marked.edit("metadata").edit("annotations").set(fleet::remote_only_annotation, "true");
  if (declare_the_same(marked, wanted)) co_return as_shown(stored);
  require_upsert(call, "ApplicationSet");
  for (const Value* side : {&stored, &wanted})
    call.require({"applicationsets", "update", policy_name(*side, context.mirror.ns())});
  require_storable(call, wanted, stored);
  co_return as_shown(co_await overwrite(context.mirror, stored, wanted));
}

net::Task<Message> remove(Context& context, Call& call) {
  co_await context.mirror.store.remove(asked_set(context, call, "delete"));
  co_return Message();
}

net::Task<Message> resource_tree(Context& context, Call& call) {
  const Value set = asked_set(context, call);
  Value nodes = Value::list();
  for (const Value& application : context.mirror.objects().all(fleet::HubKind::Application, namespace_of(set))) {
    if (fleet::owning_set(application) != name_of(set)) continue;
    if (project_of(application) != project_of(set) &&
        !call.caller.may({"applications", "get", policy_name(application, context.mirror.ns())}))
      continue;
    Value node = reference_to(application);
    node.set("parentRefs", Value::list({reference_to(set)}));
    set_unless_empty(node, "health", application["status"]["health"]);
    set_unless_empty(node, "createdAt", application["metadata"]["creationTimestamp"]);
    nodes.push_back(std::move(node));
  }
  co_return Value::map({{"nodes", nodes}});
}

net::Task<Message> events(Context& context, Call& call) {
  co_return co_await events_of(context.mirror.client, asked_set(context, call));
}

}  // namespace

Guard may_create(std::string_view field) {
  return Guard::all_of([field](const Value& input) {
    Value set = input[field];
    set.set("kind", "ApplicationSet");
    return std::vector<Permission>{{"applicationsets", "create", policy_name(set, namespace_of(set))}};
  });
}

Value given_set(const hub::Mirror& mirror, const Call& call, std::string_view field) {
  Value set = declared_in(call.input[field], fleet::HubKind::ApplicationSet, mirror.ns());
  require_valid(schema::validate(set), set);
  const std::string_view overreach = overreach_of(set);
  if (!overreach.empty() && !call.caller.rights->allows_all("applicationsets", "create")) {
    throw Failure(Code::PermissionDenied, "{} (it takes the right in all projects, since {})",
                  call.caller.rights->refusal({"applicationsets", "create", "*/*"}), overreach);
  }
  const std::string_view project = project_of(set);
  if (project != "default" && !contains(project, "{{") &&
      mirror.objects().find(fleet::HubKind::AppProject, mirror.ns(), project) == nullptr) {
    throw Failure(Code::InvalidArgument, "ApplicationSet references project {} which does not exist", project);
  }
  if (!is_own_machine(call)) set.edit("metadata").edit("annotations").set(fleet::remote_only_annotation, "true");
  return set;
}

void require_storable(const Call& call, const Value& set, const Value& stored) {
  refuse_approval(set, stored);
  if (set["spec"] == stored["spec"] || !reads_clusters(set["spec"]["generators"])) return;
  if (call.caller.rights->allows_all("clusters", "get")) return;
  throw Failure(Code::PermissionDenied,
                "permission denied: this set's generators read every cluster, and its Applications could show them. "
                "Storing it takes \"clusters, get, *\" with no cluster denied. A list generator does not");
}

net::Task<std::vector<Value>> generate_from(hub::Mirror& mirror, const Call& call, Value set, fleet::HubObjects hub) {
  for (const Value& other : hub.all(fleet::HubKind::ApplicationSet)) {
    hub.erase(fleet::HubKind::ApplicationSet, namespace_of(other), name_of(other));
  }
  hub.put(set);
  std::vector<std::string> urls;
  for_each_member(set["spec"]["generators"], "git", [&](const Value& generator) {
    const std::string_view url = generator["repoURL"].text();
    if (!url.empty() && !contains(url, "{{")) urls.emplace_back(url);
  });
  const auto generate = [hub = std::move(hub), ns = mirror.ns(), repositories = mirror.repositories(),
                         read_hub = sync::hub_reader_for(mirror.client)] {
    const fleet::Clusters clusters(hub, ns);
    for (fleet::Answering answering(read_hub);;) {
      std::vector<fleet::SettledSet> sets = fleet::generate_sets(hub, clusters, {}, *repositories, answering.answers());
      if (!answering.answer(sets)) return std::move(sets.front());
    }
  };
  fleet::SettledSet generated = co_await with_repositories(mirror, urls, Freshness::Now, generate);
  // Parameters and errors alike show what a repository holds, which the hub's credentials may have opened.
  for (const std::string& url : generated.repositories) {
    if (contains(project_of(set), "{{") || !rules_of(mirror, project_of(set)).allows_repository(url)) {
      call.require({"repositories", "get", source::without_credentials(url)});
    }
  }
  require_valid(generated.applications.diagnostics, set);
  co_return std::move(generated.applications.value).value_or(std::vector<Value>());
}

void add_set_routes(Service& service) {
  service.add("GET /api/v1/applicationsets", "List", "List ApplicationSets", "applicationset.ApplicationSetListQuery",
              "ApplicationSetList", list);
  service
      .add("GET /api/v1/stream/applicationsets", "Watch", "Follow ApplicationSets",
           "applicationset.ApplicationSetWatchQuery", "ApplicationSetWatchEvent", watch)
      .streams = true;
  service.add("GET /api/v1/applicationsets/{name}", "Get", "Get an ApplicationSet",
              "applicationset.ApplicationSetGetQuery", "ApplicationSet", get);
  service
      .add("POST /api/v1/applicationsets", "Create", "Create an ApplicationSet",
           "applicationset.ApplicationSetCreateRequest", "ApplicationSet", create, may_create("applicationset"))
      .body = "applicationset";
  Route& trial =
      service.add("POST /api/v1/applicationsets/generate", "Generate", "Generate Applications without storing them",
                  "applicationset.ApplicationSetGenerateRequest", "applicationset.ApplicationSetGenerateResponse",
                  generate, may_create("applicationSet"));
  trial.body = "*";
  trial.only_reads = true;
  service.add("DELETE /api/v1/applicationsets/{name}", "Delete", "Delete an ApplicationSet",
              "applicationset.ApplicationSetDeleteRequest", "applicationset.ApplicationSetResponse", remove);
  service.add("GET /api/v1/applicationsets/{name}/resource-tree", "ResourceTree",
              "List an ApplicationSet's Applications", "applicationset.ApplicationSetTreeQuery", "ApplicationSetTree",
              resource_tree);
  service.add("GET /api/v1/applicationsets/{name}/events", "ListResourceEvents", "List an ApplicationSet's events",
              "applicationset.ApplicationSetGetQuery", "events.EventList", events);
}

}  // namespace drover::server::argo
