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

using Ancestry = std::span<const Value* const>;

/// The part of an Application's ancestry from the debt's maker down. Empty if that is not among them.
Ancestry from_maker(const Debt& debt, Ancestry ancestry) {
  return {std::ranges::find(ancestry, debt.maker, [](const Value* one) { return fleet::owner_name(*one); }),
          ancestry.end()};
}

/// Whether the debt cannot be paid before the Application at the end of this line has synced.
bool waits_for(const Debt& debt, Ancestry line) {
  if (line.empty() || kind_of(*line.front()) != "Application") return false;
  return line.size() == 1 || fleet::wave_or_zero(*line[1]) < debt.wave;
}

/// The key of an Application to which the object may be moving. A cluster-wide one may move to any on its cluster.
const std::string* heir_of(const ObjectId& id, const std::string& cluster, const Debt& debt) {
  const std::string& ns = id.namespace_concerned();
  if (debt.places.empty()) return nullptr;
  const auto& [first_place, first_key] = *debt.places.begin();
  if (first_place.first.empty()) return &first_key;
  const auto first_there = debt.places.lower_bound({cluster, ""});
  if (first_there == debt.places.end() || first_there->first.first != cluster) return nullptr;
  if (ns.empty() || first_there->first.second.empty()) return &first_there->second;
  const auto found = debt.places.find({cluster, ns});
  return found == debt.places.end() ? nullptr : &found->second;
}

std::string reason_to_hold(const Debt& debt, std::string_view heir) {
  std::string maker = debt.maker;
  maker.replace(maker.find('/'), 1, " ");
  if (heir.empty()) return fmt::format("it may be moving to a new Application, so it stays until {} is mended", maker);
  return fmt::format("it may be moving to Application {}, so it stays until {} has delivered that", heir, maker);
}

/// Where it is taken to deliver. Nothing is known of a new one, whose manifests may name any namespace.
std::set<std::string> namespaces_of(const Value* stored, const Value& destination, OwedApplications::Made made) {
  if (stored == nullptr) return {made == OwedApplications::Made::ByHand ? destination["namespace"].string() : ""};
  std::set<std::string> namespaces{destination["namespace"].string()};
  for (const Value& resource : (*stored)["status"]["resources"].items()) {
    if (!resource["namespace"].text().empty()) namespaces.insert(resource["namespace"].string());
  }
  return namespaces;
}

Value to_value(const Debt& debt, bool is_everywhere) {
  Value places = Value::list();
  if (is_everywhere) {
    places.push_back(Value::list({"", "", debt.places.empty() ? "" : debt.places.begin()->second}));
  } else {
    for (const auto& [place, key] : debt.places) places.push_back(Value::list({place.first, place.second, key}));
  }
  return Value::map({{"maker", debt.maker}, {"wave", debt.wave}, {"places", places}, {"unknown", debt.is_unknown}});
}

}  // namespace

OwedApplications::Note OwedApplications::note(const Value& maker, std::span<const Value> wanted,
                                              const fleet::HubObjects& hub, const fleet::Clusters& clusters,
                                              Made made) {
  Debt debt{.maker = fleet::owner_name(maker), .wave = std::numeric_limits<int>::max()};
  for (const Value& application : wanted) {
    const Value* stored = hub.find(fleet::HubKind::Application, namespace_of(application), name_of(application));
    const bool is_going = stored != nullptr && is_terminating(*stored);
    if (stored != nullptr && (made == Made::ByHand || (!is_going && has_same_sources(*stored, application)))) continue;
    const std::string cluster = clusters.destination_id(application);
    if (cluster.empty()) continue;
    debt.wave = std::min(debt.wave, fleet::wave_or_zero(application));
    for (const std::string& ns : namespaces_of(stored, application["spec"]["destination"], made)) {
      // One that is going does not hold its own removal, so it must not hide another.
      std::string& key = debt.places[{cluster, ns}];
      if (key.empty() || !is_going) key = fleet::key_of(application);
    }
  }
  return add(std::move(debt));
}

OwedApplications::Note OwedApplications::note_unknown(const Value& maker, const Note& earlier) {
  if (earlier && earlier->is_unknown) return earlier;
  Debt debt = earlier ? *earlier : Debt{.maker = fleet::owner_name(maker)};
  debt.is_unknown = true;
  return add(std::move(debt));
}

OwedApplications::Note OwedApplications::add(Debt debt) {
  if (debt.places.empty() && !debt.is_unknown) return nullptr;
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
    room -= std::max<size_t>(listed.items().back()["places"].size(), 1);
  }
  return listed;
}

std::vector<OwedApplications::Note> OwedApplications::note_summary(const Value& summary) {
  std::vector<Note> notes;
  for (const Value& listed : summary.items()) {
    Debt debt{.maker = listed["maker"].string(),
              .wave = static_cast<int>(listed["wave"].integer()),
              .is_unknown = listed["unknown"].boolean()};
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
  std::vector<sync::Step*> deletions;
  for (sync::Step& step : plan.steps) {
    if (step.action == sync::Action::Delete) deletions.push_back(&step);
  }
  for (const OwedApplications::Note& debt : owed) {
    if (deletions.empty()) break;
    const Ancestry line = from_maker(*debt, ancestry);
    // Such a maker removes no Application, so a removal below it is not its doing.
    const bool doubts_all = debt->is_unknown && line.size() > 1 && !plan.removal;
    const bool is_awaited = waits_for(*debt, line);
    std::erase_if(deletions, [&](sync::Step* step) {
      const std::string* heir = is_awaited ? nullptr : heir_of(step->id, cluster, *debt);
      if (!doubts_all && (heir == nullptr || (plan.removal && *heir == plan.key))) return false;
      step->add_hold(reason_to_hold(*debt, doubts_all ? "" : *heir));
      return true;
    });
  }
}

}  // namespace drover::hub
