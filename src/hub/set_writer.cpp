#include "hub/set_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "fleet/application.hpp"
#include "fleet/appset/succession.hpp"
#include "fleet/holds.hpp"
#include "fleet/remote_sources.hpp"
#include "hub/approval.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/releases.hpp"
#include "kube/setback.hpp"
#include "net/in_turns.hpp"
#include "sync/tracking.hpp"

namespace drover::hub {
namespace {

using fleet::generated_hold_annotation;
using fleet::HubKind;

constexpr std::string_view set_refresh_annotation = "argocd.argoproj.io/application-set-refresh";

/// The generated labels or annotations, with those that others may keep on a generated Application.
Value with_preserved(std::string_view section, const Value& generated, const Value& stored, const Value& set) {
  constexpr std::array<std::string_view, 5> always{approval_annotation, release_annotation, refresh_annotation,
                                                   "argocd.argoproj.io/hydrate", "notified.notifications.argoproj.io"};
  Value result = generated["metadata"][section];
  if (result.contains(release_annotation)) result.erase(release_annotation);
  for (const Entry& entry : stored["metadata"][section].entries()) {
    const std::string_view key = entry.key.text();
    if (std::ranges::count(always, key) > 0 || lists(set["spec"]["preservedFields"][section], key)) result.set(entry);
  }
  const Value& placed = stored["metadata"][section];
  if (placed.contains(fleet::hold_annotation) && placed[fleet::hold_annotation] != placed[generated_hold_annotation]) {
    for (const std::string_view key : {fleet::hold_annotation, fleet::hold_until_annotation})
      placed.contains(key) ? result.set(key, placed[key]) : void(result.erase(key));
  }
  return result;
}

/// A set that cannot say what it generates, and whose templates could give this name. Null if there is none.
const Value* possible_heir(const Value& application, std::span<const Value> unknown_sets) {
  const auto found = std::ranges::find_if(
      unknown_sets, [&](const Value& set) { return fleet::may_generate(set, name_of(application)); });
  return found == unknown_sets.end() ? nullptr : &*found;
}

/// Others' finalizers stay.
Value merged_finalizers(const Value& generated, const Value& stored) {
  Value result = generated["metadata"]["finalizers"];
  for (const Value& finalizer : stored["metadata"]["finalizers"].items()) {
    if (!fleet::is_cascade_finalizer(finalizer) && !lists(result, finalizer.text())) {
      result.push_back(finalizer);
    }
  }
  return result.empty() ? Value() : result;
}

/// Ends the set's own deletion of an Application that it generates again. That could take as long as an outage, and
/// meanwhile nothing would claim the objects that the new one wants. The new one inherits those that are left.
net::Task<> take_back_removal(Store& store, const Value& generated) {
  const Value* stored = store.objects().find(HubKind::Application, namespace_of(generated), name_of(generated));
  if (stored == nullptr || !is_terminating(*stored) || !annotations_of(*stored).contains(fleet::dropped_annotation) ||
      (*stored)["spec"]["destination"] != generated["spec"]["destination"])
    co_return;
  bool is_gone = true;
  try {
    const Value written = co_await store.edit(without_items(Value(*stored), "finalizers", fleet::is_cascade_finalizer));
    is_gone = written["metadata"]["finalizers"].empty();
  } catch (const kube::ApiError& error) {
    // Its worker has just changed its finalizers, or ended the deletion.
    if (!error.not_found() && error.code != 422) throw;
  }
  if (is_gone && store.objects().find(HubKind::Application, namespace_of(generated), name_of(generated)) != nullptr)
    throw kube::Unreachable(fmt::format("the hub has yet to report that Application {} has gone", name_of(generated)));
}

net::Task<> tick_off(net::Task<> task, std::vector<bool>::reference is_done) {
  co_await std::move(task);
  is_done = true;
}

}  // namespace

void SetWriter::recall_errors() {
  for (const Value& set : store_.objects().all(HubKind::ApplicationSet)) {
    if (condition_of(set, "ParametersGenerated")["status"] == "False") doubt_applications(set);
  }
}

void SetWriter::doubt_applications(const Value& set) {
  if (monitor_.applications_of(set).empty()) return;
  OwedApplications::Note& debt = debts_[std::string(uid_of(set))];
  debt = owed_.note_unknown(set, debt);
}

net::Task<bool> SetWriter::write(const std::vector<fleet::SettledSet>& sets, const fleet::Clusters& clusters,
                                 const net::Barrier& parenting) {
  answers_.follow(sets);
  Works all;
  std::set<std::string> uids;
  std::set<std::string> generated;
  std::set<std::pair<std::string, int64_t>> requeues;
  std::string_view awaited;
  std::vector<Value> failed;
  for (const fleet::SettledSet& settled : sets) {
    all.emplace(*uids.emplace(uid_of(settled.set)).first,
                Work{.settled = &settled, .problems = settled.applications.diagnostics});
    requeues.insert(settled.requeues.begin(), settled.requeues.end());
    if (settled.is_waiting) awaited = name_of(settled.set);
    if (!settled.applications.value && !settled.is_waiting) failed.push_back(settled.set);
    if (!settled.applications.value) continue;
    for (const Value& application : *settled.applications.value) generated.insert(fleet::key_of(application));
  }
  for (auto& [uid, work] : all) {
    if (!work.settled->applications.value || !work.settled->policy.may_delete) continue;
    for (const Value& application : monitor_.applications_of(work.set())) {
      if (is_terminating(application) || generated.contains(fleet::key_of(application))) continue;
      if (work.settled->kept_clusters.contains(clusters.destination_id(application))) {
        ++work.kept;
      } else if (const Value* heir = possible_heir(application, failed)) {
        work.pending =
            fmt::format("Application {} stays, as it may have moved to ApplicationSet {}, which has an error",
                        name_of(application), name_of(*heir));
      } else {
        work.obsolete.push_back(application);
      }
    }
  }
  std::erase_if(rewritten_, [&](const auto& entry) { return !generated.contains(entry.first); });
  std::erase_if(holds_, [&](const auto& entry) { return !all.contains(entry.first); });
  std::erase_if(debts_, [&](const auto& entry) { return !all.contains(entry.first); });
  for (const Value& set : failed) doubt_applications(set);
  monitor_.keep_only(uids);
  poller_.hurry(requeues);

  // New Applications come first, so that a renamed one takes its objects over before the old one could delete them.
  co_await net::for_each(all, [&](auto& entry) { return write_applications(entry.second, all, clusters); });
  const auto is_settled = [&](const Value& set) {
    const auto work = all.find(std::string(uid_of(set)));
    return is_terminating(set) ||
           (work != all.end() && work->second.set()["metadata"]["generation"] == set["metadata"]["generation"]);
  };
  std::vector<Value> going;
  for (const auto& [uid, work] : all) going.insert(going.end(), work.obsolete.begin(), work.obsolete.end());
  const std::map<std::string, std::string> heirs = heirs_.awaited_by(going, clusters);
  const bool is_early =
      !going.empty() &&
      !(parenting.is_open() && std::ranges::all_of(store_.objects().all(HubKind::ApplicationSet), is_settled));
  for (auto& [uid, work] : all) work.is_early = is_early;
  co_await net::for_each(all, [&](auto& entry) { return remove_and_report(entry.second, awaited, heirs); });
  net::Scope chores;
  for (const fleet::SettledSet& settled : sets) chores.spawn(tend(settled));
  for (const Value& set : store_.objects().all(HubKind::ApplicationSet)) {
    if (is_terminating(set)) chores.spawn(finalize(set));
  }
  co_await chores.join();
  for (const auto& [uid, work] : all) {
    if (work.is_owing)
      throw ApplicationsOwed(
          fmt::format("ApplicationSet {}: {}", fleet::key_of(work.set()), describe_errors(work.problems)));
  }
  for (const auto& [uid, work] : all) {
    if (work.settled->applications.value && has_errors(work.problems)) {
      throw Error({}, "ApplicationSet {}: {}", fleet::key_of(work.set()), describe_errors(work.problems));
    }
  }
  co_return !is_early;
}

net::Task<> SetWriter::write_applications(Work& work, const Works& all, const fleet::Clusters& clusters) {
  if (!work.settled->applications.value) co_return;
  const std::vector<Value>& all_generated = *work.settled->applications.value;
  std::vector<bool> is_written(all_generated.size());
  const auto write_one = [&](const Value& generated) {
    return tick_off(write_application(work, generated, all), is_written[&generated - all_generated.data()]);
  };
  const auto note_the_rest = [&] {
    std::vector<Value> rest;
    for (size_t index = 0; index < all_generated.size(); ++index) {
      if (!is_written[index]) rest.push_back(all_generated[index]);
    }
    debts_[std::string(uid_of(work.set()))] = owed_.note(work.set(), rest, store_.objects(), clusters);
  };
  // Slow writes may outlast the patience of those who wait to delete.
  const net::Subscription if_slow = net::after(std::chrono::seconds(15), note_the_rest);
  try {
    constexpr size_t writes_at_once = 32;
    co_await net::for_each_in_turns(all_generated, writes_at_once, write_one);
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    work.is_owing = kube::may_pass(error) || (refusal != nullptr && refusal->conflict());
    work.problems.push_back(diagnose(error));
  }
  note_the_rest();
}

net::Task<> SetWriter::write_application(Work& work, Value generated, const Works& all) {
  const std::string key = fleet::key_of(generated);
  if (const Value reason = annotations_of(generated)[fleet::hold_annotation]; !reason.is_null())
    generated.edit("metadata").edit("annotations").set(generated_hold_annotation, reason);
  const Value owners = Value::list({controller_reference(work.set())});
  co_await take_back_removal(store_, generated);
  const Value* found = store_.objects().find(HubKind::Application, namespace_of(generated), name_of(generated));
  Value written;
  if (found == nullptr) {
    generated.edit("metadata").set("ownerReferences", owners);
    if (annotations_of(generated).contains(release_annotation)) {
      generated.edit("metadata").edit("annotations").erase(release_annotation);
    }
    monitor_.suspend(work.set());
    written = co_await store_.create(generated);
    log_event("ApplicationSet {} created Application {}", fleet::key_of(work.set()), name_of(generated));
    // It claims nothing until the watch has brought it.
    if (store_.objects().find(HubKind::Application, namespace_of(generated), name_of(generated)) == nullptr)
      throw kube::Unreachable(fmt::format("the hub has yet to report Application {}", name_of(generated)));
  } else {
    const Value stored = *found;
    if (is_terminating(stored)) {
      work.pending = fmt::format("Application {} is made again once its deletion has finished", name_of(stored));
    }
    if (is_terminating(stored) || !work.settled->policy.may_update) co_return;
    const auto owner = all.find(controller_of(stored, "ApplicationSet")["uid"].string());
    if (owner != all.end() && !owner->second.settled->applications.value) {
      throw Error({}, "Application {} belongs to ApplicationSet {}", key, name_of(owner->second.set()));
    }
    // It may have come since the set was settled.
    if (owner == all.end() || &owner->second != &work) fleet::require_adoptable(work.set(), generated, stored);
    generated = work.settled->ignored.keep(std::move(generated), stored);
    // A parent may be taking it over, in a change that has yet to reach this set.
    if (owner != all.end() && &owner->second == &work && !sync::owner_of(stored).empty())
      generated = sync::with_tracking(std::move(generated), sync::owner_of(stored));
    Edit edit(stored);
    const auto earlier = rewritten_.find(key);
    if (earlier == rewritten_.end() || earlier->second != std::pair(generated["spec"], stored["spec"])) {
      // Somebody may be changing an ignored field just now, or this write be held up until after the next leader's.
      edit.require("/spec", stored["spec"]);
      edit.set("/spec", stored["spec"], generated["spec"]);
    }
    for (const std::string_view section : {"labels", "annotations"}) {
      set_metadata(edit, section, with_preserved(section, generated, stored, work.set()));
    }
    set_list(edit, "finalizers", merged_finalizers(generated, stored));
    if (owner == all.end() || &owner->second != &work) set_list(edit, "ownerReferences", owners);
    if (!edit.empty()) monitor_.suspend(work.set());
    written = co_await store_.edit(edit);
  }
  if (written["spec"] != generated["spec"]) rewritten_[key] = {generated["spec"], written["spec"]};
}

/// Serves a request to refresh, and makes sure that a set which deletes in reverse outlives its Applications.
net::Task<> SetWriter::tend(const fleet::SettledSet& settled) {
  const Value& set = settled.set;
  Edit edit(set);
  if (annotations_of(set).contains(set_refresh_annotation)) {
    answers_.refresh(settled);
    for (const std::string& url : settled.repositories) refreshes_.spawn(refresh_all({poller_.follow(url)}));
    annotate(edit, set_refresh_annotation, {});
  }
  Value finalizers = set["metadata"]["finalizers"];
  if (settled.strategy.deletes_in_reverse() && !lists(finalizers, fleet::cascade_finalizer)) {
    finalizers.push_back(fleet::cascade_finalizer);
    set_list(edit, "finalizers", finalizers);
  }
  co_await store_.edit(edit);
}

}  // namespace drover::hub
