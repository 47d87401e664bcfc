#include "net/loop.hpp"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <set>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace drover::net {
namespace {

namespace asio = boost::asio;
using ErrorCode = boost::system::error_code;

const std::shared_ptr<asio::io_context>& loop() {
  thread_local const auto context = std::make_shared<asio::io_context>(1);
  return context;
}

/// Asio may already have queued a completion when its source is destroyed, so handlers check that it still lives.
template <class Waitable>
Subscription call_once_ready(const std::shared_ptr<Waitable>& source, Callback callback) {
  source->async_wait([alive = std::weak_ptr(source), callback = std::move(callback)](ErrorCode error, auto...) {
    if (!error && !alive.expired()) callback();
  });
  return source;
}

class SocketWatch : public std::enable_shared_from_this<SocketWatch> {
 public:
  SocketWatch(int socket, std::function<void(bool)> callback)
      : socket_(*loop(), socket), callback_(std::move(callback)) {}
  SocketWatch(const SocketWatch&) = delete;
  SocketWatch& operator=(const SocketWatch&) = delete;
  ~SocketWatch() { socket_.release(); }

  void wait(bool write) {
    socket_.async_wait(write ? asio::posix::descriptor_base::wait_write : asio::posix::descriptor_base::wait_read,
                       [alive = weak_from_this(), write](ErrorCode) {
                         if (alive.expired()) return;
                         // A copy, since the callback may end the subscription.
                         const auto callback = alive.lock()->callback_;
                         callback(write);
                         if (const auto watch = alive.lock()) watch->wait(write);
                       });
  }

 private:
  asio::posix::stream_descriptor socket_;
  std::function<void(bool)> callback_;
};

/// Gives work to the first thread that is free. Asio's pool takes turns, and the allocator keeps memory for each
/// thread.
class Pool {
 public:
  void post(Callback work) {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
    if (!idle_.empty()) {
      wakes_[idle_.extract(idle_.begin()).value()].notify_one();
    } else if (wakes_.size() < most_threads_) {
      wakes_.emplace_back();
      std::thread(&Pool::serve, this, wakes_.size() - 1).detach();
    }
  }

 private:
  void serve(size_t number) {
    for (std::unique_lock lock(mutex_);; lock.lock()) {
      while (queue_.empty()) {
        idle_.insert(number);
        wakes_[number].wait(lock);
      }
      idle_.erase(number);
      Callback work = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      std::exchange(work, nullptr)();
    }
  }

  /// More than there are cores, as much of the work waits for Git.
  const size_t most_threads_ = std::thread::hardware_concurrency() * 4 + 8;
  std::mutex mutex_;
  std::deque<Callback> queue_;
  std::deque<std::condition_variable> wakes_;
  std::set<size_t> idle_;
};

}  // namespace

void defer(Callback callback) {
  asio::post(*loop(), std::move(callback));
}

std::function<void(Callback)> mailbox() {
  return [home = loop()](Callback callback) { asio::post(*home, std::move(callback)); };
}

void run_in_pool(Callback work, Callback done) {
  // Never destroyed, so a stuck fetch cannot block an exit.
  static auto* const pool = new Pool;
  pool->post([reply = mailbox(), work = std::move(work), done = std::move(done)]() mutable {
    std::exchange(work, nullptr)();
    reply(std::move(done));
  });
}

void run_until(const std::function<bool()>& finished) {
  loop()->restart();
  const auto keep_waiting = asio::make_work_guard(*loop());
  while (!finished()) loop()->run_one();
}

Subscription after(Duration delay, Callback callback) {
  return call_once_ready(std::make_shared<asio::steady_timer>(*loop(), delay), std::move(callback));
}

Subscription on_ready(int socket, bool read, bool write, std::function<void(bool)> callback) {
  auto watch = std::make_shared<SocketWatch>(socket, std::move(callback));
  if (read) watch->wait(false);
  if (write) watch->wait(true);
  return watch;
}

bool run_until_terminated(Task<> task) {
  bool terminated = false;
  const Subscription signals =
      call_once_ready(std::make_shared<asio::signal_set>(*loop(), SIGINT, SIGTERM, SIGHUP), [&] { terminated = true; });
  Task<> running = std::move(task);
  running.start();
  run_until([&] { return terminated || running.await_ready(); });
  if (!terminated) running.await_resume();
  return !terminated;
}

}  // namespace drover::net
