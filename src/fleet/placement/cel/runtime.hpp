#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

#include "value/value.hpp"

namespace re2 {
class RE2;
}

namespace drover::fleet::placement::cel {

/// The letters spell the signatures of functions.
enum class Type : char {
  Any = '*',
  Null = '0',
  Bool = 'b',
  Int = 'i',
  Double = 'd',
  String = 's',
  List = 'l',
  Map = 'm',
  Optional = 'o',
  Semver = 'v',
  Quantity = 'q',
};

std::string_view name_of(Type type);
Type type_of(const Value& value);

/// An Optional, Semver or Quantity. An Optional holds a list of one value or none.
Value wrap(Type type, Value content);
const Value& content_of(const Value& wrapped);
inline Value some(Value value) {
  return wrap(Type::Optional, Value::list({std::move(value)}));
}
inline Value none() {
  return wrap(Type::Optional, Value::list());
}

/// CEL's error value, which `||`, `&&`, `all` and `exists` may get past.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class TooCostly : public std::exception {};

/// The work that one expression may do on one cluster.
class Budget {
 public:
  static constexpr size_t steps = 100'000;
  static constexpr size_t bytes_per_step = 16;

  /// These throw TooCostly.
  void spend(size_t cost);
  /// In proportion to all that the value holds.
  void spend_on(const Value& value);

 private:
  size_t left_ = steps;
};

/// Throws Fault.
std::shared_ptr<const re2::RE2> compile_pattern(std::string_view pattern);

/// What a function is given. A method's target comes first.
struct Call {
  std::span<const Value> arguments;
  Budget& budget;
  const Value& scores;
  const re2::RE2* pattern;  ///< the second argument compiled, for the functions that take a regular expression

  const Value& operator[](size_t index) const { return arguments[index]; }
};

struct Overload {
  std::string_view name;        ///< a method's starts with a dot
  std::string_view parameters;  ///< as letters of Type
  Type result;
  Value (*run)(const Call&);
};

std::span<const Overload> operators();
std::span<const Overload> string_functions();
std::span<const Overload> library_functions();

/// Of two numbers, strings or booleans: negative, zero or positive. Throws Fault for others.
int compare(const Value& left, const Value& right);
/// Of two ints or two doubles. Throws Fault on overflow.
Value add(const Value& left, const Value& right);

}  // namespace drover::fleet::placement::cel
