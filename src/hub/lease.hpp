#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/files.hpp"
#include "kube/client.hpp"

// How a replica keeps its own Lease, and knows that it still has it.
namespace drover::hub {

/// A reading of two clocks. The usual steady one stands still while the machine is suspended. The time since boot does
/// not, but may while a virtual machine is paused, after which only the wall clock is put right.
struct Moment {
  Duration since_boot{};
  Duration wall{};

  static Moment now();
};

/// For how much longer a replica may write whose last renewal was sent at `renewed`. It stops after two thirds of the
/// lease, which leaves the rest to writes that are on their way.
Duration time_left(Moment renewed, Moment now, Duration lease);

/// The time for which one Lease holds. Once it is over it stays over. It is safe on any thread.
class Term {
 public:
  Term(Duration lease, Moment began) : lease_(lease), renewed_(began) {}

  Duration lease() const { return lease_; }
  bool is_over();
  void extend(Moment sent);
  void end();
  /// The loop that works under the Lease says that it still turns.
  void attend();
  bool is_attended();

  /// For kube::Client::fence.
  static std::function<Duration(const net::Request&)> fence(std::shared_ptr<Term> term);

 private:
  const Duration lease_;
  std::mutex mutex_;
  Moment renewed_;
  net::Instant attended_ = net::now();
  bool is_over_ = false;
};

/// Renews a Lease on a thread and a connection of its own, so that a busy controller does not lose it.
class Renewer {
 public:
  Renewer(kube::Connection hub, const Value& lease, std::shared_ptr<Term> term);
  Renewer(const Renewer&) = delete;
  Renewer& operator=(const Renewer&) = delete;
  /// Ends the term. If that had still held, it deletes the Lease, for which it blocks two seconds at most.
  ~Renewer();

 private:
  net::Task<> run(kube::Connection hub);
  net::Task<> keep_renewing(kube::Client& client);
  net::Task<> give_up(kube::Client& client, bool& is_done);

  const std::string path_;
  const std::string uid_;
  const std::shared_ptr<Term> term_;
  bool is_stopping_ = false;  ///< the thread's, as is the signal
  net::Signal changed_;
  std::function<void(net::Callback)> post_;
  std::thread thread_;
};

/// A lock on a file, which the kernel drops when the process dies and keeps while it is paused. It lets a successor on
/// the same machine take over without waiting for the Lease to expire. Where the file cannot be written, it does
/// nothing.
class Presence {
 public:
  Presence(const std::filesystem::path& file, std::string_view holder);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence();

  /// True only if this very holder had the file on this machine, and has let go of it.
  static bool has_ended(const std::filesystem::path& file, std::string_view holder);

 private:
  Descriptor file_;
};

}  // namespace drover::hub
