#include "hub/set_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "fleet/application.hpp"
#include "hub/approval.hpp"
#include "hub/log.hpp"
#include "sync/guards.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

constexpr auto removal_window = std::chrono::minutes(10);

/// The generated labels or annotations, with those that others may keep on a generated Application.
Value with_preserved(std::string_view section, const Value& generated, const Value& stored, const Value& set) {
  Value result = generated["metadata"][section];
  for (const Entry& entry : stored["metadata"][section].entries()) {
    const std::string_view key = entry.key.text();
    if (key == approval_annotation || key == "argocd.argoproj.io/refresh" ||
        key == "notified.notifications.argoproj.io" || lists(set["spec"]["preservedFields"][section], key)) {
      result.set(entry);
    }
  }
  return result.empty() ? Value() : result;
}

/// Others' finalizers stay.
Value merged_finalizers(const Value& generated, const Value& stored) {
  Value result = generated["metadata"]["finalizers"];
  for (const Value& finalizer : stored["metadata"]["finalizers"].items()) {
    if (!finalizer.text().starts_with(fleet::cascade_finalizer) && !lists(result, finalizer.text())) {
      result.push_back(finalizer);
    }
  }
  return result.empty() ? Value() : result;
}

bool is_kept_for_outage(const Value& application, const fleet::SettledSet& set, const fleet::Clusters& clusters) {
  const auto cluster = attempt({}, [&](Diagnostics&) { return clusters.resolve(application["spec"]["destination"]); });
  return cluster.value && set.kept_clusters.contains(std::string(cluster.value->id()));
}

}  // namespace

struct SetWriter::Work {
  const fleet::SettledSet* settled;
  size_t owned = 0;
  std::vector<Value> obsolete;
  Diagnostics problems;
  std::string hold;
  std::string leaving;  ///< an Application that is wanted, and must first finish being deleted

  const Value& set() const { return settled->set; }
};

net::Task<> SetWriter::write(const std::vector<fleet::SettledSet>& sets, const fleet::Clusters& clusters) {
  std::map<std::string, Work> all;
  std::set<std::string> generated;
  for (const fleet::SettledSet& settled : sets) {
    all.emplace(uid_of(settled.set), Work{.settled = &settled, .problems = settled.applications.diagnostics});
    if (!settled.applications.value) continue;
    for (const Value& application : *settled.applications.value) generated.insert(fleet::key_of(application));
  }
  for (const Value& application : store_.objects().all(HubKind::Application)) {
    const auto owner = all.find(controller_of(application, "ApplicationSet")["uid"].string());
    if (owner == all.end() || is_terminating(application)) continue;
    Work& work = owner->second;
    ++work.owned;
    if (work.settled->applications.value && work.settled->policy.may_delete &&
        !generated.contains(fleet::key_of(application)) && !is_kept_for_outage(application, *work.settled, clusters)) {
      work.obsolete.push_back(application);
    }
  }
  std::erase_if(rewritten_, [&](const auto& entry) { return !generated.contains(entry.first); });
  std::erase_if(removals_, [&](const auto& entry) { return !all.contains(entry.first); });

  // New Applications come first, so that a renamed one takes its objects over before the old one could delete them.
  co_await net::for_each(all, [&](auto& entry) { return write_applications(entry.second, all); });
  co_await net::for_each(all, [&](auto& entry) { return remove_and_report(entry.second); });
  for (const auto& [uid, work] : all) {
    if (work.settled->applications.value && has_errors(work.problems)) {
      throw Error({}, "ApplicationSet {}: {}", fleet::key_of(work.set()), describe_errors(work.problems));
    }
  }
}

net::Task<> SetWriter::write_applications(Work& work, const std::map<std::string, Work>& all) {
  if (!work.settled->applications.value) co_return;
  try {
    co_await net::for_each(*work.settled->applications.value,
                           [&](const Value& generated) { return write_application(work, generated, all); });
  } catch (const std::exception& error) {
    work.problems.push_back(diagnose(error));
  }
}

net::Task<> SetWriter::write_application(Work& work, Value generated, const std::map<std::string, Work>& all) {
  const std::string key = fleet::key_of(generated);
  const Value owners = Value::list({controller_reference(work.set())});
  const Value* found = store_.objects().find(HubKind::Application, namespace_of(generated), name_of(generated));
  Value written;
  if (found == nullptr) {
    generated.edit("metadata").set("ownerReferences", owners);
    written = co_await store_.create(generated);
    log_event("ApplicationSet {} created Application {}", fleet::key_of(work.set()), name_of(generated));
  } else {
    const Value stored = *found;
    if (is_terminating(stored)) work.leaving = name_of(stored);
    if (is_terminating(stored) || !work.settled->policy.may_update) co_return;
    const auto owner = all.find(controller_of(stored, "ApplicationSet")["uid"].string());
    if (owner != all.end() && !owner->second.settled->applications.value) {
      throw Error({}, "Application {} belongs to ApplicationSet {}", key, name_of(owner->second.set()));
    }
    const Value& metadata = stored["metadata"];
    Edit edit(stored);
    const auto earlier = rewritten_.find(key);
    if (earlier == rewritten_.end() || earlier->second != std::pair(generated["spec"], stored["spec"])) {
      edit.set("/spec", stored["spec"], generated["spec"]);
    }
    edit.set("/metadata/labels", metadata["labels"], with_preserved("labels", generated, stored, work.set()));
    edit.set("/metadata/annotations", metadata["annotations"],
             with_preserved("annotations", generated, stored, work.set()));
    edit.set("/metadata/finalizers", metadata["finalizers"], merged_finalizers(generated, stored));
    if (owner == all.end() || &owner->second != &work)
      edit.set("/metadata/ownerReferences", metadata["ownerReferences"], owners);
    written = co_await store_.edit(edit);
  }
  if (written["spec"] != generated["spec"]) rewritten_[key] = {generated["spec"], written["spec"]};
}

net::Task<> SetWriter::remove_and_report(Work& work) {
  if (has_errors(work.problems)) work.obsolete.clear();
  std::deque<net::Instant>& recent = removals_[std::string(uid_of(work.set()))];
  while (!recent.empty() && recent.front() + removal_window < net::now()) recent.pop_front();

  const size_t going = work.obsolete.size() + recent.size();
  const size_t total = work.owned + recent.size();
  // What is held stays held, even once the earlier removals are forgotten.
  const bool was_held = condition_of(work.set(), held_condition).is_map();
  if (!work.obsolete.empty() && (was_held || sync::is_mass_removal(going, total))) {
    std::string uids;
    std::vector<std::string_view> names;
    for (const Value& application : work.obsolete) {
      uids += uid_of(application);
      if (names.size() < 5) names.push_back(name_of(application));
    }
    const std::string token = Digest::of(uids).hex().substr(0, 12);
    if (!is_approved(work.set(), token)) {
      work.hold = hold_message(
          work.set(),
          fmt::format("too many Applications would go within 10 minutes, so {} of {} stay: {}{}", work.obsolete.size(),
                      work.owned, fmt::join(names, ", "), names.size() < work.obsolete.size() ? " and more" : ""),
          token);
      co_return co_await report(work);
    }
    recent.clear();
  } else {
    recent.insert(recent.end(), work.obsolete.size(), net::now());
  }
  co_await net::for_each(work.obsolete, [&](const Value& application) {
    log_event("ApplicationSet {} removes Application {}", fleet::key_of(work.set()), name_of(application));
    return store_.remove(application);
  });
  co_await report(work);
}

net::Task<> SetWriter::report(const Work& work) {
  const Value* stored = store_.objects().find(HubKind::ApplicationSet, namespace_of(work.set()), name_of(work.set()));
  if (stored == nullptr || uid_of(*stored) != uid_of(work.set())) co_return;

  Value status = (*stored)["status"];
  status.set("conditions", Value::list());
  const auto add = [&](std::string_view type, bool holds, std::string_view reason, std::string_view message) {
    Value condition =
        Value::map({{"message", message}, {"reason", reason}, {"status", holds ? "True" : "False"}, {"type", type}});
    const Value& earlier = condition_of(*stored, type);
    condition.set("lastTransitionTime", earlier["status"] == condition["status"] ? earlier["lastTransitionTime"]
                                                                                 : format_time(current_time()));
    status.edit("conditions").push_back(condition);
  };
  const std::string errors = describe_errors(work.problems);
  const bool failed = !errors.empty();
  const bool generated = work.settled->applications.value.has_value();
  const std::string summary =
      failed                 ? errors
      : !work.hold.empty()   ? work.hold
      : work.leaving.empty() ? "its Applications are as generated"
                             : fmt::format("Application {} is made again once its deletion has finished", work.leaving);
  const std::string_view reason = !generated ? "ApplicationGenerationFromParamsError"
                                  : failed   ? "UpdateApplicationError"
                                             : "ApplicationSetUpToDate";
  add("ErrorOccurred", failed, reason, failed ? errors : "none");
  add("ParametersGenerated", generated, generated ? "ParametersGenerated" : reason,
      generated ? "every generator answered" : errors);
  add("ResourcesUpToDate", !failed && work.hold.empty() && work.leaving.empty(), work.hold.empty() ? reason : "Held",
      summary);
  if (!work.hold.empty()) add(held_condition, true, "Held", work.hold);

  Edit edit(*stored);
  edit.set("/status", (*stored)["status"], status);
  if (!edit.empty() && (!generated || !work.hold.empty()))
    log_problem("ApplicationSet {}: {}", fleet::key_of(work.set()), summary);
  co_await store_.edit(edit, "/status");
}

}  // namespace drover::hub
