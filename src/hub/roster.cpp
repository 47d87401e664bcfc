#include "hub/roster.hpp"

#include <algorithm>

#include "fleet/clusters.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

/// It also stands for how clusters are scored, on which all replicas must agree.
constexpr int format_version = 1;

/// SplitMix64's output for this step.
uint64_t score(uint64_t seed, Seat seat) {
  uint64_t mixed = seed + (static_cast<uint64_t>(seat) + 1) * 0x9E3779B97F4A7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
  return mixed ^ (mixed >> 31);
}

}  // namespace

Seat owner_among(const Roster& roster, std::string_view cluster) {
  if (roster.size() == 1 || cluster == fleet::hub_name) return roster.front();
  const Digest digest = Digest::of(cluster);
  uint64_t seed = 0;
  for (const char byte : std::span(digest.bytes).first(sizeof seed)) seed = seed << 8 | static_cast<uint8_t>(byte);
  return std::ranges::max(roster, {}, [seed](Seat seat) { return score(seed, seat); });
}

Statement Statement::parse(std::string_view text) {
  const Value stored = attempt({}, [&](Diagnostics&) { return parse_json(text); }).value.value_or(Value());
  Statement statement{.rank = stored["rank"].integer()};
  if (stored["format"] != format_version) return statement;
  statement.turn = stored["turn"].integer();
  statement.notes = stored["notes"];
  for (const Value& seat : stored["roster"].items()) statement.roster.push_back(seat.integer());
  return statement;
}

std::string Statement::encode() const {
  Value stored = Value::map({{"format", format_version}, {"rank", rank}, {"roster", to_list(roster)}, {"turn", turn}});
  if (!notes.empty()) stored.set("notes", notes);
  return to_json(stored);
}

Roster roster_of(const std::map<Seat, Statement>& statements) {
  Roster roster;
  roster.reserve(statements.size());
  for (const auto& [seat, statement] : statements) roster.push_back(seat);
  std::ranges::stable_sort(roster, {}, [&](Seat seat) { return statements.at(seat).rank; });
  return roster;
}

bool Share::has(std::string_view cluster) const {
  if (intended.empty() || !published.contains(seat) || owner_among(intended, cluster) != seat) return false;
  return std::ranges::all_of(published, [&](const auto& entry) {
    const auto& [other, roster] = entry;
    if (roster.empty()) return false;
    return (owner_among(roster, cluster) == other) == (other == seat);
  });
}

}  // namespace drover::hub
