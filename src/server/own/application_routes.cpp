#include "server/own/application_routes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hub/metadata_edits.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/own/application_review.hpp"
#include "server/own/fleet_entry.hpp"
#include "server/own/rights.hpp"
#include "value/patch.hpp"

namespace drover::server::own {
namespace {

constexpr size_t longest_reason = 1000;

Value named_application(const hub::Mirror& mirror, const Call& call, std::string_view action = "get") {
  return find_object(mirror, call, fleet::HubKind::Application, action);
}

/// With the sources that an entry of its history had, each pinned to its revision.
Value as_deployed(Value application, int64_t id) {
  const Value history = application["status"]["history"];
  const auto entry = std::ranges::find(history.items(), id, [](const Value& one) { return one["id"].integer(); });
  if (entry == history.items().end())
    throw Failure(Code::NotFound, "{} has no entry {} in its history", name_of(application), id);
  for (const std::string_view key : {"source", "sources"}) {
    entry->contains(key) ? application.edit("spec").set(key, (*entry)[key]) : void(application.edit("spec").erase(key));
  }
  Value revisions = *entry;
  for (size_t index = 0; index < (*entry)["revisions"].size(); ++index)
    revisions.edit("sourcePositions").push_back(index + 1);
  return argo::at_revisions(std::move(application), revisions);
}

net::Task<Message> get_plan(hub::Mirror& mirror, Call& call) {
  Value application = named_application(mirror, call);
  const bool rolls_back = call.input.contains("historyId");
  using Hooks = sync::PlanOptions::Hooks;
  const sync::PlanOptions options{.prune = call.input["prune"].boolean(),
                                  .hooks = rolls_back ? Hooks::None : Hooks::Always};
  if (rolls_back) application = as_deployed(application, call.input["historyId"].integer());
  // A sync asks the repositories too.
  co_return co_await review_sync(mirror, application, options, argo::Freshness::Now);
}

bool may_sync_other(const hub::Mirror& mirror, const access::Caller& caller, const Value& application, bool is_local) {
  const Value* settings = mirror.objects().find(fleet::HubKind::ConfigMap, mirror.ns(), "argocd-cm");
  const bool overrides =
      is_local || (settings != nullptr &&
                   (*settings)["data"]["application.sync.requireOverridePrivilegeForRevisionSync"] == "true");
  return caller.may(permission_for(application, "sync", mirror.ns())) &&
         (!overrides || caller.may(permission_for(application, "override", mirror.ns())));
}

net::Task<Message> get_differences(hub::Mirror& mirror, Call& call) {
  const Value stored = named_application(mirror, call);
  Proposal proposal{.application = argo::at_revisions(stored, call.input),
                    .manifests = call.input["manifests"].string()};
  const bool is_local = !proposal.manifests.empty();
  const bool is_own = !is_local && proposal.application == stored;
  if (!is_own) proposal.freshness = argo::Freshness::Now;
  proposal.is_trusted = is_own || may_sync_other(mirror, call.caller, stored, is_local);
  co_return co_await compare(mirror, std::move(proposal));
}

net::Task<Message> get_diagnostics(hub::Mirror& mirror, Call& call) {
  const Value review =
      co_await review_sync(mirror, named_application(mirror, call), {.prune = false}, argo::Freshness::Polled);
  co_return Value::map({{"diagnostics", review["diagnostics"]}});
}

net::Task<Message> get_origin(hub::Mirror& mirror, Call& call) {
  const Value application = named_application(mirror, call);
  const Value& input = call.input;
  const ObjectId id{{input["group"].string(), input["kind"].string()},
                    input["resourceNamespace"].string(),
                    input["resourceName"].string()};
  if (id.type.kind.empty() || id.name.empty() || trim(input["field"].text(), ".").empty()) {
    throw Failure(Code::InvalidArgument, "give kind, resourceName and field");
  }
  co_return co_await trace_field(mirror, application, id, input["field"].string());
}

Value describe_holds(const hub::Mirror& mirror, const Value& application) {
  const Time now = current_time();
  const Value& destination = application["spec"]["destination"];
  const fleet::Cluster* cluster = cluster_at(destination, *mirror.clusters());
  const std::optional<fleet::Hold> own = fleet::hold_on(application, now);
  Value items = Value::list();
  for (const fleet::Hold& hold : fleet::holds_over(application, cluster, mirror.objects(), mirror.ns(), now)) {
    Value item = Value::map({{"isOwn", hold == own}, {"reason", hold.reason}, {"subject", hold.subject}});
    if (hold.until) item.set("until", format_time(*hold.until));
    items.push_back(std::move(item));
  }
  return Value::map({{"cluster", cluster_name_at(destination, *mirror.clusters())}, {"items", items}});
}

net::Task<Message> get_holds(hub::Mirror& mirror, Call& call) {
  co_return describe_holds(mirror, named_application(mirror, call));
}

net::Task<Message> patch_hold(hub::Mirror& mirror, Value application, Value patch) {
  const Value written = co_await argo::edit(mirror, std::move(application), [&](hub::Edit& edit) {
    hub::set_metadata(edit, "annotations", merge_patch(annotations_of(edit.object()), annotations_of(patch)));
  });
  co_return describe_holds(mirror, written);
}

net::Task<Message> put_hold(hub::Mirror& mirror, Call& call) {
  const Value application = named_application(mirror, call, "update");
  const std::string_view reason = trim(call.input["reason"].text());
  if (reason.empty() || reason.size() > longest_reason) {
    throw Failure(Code::InvalidArgument, "a hold needs a reason, of at most {} bytes", longest_reason);
  }
  std::optional<Time> until;
  if (const std::string_view text = call.input["duration"].text(); !text.empty()) {
    const std::optional<Duration> duration = parse_duration(text);
    if (!duration || *duration <= Duration())
      throw Failure(Code::InvalidArgument, "duration must be such as 90m or 4h");
    until = current_time() + std::chrono::ceil<std::chrono::seconds>(*duration);
  }
  co_return co_await patch_hold(mirror, application, fleet::hold_patch(reason, until));
}

net::Task<Message> release_hold(hub::Mirror& mirror, Call& call) {
  co_return co_await patch_hold(mirror, named_application(mirror, call, "update"), fleet::release_patch());
}

}  // namespace

Routes application_routes(hub::Mirror& mirror) {
  Routes routes;
  // The permission depends on the Application's project, so the handlers check it.
  const auto add = [&](std::string_view method, std::string_view last, std::string summary, std::string takes,
                       std::string answers, net::Task<Message> (*handle)(hub::Mirror&, Call&)) {
    routes.push_back({.http = fmt::format("{} /api/drover/v1/applications/{{name}}/{}", method, last),
                      .summary = std::move(summary),
                      .takes = std::move(takes),
                      .answers = std::move(answers),
                      .body = method == "PUT" || method == "POST" ? "*" : "",
                      .only_reads = method == "POST",
                      .guard = Guard::logged_in(),
                      .handle = [&mirror, handle](Call& call) { return handle(mirror, call); }});
  };
  add("GET", "plan", "What a sync or a rollback would change", "drover.ApplicationPlanQuery", "drover.ApplicationPlan",
      get_plan);
  add("POST", "diff", "How the cluster differs from an application, at any revision, or from given manifests",
      "drover.ComparisonQuery", "drover.Comparison", get_differences);
  add("GET", "diagnostics", "An application's errors and warnings, with their lines", "drover.ObjectQuery",
      "drover.ApplicationDiagnostics", get_diagnostics);
  add("GET", "origin", "Where a field's value came from", "drover.OriginQuery", "drover.Origin", get_origin);
  add("GET", "hold", "The holds on an application, its cluster and the fleet", "drover.ObjectQuery", "drover.Holds",
      get_holds);
  add("PUT", "hold", "Put an application on hold", "drover.HoldRequest", "drover.Holds", put_hold);
  add("DELETE", "hold", "Release an application's hold", "drover.ObjectQuery", "drover.Holds", release_hold);
  return routes;
}

}  // namespace drover::server::own
