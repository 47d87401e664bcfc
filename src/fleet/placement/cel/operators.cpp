// CEL's operators and conversions.
#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/placement/cel/runtime.hpp"

namespace drover::fleet::placement::cel {
namespace {

template <char Operator>
Value calculate(const Value& left, const Value& right) {
  if (!left.is_int()) {
    const double a = left.number();
    const double b = right.number();
    return Operator == '+' ? a + b : Operator == '-' ? a - b : Operator == '*' ? a * b : a / b;
  }
  const __int128 a = left.integer();
  const __int128 b = right.integer();
  if ((Operator == '/' || Operator == '%') && b == 0) throw Fault("it divides by zero");
  const __int128 exact = Operator == '+'   ? a + b
                         : Operator == '-' ? a - b
                         : Operator == '*' ? a * b
                         : Operator == '/' ? a / b
                                           : a % b;
  if (exact < INT64_MIN || exact > INT64_MAX) throw Fault("an int overflows");
  return static_cast<int64_t>(exact);
}

template <char Operator>
Value arithmetic(const Call& in) {
  return calculate<Operator>(in[0], in[1]);
}

Value concatenate(const Call& in) {
  Value list = in[0];
  for (const Value& item : in[1].items()) list.push_back(item);
  return list;
}

template <class Number>
Value parse_number(const Call& in) {
  std::string_view text = in[0].text();
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem == std::errc() && end == text.end()) return number;
  throw Fault(fmt::format("\"{}\" is not a number of that type", in[0].text()));
}

Value parse_bool(const Call& in) {
  const std::string word = fmt::format("|{}|", in[0].text());
  if (!contains(in[0].text(), "|") && contains("|1|t|T|true|True|TRUE|", word)) return true;
  if (!contains(in[0].text(), "|") && contains("|0|f|F|false|False|FALSE|", word)) return false;
  throw Fault(fmt::format("\"{}\" is not a bool", in[0].text()));
}

Value truncate(const Call& in) {
  if (std::abs(in[0].number()) < 0x1p63) return static_cast<int64_t>(in[0].number());
  throw Fault("an int overflows");
}

Value print_double(const Call& in) {
  std::array<char, 32> text{};
  return std::string_view(text.data(),
                          std::to_chars(text.begin(), text.end(), in[0].number(), std::chars_format::general).ptr);
}

Value same(const Call& in) {
  return in[0];
}

Value count(const Call& in) {
  return in[0].size();
}

using enum Type;

constexpr auto table = std::to_array<Overload>({
    {"!", "b", Bool, [](const Call& in) -> Value { return !in[0].boolean(); }},
    {"-", "i", Int, [](const Call& in) { return calculate<'-'>(0, in[0]); }},
    {"-", "d", Double, [](const Call& in) -> Value { return -in[0].number(); }},
    {"+", "ii", Int, arithmetic<'+'>},
    {"+", "dd", Double, arithmetic<'+'>},
    {"+", "ss", String, [](const Call& in) -> Value { return in[0].string().append(in[1].text()); }},
    {"+", "ll", List, concatenate},
    {"-", "ii", Int, arithmetic<'-'>},
    {"-", "dd", Double, arithmetic<'-'>},
    {"*", "ii", Int, arithmetic<'*'>},
    {"*", "dd", Double, arithmetic<'*'>},
    {"/", "ii", Int, arithmetic<'/'>},
    {"/", "dd", Double, arithmetic<'/'>},
    {"%", "ii", Int, arithmetic<'%'>},
    {"==", "**", Bool, [](const Call& in) -> Value { return in[0] == in[1]; }},
    {"!=", "**", Bool, [](const Call& in) -> Value { return in[0] != in[1]; }},
    {"<", "**", Bool, [](const Call& in) -> Value { return compare(in[0], in[1]) < 0; }},
    {"<=", "**", Bool, [](const Call& in) -> Value { return compare(in[0], in[1]) <= 0; }},
    {">", "**", Bool, [](const Call& in) -> Value { return compare(in[0], in[1]) > 0; }},
    {">=", "**", Bool, [](const Call& in) -> Value { return compare(in[0], in[1]) >= 0; }},
    {"in", "*l", Bool, [](const Call& in) -> Value { return std::ranges::count(in[1].items(), in[0]) > 0; }},
    {"in", "*m", Bool, [](const Call& in) -> Value { return in[0].is_string() && in[1].contains(in[0].text()); }},
    {"size", "l", Int, count},
    {"size", "m", Int, count},
    {".size", "l", Int, count},
    {".size", "m", Int, count},
    {"dyn", "*", Any, same},
    {"bool", "b", Bool, same},
    {"bool", "s", Bool, parse_bool},
    {"int", "i", Int, same},
    {"int", "d", Int, truncate},
    {"int", "s", Int, parse_number<int64_t>},
    {"double", "d", Double, same},
    {"double", "i", Double, [](const Call& in) -> Value { return in[0].number(); }},
    {"double", "s", Double, parse_number<double>},
    {"string", "s", String, same},
    {"string", "b", String, [](const Call& in) -> Value { return in[0].boolean() ? "true" : "false"; }},
    {"string", "i", String, [](const Call& in) -> Value { return std::to_string(in[0].integer()); }},
    {"string", "d", String, print_double},
});

}  // namespace

std::span<const Overload> operators() {
  return table;
}

int compare(const Value& left, const Value& right) {
  const auto sign = [](auto a, auto b) { return static_cast<int>(a > b) - static_cast<int>(a < b); };
  if (left.is_int() && right.is_int()) return sign(left.integer(), right.integer());
  if (left.is_string() && right.is_string()) return sign(left.text(), right.text());
  if (left.is_bool() && right.is_bool()) return sign(left.boolean(), right.boolean());
  if (left.is_number() && right.is_number() && !std::isunordered(left.number(), right.number())) {
    return sign(left.number(), right.number());
  }
  throw Fault(fmt::format("{} and {} have no order", name_of(type_of(left)), name_of(type_of(right))));
}

Value add(const Value& left, const Value& right) {
  if (!left.is_number() || left.kind() != right.kind()) throw Fault("only numbers of one type can be added up");
  return calculate<'+'>(left, right);
}

}  // namespace drover::fleet::placement::cel
