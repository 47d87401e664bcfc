#include <algorithm>
#include <set>

#include "access/accounts.hpp"
#include "base/text.hpp"
#include "fleet/effective_project.hpp"
#include "fleet/project_bounds.hpp"
#include "fleet/rbac.hpp"
#include "fleet/sync_windows.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"
#include "source/url.hpp"

namespace drover::server::argo {
namespace {

using fleet::HubKind;

Value stored_project(const hub::Mirror& mirror, std::string_view name) {
  const Value* project = mirror.objects().find(HubKind::AppProject, mirror.ns(), name);
  return project == nullptr ? Value() : *project;
}

/// "default" is there whether or not the hub stores it.
Value project_named(const hub::Mirror& mirror, std::string_view name) {
  Value project = stored_project(mirror, name);
  if (project.is_map()) return project;
  if (name == "default") return declared_in(fleet::default_project(), HubKind::AppProject, mirror.ns());
  throw Failure(Code::NotFound, "appprojects.argoproj.io \"{}\" not found", name);
}

/// Clients list a role's tokens from the spec, where a sync of the project may have dropped some that still hold.
Value shown(const Value& project) {
  Value whole = project;
  for (const Value& role : project["spec"]["roles"].items()) {
    const Value tokens = access::role_tokens(project, role["name"].text());
    if (!tokens.empty()) whole = access::with_role_tokens(std::move(whole), role["name"].text(), tokens);
  }
  return as_shown(std::move(whole));
}

Value given_project(const Context& context, const Call& call) {
  Value project = declared_in(call.input["project"], HubKind::AppProject, context.mirror.ns());
  const auto parse = [&](Diagnostics& diagnostics) { return fleet::Project::parse(project, diagnostics); };
  require_valid(attempt({}, parse).diagnostics, project);
  // A line that can never match is a typing mistake. One that is stored already must not block other changes.
  const Diagnostics earlier = fleet::rbac::check(stored_project(context.mirror, name_of(project)));
  Diagnostics faults = fleet::rbac::check(project);
  for (Diagnostic& fault : faults) {
    if (std::ranges::count(earlier, fault.message, &Diagnostic::message) == 0) fault.severity = Severity::Error;
  }
  require_valid(faults, project);
  return project;
}

std::set<std::string> clusters_of(const Value& destinations) {
  std::set<std::string> clusters;
  for (const Value& rule : destinations.items())
    clusters.emplace(rule[rule["server"].text().empty() ? "name" : "server"].text());
  return clusters;
}

/// The items that only one of the lists has.
Value unshared(const Value& one, const Value& other) {
  Value found = Value::list();
  for (const auto& [list, counterpart] : {std::pair(&one, &other), std::pair(&other, &one)}) {
    for (const Value& item : list->items()) {
      if (std::ranges::count(counterpart->items(), item) == 0) found.push_back(item);
    }
  }
  return found;
}

/// Who may edit a project may not thereby open clusters, repositories or other projects to it.
void require_reach(const Call& call, const Value& current, const Value& wanted) {
  const std::string_view children = annotations_of(wanted)[fleet::child_projects_annotation].text();
  if (!children.empty() && children != annotations_of(current)[fleet::child_projects_annotation].text())
    call.require({"projects", "update", "*"});
  const Value& before = current["spec"];
  const Value& after = wanted["spec"];
  const auto is_confined = [](const Value& spec) { return spec["permitOnlyProjectScopedClusters"].boolean(); };
  const auto kinds = {"clusterResourceWhitelist", "clusterResourceBlacklist", "namespaceResourceWhitelist",
                      "namespaceResourceBlacklist"};
  std::set<std::string> clusters = clusters_of(unshared(before["destinations"], after["destinations"]));
  if ((is_confined(before) && !is_confined(after)) ||
      std::ranges::any_of(kinds, [&](const char* key) { return before[key] != after[key]; })) {
    clusters.merge(clusters_of(after["destinations"]));
  }
  for (const std::string& cluster : clusters) call.require({"clusters", "update", cluster});
  const Value repositories = unshared(before["sourceRepos"], after["sourceRepos"]);
  for (const Value& url : repositories.items())
    call.require({"repositories", "update", source::without_credentials(url.text())});
}

std::vector<Value> members_of(const hub::Mirror& mirror, std::string_view project) {
  std::vector<Value> applications = mirror.objects().all(HubKind::Application);
  std::erase_if(applications, [&](const Value& application) { return project_of(application) != project; });
  return applications;
}

void refuse_stranding(const hub::Mirror& mirror, const Value& wanted) {
  fleet::HubObjects changed = mirror.objects();
  changed.put(wanted);
  fleet::Admission before(mirror.objects(), *mirror.clusters());
  fleet::Admission after(changed, *mirror.clusters());
  for (const Value& application : members_of(mirror, name_of(wanted))) {
    const Outcome<fleet::Target> target = after.admit(application);
    if (target.value || !before.admit(application).value) continue;
    throw Failure(Code::InvalidArgument, "as a result of project update the application {} would become invalid: {}",
                  name_of(application), describe_errors(target.diagnostics));
  }
}

net::Task<Message> update_to(hub::Mirror& mirror, const Call& call, Value current, Value wanted) {
  require_reach(call, current, wanted);
  refuse_stranding(mirror, wanted);
  if (uid_of(current).empty()) co_return shown(co_await mirror.store.create(wanted));
  co_return shown(co_await overwrite(mirror, current, wanted));
}

net::Task<Message> list(Context& context, Call& call) {
  std::vector<Value> projects = context.mirror.objects().all(HubKind::AppProject, context.mirror.ns());
  if (stored_project(context.mirror, "default").is_null()) projects.push_back(project_named(context.mirror, "default"));
  std::erase_if(projects, [&](const Value& project) {
    return !call.caller.may({"projects", "get", std::string(name_of(project))});
  });
  std::ranges::sort(projects, {}, name_of);
  for (Value& project : projects) project = shown(project);
  co_return items(std::move(projects));
}

Value asked_project(const Context& context, const Call& call) {
  return project_named(context.mirror, call.input["name"].text());
}

net::Task<Message> get(Context& context, Call& call) {
  co_return shown(asked_project(context, call));
}

net::Task<Message> get_detailed(Context& context, Call& call) {
  const Value project = asked_project(context, call);
  co_return Value::map({{"clusters", Value::list(visible_clusters(context, call, name_of(project)))},
                        {"project", shown(project)},
                        {"repositories", Value::list(visible_repositories(context, call, name_of(project)))}});
}

net::Task<Message> create(Context& context, Call& call) {
  const Value given = given_project(context, call);
  if (stored_project(context.mirror, name_of(given)).is_null() && name_of(given) != "default") {
    co_return shown(co_await context.mirror.store.create(given));
  }
  const Value current = project_named(context.mirror, name_of(given));
  Value wanted = merged_into(current, given);
  set_unless_empty(wanted.edit("metadata"), "finalizers", current["metadata"]["finalizers"]);
  if (declare_the_same(current, wanted)) co_return shown(wanted);
  require_upsert(call, "project");
  call.require({"projects", "update", std::string(name_of(given))});
  co_return co_await update_to(context.mirror, call, current, wanted);
}

net::Task<Message> update(Context& context, Call& call) {
  const Value given = given_project(context, call);
  const Value current = project_named(context.mirror, name_of(given));
  // A stale copy could bring back a token that has been revoked.
  const Value& version = call.input["project"]["metadata"]["resourceVersion"];
  if (version.text() != current["metadata"]["resourceVersion"].text() && !version.text().empty()) {
    throw Failure(Code::Aborted, "the project {} has changed since it was read: try again", name_of(given));
  }
  co_return co_await update_to(context.mirror, call, current, replacing(current, given));
}

net::Task<Message> remove(Context& context, Call& call) {
  const Value project = asked_project(context, call);
  if (name_of(project) == "default")
    throw Failure(Code::InvalidArgument, "name 'default' is reserved and cannot be deleted");
  if (const size_t count = members_of(context.mirror, name_of(project)).size(); count > 0) {
    throw Failure(Code::InvalidArgument, "project is referenced by {}", count_of(count, "application"));
  }
  co_await context.mirror.store.remove(project);
  co_return Message();
}

net::Task<Message> events(Context& context, Call& call) {
  co_return co_await events_of(context.mirror.client, asked_project(context, call));
}

net::Task<Message> active_windows(Context& context, Call& call) {
  Value active = Value::list();
  for (const fleet::SyncWindow& window : fleet::windows_of(asked_project(context, call))) {
    if (window.is_active(current_time())) active.push_back(window.written());
  }
  co_return Value::map({{"windows", active}});
}

Guard may(const char* action) {
  return Guard::all_of([action](const Value& input) {
    const std::string_view name = input.contains("project") ? name_of(input["project"]) : input["name"].text();
    return std::vector<Permission>{{"projects", action, std::string(name)}};
  });
}

}  // namespace

fleet::Project rules_of(const hub::Mirror& mirror, std::string_view project) {
  Diagnostics unimplemented;
  return fleet::Project::parse(fleet::with_own_repositories(project_named(mirror, project), mirror.objects()),
                               unimplemented);
}

void add_project_routes(Service& service) {
  service.add("GET /api/v1/projects", "List", "List projects", "project.ProjectQuery", "AppProjectList", list);
  service.add("GET /api/v1/projects/{name}", "Get", "Get a project", "project.ProjectQuery", "AppProject", get,
              may("get"));
  service.add("GET /api/v1/projects/{name}/detailed", "GetDetailedProject",
              "Get a project with its own clusters and repositories", "project.ProjectQuery",
              "project.DetailedProjectsResponse", get_detailed, may("get"));
  service
      .add("POST /api/v1/projects", "Create", "Create a project", "project.ProjectCreateRequest", "AppProject", create,
           may("create"))
      .body = "*";
  service
      .add("PUT /api/v1/projects/{project.metadata.name}", "Update", "Replace a project",
           "project.ProjectUpdateRequest", "AppProject", update, may("update"))
      .body = "*";
  service.add("DELETE /api/v1/projects/{name}", "Delete", "Delete a project", "project.ProjectQuery",
              "project.EmptyResponse", remove, may("delete"));
  service.add("GET /api/v1/projects/{name}/events", "ListEvents", "List a project's events", "project.ProjectQuery",
              "events.EventList", events, may("get"));
  service.add("GET /api/v1/projects/{name}/syncwindows", "GetSyncWindowsState",
              "List a project's sync windows that are active", "project.SyncWindowsQuery",
              "project.SyncWindowsResponse", active_windows, may("get"));
}

}  // namespace drover::server::argo
