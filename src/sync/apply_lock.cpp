#include "sync/apply_lock.hpp"

#include <unistd.h>

#include "kube/lease.hpp"
#include "sync/inventory.hpp"
#include "value/diagnostic.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;

// As Kubernetes' own leaders have them.
constexpr std::chrono::seconds lasts = 15s;
constexpr std::chrono::seconds trusted_for = 10s;
constexpr std::chrono::seconds renewed_every = 2s;

constexpr std::string_view lease_name = "drover-apply";

std::string lease_path(std::string_view name = lease_name) {
  return kube::leases().path(Inventory::home, name);
}

}  // namespace

net::Task<bool> ApplyLock::try_create() {
  const std::string holder = fmt::format("process {} on {}", getpid(), kube::host_name());
  safe_until_ = net::now() + trusted_for;
  try {
    uid_ = uid_of(co_await client_.create(lease_path(""), kube::lease_object(lease_name, holder, lasts)));
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw Error({}, "cannot take the lock that keeps applies apart: {}", error.what());
  }
  co_return !uid_.empty();
}

net::Task<bool> ApplyLock::acquire(Duration patience, std::function<void(const std::string& holder)> on_waiting) {
  if (co_await try_create()) co_return false;
  const net::Instant deadline = net::now() + patience;
  Value seen;
  net::Instant seen_since;
  for (net::Backoff backoff(50ms, 500ms);; co_await net::pause(backoff.next())) {
    const Value lease = co_await client_.find(lease_path());
    const Value& spec = lease["spec"];
    if (lease.is_null()) {
      if (co_await try_create()) co_return true;
    } else if (lease != seen) {
      if (uid_of(lease) != uid_of(seen)) {
        on_waiting(spec["holderIdentity"].string());
      } else if (net::now() >= deadline) {
        throw Error(Diagnostic{.message = fmt::format("another apply is at work there: {}, since {}",
                                                      spec["holderIdentity"].text(), spec["acquireTime"].text()),
                               .hint = "run this again once it has ended, or wait for it with --lock-timeout"});
      }
      seen = lease;
      seen_since = net::now();
    } else if (net::now() - seen_since > std::chrono::seconds(spec["leaseDurationSeconds"].integer(lasts.count()))) {
      // Each holder has a Lease of its own, so one that wakes up again cannot renew or release its successor's.
      co_await kube::remove_unrenewed(client_, lease);
    }
  }
}

net::Task<> ApplyLock::keep_renewing() {
  co_await net::pause(renewed_every);
  // On the shared connection, a renewal would queue behind all the writes.
  kube::Client client(client_.connection());
  for (;; co_await net::pause(renewed_every)) {
    const net::Instant sent = net::now();
    try {
      if (!co_await kube::renew_lease(client, lease_path(), uid_)) break;
      safe_until_ = sent + trusted_for;
    } catch (const std::exception&) {
      continue;
    }
  }
  safe_until_ = net::now();
  news_.notify();
}

net::Task<> ApplyLock::finish(net::Task<> work, bool& finished) {
  std::exception_ptr failure;
  try {
    co_await work;
  } catch (...) {
    failure = std::current_exception();
  }
  finished = true;
  news_.notify();
  if (failure) std::rethrow_exception(failure);
}

net::Task<> ApplyLock::hold_during(net::Task<> work) {
  bool finished = false;
  net::Scope renewing;
  net::Scope working;
  renewing.spawn(keep_renewing());
  working.spawn(finish(std::move(work), finished));
  while (!finished) {
    if (net::now() >= safe_until_) {
      throw Error(Diagnostic{.message = "the lock that keeps applies apart was lost, so this one has stopped",
                             .hint = "run it again"});
    }
    co_await news_.wait(safe_until_);
  }
  co_await working.join();
}

net::Task<> ApplyLock::release() {
  if (uid_.empty()) co_return;
  try {
    co_await client_.remove(lease_path(), uid_);
  } catch (const std::exception&) {
    co_return;
  }
  uid_.clear();
}

}  // namespace drover::sync
