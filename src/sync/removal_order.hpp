#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "sync/fleet_plan.hpp"

// `deletionOrder: Reverse` for the commands, which learn the step of an Application that goes from the inventory.
namespace drover::sync {

/// Gives each plan its `rollout_step`.
class RemovalOrder {
 public:
  explicit RemovalOrder(const fleet::Expansion& expansion);

  /// For an Application that is generated.
  int64_t step_of(const std::string& key) const;
  /// 0 unless its set deletes in reverse.
  int64_t of_removal(const Record& record) const;

 private:
  std::map<std::string, int64_t> steps_;
  std::set<std::string> reversed_;
};

/// One set's removals, the last step first.
using RemovalSteps = std::map<int64_t, std::vector<ClusterPlan>, std::greater<>>;

/// Moves the removals that go in order out of the plans. They are listed by their set's `owner_name`.
std::map<std::string, RemovalSteps> take_ordered_removals(std::vector<ClusterPlan>& plans);

}  // namespace drover::sync
