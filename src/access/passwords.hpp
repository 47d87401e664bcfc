#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "net/coordination.hpp"

namespace drover::access {

/// bcrypt reads no further.
constexpr size_t max_password_bytes = 72;

// Each takes some tens of milliseconds.
std::string hash_password(const std::string& password);
/// Takes as long if `hash` is empty, so that the time does not tell which accounts exist.
bool is_password(const std::string& password, const std::string& hash);

/// The caller must try again later.
class Throttled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Counts wrong passwords by where they come from, so that guessing shuts out only the guesser.
class Throttle {
 public:
  static constexpr int most_for_account = 5;
  static constexpr int most_for_origin = 50;
  static constexpr size_t most_remembered = 10'000;
  static constexpr std::chrono::seconds window{300};

  /// An IPv4 address, or the /64 of an IPv6 address, all of which one client may have.
  static std::string origin_of(const std::string& address);

  /// Zero if the attempt may go ahead.
  std::chrono::seconds wait_for(std::string_view origin, std::string_view account, Time now) const;
  void note_failure(std::string_view origin, std::string_view account, Time now);
  void note_success(std::string_view origin, std::string_view account);
  size_t size() const { return failures_.size(); }

 private:
  struct Failures {
    int count = 0;
    Time until;
  };
  std::map<Digest, Failures> failures_;
};

/// Hashes on other threads, two at a time, behind a queue of limited length.
class Passwords {
 public:
  /// Throws Throttled.
  net::Task<bool> check(std::string address, std::string account, std::string password, std::string hash);
  net::Task<std::string> hash(std::string password);

 private:
  Throttle throttle_;
  std::multiset<std::string> waiting_;  ///< each attempt's origin
  net::Semaphore turns_{2};
};

}  // namespace drover::access
