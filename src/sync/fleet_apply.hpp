#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sync/apply_lock.hpp"
#include "sync/fleet_plan.hpp"

namespace drover::sync {

/// How much may have happened since a plan was made, and so how much is verified before it is applied.
enum class PlanAge : uint8_t {
  Fresh,     ///< its preconditions, if another apply has come between
  Reviewed,  ///< its preconditions
  Saved,     ///< also the cluster's identity, and each object again as it is written
};

struct FleetApplyOptions {
  PlanAge age = PlanAge::Fresh;
  Duration patience{};       ///< for a wave's health, or for a deletion
  Duration lock_patience{};  ///< for another apply that is at work
  std::function<void(const std::string& cluster, const Step&)> on_written = [](const auto&, const auto&) {};
  std::function<void(const std::string& cluster, const std::string& reason)> on_waiting = [](const auto&, const auto&) {
  };
  /// Told of each application whose plan was carried out in full.
  std::function<void(const std::string& cluster, const std::string& application)> on_success = [](const auto&,
                                                                                                  const auto&) {};
};

/// Applies a fleet's plan to all its clusters at once, each under its lock. One that fails does not stop the others,
/// and one with nothing to do gets no request.
class FleetApplier {
 public:
  /// Applications with errors are left out.
  FleetApplier(Sessions& sessions, std::vector<ClusterPlan> plans, FleetApplyOptions options);

  net::Task<> run();
  /// For after `run` has been cancelled.
  net::Task<> release_locks();

  const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  using Results = std::map<std::string, std::optional<Record>>;

  net::Task<> visit(ClusterPlan& cluster);
  net::Task<bool> verify(Session& session, ClusterPlan& cluster);
  net::Task<> apply_locked(Session& session, ClusterPlan& cluster, bool waited);
  net::Task<> apply_one(Session& session, const ClusterPlan& cluster, const ApplicationPlan& plan, Results& results);

  Sessions& sessions_;
  std::vector<ClusterPlan> plans_;
  FleetApplyOptions options_;
  std::list<ApplyLock> locks_;
  Diagnostics diagnostics_;
};

/// Whether applying the plan would do anything, were it approved.
bool has_work(const ApplicationPlan& plan);

}  // namespace drover::sync
