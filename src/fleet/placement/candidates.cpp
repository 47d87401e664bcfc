#include "fleet/placement/candidates.hpp"

#include <algorithm>
#include <map>

#include "fleet/availability.hpp"
#include "object/identity.hpp"
#include "object/quantity.hpp"

namespace drover::fleet::placement {
namespace {

std::optional<double> allocatable(const Value& status, std::string_view resource) {
  if (!status["capacity"].contains(resource)) return std::nullopt;
  return parse_quantity(status["allocatable"][resource]);
}

Candidate candidate_of(const Value& cluster, const Value& scores) {
  const Value& status = cluster["status"];
  const Value& name = cluster["metadata"]["name"];
  std::vector<Entry> claims;
  for (const Value& claim : status["clusterClaims"].items()) claims.push_back({claim["name"].text(), claim["value"]});
  return {.object = cluster,
          .scores = scores,
          .name = name,
          .labels = labels_of(cluster),
          .claims = Value::map(std::move(claims)),
          .taints = cluster["spec"]["taints"],
          .allocatable = {allocatable(status, "cpu"), allocatable(status, "memory")},
          .in_outage = is_in_outage(cluster),
          .decision = Value::map({{"clusterName", name}, {"reason", ""}})};
}

}  // namespace

ClusterList Delta::follow(const ClusterList& earlier) const {
  ClusterList list;
  for (const ClusterIndex index : earlier) {
    if (places[index]) list.push_back(*places[index]);
  }
  return list;
}

Delta Candidates::update(const HubObjects& hub) {
  std::map<std::string, Value, std::less<>> all_scores;
  for (const Value& object : hub.all(HubKind::AddOnPlacementScore)) {
    all_scores[std::string(namespace_of(object))].set(name_of(object), object["status"]);
  }

  Delta delta{.places = decltype(Delta::places)(size())};
  std::vector<Candidate> earlier = std::exchange(clusters_, {});
  clusters_.reserve(earlier.size());
  ClusterIndex before = 0;
  for (const Value& cluster : hub.all(HubKind::ManagedCluster)) {
    if (is_terminating(cluster)) continue;
    const std::string_view name = name_of(cluster);
    while (before < earlier.size() && earlier[before].name.text() < name) delta.changes.push_back({before++});
    const auto after = static_cast<ClusterIndex>(size());
    const auto found = all_scores.find(name);
    const Value scores = found == all_scores.end() ? Value() : found->second;
    if (before == earlier.size() || earlier[before].name.text() != name) {
      clusters_.push_back(candidate_of(cluster, scores));
      delta.changes.push_back({.after = after});
      continue;
    }
    Candidate& old = earlier[before];
    if (old.object == cluster && old.scores == scores) {
      clusters_.push_back(std::move(old));
    } else {
      const Candidate& fresh = clusters_.emplace_back(candidate_of(cluster, scores));
      delta.changes.push_back({.before = before,
                               .after = after,
                               .health = old.taints != fresh.taints || old.in_outage != fresh.in_outage,
                               .merits = old.allocatable != fresh.allocatable || old.scores != fresh.scores,
                               .traits = old.labels != fresh.labels || old.claims != fresh.claims});
    }
    delta.places[before++] = after;
  }
  while (before < earlier.size()) delta.changes.push_back({before++});
  delta.renumbered = std::ranges::any_of(delta.changes, [](const auto& one) { return !one.before || !one.after; });
  return delta;
}

std::optional<ClusterIndex> Candidates::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(clusters_, name, {}, [](const auto& one) { return one.name.text(); });
  if (found == clusters_.end() || found->name.text() != name) return std::nullopt;
  return static_cast<ClusterIndex>(found - clusters_.begin());
}

}  // namespace drover::fleet::placement
