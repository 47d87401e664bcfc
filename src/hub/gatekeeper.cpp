#include "hub/gatekeeper.hpp"

#include <fmt/format.h>

#include "fleet/argo_extras.hpp"
#include "fleet/dependencies.hpp"

namespace drover::hub {
namespace {

std::string unreadiness_in(const Value& status) {
  const std::string_view phase = status["operationState"]["phase"].text();
  if (phase == "Running" || phase == "Terminating") return "is being synced";
  for (const Value& condition : status["conditions"].items()) {
    if (condition["type"].text().ends_with("Error")) return "has an error";
  }
  if (status["sync"]["status"] != "Synced") return "is not synced";
  const std::string_view health = status["health"]["status"].text();
  return health == "Healthy" ? "" : fmt::format("is {}", health);
}

}  // namespace

void Gatekeeper::notice(const Value& before, const Value& after) {
  const auto is_same = [&](std::string_view key) { return annotations_of(before)[key] == annotations_of(after)[key]; };
  if (is_same(fleet::hold_annotation) && is_same(fleet::hold_until_annotation) &&
      is_same(fleet::skip_reconcile_annotation))
    return;
  for (const std::string& key : std::exchange(on_hold_, {})) wake_(key);
}

void Gatekeeper::doubt(const std::string& key, const std::string& cluster) {
  Standing& standing = standings_[key];
  standing.cluster = cluster;
  standing.is_doubted = true;
}

void Gatekeeper::hear(const std::string& key, const Value& status) {
  Standing& standing = standings_[key];
  const Standing earlier = std::exchange(standing, {standing.cluster, unreadiness_in(status)});
  if (earlier.is_doubted || earlier.unreadiness != standing.unreadiness) wake_dependents(key);
}

void Gatekeeper::forget(const std::string& key) {
  standings_.erase(key);
  on_hold_.erase(key);
  wake_dependents(key);
}

void Gatekeeper::wake_dependents(const std::string& key) {
  const auto waiting = dependents_.extract(key);
  if (!waiting) return;
  for (const std::string& dependent : waiting.mapped()) wake_(dependent);
}

const Value* Gatekeeper::find(const std::string& key) const {
  const size_t slash = key.find('/');
  return store_.objects().find(fleet::HubKind::Application, key.substr(0, slash), key.substr(slash + 1));
}

fleet::Clearance Gatekeeper::clear(const Value& application, const fleet::Cluster& cluster,
                                   const fleet::Project* project, fleet::Trigger trigger, std::optional<Time> started) {
  const std::string own_key = fleet::key_of(application);
  const Time now = current_time();
  const Value* newest = find(own_key);
  fleet::Restraints restraints{.holds = fleet::holds_over(newest != nullptr ? *newest : application, &cluster,
                                                          store_.objects(), hub_namespace_, now),
                               .dependencies = fleet::dependencies_of(application)};
  if (project != nullptr) restraints.windows = fleet::windows_for(project->windows(), application, &cluster);
  if (!restraints.holds.empty()) on_hold_.insert(own_key);

  const auto neighbour = [this](const std::string& key) -> std::optional<fleet::Neighbour> {
    if (find(key) == nullptr) return std::nullopt;
    return fleet::Neighbour{*find(key), standings_.contains(key) ? standings_.at(key).cluster : locate_(*find(key))};
  };
  const auto unreadiness = [&, this](const std::string& key) -> std::string {
    if (find(key) == nullptr) return "does not exist";
    if (is_terminating(*find(key))) return "is being deleted";
    const auto known = standings_.find(key);
    return known == standings_.end() || known->second.is_doubted ? "is not synced" : known->second.unreadiness;
  };
  fleet::Clearance clearance = fleet::clear_sync(restraints, {trigger, now, started, unreadiness});
  if (trigger != fleet::Trigger::Change) return clearance;
  const Diagnostics errors = fleet::check_dependencies({application, std::string(cluster.id())}, neighbour);
  if (!errors.empty()) clearance = {errors.front().message};
  if (clearance.is_granted()) return clearance;
  for (const std::string& key : restraints.dependencies) dependents_[key].insert(own_key);
  return clearance;
}

}  // namespace drover::hub
