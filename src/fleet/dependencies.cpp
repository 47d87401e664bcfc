#include "fleet/dependencies.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "fleet/hub_objects.hpp"
#include "object/identity.hpp"

namespace drover::fleet {
namespace {

/// Of one Application, direct or not.
constexpr size_t most_dependencies = 1000;

Position position_in(const Value& application) {
  return annotations_of(application).position_of(depends_on_annotation);
}

/// Looks for the shortest way back to the Application.
Diagnostics check_circle(const Value& application, const FindNeighbour& find) {
  const std::string start = key_of(application);
  std::map<std::string, Value> needed_by;
  for (std::deque<Value> queue{application}; !queue.empty() && !needed_by.contains(start); queue.pop_front()) {
    for (const std::string& key : dependencies_of(queue.front())) {
      if (!needed_by.try_emplace(key, queue.front()).second) continue;
      if (std::optional<Neighbour> found = find(key)) queue.push_back(std::move(found->application));
    }
    if (needed_by.size() > most_dependencies)
      return {error_at(position_in(application), "an Application may depend on {} others at most", most_dependencies)};
  }
  if (!needed_by.contains(start)) return {};
  std::deque<std::string_view> names{name_of(application)};
  std::vector<Note> trace;
  for (const Value* link = &needed_by.at(start); key_of(*link) != start; link = &needed_by.at(key_of(*link))) {
    trace.insert(trace.begin(),
                 {locate(position_in(*link)), fmt::format("{} waits for {}", name_of(*link), names.front())});
    names.push_front(name_of(*link));
  }
  Diagnostic error = error_at(position_in(application), "these Applications wait for each other in a circle: {} -> {}",
                              name_of(application), fmt::join(names, " -> "));
  error.trace.insert(error.trace.end(), trace.begin(), trace.end());
  return {error};
}

}  // namespace

std::vector<std::string> dependencies_of(const Value& application) {
  const std::string_view text = annotations_of(application)[depends_on_annotation].text();
  if (text.empty()) return {};
  std::set<std::string> keys;
  for (const std::string_view written : split(text, ',')) {
    const std::string_view name = trim(written);
    if (name.empty()) continue;
    keys.insert(contains(name, "/") ? std::string(name) : fmt::format("{}/{}", namespace_of(application), name));
  }
  return {keys.begin(), keys.end()};
}

Diagnostics check_dependencies(const Neighbour& dependent, const FindNeighbour& find) {
  static const RE2 well_formed(R"([a-z0-9-]+/[a-z0-9.-]+)");
  const std::vector<std::string> keys = dependencies_of(dependent.application);
  if (keys.empty()) return {};
  const Position position = position_in(dependent.application);
  for (const std::string& key : keys) {
    if (!RE2::FullMatch(key, well_formed))
      return {error_at(position, "{} takes Applications' names, separated by commas", depends_on_annotation)};
    const std::optional<Neighbour> found = find(key);
    if (!found || found->cluster.empty() || dependent.cluster.empty() || found->cluster == dependent.cluster) continue;
    return {error_at(position, "the dependency \"{}\" goes to the cluster \"{}\", and this Application to \"{}\"",
                     name_of(found->application), found->cluster, dependent.cluster)};
  }
  return check_circle(dependent.application, find);
}

}  // namespace drover::fleet
