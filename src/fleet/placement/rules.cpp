#include "fleet/placement/rules.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "value/diagnostic.hpp"

namespace drover::fleet::placement {
namespace {

/// In the order of Prioritizer::Kind.
constexpr std::array<std::string_view, 4> built_ins{"Steady", "Balance", "ResourceAllocatableCPU",
                                                    "ResourceAllocatableMemory"};

void check_toleration(const Value& toleration) {
  const bool exists = toleration["operator"].text() == "Exists";
  if (!exists && toleration["key"].text().empty()) {
    throw Error(toleration.position(), "a toleration with no key needs the operator Exists");
  }
  if (exists && !toleration["value"].text().empty()) {
    throw Error(toleration.position_of("value"), "a toleration with the operator Exists takes no value");
  }
}

bool applies_to(const Value& toleration, const Value& taint) {
  const auto absent_or_same = [&](std::string_view key) {
    return toleration[key].text().empty() || toleration[key] == taint[key];
  };
  if (!absent_or_same("key") || !absent_or_same("effect")) return false;
  const std::string_view operation = toleration["operator"].text();
  if (operation.empty() || operation == "Equal") return toleration["value"].text() == taint["value"].text();
  return operation == "Exists";
}

Prioritizer parse_prioritizer(const Value& coordinate, int64_t weight) {
  if (coordinate["type"].text() == "AddOn") {
    const Value& add_on = coordinate["addOn"];
    if (add_on.is_null()) throw Error(coordinate.position_of("type"), "a score of type AddOn needs the field addOn");
    return {Prioritizer::Kind::AddOn, weight, add_on["resourceName"].string(), add_on["scoreName"].string()};
  }
  const std::string_view name = coordinate["builtIn"].text();
  const auto* const found = std::ranges::find(built_ins, name);
  if (found == built_ins.end()) {
    throw Error(coordinate.position_of("builtIn"), "the prioritizer \"{}\" is not one of {}", name,
                fmt::join(built_ins, ", "));
  }
  return {static_cast<Prioritizer::Kind>(found - built_ins.begin()), weight};
}

std::vector<Prioritizer> parse_prioritizers(const Value& policy) {
  const std::string_view mode = policy["mode"].text();
  if (!mode.empty() && mode != "Additive" && mode != "Exact") {
    throw Error(policy.position_of("mode"), "the mode \"{}\" is neither Additive nor Exact", mode);
  }
  const auto built_in = [](const Value& name) { return Value::map({{"builtIn", name}}); };
  std::vector<std::pair<Value, int64_t>> weighted;
  if (mode != "Exact") weighted = {{built_in("Steady"), 1}, {built_in("Balance"), 1}};
  for (const Value& entry : policy["configurations"].items()) {
    Value coordinate = entry["scoreCoordinate"];
    // v1alpha1 named the prioritizer directly.
    if (coordinate.is_null()) coordinate = built_in(entry["name"]).at(entry.position());
    // A later weight replaces an earlier one for a built-in prioritizer, and adds to it for an add-on.
    if (coordinate["type"].text() != "AddOn") {
      std::erase_if(weighted, [&](const auto& other) { return other.first["builtIn"] == coordinate["builtIn"]; });
    }
    weighted.emplace_back(coordinate, entry["weight"].is_null() ? 1 : static_cast<int64_t>(entry["weight"].number()));
  }
  std::vector<Prioritizer> prioritizers;
  for (const auto& [coordinate, weight] : weighted) {
    if (weight != 0) prioritizers.push_back(parse_prioritizer(coordinate, weight));
  }
  return prioritizers;
}

}  // namespace

std::string Prioritizer::name() const {
  if (kind == Kind::AddOn) return fmt::format("AddOn {}/{}", resource, score);
  return std::string(built_ins.at(static_cast<size_t>(kind)));
}

Rules Rules::parse(const Value& spec) {
  Rules rules{.tolerations = spec["tolerations"]};
  read_each(spec["predicates"], "spec.predicates", [&](const Value& predicate) {
    rules.predicates.push_back(ClusterSelector::parse(predicate["requiredClusterSelector"]));
  });
  read_each(rules.tolerations, "spec.tolerations", check_toleration);
  within("spec.prioritizerPolicy", [&] { rules.prioritizers = parse_prioritizers(spec["prioritizerPolicy"]); });
  if (const Value& count = spec["numberOfClusters"]; !count.is_null()) {
    if (count.number() < 0) throw Error(count.position(), "numberOfClusters cannot be negative");
    rules.wanted = static_cast<size_t>(std::min<double>(count.number(), INT32_MAX));
  }
  return rules;
}

Time Rules::bars_from(const Value& taint, bool was_chosen) const {
  const std::string_view effect = taint["effect"].text();
  if (effect == "PreferNoSelect" || (effect == "NoSelectIfNew" && was_chosen)) return Time::max();
  constexpr double longest = 1e12;
  Time until = Time::min();
  for (const Value& toleration : tolerations.items()) {
    if (!applies_to(toleration, taint)) continue;
    const Value& seconds = toleration["tolerationSeconds"];
    if (seconds.is_null()) return Time::max();
    // A taint with no time is older than any limit.
    if (const std::optional<Time> added = parse_time(taint["timeAdded"].text())) {
      const std::chrono::seconds limit(static_cast<int64_t>(std::clamp(seconds.number(), -longest, longest)));
      until = std::max(until, *added + limit);
    }
  }
  return until;
}

void within(std::string_view path, const std::function<void()>& read) {
  try {
    read();
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostic;
    diagnostic.message += fmt::format(" (in {})", path);
    throw Error(diagnostic);
  }
}

void read_each(const Value& list, std::string_view path, const std::function<void(const Value&)>& read) {
  for (size_t i = 0; i < list.size(); ++i) within(fmt::format("{}[{}]", path, i), [&] { read(list.items()[i]); });
}

}  // namespace drover::fleet::placement
