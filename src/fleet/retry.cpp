#include "fleet/retry.hpp"

#include <algorithm>
#include <cmath>

#include "value/diagnostic.hpp"

namespace drover::fleet {

using namespace std::chrono_literals;

Duration parse_period(const Value& text) {
  const bool is_bare = text.text().find_first_not_of("0123456789") == std::string_view::npos;
  const std::optional<Duration> period = parse_duration(text.string() + (is_bare ? "s" : ""));
  if (period && *period >= 0s) return *period;
  throw Error(text.position(), "\"{}\" is not a duration, such as 30s or 5m", text.text());
}

Retry Retry::parse(const Value& retry) {
  const Value& backoff = retry["backoff"];
  Retry parsed{.limit = retry["limit"].integer(), .refresh = retry["refresh"].boolean()};
  parsed.factor = backoff["factor"].integer(parsed.factor);
  if (!backoff["duration"].text().empty()) parsed.first = parse_period(backoff["duration"]);
  if (!backoff["maxDuration"].text().empty()) parsed.longest = parse_period(backoff["maxDuration"]);
  return parsed;
}

std::chrono::seconds Retry::delay_before(int64_t retry_number) const {
  using Seconds = std::chrono::duration<double>;
  const double growth = std::pow(static_cast<double>(std::max<int64_t>(factor, 1)), retry_number - 1);
  const Seconds delay =
      std::min<Seconds>(Seconds(std::max<Duration>(first, 1s)) * growth, longest > 0s ? longest : 24h);
  return std::max(std::chrono::ceil<std::chrono::seconds>(delay), 1s);
}

}  // namespace drover::fleet
