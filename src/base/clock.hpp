#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace drover {

using Time = std::chrono::sys_seconds;
using Duration = std::chrono::milliseconds;

/// For the drivers only: decisions take the time as an argument.
Time current_time();

/// RFC 3339 in UTC, as Kubernetes writes it.
std::string format_time(Time time);
std::optional<Time> parse_time(std::string_view text);

/// Go's syntax: "90s", "1h30m", "0.5s".
std::optional<Duration> parse_duration(std::string_view text);

}  // namespace drover
