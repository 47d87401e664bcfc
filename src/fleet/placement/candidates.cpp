#include "fleet/placement/candidates.hpp"

#include <algorithm>

#include "object/identity.hpp"
#include "object/quantity.hpp"
#include "object/selector.hpp"
#include "schema/schema.hpp"

namespace drover::fleet::placement {
namespace {

constexpr std::string_view cluster_set_label = "cluster.open-cluster-management.io/clusterset";

std::optional<double> allocatable(const Value& status, std::string_view resource) {
  if (!status["capacity"].contains(resource)) return std::nullopt;
  return parse_quantity(status["allocatable"][resource]);
}

Candidate candidate_of(const Value& cluster) {
  const Value& status = cluster["status"];
  const Value& name = cluster["metadata"]["name"];
  const Value& taints = cluster["spec"]["taints"];
  std::vector<Entry> claims;
  for (const Value& claim : status["clusterClaims"].items()) claims.push_back({claim["name"].text(), claim["value"]});
  return {.name = name,
          .labels = labels_of(cluster),
          .claims = Value::map(std::move(claims)),
          .taints = taints,
          .allocatable = {allocatable(status, "cpu"), allocatable(status, "memory")},
          .in_outage = std::ranges::any_of(taints.items(), is_outage),
          .decision = Value::map({{"clusterName", name}, {"reason", ""}})};
}

}  // namespace

bool is_outage(const Value& taint) {
  const std::string_view key = taint["key"].text();
  return key == "cluster.open-cluster-management.io/unreachable" ||
         key == "cluster.open-cluster-management.io/unavailable";
}

Candidates::Candidates(const HubObjects& hub) : hub_(hub) {
  for (const Value& cluster : hub.all(HubKind::ManagedCluster)) {
    if (!is_terminating(cluster)) clusters_.push_back(candidate_of(cluster));
  }
  for (ClusterIndex index = 0; index < size(); ++index) by_name_.emplace(clusters_[index].name.text(), index);
}

std::optional<ClusterIndex> Candidates::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

const ClusterList& Candidates::members(const Value& set) {
  const std::string name(name_of(set));
  if (const auto known = members_.find(name); known != members_.end()) return known->second;
  if (const Diagnostics errors = schema::validate(set); !errors.empty()) throw Error(errors.front());

  const Value& rule = set["spec"]["clusterSelector"];
  const bool by_selector = rule["selectorType"].text() == "LabelSelector";
  const Selector selector = Selector::from(by_selector ? rule["labelSelector"] : Value());
  ClusterList& members = members_[name];
  // An empty selector takes every cluster, and an absent one none.
  if (by_selector && rule["labelSelector"].is_null()) return members;
  for (ClusterIndex index = 0; index < size(); ++index) {
    const Value& labels = clusters_[index].labels;
    if (by_selector ? selector.matches(labels) : labels[cluster_set_label].text() == name) members.push_back(index);
  }
  return members;
}

const std::vector<AddOnScore>& Candidates::scores(const std::string& resource, const std::string& score) {
  const auto [known, added] = scores_.try_emplace({resource, score}, size());
  for (ClusterIndex index = 0; added && index < size(); ++index) {
    const Value* object = hub_.find(HubKind::AddOnPlacementScore, clusters_[index].name.text(), resource);
    if (object == nullptr) continue;
    const Value& status = (*object)["status"];
    AddOnScore& result = known->second[index];
    for (const Value& entry : status["scores"].items()) {
      if (entry["name"].text() == score) result.value = std::clamp<int64_t>(entry["value"].integer(), -100, 100);
    }
    if (const auto until = parse_time(status["validUntil"].text())) result.expires = *until + std::chrono::seconds(1);
  }
  return known->second;
}

}  // namespace drover::fleet::placement
