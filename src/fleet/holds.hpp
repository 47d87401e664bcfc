#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "fleet/clusters.hpp"
#include "fleet/hub_objects.hpp"

// A hold stops what drover would do of its own accord, so that a rollback or an emergency edit stays.
namespace drover::fleet {

constexpr std::string_view hold_annotation = "drover.io/hold";
constexpr std::string_view hold_until_annotation = "drover.io/hold-until";
/// The ConfigMap in the hub namespace that carries the fleet's hold.
constexpr std::string_view fleet_hold_carrier = "argocd-cm";

struct Hold {
  std::string subject;  ///< "Application shop", "cluster oslo" or "the fleet"
  std::string reason;
  std::optional<Time> until;  ///< none also for an expiry that cannot be read

  bool is_in_force(Time now) const { return !until || now < *until; }
  /// "cluster oslo is on hold until 2027-01-02T15:00:00Z: moving racks".
  std::string describe() const;

  friend bool operator==(const Hold&, const Hold&) = default;
};

/// The hold in force on an Application, a ManagedCluster, a cluster Secret or the fleet's ConfigMap.
std::optional<Hold> hold_on(const Value& object, Time now);
/// The ManagedClusters and Secrets of a cluster, as `hub` has them now.
std::vector<Value> carriers_of(const Cluster& cluster, const HubObjects& hub);
/// All in force on an Application, its own first. `cluster` is null if its destination names none.
std::vector<Hold> holds_over(const Value& application, const Cluster* cluster, const HubObjects& hub,
                             std::string_view hub_namespace, Time now);

/// Reports an expiry that cannot be read or has no hold, and a hold on an object that cannot carry one.
Diagnostics check_hold(const Value& object);

/// Merge patches for the object that carries a hold.
Value hold_patch(std::string_view reason, std::optional<Time> until);
Value release_patch();

}  // namespace drover::fleet
