#include <algorithm>
#include <array>
#include <cmath>

#include <boost/multiprecision/cpp_int.hpp>
#include <fmt/format.h>

#include "gotemplate/format.hpp"
#include "gotemplate/functions/tables.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/run.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

Datum int64(int64_t number) {
  return Datum::integer(number, Type::Int64);
}

/// Unsigned, so that it wraps around as Go's does.
template <class Operation>
Datum fold(Run& /*run*/, Arguments in) {
  uint64_t result = in.empty() ? 0 : to_integer(in[0]);
  for (size_t i = 1; i < in.size(); ++i) result = Operation()(result, static_cast<uint64_t>(to_integer(in[i])));
  return int64(static_cast<int64_t>(result));
}

template <bool Remainder>
Datum divide(Run& /*run*/, Arguments in) {
  const int64_t dividend = to_integer(in[0]);
  const int64_t divisor = to_integer(in[1]);
  if (divisor == 0) throw Error({}, "integer divide by zero");
  if (divisor == -1 && dividend == INT64_MIN) return int64(Remainder ? 0 : dividend);
  return int64(Remainder ? dividend % divisor : dividend / divisor);
}

template <class Better>
Datum best_integer(Run& /*run*/, Arguments in) {
  return int64(to_integer(std::ranges::min(in, Better(), to_integer)));
}

template <class Better>
Datum best_real(Run& /*run*/, Arguments in) {
  return Datum::real(to_real(std::ranges::min(in, Better(), to_real)));
}

/// Sprig's float arithmetic is decimal: 0.1 and 0.2 make 0.3.
class Decimal {
 public:
  explicit Decimal(double number) {
    if (!std::isfinite(number)) throw Error({}, "cannot calculate with {}", number);
    std::string text = fmt::format("{}", number);
    if (const size_t mark = text.find('e'); mark != std::string::npos) {
      exponent_ = std::stoi(text.substr(mark + 1));
      text.erase(mark);
    }
    if (const size_t point = text.find('.'); point != std::string::npos) {
      exponent_ -= static_cast<int>(text.erase(point, 1).size() - point);
    }
    digits_ = std::stoll(text);
  }

  void apply(char operation, const Decimal& other) {
    if (operation == '*') {
      digits_ *= other.digits_;
      exponent_ += other.exponent_;
    } else if (operation == '/') {
      divide_by(other);
    } else {
      const int exponent = std::min(exponent_, other.exponent_);
      digits_ = scaled(exponent) + other.scaled(exponent) * (operation == '-' ? -1 : 1);
      exponent_ = exponent;
    }
    constexpr int widest = 10'000;
    if (std::abs(exponent_) > widest || digits_.backend().size() > widest / 20)
      throw Error({}, "the number has too many digits");
  }

  double to_double() const {
    const double out_of_range = exponent_ > 0 ? HUGE_VAL * digits_.sign() : 0;
    return parse_float(fmt::format("{}e{}", digits_.str(), exponent_)).value_or(out_of_range);
  }

 private:
  using Digits = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

  Digits scaled(int exponent) const { return digits_ * pow(Digits(10), exponent_ - exponent); }

  void divide_by(const Decimal& other) {
    constexpr int places = 16;
    if (other.digits_ == 0) throw Error({}, "division by zero");
    const int exponent = std::min(exponent_, other.exponent_);
    const Digits dividend = abs(scaled(exponent - places));
    const Digits divisor = abs(other.scaled(exponent));
    digits_ = (dividend * 2 + divisor) / (divisor * 2) * (digits_.sign() * other.digits_.sign());
    exponent_ = -places;
  }

  Digits digits_;
  int exponent_ = 0;
};

template <char Operation>
Datum calculate(Run& run, Arguments in) {
  run.spend(16 * in.size());
  Decimal result(in.empty() ? 0 : to_real(in[0]));
  for (size_t i = 1; i < in.size(); ++i) result.apply(Operation, Decimal(to_real(in[i])));
  return Datum::real(result.to_double());
}

Datum round(Run& /*run*/, Arguments in) {
  const double scale = std::pow(10.0, static_cast<double>(in[1].integer()));
  const double scaled = scale * to_real(in[0]);
  const bool up = scaled - std::trunc(scaled) >= (in.size() > 2 ? in[2].real() : 0.5);
  return Datum::real((up ? std::ceil(scaled) : std::floor(scaled)) / scale);
}

Datum count(Run& run, __int128 start, __int128 stop, __int128 step) {
  const __int128 distance = step < 0 ? start - stop : stop - start;
  const __int128 size = step == 0 || distance <= 0 ? 0 : (distance - 1) / (step < 0 ? -step : step) + 1;
  const std::span<Datum> numbers = run.new_list(static_cast<size_t>(std::min<__int128>(size, max_list_size + 1)));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = Datum::integer(static_cast<int64_t>(start + step * i));
  return Datum::view(numbers, Type::Ints);
}

Datum sequence(Run& run, Arguments in) {
  if (in.empty() || in.size() > 3) return Datum::view("");
  const __int128 start = in.size() == 1 ? 1 : in[0].integer();
  const __int128 end = in.back().integer();
  const int direction = end < start ? -1 : 1;
  return run.string(
      sprint(run, count(run, start, end + direction, in.size() == 3 ? in[1].integer() : direction).items()));
}

/// Sprig ignores Go's error, and so gets the nearest int for a number that is too large.
Datum read_decimal(Run& /*run*/, Arguments in) {
  const std::string_view text = in[0].text();
  const std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (digits.empty() || !std::ranges::all_of(digits, is_ascii_digit)) return Datum::integer(0);
  return Datum::integer(parse_integer(text, 10).value_or(text.starts_with('-') ? INT64_MIN : INT64_MAX));
}

constexpr Function table[] = {
    {"int", "a", [](Run&, Arguments in) { return Datum::integer(to_integer(in[0])); }},
    {"int64", "a", [](Run&, Arguments in) { return int64(to_integer(in[0])); }},
    {"float64", "a", [](Run&, Arguments in) { return Datum::real(to_real(in[0])); }},
    {"atoi", "s", read_decimal},
    {"toDecimal", "a", [](Run& run, Arguments in) { return int64(parse_integer(to_text(run, in[0]), 8).value_or(0)); }},
    {"add", "a*", fold<std::plus<>>},
    {"sub", "aa", fold<std::minus<>>},
    {"mul", "aa*", fold<std::multiplies<>>},
    {"add1", "a", [](Run& run, Arguments in) { return fold<std::plus<>>(run, std::array{in[0], int64(1)}); }},
    {"div", "aa", divide<false>},
    {"mod", "aa", divide<true>},
    {"max", "aa*", best_integer<std::greater<>>},
    {"biggest", "aa*", best_integer<std::greater<>>},
    {"min", "aa*", best_integer<std::less<>>},
    {"addf", "a*", calculate<'+'>},
    {"subf", "aa*", calculate<'-'>},
    {"mulf", "aa*", calculate<'*'>},
    {"divf", "aa*", calculate<'/'>},
    {"add1f", "a", [](Run& run, Arguments in) { return calculate<'+'>(run, std::array{in[0], int64(1)}); }},
    {"maxf", "aa*", best_real<std::greater<>>},
    {"minf", "aa*", best_real<std::less<>>},
    {"floor", "a", [](Run&, Arguments in) { return Datum::real(std::floor(to_real(in[0]))); }},
    {"ceil", "a", [](Run&, Arguments in) { return Datum::real(std::ceil(to_real(in[0]))); }},
    {"round", "aif*", round},
    {"until", "i", [](Run& run, Arguments in) { return count(run, 0, in[0].integer(), in[0].integer() < 0 ? -1 : 1); }},
    {"untilStep", "iii",
     [](Run& run, Arguments in) { return count(run, in[0].integer(), in[1].integer(), in[2].integer()); }},
    {"seq", "i*", sequence},
};

}  // namespace

std::span<const Function> number_functions() {
  return table;
}

int64_t to_integer(Datum value) {
  if (value.is_integer() || value.is_bool()) return value.integer();
  if (value.is_float()) return std::abs(value.real()) < 0x1p63 ? static_cast<int64_t>(value.real()) : INT64_MIN;
  if (!value.is_string()) return 0;
  std::string_view text = value.text();
  const size_t last = text.find_last_not_of('0');
  if (last != std::string_view::npos && text[last] == '.' && last + 1 < text.size()) text = text.substr(0, last);
  return parse_integer(text, 0).value_or(0);
}

double to_real(Datum value) {
  if (value.is_float()) return value.real();
  return value.is_string() ? parse_float(value.text()).value_or(0) : static_cast<double>(to_integer(value));
}

}  // namespace drover::gotemplate
