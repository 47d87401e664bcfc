#include "fleet/cron.hpp"

#include <charconv>

#include <cctz/time_zone.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet {
namespace {

namespace chrono = std::chrono;

std::optional<int> to_number(std::string_view text) {
  int number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

std::shared_ptr<const cctz::time_zone> load_zone(std::string_view name, Position position) {
  // The name becomes a path below the database. The machine's own zone would differ between the two drivers.
  static const RE2 plain_name(R"([A-Z][\w+-]*(/[\w+-]+){0,2})");
  auto zone = std::make_shared<cctz::time_zone>();
  if (!name.empty() && !(RE2::FullMatch(name, plain_name) && cctz::load_time_zone(std::string(name), zone.get())))
    throw Error(position, "\"{}\" is not a time zone such as Europe/Oslo", name);
  return zone;
}

}  // namespace

struct Cron::Unit {
  std::string_view noun;
  int least;
  int most;
  std::string_view names;  ///< three letters each, from `least` on

  std::optional<int> read(std::string_view word) const {
    const size_t at = word.size() == 3 ? names.find(to_lower(word)) : std::string_view::npos;
    const auto number =
        at != std::string_view::npos && at % 4 == 0 ? least + static_cast<int>(at / 4) : to_number(word);
    return number && *number >= least && *number <= most ? number : std::nullopt;
  }
};

Cron::Field Cron::parse_field(std::string_view text, const Unit& unit, Position position) {
  Field field;
  for (const std::string_view term : split(text, ',')) {
    const std::vector<std::string_view> parts = split(term, '/');
    const std::vector<std::string_view> ends = split(parts.front(), '-');
    const bool is_star = parts.front() == "*" || parts.front() == "?";
    const std::optional<int> step = parts.size() == 1 ? 1 : to_number(parts.back());
    const std::optional<int> first = is_star ? unit.least : unit.read(ends.front());
    const bool is_open = is_star || (ends.size() == 1 && parts.size() == 2);
    const std::optional<int> last = is_open ? unit.most : unit.read(ends.back());
    if (parts.size() > 2 || ends.size() > 2 || !step || *step < 1 || !first || !last || *first > *last)
      throw Error(position, "\"{}\" does not give {}, which go from {} to {}", term, unit.noun, unit.least, unit.most);
    for (int64_t value = *first; value <= *last; value += *step) field.values.set(value);
    field.is_any = field.is_any || (is_star && *step == 1);
  }
  return field;
}

Cron::Cron(const Value& schedule, const Value& zone) : zone_(load_zone(zone.text(), zone.position())) {
  const Position position = schedule.position();
  const std::string text = replace_all(schedule.text(), "\t", " ");
  std::vector<std::string_view> words = split(trim(text), ' ');
  std::erase(words, "");
  if (!words.empty() && (words[0].starts_with("TZ=") || words[0].starts_with("CRON_TZ="))) {
    zone_ = load_zone(words[0].substr(words[0].find('=') + 1), position);
    words.erase(words.begin());
  }
  if (words.size() != 5)
    throw Error(position, "a schedule has five fields: minute, hour, day, month and weekday, as in \"0 22 * * 1-5\"");
  minutes_ = parse_field(words[0], {"minutes", 0, 59}, position);
  hours_ = parse_field(words[1], {"hours", 0, 23}, position);
  days_ = parse_field(words[2], {"days", 1, 31}, position);
  months_ = parse_field(words[3], {"months", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"}, position);
  weekdays_ = parse_field(words[4], {"weekdays", 0, 6, "sun mon tue wed thu fri sat"}, position);

  // This is what ends the search in `nearest`.
  constexpr chrono::sys_days leap_year = chrono::year(2000) / 1 / 1;
  for (int day = 0; day < 366; ++day) {
    if (falls_on(leap_year + chrono::days(day))) return;
  }
  throw Error(position, "this schedule names a day that never comes");
}

bool Cron::falls_on(chrono::sys_days day) const {
  const chrono::year_month_day date(day);
  const bool by_date = days_.values[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_.values[chrono::weekday(day).c_encoding()];
  // Where both are given, cron takes either.
  return months_.values[static_cast<unsigned>(date.month())] &&
         (days_.is_any || weekdays_.is_any ? by_date && by_weekday : by_date || by_weekday);
}

Time Cron::nearest(Time time, int direction) const {
  const auto in_order = [&](int index, int count) { return direction > 0 ? index : count - 1 - index; };
  // No change of the clocks moves a time by more than two hours.
  const cctz::civil_hour bound = cctz::civil_hour(cctz::convert(time, *zone_)) - int64_t{2} * direction;
  for (cctz::civil_day day(bound);; day += direction) {
    if (!falls_on(chrono::sys_days(chrono::days(day - cctz::civil_day())))) continue;
    for (int h = 0; h < 24; ++h) {
      const cctz::civil_hour hour = cctz::civil_hour(day) + in_order(h, 24);
      if (!hours_.values[hour.hour()] || (direction > 0 ? hour < bound : hour > bound)) continue;
      for (int m = 0; m < 60; ++m) {
        if (!minutes_.values[in_order(m, 60)]) continue;
        // A time that the clocks skip comes when they jump, and one that they repeat comes the first time.
        const Time found = cctz::convert(cctz::civil_second(cctz::civil_minute(hour) + in_order(m, 60)), *zone_);
        if (direction > 0 ? found > time : found <= time) return found;
      }
    }
  }
}

}  // namespace drover::fleet
