#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "hub/metadata_edits.hpp"
#include "hub/rollout_steering.hpp"
#include "hub/set_monitor.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"
#include "value/patch.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;

/// Each step once, in order. The status of a very large set leaves out some that are healthy.
Value count_steps(const Value& entries) {
  std::map<std::pair<size_t, std::string_view>, Value> steps;
  for (const Value& entry : entries.items()) {
    const std::string_view number = entry["step"].text();
    Value& step = steps[{number == "-1" ? SIZE_MAX : number.size(), number}];
    step.set("step", number);
    step.set("total", step["total"].integer() + 1);
    step.set("healthy", step["healthy"].integer() + (entry["status"] == "Healthy" ? 1 : 0));
  }
  Value list = Value::list();
  for (const auto& [order, step] : steps) list.push_back(step);
  return list;
}

Value summarize(const Value& set) {
  Value rollout = hub::describe_rollout(set);
  const Value entries = rollout["applications"];
  rollout.erase("applications");
  for (const std::string_view key : {"message", "reason"}) rollout.set(key, rollout[key].string());
  rollout.set("name", name_of(set));
  rollout.set("request", annotations_of(set)[hub::request_annotation].text());
  rollout.set("steering", to_value(permission_for(set, "update", namespace_of(set))));
  rollout.set("steps", count_steps(entries));
  rollout.set("unlisted",
              std::max<int64_t>(set["status"]["resourcesCount"].integer() - std::ssize(entries.items()), 0));
  return rollout;
}

Value list_rollouts(const hub::Mirror& mirror, const Call& call) {
  Listing listing(call.input);
  for (const Value& set : mirror.objects().all(HubKind::ApplicationSet)) {
    if (hub::has_rollout(set) && listing.finds({name_of(set)}) &&
        call.caller.may(permission_for(set, "get", mirror.ns()))) {
      listing.add([&] { return summarize(set); });
    }
  }
  return listing.finish();
}

Value get_rollout(const hub::Mirror& mirror, const Call& call) {
  const Value set = find_object(mirror, call, HubKind::ApplicationSet);
  hub::require_rollout(set);
  Listing listing(call.input);
  for (const Value& entry : set["status"]["applicationStatus"].items()) {
    if (listing.finds({entry["application"].text(), entry["message"].text()})) listing.add([&] { return entry; });
  }
  return listing.finish(summarize(set));
}

net::Task<Message> steer(hub::Mirror& mirror, Call& call, hub::Steering steering) {
  const Value set = find_object(mirror, call, HubKind::ApplicationSet, "update");
  hub::require_rollout(set);
  // The controller may be taking an earlier request away at this moment.
  co_return summarize(co_await argo::edit(mirror, set, [&](hub::Edit& edit) {
    const Value stored = edit.object();
    hub::set_metadata(edit, "annotations",
                      merge_patch(annotations_of(stored), hub::steering_annotations(stored, steering)));
  }));
}

}  // namespace

Routes rollout_routes(hub::Mirror& mirror) {
  const auto steering = [&mirror](std::string_view word, std::string summary, hub::Steering wanted) {
    return Route{.http = fmt::format("POST /api/drover/v1/rollouts/{{name}}/{}", word),
                 .summary = std::move(summary),
                 .takes = "drover.NameQuery",
                 .answers = "drover.Rollout",
                 .guard = Guard::logged_in(),
                 .handle = [&mirror, wanted](Call& call) { return steer(mirror, call, wanted); }};
  };
  return {
      {.http = "GET /api/drover/v1/rollouts",
       .summary = "List the ApplicationSets that change in steps",
       .takes = "drover.PageQuery",
       .answers = "drover.Rollouts",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, list_rollouts)},
      {.http = "GET /api/drover/v1/rollouts/{name}",
       .summary = "Get a rollout, with where each Application stands",
       .takes = "drover.NamedPageQuery",
       .answers = "drover.Rollout",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, get_rollout)},
      steering("pause", "Release no more Applications", hub::Steering::Pause),
      steering("resume", "Go on after a pause, or try again after an abort", hub::Steering::Resume),
      steering("abort", "Give up the new content, and take it back where it was released", hub::Steering::Abort),
  };
}

}  // namespace drover::server::own
