#pragma once

#include <optional>
#include <string>

#include "hub/cluster_pool.hpp"

namespace drover::hub {

/// Says in `status.health.message` why an Application is not healthy.
///
/// No watch reports on Pods, so it asks the cluster, ever more rarely. It waits at first for what is only
/// progressing, so that a healthy rollout costs no request.
class HealthExplainer {
 public:
  /// The status with that message. `cluster` is null if it cannot be asked.
  net::Task<Value> explain(ClusterLink* cluster, Value status);
  /// Puts off a look that is due.
  void postpone();
  /// When it would ask again.
  std::optional<net::Instant> next_look() const { return next_look_; }

 private:
  bool is_due() const { return next_look_ && *next_look_ <= net::now(); }
  void put_off();
  /// Moves the look to its turn among the cluster's, unless it has had one.
  void queue_at(ClusterLink& cluster);

  Value subject_;  ///< the object that the cause is sought for, and its health
  std::string cause_;
  std::optional<net::Instant> next_look_;
  bool has_turn_ = false;
  net::Backoff looks_{std::chrono::seconds(3), std::chrono::minutes(1)};
};

}  // namespace drover::hub
