#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "fleet/clearance.hpp"
#include "sync/fleet_plan.hpp"

// Holds, windows and dependencies, as the commands obey them.
namespace drover::sync {

/// For a plan that nobody asked for by hand.
fleet::Trigger trigger_of(const ApplicationPlan& plan);

/// What may stop one application's plan. It is judged when its turn comes, which for a saved plan is much later.
struct PlannedRestraints {
  fleet::Restraints declared;
  std::vector<fleet::Hold> stored;  ///< the holds that only the hub has
  std::set<std::string> unplanned;  ///< the dependencies that failed before they had a plan

  fleet::Restraints all() const;
};

/// By cluster and application.
using FleetRestraints = std::map<std::pair<std::string, std::string>, PlannedRestraints>;

/// For the plans that write. `stored` is what the live hub holds.
FleetRestraints plan_restraints(const fleet::Expansion& expansion, const fleet::HubObjects& stored,
                                const std::vector<ClusterPlan>& plans, Time now);
/// Takes the holds anew from what the hub holds now.
void renew_holds(FleetRestraints& restraints, const std::vector<ClusterPlan>& plans, const fleet::HubObjects& stored,
                 const std::string& hub_namespace, Time now);
/// Warnings for the plans that an apply would leave out just now.
Diagnostics forecast_deferrals(const FleetRestraints& restraints, const std::vector<ClusterPlan>& plans, Time now);

/// Lets each application of an apply through once it is cleared, after those that it depends on.
class ApplyGate {
 public:
  struct Options {
    FleetRestraints restraints;
    bool is_manual = false;
    Duration patience{};  ///< for a dependency
  };
  /// Applies a part, and answers its errors.
  using Apply = std::function<net::Task<std::string>(ClusterPlan part, bool has_waited)>;

  ApplyGate(Sessions& sessions, const std::vector<ClusterPlan>& plans, Options options);

  /// Answers the errors of `apply`, and why anything was left out.
  net::Task<std::string> pass(ClusterPlan part, Apply apply);
  /// To be told while `apply` runs.
  void note_success(const std::string& cluster, const std::string& application) {
    succeeded_.emplace(cluster, application);
  }

  Diagnostics diagnostics() const;

 private:
  using Name = FleetRestraints::key_type;

  net::Task<> apply_cleared(ClusterPlan part, const Apply& apply, bool has_waited, std::string& errors);
  net::Task<> apply_dependent(ClusterPlan part, const Apply& apply, std::string& errors);
  net::Task<std::string> await_dependency(const ClusterPlan& part, std::string key);
  fleet::Trigger trigger_for(const ApplicationPlan& plan) const;
  fleet::Clearance clear(const std::string& cluster, const ApplicationPlan& plan) const;

  Sessions& sessions_;
  Options options_;
  std::set<Name> pending_;
  std::set<Name> succeeded_;
  std::set<Name> failed_;
  std::map<Name, std::string> unready_;
  std::map<std::string, std::vector<Name>> deferred_;  ///< by reason
  net::Signal changed_;
};

}  // namespace drover::sync
