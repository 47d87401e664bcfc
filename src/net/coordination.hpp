#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "base/sweeper.hpp"
#include "net/loop.hpp"
#include "net/task.hpp"

// How the tasks of one loop wait for each other.
namespace drover::net {

using Instant = std::chrono::steady_clock::time_point;

inline Instant now() {
  return std::chrono::steady_clock::now();
}

/// A condition variable. Waiters resume from the loop, never inside `notify`.
class Signal {
 public:
  /// Waits for the next notification, or until the deadline.
  Task<> wait(std::optional<Instant> deadline = {});
  /// False if the deadline came first.
  Task<bool> wait_until(std::function<bool()> condition, std::optional<Instant> deadline = {});
  void notify();
  void notify_one();

 private:
  struct Waiter;
  std::list<std::weak_ptr<Waiter>> waiters_;
  Sweeper sweeper_;
};

Task<> pause(Duration delay);

/// Owns running tasks, and cancels those that are left when it goes.
class Scope {
 public:
  Scope() = default;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  void spawn(Task<> task);
  /// Waits for all of them, then throws the first failure.
  Task<> join();

 private:
  Task<> supervise(Task<> task, std::list<std::optional<Task<>>>::iterator slot);

  Signal finished_;
  std::exception_ptr failure_;
  size_t running_ = 0;
  std::list<std::optional<Task<>>> ended_;
  std::list<std::optional<Task<>>> tasks_;
};

/// Runs `action(item)` for all items at once, and waits for every one even if some fail.
template <class Range, class Action>
Task<> for_each(Range& items, Action action) {
  Scope scope;
  for (auto& item : items) scope.spawn(action(item));
  co_await scope.join();
}

/// Runs both, ends as the first to end does, and cancels the other.
Task<> first_of(Task<> one, Task<> other);

class Semaphore {
 public:
  struct Release {
    void operator()(Semaphore* semaphore) const;
  };
  using Permit = std::unique_ptr<Semaphore, Release>;

  explicit Semaphore(size_t permits) : free_(permits) {}
  Task<Permit> acquire();

 private:
  size_t free_;
  Signal released_;
};

/// Closed for as long as anybody holds it.
class Barrier {
 public:
  /// It may outlive the barrier.
  using Hold = std::shared_ptr<void>;

  Hold hold();
  bool is_open() const { return state_->holds == 0; }
  /// `own` is a hold on this barrier, or null.
  bool is_open_but_for(const Hold& own) const { return state_->holds == (own ? 1 : 0); }
  /// Notified when it opens, and whenever a hold is taken.
  Signal& changes() { return state_->changes; }

 private:
  struct State {
    size_t holds = 0;
    Signal changes;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Lets callers who come together share one run of an action, such as a write of all their changes.
class Batcher {
 public:
  /// Ends as a run ends that began after this call.
  Task<> run(std::function<Task<>()> action);

 private:
  struct Round {
    bool finished = false;
    std::exception_ptr failure;
  };
  std::shared_ptr<Round> next_;
  Semaphore turn_{1};
};

/// The rounds of one task, which others ask for and wait on. Unlike a Batcher's, a round outlives those who asked.
class Rounds {
 public:
  /// For a round that begins after this call.
  void ask();
  Task<> ask_and_wait();
  /// Ends with the round that is under way, if there is one.
  Task<> await_current();
  size_t begun() const { return begun_; }
  size_t ended() const { return ended_; }

  // For the task itself.
  Task<> await_request(std::optional<Instant> deadline = {});
  void begin() { ++begun_; }
  void end();

 private:
  Task<> await_end_of(size_t round);

  size_t wanted_ = 0;
  size_t begun_ = 0;
  size_t ended_ = 0;
  Signal progress_;
};

/// Delays that double up to a limit, with jitter so that many clients do not return at once.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}
  Duration next();
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

/// Runs blocking work on another thread. The work goes on after a cancellation, so it must own what it uses.
template <class Work>
Task<std::invoke_result_t<Work>> offload(Work work) {
  struct State {
    std::optional<std::invoke_result_t<Work>> result;
    std::exception_ptr failure;
    Signal done;
  };
  const auto state = std::make_shared<State>();
  run_in_pool(
      [state, work = std::move(work)] {
        try {
          state->result.emplace(work());
        } catch (...) {
          state->failure = std::current_exception();
        }
      },
      [state] { state->done.notify(); });
  co_await state->done.wait();
  if (state->failure) std::rethrow_exception(state->failure);
  co_return std::move(*state->result);
}

template <class T>
Task<> discard(Task<T> task) {
  co_await task;
}

/// Lets offloaded work run tasks on the loop that made this.
class Bridge {
 public:
  /// Blocks until the task that `start` makes has ended.
  template <class T>
  T run(const std::function<Task<T>()>& start) const {
    const auto answer = std::make_shared<std::promise<T>>();
    post_([&start, answer] { spawn(fulfil(start, answer)); });
    return answer->get_future().get();
  }

 private:
  template <class T>
  static Task<> fulfil(const std::function<Task<T>()>& start, std::shared_ptr<std::promise<T>> answer) {
    try {
      T result = co_await start();
      answer->set_value(std::move(result));
    } catch (...) {
      answer->set_exception(std::current_exception());
    }
  }
  static void spawn(Task<> task);

  std::function<void(Callback)> post_ = mailbox();
};

}  // namespace drover::net
