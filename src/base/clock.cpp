#include "base/clock.hpp"

#include <ctime>
#include <map>

#include <fmt/chrono.h>
#include <re2/re2.h>

namespace drover {

Time current_time() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

std::string format_time(Time time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(time.time_since_epoch().count()));
}

std::optional<Time> parse_time(std::string_view text) {
  static const RE2 fraction(R"(\.\d+)");
  std::string whole_seconds(text);
  RE2::Replace(&whole_seconds, fraction, "");
  std::tm fields{};
  const char* end = strptime(whole_seconds.c_str(), "%Y-%m-%dT%H:%M:%S%z", &fields);
  if (end == nullptr || *end != '\0') return std::nullopt;
  const auto offset = fields.tm_gmtoff;
  return Time(std::chrono::seconds(timegm(&fields) - offset));
}

std::optional<Duration> parse_duration(std::string_view text) {
  static const RE2 term(R"((\d{1,9}(?:\.\d*)?)(ms|s|m|h))");
  static const std::map<std::string, double> milliseconds{{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}};
  if (text == "0") return Duration::zero();
  re2::StringPiece rest(text);
  double total = 0;
  double number = 0;
  std::string unit;
  while (RE2::Consume(&rest, term, &number, &unit)) total += number * milliseconds.at(unit);
  if (text.empty() || !rest.empty()) return std::nullopt;
  return Duration(static_cast<Duration::rep>(total));
}

}  // namespace drover
