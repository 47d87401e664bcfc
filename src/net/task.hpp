#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace drover::net {
namespace detail {

template <class T>
struct Result {
  void return_value(T returned) { value.emplace(std::move(returned)); }
  T take() { return std::move(*value); }
  std::optional<T> value;
};

template <>
struct Result<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

/// A coroutine that starts when it is awaited. Destroying it cancels it, along with all that it is waiting for.
/// Reference arguments must outlive it, as they do when it is awaited in the expression that calls it.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::Result<T> {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> done) noexcept {
        return done.promise().caller;
      }
    };

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { failure = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr failure;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  /// Runs it up to its first wait, with nobody awaiting it.
  void start() { handle_.resume(); }

  bool await_ready() const noexcept { return handle_.done(); }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) noexcept {
    handle_.promise().caller = caller;
    return handle_;
  }
  T await_resume() {
    if (handle_.promise().failure) std::rethrow_exception(handle_.promise().failure);
    return handle_.promise().take();
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace drover::net
