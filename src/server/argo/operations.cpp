#include <algorithm>

#include "fleet/holds.hpp"
#include "fleet/remote_sources.hpp"
#include "fleet/sync_windows.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"

namespace drover::server::argo {
namespace {

/// Whether an automatic sync would take back what a person syncs now.
bool would_undo(const hub::Mirror& mirror, const fleet::Target& target) {
  return target.application.automated &&
         fleet::holds_over(target.application.object, &target.cluster, mirror.objects(), mirror.ns(), current_time())
             .empty();
}

fleet::SyncWindows windows_over(const hub::Mirror& mirror, const Value& application) {
  const Value* project = mirror.objects().find(fleet::HubKind::AppProject, mirror.ns(), project_of(application));
  if (project == nullptr) return {};
  const auto cluster = mirror.clusters()->destination_of(application);
  return fleet::windows_for(fleet::windows_of(*project), application, cluster ? &*cluster : nullptr);
}

/// Throws unless a person may start a sync now.
fleet::Target cleared_target(const hub::Mirror& mirror, const Value& application) {
  if (is_terminating(application)) throw Failure(Code::FailedPrecondition, "application is deleting");
  const fleet::WindowVerdict verdict = fleet::judge_windows(windows_over(mirror, application), current_time(), true);
  if (!verdict.refusal.empty())
    throw Failure(Code::PermissionDenied, "cannot sync: blocked by sync window: {}", verdict.refusal);
  return target_of(mirror, application);
}

net::Task<Message> start(Context& context, const Call& call, Value application, Value operation) {
  for (const std::string_view flag : {"prune", "dryRun"})
    set_unless_empty(operation.edit("sync"), flag, call.input[flag]);
  operation.edit("initiatedBy").set("username", call.caller.name);
  co_return as_shown(co_await edit(context.mirror, application, [&](hub::Edit& changes) {
    const Value stored = changes.object();
    if (stored["operation"].is_map())
      throw Failure(Code::FailedPrecondition, "another operation is already in progress");
    changes.require("/operation", {});
    changes.set("/operation", {}, operation);
    // Whoever polls must not take the last operation's result for this one's.
    changes.set("/status/operationState", stored["status"]["operationState"], {});
  }));
}

/// What the sources' revisions stand for at this moment, so that a sync after a push delivers that push.
net::Task<Value> resolve_revisions(hub::Mirror& mirror, const fleet::Target& target, const Value& application) {
  const auto resolve = [repositories = mirror.repositories(), application] {
    Value revisions = Value::list();
    for (const Value& source : render::sources_of(application)) {
      const source::Address address = fleet::address_of(source, project_of(application));
      const std::string revision = repositories->open(address).revision;
      revisions.push_back(revision.empty() ? address.revision : revision);
    }
    return revisions;
  };
  co_return co_await with_repositories(mirror, target.application.repositories, Freshness::Now, resolve);
}

bool leaves_target(const Value& application, const Value& wanted) {
  const auto revision_of = [](const Value& source) {
    const std::string_view revision = source["targetRevision"].text();
    return std::string(revision.empty() ? "HEAD" : revision);
  };
  return !std::ranges::equal(render::sources_of(application), render::sources_of(wanted), {}, revision_of, revision_of);
}

/// Naming the commit that the target stands for now only pins it, so that a sync delivers what was planned.
net::Task<bool> pins_target(hub::Mirror& mirror, const Value& application, const Value& wanted) {
  const fleet::Target target = target_of(mirror, application);
  try {
    const Value newest = co_await resolve_revisions(mirror, target, application);
    const auto own = render::sources_of(application);
    const auto asked = render::sources_of(wanted);
    for (size_t index = 0; index < own.size(); ++index) {
      if (asked[index] != own[index] && asked[index]["targetRevision"] != newest.items()[index]) co_return false;
    }
    co_return true;
  } catch (const std::exception&) {
    // The target may be a branch that is gone.
    co_return false;
  }
}

net::Task<Message> sync_now(Context& context, Call& call) {
  const Value& input = call.input;
  const Value application = context.application(call, "sync");
  const Value wanted = at_revisions(application, input);
  const bool is_local = !input["manifests"].empty();
  bool is_elsewhere = leaves_target(application, wanted);
  if (is_elsewhere) is_elsewhere = !co_await pins_target(context.mirror, application, wanted);
  if (is_local ||
      (is_elsewhere && context.setting("application.sync.requireOverridePrivilegeForRevisionSync") == "true")) {
    call.require({"applications", "override", policy_name(application, context.mirror.ns())});
  }
  const fleet::Target target = cleared_target(context.mirror, application);
  if ((is_local || is_elsewhere) && would_undo(context.mirror, target) && !input["dryRun"].boolean()) {
    throw Failure(Code::FailedPrecondition,
                  "cannot sync to {} while auto-sync is enabled, which would undo it: `drover hold` stops that",
                  is_local ? "local manifests" : "another revision");
  }

  Value request = Value::map();
  if (!is_local) {
    const Value revisions = co_await resolve_revisions(context.mirror, target, wanted);
    const bool has_one = application["spec"]["sources"].empty();
    set_unless_empty(request, has_one ? "revision" : "revisions", has_one ? revisions.items().front() : revisions);
  }
  for (const std::string_view key : {"manifests", "resources"}) set_unless_empty(request, key, input[key]);
  set_unless_empty(request, "syncStrategy", input["strategy"]);
  set_unless_empty(request, "syncOptions", input["syncOptions"]["items"]);
  Value operation = Value::map({{"sync", request}});
  set_unless_empty(operation, "info", input["infos"]);
  set_unless_empty(
      operation, "retry",
      input["retryStrategy"].is_map() ? input["retryStrategy"] : application["spec"]["syncPolicy"]["retry"]);
  co_return co_await start(context, call, application, operation);
}

net::Task<Message> roll_back(Context& context, Call& call) {
  const bool has_own_action = context.setting("server.rbac.rollback.enforce.enable") == "true";
  const Value application = context.application(call, has_own_action ? "rollback" : "sync");
  if (would_undo(context.mirror, cleared_target(context.mirror, application))) {
    throw Failure(Code::FailedPrecondition,
                  "rollback cannot be initiated when auto-sync is enabled: `drover hold` stops that");
  }
  const int64_t id = call.input["id"].integer();
  const std::span<const Value> history = application["status"]["history"].items();
  const auto entry = std::ranges::find(history, id, [](const Value& one) { return one["id"].integer(); });
  if (entry == history.end()) {
    throw Failure(Code::InvalidArgument, "application {} does not have deployment with id {}", name_of(application),
                  id);
  }
  Value request = Value::map({{"syncStrategy", Value::map({{"apply", Value::map()}})}});
  for (const std::string_view key : {"revision", "revisions", "source", "sources"})
    set_unless_empty(request, key, (*entry)[key]);
  co_return co_await start(context, call, application, Value::map({{"sync", request}}));
}

net::Task<Message> terminate(Context& context, Call& call) {
  co_await edit(context.mirror, context.application(call, "sync"), [](hub::Edit& changes) {
    const Value stored = changes.object();
    const Value& state = stored["status"]["operationState"];
    if (state["phase"] == "Running" || state["phase"] == "Terminating") {
      changes.require("/status/operationState/phase", state["phase"]);
      return changes.set("/status/operationState/phase", state["phase"], "Terminating");
    }
    if (!stored["operation"].is_map()) {
      throw Failure(Code::InvalidArgument, "Unable to terminate operation. No operation is in progress");
    }
    // No controller has taken it up yet.
    Value status = stored["status"];
    status.set("operationState", Value::map({{"operation", stored["operation"]},
                                             {"phase", "Terminating"},
                                             {"startedAt", format_time(current_time())}}));
    changes.require("/status", stored["status"]);
    changes.set("/status", stored["status"], status);
  });
  co_return Message();
}

net::Task<Message> sync_windows(Context& context, Call& call) {
  const fleet::SyncWindows windows = windows_over(context.mirror, context.application(call));
  const Time now = current_time();
  Value answer = Value::map({{"canSync", fleet::judge_windows(windows, now, true).refusal.empty()}});
  for (const fleet::SyncWindow& window : windows) {
    const Value& written = window.written();
    const Value shown = Value::map({{"duration", written["duration"]},
                                    {"kind", written["kind"]},
                                    {"manualSync", written["manualSync"].boolean()},
                                    {"schedule", written["schedule"]}});
    answer.edit("assignedWindows").push_back(shown);
    if (window.is_active(now)) answer.edit("activeWindows").push_back(shown);
  }
  co_return answer;
}

}  // namespace

void add_operation_routes(Service& service) {
  service
      .add("POST /api/v1/applications/{name}/sync", "Sync", "Sync an application", "application.ApplicationSyncRequest",
           "Application", sync_now)
      .body = "*";
  service
      .add("POST /api/v1/applications/{name}/rollback", "Rollback", "Sync an application to an entry of its history",
           "application.ApplicationRollbackRequest", "Application", roll_back)
      .body = "*";
  service.add("DELETE /api/v1/applications/{name}/operation", "TerminateOperation", "End the sync that is under way",
              "application.OperationTerminateRequest", "application.OperationTerminateResponse", terminate);
  service.add("GET /api/v1/applications/{name}/syncwindows", "GetApplicationSyncWindows",
              "List an application's sync windows", "application.ApplicationSyncWindowsQuery",
              "application.ApplicationSyncWindowsResponse", sync_windows);
}

}  // namespace drover::server::argo
