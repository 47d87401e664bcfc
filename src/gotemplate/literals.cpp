#include "gotemplate/literals.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

constexpr std::string_view escape_letters = "abfnrtv\\";
constexpr std::string_view escaped_bytes = "\a\b\f\n\r\t\v\\";

template <class Number, class Style>
std::optional<Number> parse_whole(std::string_view text, Style style) {
  Number number{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number, style);
  if (problem != std::errc() || end != text.data() + text.size() || text.starts_with('-')) return std::nullopt;
  return number;
}

/// Removes the sign, and answers whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text, int base) {
  const bool negative = take_sign(text);
  std::string packed;
  if (base == 0) {
    if (text.starts_with('_') || text.ends_with('_') || contains(text, "__")) return std::nullopt;
    base = 10;
    if (text.size() > 1 && text[0] == '0') {
      const size_t prefix = std::string_view("xXbBoO").find(text[1]);
      base = prefix < 2 ? 16 : prefix < 4 ? 2 : 8;
      text.remove_prefix(prefix == std::string_view::npos ? 1 : 2);
    }
    if (contains(text, "_")) text = packed = replace_all(text, "_", "");
  }
  const auto size = parse_whole<uint64_t>(text, base);
  if (!size || *size > uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - *size : *size);
}

std::optional<double> parse_float(std::string_view text) {
  if (contains(text, "_")) {
    if (text.starts_with('_') || text.ends_with('_') || contains(text, "__")) return std::nullopt;
    return parse_float(replace_all(text, "_", ""));
  }
  const bool negative = take_sign(text);
  const bool hex =
      (text.starts_with("0x") || text.starts_with("0X")) && text.find_first_of("pP") != std::string_view::npos;
  const auto size =
      parse_whole<double>(text.substr(hex ? 2 : 0), hex ? std::chars_format::hex : std::chars_format::general);
  return size && negative ? -*size : size;
}

std::optional<std::string> unescape(std::string_view text, char quote) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      out += text[i];
      continue;
    }
    if (++i == text.size()) return std::nullopt;
    const char letter = text[i];
    if (const size_t index = escape_letters.find(letter); index != std::string_view::npos || letter == quote) {
      out += letter == quote ? quote : escaped_bytes[index];
      continue;
    }
    const bool octal = is_ascii_digit(letter);
    const size_t length = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    const std::string_view digits = text.substr(octal ? i : i + 1, length);
    const auto code = parse_whole<uint32_t>(digits, octal ? 8 : 16);
    if (!code || digits.size() != length || *code > (length < 4 ? 0xFF : 0x10FFFF)) return std::nullopt;
    if (length < 4) {
      out += static_cast<char>(*code);
    } else {
      append_rune(out, *code);
    }
    i += octal ? length - 1 : length;
  }
  return out;
}

void append_quoted(std::string& out, std::string_view text, char quote, bool ascii_only) {
  out += quote;
  while (true) {
    const auto special = [quote](char c) { return c < ' ' || c > '~' || c == quote || c == '\\'; };
    const size_t plain = std::ranges::find_if(text, special) - text.begin();
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const Rune rune = first_rune(text);
    if (const size_t index = escaped_bytes.find(text[0]); index != std::string_view::npos || text[0] == quote) {
      out += {'\\', text[0] == quote ? quote : escape_letters[index]};
    } else if (rune.size == 1) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (!ascii_only && is_printable(rune.code)) {
      out += text.substr(0, rune.size);
    } else {
      const bool wide = rune.code > 0xFFFF;
      out += fmt::format("\\{}{:0{}x}", wide ? 'U' : 'u', static_cast<uint32_t>(rune.code), wide ? 8 : 4);
    }
    text.remove_prefix(rune.size);
  }
  out += quote;
}

}  // namespace drover::gotemplate
