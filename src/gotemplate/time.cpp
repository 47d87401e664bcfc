#include "gotemplate/time.hpp"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

constexpr int64_t second = 1'000'000'000;
constexpr cctz::civil_second epoch(1970, 1, 1);
constexpr auto months = std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July",
                                                         "August", "September", "October", "November", "December"});
constexpr auto weekdays =
    std::to_array<std::string_view>({"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});

enum class Unit : uint8_t {
  Year,
  ShortYear,
  Month,
  Day,
  YearDay,
  Hour,
  Hour12,
  Minute,
  Second,  // numbers
  MonthName,
  Weekday,
  Noon,
  Zone,
  Offset,
  Fraction,
  Text,
};

struct Element {
  std::string_view spelling;
  Unit unit;
};

/// Longer spellings come before those that they start with.
constexpr Element elements[] = {
    {"January", Unit::MonthName}, {"Jan", Unit::MonthName},    {"Monday", Unit::Weekday}, {"Mon", Unit::Weekday},
    {"MST", Unit::Zone},          {"002", Unit::YearDay},      {"01", Unit::Month},       {"02", Unit::Day},
    {"03", Unit::Hour12},         {"04", Unit::Minute},        {"05", Unit::Second},      {"06", Unit::ShortYear},
    {"15", Unit::Hour},           {"1", Unit::Month},          {"2006", Unit::Year},      {"2", Unit::Day},
    {"__2", Unit::YearDay},       {"_2", Unit::Day},           {"3", Unit::Hour12},       {"4", Unit::Minute},
    {"5", Unit::Second},          {"PM", Unit::Noon},          {"pm", Unit::Noon},        {"-070000", Unit::Offset},
    {"-07:00:00", Unit::Offset},  {"-0700", Unit::Offset},     {"-07:00", Unit::Offset},  {"-07", Unit::Offset},
    {"Z070000", Unit::Offset},    {"Z07:00:00", Unit::Offset}, {"Z0700", Unit::Offset},   {"Z07:00", Unit::Offset},
    {"Z07", Unit::Offset},
};

Element take_element(std::string_view& layout) {
  Element found{layout.substr(0, 1), Unit::Text};
  const auto known =
      std::ranges::find_if(elements, [&](const Element& element) { return layout.starts_with(element.spelling); });
  if (known != std::end(elements)) {
    const bool in_word = (known->spelling == "Jan" || known->spelling == "Mon") && layout.size() > 3 &&
                         layout[3] >= 'a' && layout[3] <= 'z';
    if (!in_word && !layout.starts_with("_2006")) found = *known;
  } else if (layout.size() > 1 && (layout[0] == '.' || layout[0] == ',') && (layout[1] == '0' || layout[1] == '9')) {
    const size_t end = std::min(layout.find_first_not_of(layout[1], 1), layout.size());
    if (end == layout.size() || !is_ascii_digit(layout[end])) found = {layout.substr(0, end), Unit::Fraction};
  }
  layout.remove_prefix(found.spelling.size());
  return found;
}

std::string format_offset(int64_t offset, std::string_view spelling) {
  if (offset == 0 && spelling[0] == 'Z') return "Z";
  const int64_t size = std::abs(offset);
  const std::string all = fmt::format("{0}{1:02}{2}{3:02}{2}{4:02}", offset < 0 ? '-' : '+', size / 3600,
                                      contains(spelling, ":") ? ":" : "", size / 60 % 60, size % 60);
  return all.substr(0, spelling.size());
}

std::string without_trailing_zeros(std::string fraction) {
  const size_t last = fraction.find_last_not_of('0');
  return fraction.erase(last == 0 ? 0 : last + 1);
}

std::string format_element(const Moment& moment, const Element& element) {
  const cctz::civil_second civil = epoch + moment.seconds + moment.offset;
  const std::string_view spelling = element.spelling;
  const size_t name_length = spelling.size() == 3 ? 3 : std::string_view::npos;
  switch (element.unit) {
    case Unit::Text:
      return std::string(spelling);
    case Unit::MonthName:
      return std::string(month_name(civil.month()).substr(0, name_length));
    case Unit::Weekday:
      return std::string(weekday_name(weekday_of(moment)).substr(0, name_length));
    case Unit::Noon:
      return civil.hour() >= 12 ? std::string(spelling) : spelling == "PM" ? "AM" : "am";
    case Unit::Zone:
      return moment.zone.empty() ? format_offset(moment.offset, "-0700") : moment.zone;
    case Unit::Offset:
      return format_offset(moment.offset, spelling);
    case Unit::Fraction: {
      const std::string digits = fmt::format("{}{:09}", spelling[0], moment.nanoseconds).substr(0, spelling.size());
      return spelling[1] == '9' ? without_trailing_zeros(digits) : digits;
    }
    default:
      const std::array<int64_t, 9> numbers{civil.year(),
                                           civil.year() % 100,
                                           civil.month(),
                                           civil.day(),
                                           get_yearday(cctz::civil_day(civil)),
                                           civil.hour(),
                                           (civil.hour() + 11) % 12 + 1,
                                           civil.minute(),
                                           civil.second()};
      const int64_t number = numbers.at(static_cast<size_t>(element.unit));
      return spelling[0] == '_' ? fmt::format("{:{}}", number, spelling.size())
                                : fmt::format("{:0{}}", number, spelling.size());
  }
}

class MomentReader {
 public:
  explicit MomentReader(std::string_view text) : rest_(text) {}

  std::optional<Moment> read(std::string_view layout) {
    while (!layout.empty()) {
      const Element element = take_element(layout);
      if (element.spelling == " ") layout.remove_prefix(std::min(layout.find_first_not_of(' '), layout.size()));
      if (!read_element(element)) return std::nullopt;
      if (element.unit == Unit::Second && !layout.starts_with('.') && !layout.starts_with(',')) read_fraction();
    }
    if (noon_ >= 0) number(Unit::Hour) = number(Unit::Hour) % 12 + 12 * noon_;
    if (has(Unit::YearDay) && !apply_year_day()) return std::nullopt;
    const cctz::civil_second civil(number(Unit::Year), number(Unit::Month), number(Unit::Day), number(Unit::Hour),
                                   number(Unit::Minute), number(Unit::Second));
    const bool in_range = civil.month() == number(Unit::Month) && civil.day() == number(Unit::Day) &&
                          civil.hour() == number(Unit::Hour) && civil.minute() == number(Unit::Minute);
    if (!rest_.empty() || !in_range) return std::nullopt;
    moment_.seconds = civil - epoch - moment_.offset;
    return moment_;
  }

 private:
  int64_t& number(Unit unit) { return numbers_.at(static_cast<size_t>(unit)); }
  bool has(Unit unit) const { return seen_[static_cast<size_t>(unit)]; }

  /// False if the year has no such day, or the text names another.
  bool apply_year_day() {
    const cctz::civil_day day(number(Unit::Year), 1, number(Unit::YearDay));
    if (day.year() != number(Unit::Year) || (has(Unit::Day) && day.day() != number(Unit::Day)) ||
        ((has(Unit::Month) || has(Unit::MonthName)) && day.month() != number(Unit::Month))) {
      return false;
    }
    number(Unit::Month) = day.month();
    number(Unit::Day) = day.day();
    return true;
  }

  std::string_view take_while(size_t most, bool (*wanted)(char)) {
    const std::string_view taken =
        rest_.substr(0, std::min<size_t>(most, std::ranges::find_if_not(rest_, wanted) - rest_.begin()));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  /// The index of the name that comes next, in any case, or -1.
  int take_name(std::span<const std::string_view> names, size_t length = std::string_view::npos) {
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string_view name = names[i].substr(0, length);
      if (to_lower(rest_.substr(0, name.size())) != to_lower(name)) continue;
      rest_.remove_prefix(name.size());
      return static_cast<int>(i);
    }
    return -1;
  }

  bool take(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  size_t read_fraction() {
    if (rest_.size() < 2 || !is_ascii_digit(rest_[1]) || !(take(".") || take(","))) return 0;
    const std::string digits(take_while(rest_.size(), is_ascii_digit));
    moment_.nanoseconds = std::stoll((digits + "00000000").substr(0, 9));
    return digits.size();
  }

  bool read_offset(std::string_view spelling) {
    if (spelling[0] == 'Z' && take("Z")) return true;
    const bool west = take("-");
    if (!west && !take("+")) return false;
    spelling.remove_prefix(1);
    for (int64_t unit = 3600; !spelling.empty(); unit /= 60) {
      if (spelling[0] == ':' && !take(":")) return false;
      spelling.remove_prefix(spelling[0] == ':' ? 3 : 2);
      const std::string_view digits = take_while(2, is_ascii_digit);
      if (digits.size() != 2 || digits > (unit == 3600 ? "24" : "60")) return false;
      moment_.offset += *parse_integer(digits, 10) * (west ? -unit : unit);
    }
    if (moment_.offset != 0) moment_.zone.clear();
    return true;
  }

  bool read_number(const Element& element) {
    const size_t most = std::max<size_t>(element.spelling.size(), 2);
    if (element.spelling[0] == '_') take_while(most - 1, [](char c) { return c == ' '; });
    const std::string_view digits = take_while(most, is_ascii_digit);
    const bool fixed = element.spelling[0] == '0' || element.unit == Unit::Year;
    if (digits.size() < (fixed ? most : 1)) return false;
    const int64_t value = number(element.unit) = *parse_integer(digits, 10);
    if (element.unit == Unit::ShortYear) number(Unit::Year) = value + (value >= 69 ? 1900 : 2000);
    if (element.unit == Unit::Hour12) number(Unit::Hour) = value;
    return element.unit != Unit::Hour12 || value <= 12;
  }

  bool read_element(const Element& element) {
    seen_.set(static_cast<size_t>(element.unit));
    const size_t name_length = element.spelling.size() == 3 ? 3 : std::string_view::npos;
    switch (element.unit) {
      case Unit::Text:
        // Any number of spaces stands for any other.
        if (element.spelling != " ") return take(element.spelling);
        return rest_.empty() || !take_while(rest_.size(), [](char c) { return c == ' '; }).empty();
      case Unit::MonthName:
        return (number(Unit::Month) = take_name(months, name_length) + 1) > 0;
      case Unit::Weekday:
        return take_name(weekdays, name_length) >= 0;
      case Unit::Noon:
        return (noon_ = take_name(std::to_array<std::string_view>({"am", "pm"}))) >= 0;
      case Unit::Zone:
        return (moment_.zone = take_while(5, [](char c) { return c >= 'A' && c <= 'Z'; })).size() >= 3;
      case Unit::Offset:
        return read_offset(element.spelling);
      case Unit::Fraction:
        return read_fraction() == element.spelling.size() - 1 || element.spelling[1] == '9';
      default:
        return read_number(element);
    }
  }

  std::string_view rest_;
  Moment moment_;
  std::array<int64_t, 9> numbers_{0, 0, 1, 1, 1};
  std::bitset<static_cast<size_t>(Unit::Text) + 1> seen_;
  int64_t noon_ = -1;
};

std::string with_fraction(uint64_t amount, uint64_t unit) {
  return std::to_string(amount / unit) + without_trailing_zeros("." + std::to_string(unit + amount % unit).substr(1));
}

}  // namespace

Moment Moment::plus(int64_t duration) const {
  Moment later = *this;
  const int64_t fraction = nanoseconds + duration % second + second;
  later.seconds += duration / second + fraction / second - 1;
  later.nanoseconds = fraction % second;
  return later;
}

Moment Moment::in_zone(std::string_view name) const {
  // The name becomes a path below the database, so it may hold nothing that leads elsewhere.
  static const RE2 plain_name(R"([A-Z][\w+-]*(/[\w+-]+){0,2})");
  cctz::time_zone found;
  if (name != "Local" && name != "UTC" && RE2::FullMatch(name, plain_name))
    cctz::load_time_zone(std::string(name), &found);
  const auto local = found.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(seconds)));
  return {seconds, nanoseconds, local.offset, local.abbr};
}

std::string_view month_name(int month) {
  return months.at(month - 1);
}

std::string_view weekday_name(int weekday) {
  return weekdays.at(weekday);
}

int weekday_of(const Moment& moment) {
  return (static_cast<int>(get_weekday(cctz::civil_day(epoch + moment.seconds + moment.offset))) + 1) % 7;
}

std::string format_moment(const Moment& moment, std::string_view layout) {
  std::string text;
  while (!layout.empty()) text += format_element(moment, take_element(layout));
  return text;
}

std::optional<Moment> parse_moment(std::string_view text, std::string_view layout) {
  return MomentReader(text).read(layout);
}

std::string format_nanoseconds(int64_t duration) {
  const uint64_t size = duration < 0 ? 0 - static_cast<uint64_t>(duration) : duration;
  std::string text = duration < 0 ? "-" : "";
  if (size == 0) return "0s";
  if (size < 1000) return text + std::to_string(size) + "ns";
  if (size < 1'000'000) return text + with_fraction(size, 1000) + "µs";
  if (size < second) return text + with_fraction(size, 1'000'000) + "ms";
  const uint64_t minutes = size / (60 * second);
  if (minutes >= 60) text += fmt::format("{}h", minutes / 60);
  if (minutes > 0) text += fmt::format("{}m", minutes % 60);
  return text + with_fraction(size % (60 * second), second) + "s";
}

std::optional<int64_t> parse_nanoseconds(std::string_view text) {
  static const RE2 term(R"((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))");
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return 0;
  re2::StringPiece rest(text);
  long double total = 0;
  double number = 0;
  std::string unit;
  while (RE2::Consume(&rest, term, &number, &unit)) {
    const long double size = unit == "h"    ? 3600e9
                             : unit == "m"  ? 60e9
                             : unit == "s"  ? 1e9
                             : unit == "ms" ? 1e6
                             : unit == "ns" ? 1
                                            : 1e3;
    total += std::round(number * size);
  }
  if (text.empty() || !rest.empty() || total > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(negative ? -total : total);
}

}  // namespace drover::gotemplate
