#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Go's strconv package.
namespace drover::gotemplate {

/// With base 0, a prefix gives the base and underscores may part the digits.
std::optional<int64_t> parse_integer(std::string_view text, int base);
std::optional<double> parse_float(std::string_view text);

/// The inside of a quoted literal, with its escapes resolved.
std::optional<std::string> unescape(std::string_view text, char quote);
void append_quoted(std::string& out, std::string_view text, char quote = '"', bool ascii_only = false);

}  // namespace drover::gotemplate
