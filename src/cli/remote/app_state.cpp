#include "cli/remote/app_state.hpp"

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "value/diagnostic.hpp"

namespace drover::cli::remote {
namespace {

/// An operation also lasts until the status has taken it in.
bool is_operating(const Value& application) {
  const Value& state = application["status"]["operationState"];
  if (application["operation"].is_map()) return true;
  if (!state.is_map()) return false;
  const std::optional<Time> finished = parse_time(state["finishedAt"].text());
  return !finished || (!state["operation"]["sync"]["dryRun"].boolean() &&
                       parse_time(application["status"]["reconciledAt"].text()) < finished);
}

/// Just after a change to the spec, the status still says how well the old one was doing.
bool is_outdated(const Value& application) {
  const Value& compared = application["status"]["sync"]["comparedTo"];
  const Value& spec = application["spec"];
  const char* sources = spec["sources"].empty() ? "source" : "sources";
  return compared.is_map() && (compared[sources] != spec[sources] || compared["destination"] != spec["destination"]);
}

}  // namespace

ObjectId id_in(const Value& entry) {
  return {{entry["group"].string(), entry["kind"].string()}, entry["namespace"].string(), entry["name"].string()};
}

std::vector<ObjectState> object_states(const Value& application) {
  std::map<ObjectId, ObjectState> others;
  for (const Value& entry : application["status"]["resources"].items()) {
    others[id_in(entry)] = {id_in(entry), entry["status"].string(), entry["health"]["status"].string()};
  }
  std::vector<ObjectState> states;
  for (const Value& result : application["status"]["operationState"]["syncResult"]["resources"].items()) {
    ObjectState state{id_in(result), result["hookPhase"].string(), result["status"].string(),
                      result["hookType"].string()};
    if (const auto current = others.extract(state.id); current && state.hook.empty()) state = current.mapped();
    state.message = result["message"].text();
    states.push_back(std::move(state));
  }
  for (auto& [id, state] : others) states.push_back(std::move(state));
  return states;
}

ObjectFilter::ObjectFilter(const std::vector<std::string>& patterns) {
  for (const std::string_view pattern : patterns) {
    const bool excludes = pattern.starts_with('!');
    const std::vector<std::string_view> parts = split(pattern.substr(excludes ? 1 : 0), ':');
    if (parts.size() < 3) throw Error({}, "--resource takes GROUP:KIND:NAME, not {}", pattern);
    // Names such as system:controller have colons too.
    const std::string name(parts[2].begin(), parts.back().end());
    const size_t slash = name.find('/');
    rules_.push_back({{{std::string(parts[0]), std::string(parts[1])},
                       slash == std::string::npos ? "" : name.substr(0, slash),
                       name.substr(slash + 1)},
                      excludes});
  }
}

bool ObjectFilter::includes(const ObjectId& id) const {
  const auto fits = [](const std::string& pattern, const std::string& text) {
    return pattern == "*" || pattern == text;
  };
  bool is_included = std::ranges::all_of(rules_, &Rule::excludes);
  for (const auto& [pattern, excludes] : rules_) {
    if (!fits(pattern.type.group, id.type.group) || !fits(pattern.type.kind, id.type.kind) ||
        !fits(pattern.name, id.name))
      continue;
    if (!pattern.ns.empty() && !fits(pattern.ns, id.ns)) continue;
    if (excludes) return false;
    is_included = true;
  }
  return is_included;
}

bool Goal::is_reached(const Value& application, const ObjectFilter& filter) const {
  const auto suffices = [this](std::string_view sync_status, std::string_view health_status) {
    const bool is_well = (!health && !suspended && !degraded) || (health && health_status == "Healthy") ||
                         (suspended && health_status == "Suspended") || (degraded && health_status == "Degraded");
    return is_well && (!sync || sync_status == "Synced");
  };
  if (operation && is_operating(application)) return false;
  if (!sync && !health && !suspended && !degraded) return true;
  if (is_outdated(application)) return false;
  const Value& status = application["status"];
  if (filter.empty()) return suffices(status["sync"]["status"].text(), status["health"]["status"].text());

  bool has_any = false;
  for (const ObjectState& state : object_states(application)) {
    if (!filter.includes(state.id) || !state.hook.empty()) continue;
    has_any = true;
    // A ConfigMap has no health, and so is well once it is there.
    if (!suffices(state.status, state.health.empty() && state.status == "Synced" ? "Healthy" : state.health))
      return false;
  }
  return has_any;
}

}  // namespace drover::cli::remote
