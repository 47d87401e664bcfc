#include <algorithm>

#include "base/text.hpp"
#include "fleet/remote_sources.hpp"
#include "hub/metadata_edits.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::server::argo {
namespace {

using namespace std::chrono_literals;

using hub::refresh_annotation;
constexpr size_t most_patch_steps = 200;

bool is_blank(const Value& value) {
  return value.is_null() || (value.is_map() && std::ranges::all_of(value.entries(), is_blank, &Entry::value));
}

/// The argocd program sends blank parts for the flags that it was not given.
void drop_blanks(Value& source) {
  for (const std::string_view tool : {"directory", "helm", "kustomize"}) {
    if (source.contains(tool) && is_blank(source[tool])) source.erase(tool);
  }
}

Value application_in(std::string_view ns, const Value& given) {
  Value application = declared_in(given, fleet::HubKind::Application, std::string(ns));
  if (!application["spec"].is_map()) return application;
  Value& spec = application.edit("spec");
  const Value project = spec["project"];
  if (project.is_null() || (project.is_string() && project.text().empty())) spec.set("project", "default");
  if (spec["syncPolicy"] == Value::map()) spec.erase("syncPolicy");
  if (spec["source"].is_map()) drop_blanks(spec.edit("source"));
  if (spec["sources"].is_list()) std::ranges::for_each(spec.edit("sources").edit_items(), drop_blanks);
  return application;
}

/// The project and the destination are checked always, and the sources are rendered unless the call says not to.
net::Task<> validate(Context& context, const Call& call, const Value& stored, const Value& wanted) {
  hub::Mirror& mirror = context.mirror;
  const Outcome<fleet::Target> target = fleet::admit(wanted, mirror.objects(), *mirror.clusters());
  require_valid(target.diagnostics, wanted);

  // A path that is already there was written by somebody who may write to the hub.
  const std::vector<Value> earlier = render::sources_of(stored);
  for (const Value& source : render::sources_of(wanted)) {
    const auto is_same = [&](const Value& other) {
      return other["repoURL"] == source["repoURL"] && other["chart"] == source["chart"];
    };
    if (is_own_machine(call) || std::ranges::any_of(earlier, is_same)) continue;
    mirror.repositories()->require_remote(fleet::address_of(source, ""));
  }
  if (!call.input["validate"].boolean(true)) co_return;
  const Outcome<render::Rendered> rendered = co_await render_target(mirror, *target.value, Freshness::Now);
  require_valid(rendered.diagnostics, wanted);
}

/// The caller may update `stored`.
net::Task<Value> update_to(Context& context, const Call& call, Value stored, Value wanted) {
  if (project_of(stored) != project_of(wanted)) {
    for (const char* action : {"create", "update"})
      call.require({"applications", action, policy_name(wanted, context.mirror.ns())});
  }
  // One whose cluster or repository is gone must still be able to lose a finalizer.
  if (stored["spec"] != wanted["spec"]) co_await validate(context, call, stored, wanted);
  co_return as_shown(co_await overwrite(context.mirror, stored, wanted));
}

net::Task<Message> list(Context& context, Call& call) {
  co_return context.applications.list(call);
}

net::Task<Message> watch(Context& context, Call& call) {
  co_await context.applications.watch(call);
  co_return Message();
}

net::Task<Message> get(Context& context, Call& call) {
  const Value application = context.application(call);
  if (call.input["refresh"].text().empty()) co_return as_shown(application);

  const Value how = call.input["refresh"] == "hard" ? "hard" : "normal";
  co_await edit(context.mirror, application,
                [&](hub::Edit& changes) { hub::annotate(changes, refresh_annotation, how); });
  const auto is_done = [&] {
    return !annotations_of(context.applications.stored(name_of(application), namespace_of(application)))
                .contains(refresh_annotation);
  };
  if (!co_await context.applications.changes().wait_until(is_done, net::now() + 2min)) {
    throw Failure(Code::DeadlineExceeded, "no controller has refreshed the application {} within 2 minutes",
                  name_of(application));
  }
  co_return as_shown(context.application(call));
}

net::Task<Message> create(Context& context, Call& call) {
  const Value given = application_in(context.mirror.ns(), call.input["application"]);
  if (context.applications.stored(name_of(given)).is_null()) {
    refuse_approval(given);
    co_await validate(context, call, {}, given);
    co_return as_shown(co_await context.mirror.store.create(given));
  }
  const Value stored = context.applications.find(call, "get", {name_of(given)});
  const Value wanted = merged_into(stored, given);
  if (declare_the_same(stored, wanted)) co_return as_shown(stored);
  require_upsert(call, "application");
  call.require({"applications", "update", policy_name(stored, context.mirror.ns())});
  co_return co_await update_to(context, call, stored, wanted);
}

net::Task<Message> update(Context& context, Call& call) {
  const std::string_view ns = namespace_of(call.input["application"]);
  const Value given =
      application_in(ns.empty() ? std::string_view(context.mirror.ns()) : ns, call.input["application"]);
  const Value stored = context.applications.find(call, "update", {name_of(given), ns, call.input["project"].text()});
  co_return co_await update_to(context, call, stored, replacing(stored, given));
}

net::Task<Message> update_spec(Context& context, Call& call) {
  const Value stored = context.application(call, "update");
  Value given = stored;
  given.set("spec", call.input["spec"]);
  const Value written =
      co_await update_to(context, call, stored, replacing(stored, application_in(namespace_of(stored), given)));
  co_return written["spec"];
}

net::Task<Message> patch(Context& context, Call& call) {
  const Value stored = context.application(call, "update");
  const std::string_view type = call.input["patchType"].text();
  if (!type.empty() && type != "json" && type != "merge") {
    throw Failure(Code::InvalidArgument, "the patch type must be json or merge, not \"{}\"", type);
  }
  const Value changes = parse_json(call.input["patch"].text());
  if (changes.items().size() > most_patch_steps)
    throw Failure(Code::InvalidArgument, "a patch may have at most {} operations", most_patch_steps);
  const Value given = type == "merge" ? merge_patch(as_shown(stored), changes) : json_patch(as_shown(stored), changes);
  // Copies share their memory, so a short patch can make more than the loop could ever walk through.
  for (const std::string_view part : {"metadata", "spec"}) check_copy(given[part], {});
  if (name_of(given) != name_of(stored)) throw Failure(Code::InvalidArgument, "a patch cannot rename an application");
  if (given["operation"] != as_shown(stored)["operation"]) {
    throw Failure(Code::InvalidArgument, "a patch cannot change the operation: use sync, rollback or terminate");
  }
  co_return co_await update_to(context, call, stored, replacing(stored, application_in(namespace_of(stored), given)));
}

net::Task<Message> remove(Context& context, Call& call) {
  const Value stored = context.application(call, "delete");
  const bool cascades = call.input["cascade"].boolean(true);
  const std::string policy = to_lower(call.input["propagationPolicy"].text());
  if (!policy.empty() && (!cascades || (policy != "foreground" && policy != "background"))) {
    throw Failure(Code::InvalidArgument, "the propagation policy must be foreground or background, and needs cascade");
  }
  const Value written = co_await edit(context.mirror, stored, [&](hub::Edit& changes) {
    const Value before = changes.object()["metadata"]["finalizers"];
    Value after = Value::list();
    for (const Value& finalizer : before.items()) {
      if (!fleet::is_cascade_finalizer(finalizer)) after.push_back(finalizer);
    }
    // Kubernetes takes no new finalizer once the deletion has begun.
    if (cascades && (is_terminating(changes.object()) || (policy.empty() && after.size() != before.size()))) return;
    if (cascades) after.push_back(fmt::format("{}{}{}", fleet::cascade_finalizer, policy.empty() ? "" : "/", policy));
    changes.require("/metadata/finalizers", before);
    changes.set("/metadata/finalizers", before, after.empty() ? Value() : after);
  });
  co_await context.mirror.store.remove(written);
  co_return Message();
}

}  // namespace

void add_application_routes(Service& service) {
  const Guard may_create = Guard::all_of([](const Value& input) {
    const Value& given = input["application"];
    // Its own word on its kind does not count.
    const Value named = Value::map({{"metadata", given["metadata"]}, {"spec", given["spec"]}});
    // The handler creates in the hub namespace only.
    return std::vector<Permission>{{"applications", "create", policy_name(named, namespace_of(named))}};
  });
  service.add("GET /api/v1/applications", "List", "List applications", "application.ApplicationQuery",
              "ApplicationList", list);
  service
      .add("GET /api/v1/stream/applications", "Watch", "Follow applications", "application.ApplicationQuery",
           "ApplicationWatchEvent", watch)
      .streams = true;
  service.add("GET /api/v1/applications/{name}", "Get", "Get an application", "application.ApplicationQuery",
              "Application", get);
  service
      .add("POST /api/v1/applications", "Create", "Create an application", "application.ApplicationCreateRequest",
           "Application", create, may_create)
      .body = "application";
  service
      .add("PUT /api/v1/applications/{application.metadata.name}", "Update", "Replace an application",
           "application.ApplicationUpdateRequest", "Application", update)
      .body = "application";
  service
      .add("PUT /api/v1/applications/{name}/spec", "UpdateSpec", "Replace an application's spec",
           "application.ApplicationUpdateSpecRequest", "ApplicationSpec", update_spec)
      .body = "spec";
  service
      .add("PATCH /api/v1/applications/{name}", "Patch", "Patch an application", "application.ApplicationPatchRequest",
           "Application", patch)
      .body = "*";
  service.add("DELETE /api/v1/applications/{name}", "Delete", "Delete an application",
              "application.ApplicationDeleteRequest", "application.ApplicationResponse", remove);
}

}  // namespace drover::server::argo
