#pragma once

#include <functional>
#include <memory>

#include "base/clock.hpp"
#include "net/task.hpp"

// Each thread has an event loop. What is made on it stays on it, so tasks share data without locks.
namespace drover::net {

using Callback = std::function<void()>;

/// Calls back from the loop, after what is already due.
void defer(Callback callback);

/// `defer` for this thread's loop, for other threads to call.
std::function<void(Callback)> mailbox();

/// Runs `work` on a pool of threads, and then `done` on this thread's loop.
void run_in_pool(Callback work, Callback done);

/// Turns the loop until the condition holds.
void run_until(const std::function<bool()>& finished);

/// Blocks until the task ends. Not for use inside a task.
template <class T>
T run(Task<T> task) {
  task.start();
  run_until([&] { return task.await_ready(); });
  return task.await_resume();
}

/// As `run`, but SIGINT, SIGTERM or SIGHUP cancels the task. False if one did.
bool run_until_terminated(Task<> task);

/// Calls back for as long as it lives.
using Subscription = std::shared_ptr<void>;

[[nodiscard]] Subscription after(Duration delay, Callback callback);
/// Each time that the socket is ready. The socket stays the caller's.
[[nodiscard]] Subscription on_ready(int socket, bool read, bool write, std::function<void(bool writable)> callback);

}  // namespace drover::net
