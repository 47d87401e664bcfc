#include "net/coordination.hpp"

#include <algorithm>
#include <random>

namespace drover::net {
namespace {

Task<> note_end(Task<> task, std::optional<std::exception_ptr>& first_end, Signal& ended) {
  std::exception_ptr failure;
  try {
    co_await task;
  } catch (...) {
    failure = std::current_exception();
  }
  if (!first_end) first_end = failure;
  ended.notify();
}

}  // namespace

/// Owned by the waiting task alone, so a cancelled task is never resumed.
struct Signal::Waiter : std::suspend_always {
  std::coroutine_handle<> task;
  bool woken = false;

  void await_suspend(std::coroutine_handle<> waiting) { task = waiting; }

  static bool wake(const std::weak_ptr<Waiter>& weak) {
    if (weak.expired() || std::exchange(weak.lock()->woken, true)) return false;
    defer([weak] {
      if (weak.expired()) return;
      const std::coroutine_handle<> waiting = weak.lock()->task;
      waiting.resume();
    });
    return true;
  }
};

Task<> Signal::wait(std::optional<Instant> deadline) {
  sweeper_.sweep(waiters_, [](const auto& waiter) { return waiter.expired(); });
  const auto waiter = std::make_shared<Waiter>();
  waiters_.push_back(waiter);
  Subscription timer;
  if (deadline) {
    timer = after(std::chrono::ceil<Duration>(*deadline - now()), [weak = waiters_.back()] { Waiter::wake(weak); });
  }
  co_await *waiter;
}

Task<bool> Signal::wait_until(std::function<bool()> condition, std::optional<Instant> deadline) {
  while (!condition()) {
    if (deadline && now() >= *deadline) co_return false;
    co_await wait(deadline);
  }
  co_return true;
}

void Signal::notify() {
  for (const auto& waiter : std::exchange(waiters_, {})) Waiter::wake(waiter);
}

void Signal::notify_one() {
  for (bool woke = false; !woke && !waiters_.empty(); waiters_.pop_front()) woke = Waiter::wake(waiters_.front());
}

Task<> pause(Duration delay) {
  Signal never;
  co_await never.wait(now() + delay);
}

void Scope::spawn(Task<> task) {
  ended_.clear();
  ++running_;
  const auto slot = tasks_.emplace(tasks_.end());
  slot->emplace(supervise(std::move(task), slot)).start();
}

Task<> Scope::supervise(Task<> task, std::list<std::optional<Task<>>>::iterator slot) {
  try {
    co_await Task<>(std::move(task));
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
  // A running coroutine cannot free itself, so the next spawn does.
  ended_.splice(ended_.end(), tasks_, slot);
  if (--running_ == 0) finished_.notify();
}

Task<> Scope::join() {
  while (running_ > 0) co_await finished_.wait();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

Task<> first_of(Task<> one, Task<> other) {
  std::optional<std::exception_ptr> first_end;
  Signal ended;
  Scope both;
  both.spawn(note_end(std::move(one), first_end, ended));
  both.spawn(note_end(std::move(other), first_end, ended));
  co_await ended.wait_until([&] { return first_end.has_value(); });
  if (*first_end) std::rethrow_exception(*first_end);
}

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  ++semaphore->free_;
  semaphore->released_.notify_one();
}

Task<Semaphore::Permit> Semaphore::acquire() {
  // A waiter that is cancelled just after being woken passes its turn on.
  const auto pass_on = [](Semaphore* semaphore) {
    if (semaphore->free_ > 0) semaphore->released_.notify_one();
  };
  const std::unique_ptr<Semaphore, decltype(pass_on)> leaving(this, pass_on);
  while (free_ == 0) co_await released_.wait();
  --free_;
  co_return Permit(this);
}

Barrier::Hold Barrier::hold() {
  ++state_->holds;
  state_->changes.notify();
  return {state_.get(), [state = state_](void*) {
            if (--state->holds == 0) state->changes.notify();
          }};
}

Task<> Batcher::run(std::function<Task<>()> action) {
  if (!next_) next_ = std::make_shared<Round>();
  const std::shared_ptr<Round> round = next_;
  const Semaphore::Permit turn = co_await turn_.acquire();
  if (!round->finished) {
    co_await pause(Duration::zero());  // lets those join who are ready in this turn of the loop
    if (next_ == round) next_.reset();
    try {
      co_await action();
    } catch (...) {
      round->failure = std::current_exception();
    }
    round->finished = true;
  }
  if (round->failure) std::rethrow_exception(round->failure);
}

void Rounds::ask() {
  wanted_ = begun_ + 1;
  progress_.notify();
}

Task<> Rounds::ask_and_wait() {
  ask();
  co_await await_end_of(wanted_);
}

Task<> Rounds::await_current() {
  co_await await_end_of(begun_);
}

Task<> Rounds::await_end_of(size_t round) {
  co_await progress_.wait_until([&] { return ended_ >= round; });
}

Task<> Rounds::await_request(std::optional<Instant> deadline) {
  co_await progress_.wait_until([this] { return wanted_ > begun_; }, deadline);
}

void Rounds::end() {
  ended_ = begun_;
  progress_.notify();
}

void Bridge::spawn(Task<> task) {
  thread_local Scope tasks;
  tasks.spawn(std::move(task));
}

Duration Backoff::next() {
  thread_local std::minstd_rand random(std::random_device{}());
  const Duration delay = std::exchange(next_, std::min(next_ * 2, longest_));
  return delay + Duration(random() % (delay.count() / 4 + 1));
}

}  // namespace drover::net
