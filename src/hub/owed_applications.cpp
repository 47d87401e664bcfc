#include "hub/owed_applications.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include <fmt/format.h>

#include "fleet/sync_annotations.hpp"
#include "hub/lineage.hpp"

namespace drover::hub {
namespace {

using Debt = OwedApplications::Debt;

bool has_same_sources(const Value& stored, const Value& wanted) {
  return std::ranges::all_of(std::array{"source", "sources", "destination"},
                             [&](const char* field) { return stored["spec"][field] == wanted["spec"][field]; });
}

/// Whether the debt cannot be paid before this Application has synced. `ancestry` ends with the Application.
bool waits_for(const Debt& debt, const std::vector<const Value*>& ancestry) {
  const auto maker = std::ranges::find(ancestry, debt.maker, [](const Value* one) { return fleet::owner_name(*one); });
  if (maker == ancestry.end() || kind_of(**maker) != "Application") return false;
  return *maker == ancestry.back() || fleet::wave_or_zero(**std::next(maker)) < debt.wave;
}

/// The key of an Application to which the object may be moving, or "". A cluster-wide one may move to any on its
/// cluster.
std::string heir_of(const ObjectId& id, const std::string& cluster, const Debt& debt) {
  const std::string& ns = id.namespace_concerned();
  const auto& [first_place, first_key] = *debt.places.begin();
  if (first_place.first.empty()) return first_key;
  const auto first_there = debt.places.lower_bound({cluster, ""});
  if (first_there == debt.places.end() || first_there->first.first != cluster) return "";
  if (ns.empty() || first_there->first.second.empty()) return first_there->second;
  const auto found = debt.places.find({cluster, ns});
  return found == debt.places.end() ? "" : found->second;
}

/// Where it is taken to deliver. Nothing is known of a new one, whose manifests may name any namespace.
std::set<std::string> namespaces_of(const Value* stored, const Value& destination) {
  if (stored == nullptr) return {""};
  std::set<std::string> namespaces{destination["namespace"].string()};
  for (const Value& resource : (*stored)["status"]["resources"].items()) {
    if (!resource["namespace"].text().empty()) namespaces.insert(resource["namespace"].string());
  }
  return namespaces;
}

Value to_value(const Debt& debt, bool is_everywhere) {
  Value places;
  for (const auto& [place, key] : debt.places) {
    places.push_back(Value::list({is_everywhere ? "" : place.first, place.second, key}));
    if (is_everywhere) break;
  }
  return Value::map({{"maker", debt.maker}, {"wave", debt.wave}, {"places", places}});
}

}  // namespace

OwedApplications::Note OwedApplications::note(const Value& maker, std::span<const Value> wanted,
                                              const fleet::HubObjects& hub, const fleet::Clusters& clusters) {
  Debt debt{.maker = fleet::owner_name(maker), .wave = std::numeric_limits<int>::max()};
  for (const Value& application : wanted) {
    const Value* stored = hub.find(fleet::HubKind::Application, namespace_of(application), name_of(application));
    const bool is_going = stored != nullptr && is_terminating(*stored);
    if (stored != nullptr && !is_going && has_same_sources(*stored, application)) continue;
    const std::string cluster = clusters.destination_id(application);
    if (cluster.empty()) continue;
    debt.wave = std::min(debt.wave, fleet::wave_or_zero(application));
    for (const std::string& ns : namespaces_of(stored, application["spec"]["destination"])) {
      // One that is going does not hold its own removal, so it must not hide another.
      std::string& key = debt.places[{cluster, ns}];
      if (key.empty() || !is_going) key = fleet::key_of(application);
    }
  }
  return add(std::move(debt));
}

OwedApplications::Note OwedApplications::add(Debt debt) {
  if (debt.places.empty()) return nullptr;
  sweeper_.sweep(notes_, [](const auto& note) { return note.expired(); });
  Note note = std::make_shared<const Debt>(std::move(debt));
  notes_.emplace_back(note);
  return note;
}

std::vector<OwedApplications::Note> OwedApplications::all() const {
  std::vector<Note> kept;
  for (const auto& note : notes_) {
    if (!note.expired()) kept.push_back(note.lock());
  }
  return kept;
}

Value OwedApplications::summary() const {
  size_t room = 100;
  Value listed = Value::list();
  for (const Note& debt : all()) {
    if (room == 0) return Value::list({to_value(*debt, true)});
    listed.push_back(to_value(*debt, debt->places.size() > room));
    room -= listed.items().back()["places"].size();
  }
  return listed;
}

std::vector<OwedApplications::Note> OwedApplications::note_summary(const Value& summary) {
  std::vector<Note> notes;
  for (const Value& listed : summary.items()) {
    Debt debt{.maker = listed["maker"].string(), .wave = static_cast<int>(listed["wave"].integer())};
    for (const Value& place : listed["places"].items()) {
      if (const auto words = place.items(); words.size() == 3)
        debt.places[{words[0].string(), words[1].string()}] = words[2].string();
    }
    if (Note note = add(std::move(debt))) notes.push_back(std::move(note));
  }
  return notes;
}

void spare_for(std::span<const OwedApplications::Note> owed, const Value& application, const std::string& cluster,
               const fleet::HubObjects& hub, sync::ApplicationPlan& plan) {
  if (owed.empty()) return;
  const std::vector<const Value*> ancestry = ancestry_of(application, hub);
  for (sync::Step& step : plan.steps) {
    if (step.action != sync::Action::Delete) continue;
    for (const OwedApplications::Note& debt : owed) {
      const std::string heir = heir_of(step.id, cluster, *debt);
      if (heir.empty() || (plan.removal && heir == plan.key) || waits_for(*debt, ancestry)) continue;
      std::string maker = debt->maker;
      maker.replace(maker.find('/'), 1, " ");
      step.add_hold(
          fmt::format("it may be moving to Application {}, so it stays until {} has delivered that", heir, maker));
      break;
    }
  }
}

}  // namespace drover::hub
