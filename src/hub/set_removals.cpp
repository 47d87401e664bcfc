#include <algorithm>

#include <fmt/format.h>

#include "fleet/application.hpp"
#include "fleet/appset/succession.hpp"
#include "hub/approval.hpp"
#include "hub/held_list.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/set_writer.hpp"
#include "sync/guards.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"

// How a set's writer removes the Applications that it no longer generates, or holds them.
namespace drover::hub {
namespace {

using fleet::HubKind;
using fleet::removals_annotation;

constexpr auto removal_window = std::chrono::minutes(10);
/// On a set that comes from Argo CD, until its Applications are known to be those that drover generates.
constexpr std::string_view inherited_annotation = "drover.io/inherited";

/// Drover's first status replaces Argo CD's, and may come before the set's first removal.
bool is_inherited(const Value& set) {
  return annotations_of(set).contains(inherited_annotation) ||
         condition_of(set, "ParametersGenerated")["message"].text().starts_with("Successfully generated parameters");
}

net::Task<> drop(Store& store, Value application) {
  if (std::ranges::any_of(application["metadata"]["finalizers"].items(), fleet::is_cascade_finalizer)) {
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
      return net::discard(store_.edit(without_items(application, "finalizers", fleet::is_cascade_finalizer)));
    });
  }
  co_await net::for_each(applications, [&](const Value& application) {
    log_event("ApplicationSet {} removes Application {}", fleet::key_of(set), name_of(application));
    return drop(store_, application);
  });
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
