#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "schema/type.hpp"

// Types are written in YAML:
//
//   string, boolean, integer, int32, number          scalars
//   int-or-string, quantity, time, bytes
//   dns-label                                        a string that follows one of the rules in text_rules.cpp
//   any, object, labels, annotations                 anything; any map; those of an object
//   A|B|C                                            one of these strings
//   Name                                             an entry of `types`
//   <T>                                              a map from any string to T
//   [T], [T, key...]                                 a list; one whose items the API server merges by those fields
//   {a: T, b!: T}                                    fields, of which `b` is required
//
// A type that is one word may be followed by `=DEFAULT`, `MIN..MAX`, `opaque`, or a map's rule for its keys.
namespace drover::schema {

Value parse_notation(std::string_view text);

/// Turns notation into types. Those that hold themselves are never freed.
class TypeParser {
 public:
  /// Answers a named type's notation, or null.
  using Declarations = std::function<Value(std::string_view name)>;

  explicit TypeParser(Declarations declarations) : declarations_(std::move(declarations)) {}

  TypePtr type_of(const Value& notation);

 private:
  Type parse(const Value& notation);
  Type parse_words(std::string_view text);
  Type parse_name(std::string_view name);

  Declarations declarations_;
  std::map<std::string, TypePtr, std::less<>> parsed_;
};

}  // namespace drover::schema
