#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "cli/command.hpp"
#include "value/value.hpp"

// Printing as `argocd` does. All of it spells out control characters, since the text comes from a server.
namespace drover::cli::remote {

using Row = std::vector<std::string>;
using Table = std::vector<Row>;

void print_line(std::string_view text = {});
/// To standard error.
void print_aside(std::string_view text);
/// Text of several lines, each ending in a line break.
void print_lines(std::string_view text);
/// "Name:     value".
void print_field(std::string_view label, std::string_view value, size_t width = 20);
void print_table(const Table& table, size_t gap = 2);

/// False unless the format is JSON or YAML.
bool print_data(const Value& value, Format format);

/// How the items of one kind are listed.
struct Listing {
  Row header;
  std::function<Row(const Value&)> row;
  /// For `-o name` and the like. By default, the first column.
  std::function<std::string(const Value&)> name;
};

void print_list(const Value& items, Format format, const Listing& listing);

/// A list's strings, or `none`.
std::string joined(const Value& list, std::string_view separator = ",", std::string_view none = "");
std::string true_or_false(const Value& value);

/// The API writes some of its 64-bit numbers as strings.
int64_t seconds_in(const Value& value);
/// "2027-01-02 11:38:34 +0000 UTC", from RFC 3339.
std::string long_time(const Value& timestamp);
/// RFC 3339, from the seconds since 1970, or `never` for none.
std::string token_time(const Value& seconds, std::string_view never = "");
/// "1m5s", as Go writes it.
std::string duration_text(std::chrono::seconds duration);
/// "3d4h", as kubectl writes an age.
std::string age_text(std::chrono::seconds age);

}  // namespace drover::cli::remote
