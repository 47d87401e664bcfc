#include "hub/set_status.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "fleet/conditions.hpp"
#include "hub/approval.hpp"

namespace drover::hub {
namespace {

using Phase = fleet::Verdict::Phase;
using State = fleet::Standing::State;

/// These keep the largest set's status well inside what the hub stores.
constexpr size_t most_listed = 1000;
constexpr size_t longest_message = 300;

/// For each Verdict::Phase: the condition's reason, and the set's health.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> phases{{
    {"ApplicationSetModified", "Progressing"},
    {"ApplicationSetModified", "Progressing"},
    {"Paused", "Suspended"},
    {"ManualStep", "Suspended"},
    {"ClusterOffline", "Progressing"},
    {"ApplicationSetRolloutError", "Degraded"},
    {"Aborted", "Degraded"},
    {"ApplicationSetRolloutComplete", "Healthy"},
}};

std::string_view word(bool holds) {
  return holds ? "True" : "False";
}

void drop_condition(Value& set, std::string_view type) {
  std::erase_if(set.edit("status").edit("conditions").edit_items(),
                [&](const Value& condition) { return condition["type"] == type; });
}

void add_conditions(Value& set, const SetReport& report, Time now) {
  const bool failed = !report.errors.empty();
  const std::string_view reason = !report.is_generated ? "ApplicationGenerationFromParamsError"
                                  : failed             ? "UpdateApplicationError"
                                                       : "ApplicationSetUpToDate";
  const std::string& obstacle = failed ? report.errors : !report.hold.empty() ? report.hold : report.pending;
  std::string as_generated = "its Applications are as generated";
  if (report.kept > 0) as_generated += fmt::format(", but for {} kept through an outage", report.kept);
  fleet::set_condition(set, {"ErrorOccurred", word(failed), reason, failed ? report.errors : "none"}, now);
  fleet::set_condition(
      set,
      {"ParametersGenerated", word(report.is_generated), report.is_generated ? "ParametersGenerated" : reason,
       report.is_generated ? "every generator answered" : report.errors},
      now);
  fleet::set_condition(set,
                       {"ResourcesUpToDate", word(obstacle.empty()), report.hold.empty() || failed ? reason : "Held",
                        obstacle.empty() ? as_generated : obstacle},
                       now);
  if (report.hold.empty()) return drop_condition(set, held_condition);
  fleet::set_condition(set, {held_condition, "True", "Held", report.hold}, now);
}

Value list_resources(std::span<const Value> applications) {
  Value resources = Value::list();
  for (const Value& application : applications.first(std::min(applications.size(), most_listed))) {
    Value resource = Value::map({{"group", group_of(application)},
                                 {"kind", kind_of(application)},
                                 {"name", name_of(application)},
                                 {"namespace", namespace_of(application)},
                                 {"version", version_of(application)}});
    const Value& status = application["status"];
    if (status["sync"].contains("status")) resource.set("status", status["sync"]["status"]);
    if (status["health"].contains("status")) resource.edit("health").set("status", status["health"]["status"]);
    resources.push_back(std::move(resource));
  }
  return resources;
}

/// Argo CD has no word for failed, offline or aborted, so the message says it.
Value describe(const fleet::Standing& standing) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> words{{
      {"Pending", "it is being compared"},
      {"Waiting", "it waits for its turn"},
      {"Progressing", "updating"},
      {"Healthy", "it is healthy at the newest content"},
      {"Progressing", "failed"},
      {"Waiting", "offline"},
      {"Waiting", "aborted"},
  }};
  const auto& [status, lead] = words.at(static_cast<size_t>(standing.state));
  const std::string_view reason = standing.reason;
  const size_t end = reason.size() > longest_message ? reason.rfind(' ', longest_message) : longest_message;
  return Value::map(
      {{"message", reason.empty() ? std::string(lead) : fmt::format("{}: {}", lead, reason.substr(0, end))},
       {"status", status}});
}

Value list_standings(const Value& set, const fleet::Rollout& rollout, std::span<const Value> applications,
                     const RolloutView& view, Time now) {
  std::map<std::string_view, const Value*> earlier;
  for (const Value& entry : set["status"]["applicationStatus"].items()) earlier[entry["application"].text()] = &entry;
  std::map<std::string_view, Value> revisions;
  for (const Value& application : applications) {
    const Value& sync = application["status"]["sync"];
    revisions[name_of(application)] = sync.contains("revision") ? Value::list({sync["revision"]}) : sync["revisions"];
  }

  std::vector<Value> entries;
  const auto add = [&](const std::string& name, int64_t step) {
    const fleet::Standing standing = view.standing_of(name);
    const Value before = earlier.contains(name) ? *earlier[name] : Value();
    Value entry = standing.state == State::Unknown && before.is_map() ? before : describe(standing);
    if (step < 0 && standing.state == State::Waiting)
      entry.set("message", "no step selects it, so only a person syncs it");
    if (std::cmp_greater(step - 1, view.verdict.step) && standing.state == State::Failed)
      entry.set("status", "Waiting");
    entry.set("application", name);
    entry.set("lastTransitionTime",
              before["status"] == entry["status"] ? before["lastTransitionTime"] : format_time(now));
    entry.set("step", std::to_string(step));
    entry.set("targetRevisions", revisions[name].is_list() ? revisions[name] : Value::list());
    entries.push_back(std::move(entry));
  };
  for (size_t step = 0; step < rollout.steps.size(); ++step) {
    for (const std::string& name : rollout.steps[step].members) add(name, static_cast<int64_t>(step) + 1);
  }
  for (const std::string& name : rollout.unselected) add(name, -1);
  if (entries.size() > most_listed) {
    std::ranges::stable_partition(entries, [](const Value& entry) { return entry["status"] != "Healthy"; });
    entries.resize(most_listed);
  }
  return Value::list(std::move(entries));
}

/// A misspelt label leaves the canary out of its step, which then passes at once.
std::string describe_gaps(const fleet::Rollout& rollout) {
  if (rollout.unselected.empty()) return "";
  std::string text = fmt::format(". No step selects {}, such as {}", count_of(rollout.unselected.size(), "Application"),
                                 rollout.unselected.front());
  const auto empty = std::ranges::find_if(rollout.steps, [](const auto& step) { return step.members.empty(); });
  if (empty != rollout.steps.end()) text += fmt::format(", and step {} is empty", empty - rollout.steps.begin() + 1);
  return text;
}

Value health_of(const Value& set, const SetReport& report) {
  const auto health = [](std::string_view status, const Value& condition) {
    return Value::map({{"message", condition["message"]}, {"status", status}});
  };
  if (const Value& error = condition_of(set, "ErrorOccurred"); error["status"] == "True") {
    // A sync that brings a set and its Placement must not fail because the set was stored first.
    return health(report.lacks_decision ? "Progressing" : "Degraded", error);
  }
  const Value& rollout = condition_of(set, rollout_condition);
  for (const auto& [reason, status] : phases) {
    if (rollout["status"] == "True" && rollout["reason"] == reason) return health(status, rollout);
  }
  const Value& resources = condition_of(set, "ResourcesUpToDate");
  return health(resources["status"] == "True" ? "Healthy" : "Progressing", resources);
}

}  // namespace

Value set_status(Value set, const SetReport& report, std::span<const Value> applications, const RolloutView& view,
                 Time now) {
  add_conditions(set, report, now);
  const fleet::Verdict& verdict = view.verdict;
  if (!fleet::is_staged(set)) {
    drop_condition(set, rollout_condition);
    set.edit("status").erase("applicationStatus");
  } else if (!report.rollout) {
    fleet::set_condition(
        set,
        {rollout_condition, "True", "ErrorOccurred", "it stands still while the set has an error: " + report.errors},
        now);
    set.edit("status").erase("applicationStatus");
  } else if (verdict.phase != Phase::Judging) {
    fleet::set_condition(
        set,
        {rollout_condition, word(verdict.phase != Phase::Complete), phases.at(static_cast<size_t>(verdict.phase)).first,
         verdict.message + describe_gaps(*report.rollout)},
        now);
    Value standings = list_standings(set, *report.rollout, applications, view, now);
    set.edit("status").set("applicationStatus", std::move(standings));
  }
  Value status = set["status"];
  status.set("health", health_of(set, report));
  status.set("resources", list_resources(applications));
  status.set("resourcesCount", applications.size());
  return status;
}

}  // namespace drover::hub
