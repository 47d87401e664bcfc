#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Go's time package. The local zone is UTC, so that a render is the same on every machine.
namespace drover::gotemplate {

struct Moment {
  int64_t seconds = -62135596800;  ///< since 1970; Go's zero time is in the year 1
  int64_t nanoseconds = 0;
  int64_t offset = 0;  ///< seconds east of UTC
  std::string zone = "UTC";

  Moment plus(int64_t duration) const;
  /// In a zone of the IANA database, or in UTC if it has none of that name.
  Moment in_zone(std::string_view name) const;
};

std::string_view month_name(int month);
/// Sunday is 0.
std::string_view weekday_name(int weekday);
int weekday_of(const Moment& moment);

/// Layouts are written as the moment "Mon Jan 2 15:04:05 MST 2006".
std::string format_moment(const Moment& moment, std::string_view layout);
std::optional<Moment> parse_moment(std::string_view text, std::string_view layout);

std::string format_nanoseconds(int64_t duration);
std::optional<int64_t> parse_nanoseconds(std::string_view text);

}  // namespace drover::gotemplate
