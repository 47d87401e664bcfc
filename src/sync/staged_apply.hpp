#pragma once

#include <list>
#include <map>
#include <string>
#include <vector>

#include "sync/apply_gate.hpp"
#include "sync/fleet_apply.hpp"
#include "sync/removal_order.hpp"

namespace drover::sync {

/// A staged set's part of a plan. Its steps name Applications by key.
struct PlannedRollout {
  struct Member {
    std::string cluster;  ///< as its ClusterPlan names it
    std::string problem;  ///< why it could not be planned, if so
    bool is_offline = false;
    std::vector<std::pair<kube::Resource, ObjectId>> watched;  ///< its objects that have a health
  };

  std::string set;
  fleet::Rollout rollout;
  std::map<std::string, Member> members;  ///< without those on clusters that the run leaves out
};

/// For the sets that go in steps and have something to write.
std::vector<PlannedRollout> plan_rollouts(const fleet::Expansion& expansion, const std::vector<ClusterPlan>& plans);

/// Applies a fleet's plan, with the Applications of staged sets in the order that `fleet::decide` releases them.
class StagedApplier {
 public:
  struct Manner {
    bool is_approved = false;  ///< a run on part of the fleet then counts as a person's sync
    bool is_partial = false;
    bool is_manual = false;
    FleetRestraints restraints;
  };

  StagedApplier(Sessions& sessions, std::vector<ClusterPlan> plans, std::vector<PlannedRollout> rollouts,
                FleetApplyOptions options, Manner manner);

  net::Task<> run();
  /// For after `run` has been cancelled.
  net::Task<> release_locks();
  Diagnostics diagnostics() const;

 private:
  class Driver;

  /// Answers the errors.
  net::Task<std::string> apply_part(ClusterPlan part, PlanAge age);
  net::Task<std::string> apply_cleared(ClusterPlan part, PlanAge age);
  net::Task<> remove_in_order(std::string set, RemovalSteps steps);
  /// Unsets `is_clear` if something stays.
  net::Task<> remove_part(ClusterPlan part, bool& is_clear);

  Sessions& sessions_;
  std::vector<ClusterPlan> plans_;
  std::vector<PlannedRollout> rollouts_;
  FleetApplyOptions options_;
  Manner manner_;
  ApplyGate gate_;
  /// By cluster: its parts take its lock one after the other.
  std::map<std::string, net::Semaphore> turns_;
  std::list<FleetApplier> appliers_;
  Diagnostics diagnostics_;
};

}  // namespace drover::sync
