#include "hub/set_writer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "fleet/application.hpp"
#include "fleet/appset/succession.hpp"
#include "fleet/holds.hpp"
#include "fleet/remote_sources.hpp"
#include "hub/approval.hpp"
#include "hub/held_list.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/releases.hpp"
#include "kube/setback.hpp"
#include "net/in_turns.hpp"
#include "sync/guards.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

using fleet::generated_hold_annotation;
using fleet::HubKind;
using fleet::removals_annotation;

constexpr auto removal_window = std::chrono::minutes(10);
constexpr std::string_view set_refresh_annotation = "argocd.argoproj.io/application-set-refresh";
/// On a set that comes from Argo CD, until its Applications are known to be those that drover generates.
constexpr std::string_view inherited_annotation = "drover.io/inherited";

/// Drover's first status replaces Argo CD's, and may come before the set's first removal.
bool is_inherited(const Value& set) {
  return annotations_of(set).contains(inherited_annotation) ||
         condition_of(set, "ParametersGenerated")["message"].text().starts_with("Successfully generated parameters");
}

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
    if (!finalizer.text().starts_with(fleet::cascade_finalizer) && !lists(result, finalizer.text())) {
      result.push_back(finalizer);
    }
  }
  return result.empty() ? Value() : result;
}

/// Changes a list in the metadata, unless somebody else has meanwhile.
void set_list(Edit& edit, std::string_view key, const Value& wanted) {
  const Value stored = edit.object()["metadata"][key];
  if (stored == wanted) return;
  const std::string path = fmt::format("/metadata/{}", key);
  edit.require(path, stored);
  edit.set(path, stored, wanted);
}

template <class Predicate>
Edit without_items(const Value& object, std::string_view key, Predicate goes) {
  Value items = object["metadata"][key];
  Edit edit(object);
  if (std::erase_if(items.edit_items(), goes) > 0) set_list(edit, key, items);
  return edit;
}

bool cascades(const Value& finalizer) {
  return finalizer.text().starts_with(fleet::cascade_finalizer);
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
    const Value written = co_await store.edit(without_items(Value(*stored), "finalizers", cascades));
    is_gone = written["metadata"]["finalizers"].empty();
  } catch (const kube::ApiError& error) {
    // Its worker has just changed its finalizers, or ended the deletion.
    if (!error.not_found() && error.code != 422) throw;
  }
  if (is_gone && store.objects().find(HubKind::Application, namespace_of(generated), name_of(generated)) != nullptr)
    throw kube::Unreachable(fmt::format("the hub has yet to report that Application {} has gone", name_of(generated)));
}

net::Task<> drop(Store& store, Value application) {
  if (std::ranges::any_of(application["metadata"]["finalizers"].items(), cascades)) {
    // A merge, as the Application may have changed since it was read.
    const kube::Resource applications{GroupKind::of(application), std::string(version_of(application)), "applications"};
    const Value metadata =
        Value::map({{"annotations", Value::map({{fleet::dropped_annotation, "true"}})}, {"uid", uid_of(application)}});
    try {
      co_await store.client().patch(applications.path_of(application), kube::Patch::Merge,
                                    Value::map({{"metadata", metadata}}));
    } catch (const kube::ApiError& error) {
      if (!error.not_found()) throw;
    }
  }
  co_await store.remove(application);
}

bool is_kept_for_outage(const Value& application, const fleet::SettledSet& set, const fleet::Clusters& clusters) {
  const auto cluster = attempt({}, [&](Diagnostics&) { return clusters.resolve(application["spec"]["destination"]); });
  return cluster.value && set.kept_clusters.contains(std::string(cluster.value->id()));
}

/// Lets go of those that a parent has taken, and leaves the others in the list.
net::Task<> hand_over(Store& store, const Value& set, std::vector<Value>& obsolete) {
  const auto is_this_set = [&](const Value& owner) { return owner["uid"] == uid_of(set); };
  for (const Value& seen : std::exchange(obsolete, {})) {
    const Value* now = store.objects().find(HubKind::Application, namespace_of(seen), name_of(seen));
    if (now == nullptr || sync::owner_of(*now).empty()) {
      obsolete.push_back(seen);
    } else {
      co_await store.edit(without_items(Value(*now), "ownerReferences", is_this_set));
    }
  }
}

std::vector<Value> recent_removals(const Value& set, Time now) {
  const auto stored =
      attempt({}, [&](Diagnostics&) { return parse_json(annotations_of(set)[removals_annotation].text()); });
  std::vector<Value> times = stored.value.value_or(Value()).edit("times").edit_items();
  std::erase_if(times,
                [&](const Value& time) { return parse_time(time.text()).value_or(Time()) + removal_window < now; });
  return times;
}

/// Those of `going` that may go now. In reverse order, a step waits until the later ones are gone.
std::vector<Value> next_to_go(std::vector<Value> going, const std::vector<Value>& owned,
                              const fleet::Strategy& strategy) {
  if (!strategy.deletes_in_reverse()) return going;
  size_t last = 0;
  for (const Value& application : going) last = std::max(last, strategy.step_of(application));
  for (const Value& application : owned) {
    if (is_terminating(application)) last = std::max(last, strategy.step_of(application));
  }
  std::erase_if(going, [&](const Value& application) { return strategy.step_of(application) < last; });
  return going;
}

/// A cluster that never had the Application is no reason to wait.
fleet::Rollout without_strangers(fleet::Rollout rollout, const Value& set, const fleet::HubObjects& hub) {
  for (fleet::Rollout::Step& step : rollout.steps) {
    std::erase_if(step.members, [&](const std::string& name) {
      return rollout.absent.contains(name) && hub.find(HubKind::Application, namespace_of(set), name) == nullptr;
    });
  }
  return rollout;
}

}  // namespace

struct SetWriter::Work {
  const fleet::SettledSet* settled;
  std::vector<Value> obsolete;
  Diagnostics problems;
  std::string pending;
  size_t kept = 0;
  bool is_early = false;
  bool is_owing = false;  ///< an Application has yet to be made or changed, and soon may be

  const Value& set() const { return settled->set; }
  bool is_as_generated() const { return obsolete.empty() && pending.empty() && kept == 0 && !has_errors(problems); }
};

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
      if (is_kept_for_outage(application, *work.settled, clusters)) {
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
  monitor_.keep_only(uids);
  poller_.hurry(requeues);

  // New Applications come first, so that a renamed one takes its objects over before the old one could delete them.
  co_await net::for_each(all, [&](auto& entry) { return write_applications(entry.second, all); });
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

net::Task<> SetWriter::write_applications(Work& work, const Works& all) {
  if (!work.settled->applications.value) co_return;
  try {
    constexpr size_t writes_at_once = 32;
    co_await net::for_each_in_turns(*work.settled->applications.value, writes_at_once,
                                    [&](const Value& generated) { return write_application(work, generated, all); });
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
    work.is_owing = kube::may_pass(error) || (refusal != nullptr && refusal->conflict());
    work.problems.push_back(diagnose(error));
  }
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

net::Task<> SetWriter::remove_and_report(Work& work, std::string_view awaited,
                                         const std::map<std::string, std::string>& heirs) {
  if (work.settled->is_waiting) co_return;
  if (is_inherited(work.set()) && !work.is_as_generated()) {
    Edit edit(work.set());
    annotate(edit, inherited_annotation, "true");
    co_await store_.edit(edit);
  }
  // What is held stays held, across a restart and while the set is unknown.
  const Hold earlier{condition_of(work.set(), held_condition)["message"].string()};
  Hold& hold = holds_.try_emplace(std::string(uid_of(work.set())), earlier).first->second;
  if (!work.obsolete.empty() && !awaited.empty()) {
    work.pending = fmt::format("nothing is removed until ApplicationSet {} has its answers", awaited);
  } else if (!work.obsolete.empty() && work.is_early) {
    work.pending = "nothing is removed until the parents on the hub have delivered their changes";
  } else if (!has_errors(work.problems)) {
    try {
      co_await hand_over(store_, work.set(), work.obsolete);
      const auto moving =
          std::ranges::find_if(work.obsolete, [&](const Value& one) { return heirs.contains(fleet::key_of(one)); });
      if (moving == work.obsolete.end()) {
        co_await remove_obsolete(work, hold);
      } else {
        work.pending = fmt::format("nothing is removed, as Application {} may have moved to {}", name_of(*moving),
                                   heirs.at(fleet::key_of(*moving)));
      }
      if (hold.message.empty() && (hold.approved.empty() || work.obsolete.empty()))
        co_await keep_held_list(store_, std::string(namespace_of(work.set())), work.set(), {});
    } catch (const std::exception& error) {
      work.problems.push_back(diagnose(error));
    }
  }
  SetReport report{.is_generated = work.settled->applications.value.has_value(),
                   .errors = describe_errors(work.problems),
                   .lacks_decision = work.settled->lacks_decision,
                   .hold = hold.message,
                   .pending = work.pending,
                   .kept = work.kept};
  if (work.settled->rollout && report.errors.empty()) {
    report.rollout = without_strangers(*work.settled->rollout, work.set(), store_.objects());
  }
  monitor_.update(work.set(), std::move(report));
}

net::Task<> SetWriter::remove_obsolete(Work& work, Hold& hold) {
  const Value& set = work.set();
  const auto approved = find_approved(store_.objects(), namespace_of(set), set);
  const bool is_under_way =
      std::ranges::any_of(work.obsolete, [&](const Value& one) { return approved.contains(std::string(uid_of(one))); });
  // An approval serves once. The same Applications could be about to go again, for another reason.
  Edit edit(set);
  if (annotations_of(set).contains(approval_annotation) && !is_under_way) annotate(edit, approval_annotation, {});
  for (const auto& [uid, change] : approved) hold.approved.insert(uid);
  if (work.obsolete.empty()) {
    hold = {};
    if (work.is_as_generated()) annotate(edit, inherited_annotation, {});
    co_await store_.edit(edit);
    co_return;
  }
  const std::vector<Value> owned = monitor_.applications_of(set);
  const auto is_unapproved = [&](const Value& one) { return !hold.approved.contains(std::string(uid_of(one))); };
  std::vector<Value> recent = recent_removals(set, current_time());
  if (is_under_way && !hold.message.empty()) recent.clear();
  const size_t going = std::ranges::count_if(work.obsolete, is_unapproved);
  const size_t staying = owned.size() - std::ranges::count_if(owned, is_terminating);
  const bool is_emptied = going > 1 && work.settled->applications.value->empty();
  if (going > 0 && (!hold.message.empty() || is_emptied || is_inherited(set) ||
                    sync::is_mass_removal(going + recent.size(), staying + recent.size()))) {
    std::string uids;
    std::vector<std::string_view> names;
    for (const Value& application : work.obsolete) {
      uids += uid_of(application);
      if (names.size() < 5) names.push_back(name_of(application));
    }
    const std::string token = Digest::of(uids).hex().substr(0, 12);
    if (!is_approved(set, token)) {
      hold.message = hold_message(set,
                                  fmt::format("{}, so {} of {} stay: {}{}",
                                              is_emptied          ? "the set generates no Application"
                                              : is_inherited(set) ? "Argo CD generated what drover does not"
                                                                  : "too many Applications would go within 10 minutes",
                                              work.obsolete.size(), staying, fmt::join(names, ", "),
                                              names.size() < work.obsolete.size() ? " and more" : ""),
                                  token);
      co_await keep_held_list(store_, std::string(namespace_of(set)), set, HeldList::of(work.obsolete, token));
      co_await store_.edit(edit);
      co_return;
    }
    for (const Value& application : work.obsolete) hold.approved.emplace(uid_of(application));
    recent.clear();
  }
  hold.message.clear();

  std::vector<Value> batch = next_to_go(work.obsolete, owned, work.settled->strategy);
  if (batch.size() < work.obsolete.size()) work.pending = "Applications are being removed step by step";
  recent.insert(recent.end(), std::ranges::count_if(batch, is_unapproved), format_time(current_time()));
  annotate(edit, removals_annotation,
           recent.empty() ? Value() : Value(to_json(Value::map({{"format", 1}, {"times", Value::list(recent)}}))));
  co_await store_.edit(edit);
  // They have been counted, and a second try must not count them again.
  for (const Value& application : batch) hold.approved.emplace(uid_of(application));
  co_await remove(set, std::move(batch));
}

net::Task<> SetWriter::remove(const Value& set, std::vector<Value> applications) {
  // These are not generated any more, so they may date from before the set came to preserve their objects.
  if (fleet::SetPolicy::of(set).preserve_resources && set["spec"]["template"]["metadata"]["finalizers"].empty()) {
    co_await net::for_each(applications, [&](const Value& application) {
      return net::discard(store_.edit(without_items(application, "finalizers", cascades)));
    });
  }
  co_await net::for_each(applications, [&](const Value& application) {
    log_event("ApplicationSet {} removes Application {}", fleet::key_of(set), name_of(application));
    return drop(store_, application);
  });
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

net::Task<> SetWriter::finalize(Value set) {
  const Value finalizers = set["metadata"]["finalizers"];
  if (!lists(finalizers, fleet::cascade_finalizer) || lists(finalizers, "orphan")) co_return;
  const std::vector<Value> owned = monitor_.applications_of(set);
  const fleet::Strategy strategy =
      attempt({}, [&](Diagnostics&) { return fleet::Strategy(set); }).value.value_or(fleet::Strategy());
  if (!fleet::SetPolicy::of(set).may_delete) {
    const auto is_this_set = [&](const Value& owner) { return owner["uid"] == uid_of(set); };
    co_await net::for_each(owned, [&](const Value& application) {
      return net::discard(store_.edit(without_items(application, "ownerReferences", is_this_set)));
    });
  } else if (strategy.deletes_in_reverse() && !owned.empty()) {
    std::vector<Value> going = owned;
    std::erase_if(going, is_terminating);
    co_return co_await remove(set, next_to_go(std::move(going), owned, strategy));
  }
  co_await store_.edit(
      without_items(set, "finalizers", [](const Value& one) { return one == fleet::cascade_finalizer; }));
}

}  // namespace drover::hub
