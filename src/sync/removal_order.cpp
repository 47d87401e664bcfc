#include "sync/removal_order.hpp"

#include <limits>

#include "object/identity.hpp"

namespace drover::sync {

RemovalOrder::RemovalOrder(const fleet::Expansion& expansion) {
  for (const Value& set : expansion.hub_objects) {
    const auto owner = expansion.owners.find(fleet::owner_name(set));
    if (owner == expansion.owners.end() || !owner->second.rollout) continue;
    if (fleet::Strategy(set).deletes_in_reverse()) reversed_.insert(owner->first);
    int64_t number = 0;
    for (const fleet::Rollout::Step& step : owner->second.rollout->steps) {
      ++number;
      for (const std::string& name : step.members) steps_[fmt::format("{}/{}", namespace_of(set), name)] = number;
    }
  }
}

int64_t RemovalOrder::step_of(const std::string& key) const {
  const auto found = steps_.find(key);
  return found == steps_.end() ? 0 : found->second;
}

int64_t RemovalOrder::of_removal(const Record& record) const {
  if (!reversed_.contains(record.lineage.back())) return 0;
  // As under the controller, one that is in no step goes first.
  return record.rollout_step > 0 ? record.rollout_step : std::numeric_limits<int32_t>::max();
}

std::map<std::string, RemovalSteps> take_ordered_removals(std::vector<ClusterPlan>& plans) {
  std::map<std::string, RemovalSteps> sets;
  for (ClusterPlan& cluster : plans) {
    for (ApplicationPlan& plan : std::exchange(cluster.applications, {})) {
      if (!plan.removal || plan.rollout_step == 0 || plan.lineage.empty()) {
        cluster.applications.push_back(std::move(plan));
        continue;
      }
      std::vector<ClusterPlan>& parts = sets[plan.lineage.back()][plan.rollout_step];
      if (parts.empty() || parts.back().cluster != cluster.cluster) {
        parts.push_back({.cluster = cluster.cluster, .server = cluster.server, .identity = cluster.identity});
      }
      parts.back().applications.push_back(std::move(plan));
    }
  }
  return sets;
}

}  // namespace drover::sync
