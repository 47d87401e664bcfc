#include "value/yaml_scalar.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include <re2/re2.h>

namespace drover {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

std::optional<Value> resolve_word(std::string_view text, YamlDialect dialect) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return Value();
  if (is_one_of(text, {"true", "True", "TRUE"})) return true;
  if (is_one_of(text, {"false", "False", "FALSE"})) return false;
  if (is_one_of(text, {".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"})) return infinity;
  if (is_one_of(text, {"-.inf", "-.Inf", "-.INF"})) return -infinity;
  if (is_one_of(text, {".nan", ".NaN", ".NAN"})) return std::numeric_limits<double>::quiet_NaN();
  if (dialect == YamlDialect::Kustomize) return std::nullopt;
  if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON"})) return true;
  if (is_one_of(text, {"n", "N", "no", "No", "NO", "off", "Off", "OFF"})) return false;
  return std::nullopt;
}

std::optional<Value> resolve_integer(std::string_view digits, bool negative) {
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const size_t prefix = std::string_view("xXbBoO").find(digits[1]);
    base = prefix < 2 ? 16 : prefix < 4 ? 2 : 8;
    if (prefix != std::string_view::npos) digits.remove_prefix(2);
  }
  uint64_t size = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), size, base);
  if (problem != std::errc() || end != digits.end()) return std::nullopt;
  const uint64_t largest = static_cast<uint64_t>(std::numeric_limits<int64_t>::max()) + (negative ? 1 : 0);
  if (size > largest) return static_cast<double>(size) * (negative ? -1 : 1);
  return static_cast<int64_t>(negative ? 0 - size : size);
}

std::optional<Value> resolve_number(std::string_view text) {
  std::string packed(text);
  std::erase(packed, '_');
  const bool negative = packed.starts_with('-');
  const std::string_view digits = std::string_view(packed).substr(negative || packed.starts_with('+') ? 1 : 0);
  if (digits.empty() || (!is_digit(digits[0]) && digits[0] != '.')) return std::nullopt;
  if (auto integer = resolve_integer(digits, negative)) return integer;
  double size = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), size);
  if (problem != std::errc() || end != digits.end()) return std::nullopt;
  return negative ? -size : size;
}

bool is_timestamp_or_base_60(std::string_view text) {
  if (!is_digit(text[0]) && text[0] != '-' && text[0] != '+') return false;
  if (text.find(':') == std::string_view::npos && (text.size() < 8 || text[4] != '-')) return false;
  static const RE2 pattern(R"([-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?|\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01]))"
                           R"(([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?)");
  return RE2::FullMatch(text, pattern);
}

}  // namespace

Value resolve_plain_scalar(std::string_view text, YamlDialect dialect) {
  constexpr size_t longest_word = 5;
  if (text.size() <= longest_word) {
    if (auto word = resolve_word(text, dialect)) return *word;
  }
  if (is_digit(text[0]) || text[0] == '-' || text[0] == '+' || text[0] == '.') {
    if (auto number = resolve_number(text)) return *number;
  }
  return text;
}

bool needs_quotes(std::string_view text) {
  return text == "<<" || !resolve_plain_scalar(text, YamlDialect::Kubernetes).is_string() ||
         is_timestamp_or_base_60(text);
}

std::string format_float(double number) {
  const double size = std::abs(number);
  const bool plain = size == 0 || (size >= 1e-4 && size < 1e6);
  std::array<char, 40> digits{};
  std::to_chars(digits.begin(), digits.end(), number, plain ? std::chars_format::fixed : std::chars_format::scientific);
  return digits.data();
}

std::string format_without_exponent(double number) {
  std::string text = format_float(number);
  const size_t mark = text.find('e');
  if (mark == std::string::npos) return text;
  const size_t length = std::stoul(text.substr(mark + 1)) + (number < 0 ? 2 : 1);
  std::erase(text.erase(mark), '.');
  text.resize(length, '0');
  return text;
}

}  // namespace drover
