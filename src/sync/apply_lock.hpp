#pragma once

#include <functional>
#include <string>

#include "kube/client.hpp"

namespace drover::sync {

/// Keeps two applies to one cluster apart, through the Lease kube-system/drover-apply.
///
/// The holder renews it, and stops working before it could expire. Others time it on their own clocks, so the lock of
/// a killed process comes free, and machines need not agree on the time.
class ApplyLock {
 public:
  explicit ApplyLock(kube::Client& client) : client_(client) {}

  /// True if it had to wait. Throws Error once the holder has shown that it lives, and `patience` has passed.
  net::Task<bool> acquire(Duration patience, std::function<void(const std::string& holder)> on_waiting);
  /// Runs the work and renews the lock. If the lock is lost, it cancels the work and throws Error.
  net::Task<> hold_during(net::Task<> work);
  /// Does nothing unless it is held. One that cannot be released expires.
  net::Task<> release();

 private:
  net::Task<bool> try_create();
  net::Task<> keep_renewing();
  net::Task<> finish(net::Task<> work, bool& finished);

  kube::Client& client_;
  std::string uid_;  ///< of the Lease, while it is held
  net::Instant safe_until_;
  net::Signal news_;
};

}  // namespace drover::sync
