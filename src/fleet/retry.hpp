#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "base/clock.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// On an Application: how long one sync may take, with its retries.
constexpr std::string_view timeout_annotation = "drover.io/sync-timeout";

/// How often, and how soon, a failed sync is tried again: the `retry` of a sync policy or of an operation.
struct Retry {
  int64_t limit = 0;  ///< negative for none
  Duration first = std::chrono::seconds(5);
  int64_t factor = 2;
  Duration longest = std::chrono::minutes(3);  ///< zero for none
  bool refresh = false;                        ///< a retry takes the newest revision

  /// Throws Error.
  static Retry parse(const Value& retry);

  bool allows(int64_t retry_number) const { return limit < 0 || retry_number <= limit; }
  /// Retries count from 1. It is never under a second.
  std::chrono::seconds delay_before(int64_t retry_number) const;
};

/// Go's syntax, or a bare number of seconds. Throws Error.
Duration parse_period(const Value& text);

}  // namespace drover::fleet
