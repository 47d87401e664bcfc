#pragma once

#include <algorithm>
#include <string_view>

#include "object/identity.hpp"

// How a ManagedCluster says whether its cluster answers.
namespace drover::fleet {

constexpr std::string_view available_condition = "ManagedClusterConditionAvailable";
constexpr std::string_view unreachable_taint = "cluster.open-cluster-management.io/unreachable";
constexpr std::string_view unavailable_taint = "cluster.open-cluster-management.io/unavailable";

inline bool is_outage(const Value& taint) {
  return taint["key"].text() == unreachable_taint || taint["key"].text() == unavailable_taint;
}

/// The condition and the taint take a write each, so either one counts.
inline bool is_in_outage(const Value& managed_cluster) {
  const Value& available = condition_of(managed_cluster, available_condition);
  return (available.is_map() && available["status"].text() != "True") ||
         std::ranges::any_of(managed_cluster["spec"]["taints"].items(), is_outage);
}

}  // namespace drover::fleet
