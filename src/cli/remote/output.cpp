#include "cli/remote/output.hpp"

#include <array>
#include <charconv>
#include <cstdio>
#include <ctime>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/table.hpp"
#include "cli/terminal.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::cli::remote {
namespace {

std::string local_time(Time time, const char* pattern) {
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace

void print_line(std::string_view text) {
  print(printable(text) + "\n");
}

void print_aside(std::string_view text) {
  finish_output();
  std::fputs((printable(text) + "\n").c_str(), stderr);
}

void print_lines(std::string_view text) {
  if (text.empty()) return;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const std::string_view line : split(text, '\n')) print_line(line);
}

void print_field(std::string_view label, std::string_view value, size_t width) {
  print_line(fmt::format("{:{}}{}", label, width, value));
}

void print_table(const Table& table, size_t gap) {
  print(format_table(table, gap));
}

bool print_data(const Value& value, Format format) {
  // What `printable` makes of the other control characters that JSON allows is JSON too.
  if (format == Format::Json) print_lines(replace_all(to_json(value, "  "), "\x7F", "\\u007f"));
  if (format == Format::Yaml) print(to_yaml(value));
  return format == Format::Json || format == Format::Yaml;
}

void print_list(const Value& items, Format format, const Listing& listing) {
  if (print_data(items.is_list() ? items : Value::list(), format)) return;
  if (format != Format::Text && format != Format::Wide) {
    for (const Value& item : items.items()) print_line(listing.name ? listing.name(item) : listing.row(item).front());
    return;
  }
  Table table{listing.header};
  for (const Value& item : items.items()) table.push_back(listing.row(item));
  print_table(table);
}

std::string joined(const Value& list, std::string_view separator, std::string_view none) {
  std::string text;
  for (const Value& item : list.items()) text.append(&item == list.items().data() ? "" : separator).append(item.text());
  return list.empty() ? std::string(none) : text;
}

std::string true_or_false(const Value& value) {
  return value.boolean() ? "true" : "false";
}

int64_t seconds_in(const Value& value) {
  auto seconds = static_cast<int64_t>(value.number());
  std::from_chars(value.text().data(), value.text().data() + value.text().size(), seconds);
  return seconds;
}

std::string long_time(const Value& timestamp) {
  const std::optional<Time> time = parse_time(timestamp.text());
  return time ? local_time(*time, "%F %T %z %Z") : "<nil>";
}

std::string token_time(const Value& seconds, std::string_view never) {
  if (seconds_in(seconds) <= 0) return std::string(never);
  std::string text = local_time(Time(std::chrono::seconds(seconds_in(seconds))), "%FT%T%z");
  return text.ends_with("+0000") ? text.replace(text.size() - 5, 5, "Z") : text.insert(text.size() - 2, ":");
}

std::string duration_text(std::chrono::seconds duration) {
  const int64_t seconds = duration.count();
  if (seconds < 60) return fmt::format("{}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{}s", seconds / 60, seconds % 60);
  return fmt::format("{}h{}m{}s", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string age_text(std::chrono::seconds age) {
  struct Unit {
    char letter;
    int64_t seconds;
    int64_t used_from;  ///< of itself
    int64_t exact_below;
  };
  static constexpr std::array<Unit, 5> units{
      {{'y', 31'536'000, 2, 8}, {'d', 86'400, 2, 8}, {'h', 3600, 3, 8}, {'m', 60, 2, 10}, {'s', 1, 1, 0}}};
  for (size_t i = 0; i < units.size(); ++i) {
    const int64_t count = age.count() / units[i].seconds;
    if (count < units[i].used_from) continue;
    const int64_t rest = count < units[i].exact_below ? age.count() % units[i].seconds / units[i + 1].seconds : 0;
    return fmt::format("{}{}", count, units[i].letter) +
           (rest == 0 ? "" : fmt::format("{}{}", rest, units[i + 1].letter));
  }
  return "0s";
}

}  // namespace drover::cli::remote
