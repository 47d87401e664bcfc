#include "fleet/placement/cel/runtime.hpp"

#include <re2/re2.h>

namespace drover::fleet::placement::cel {
namespace {

/// Not UTF-8, so that no map of an object's or an expression's has this key.
constexpr std::string_view type_key = "\xFF";

}  // namespace

std::string_view name_of(Type type) {
  constexpr std::string_view letters = "*0bidslmovq";
  constexpr std::array<std::string_view, letters.size()> names{
      "dyn", "null", "bool", "int", "double", "string", "list", "map", "optional", "semver", "quantity"};
  return names.at(letters.find(static_cast<char>(type)));
}

Type type_of(const Value& value) {
  // In the order of Value::Kind.
  constexpr std::array types{Type::Null, Type::Bool, Type::Int, Type::Double, Type::String, Type::List, Type::Map};
  if (value.is_map() && value.size() == 2 && value.entries().back().key.text() == type_key) {
    return static_cast<Type>(value.entries().back().value.integer());
  }
  return types.at(static_cast<size_t>(value.kind()));
}

Value wrap(Type type, Value content) {
  return Value::map({{"", std::move(content)}, {type_key, static_cast<int>(type)}});
}

const Value& content_of(const Value& wrapped) {
  return wrapped[""];
}

void Budget::spend(size_t cost) {
  if (cost > left_) throw TooCostly();
  left_ -= cost;
}

void Budget::spend_on(const Value& value) {
  spend(1 + value.text().size() / bytes_per_step);
  for (const Value& item : value.items()) spend_on(item);
  for (const Entry& entry : value.entries()) spend_on(entry.value);
}

std::shared_ptr<const RE2> compile_pattern(std::string_view pattern) {
  auto compiled = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!compiled->ok()) throw Fault("the regular expression is not valid: " + compiled->error());
  return compiled;
}

}  // namespace drover::fleet::placement::cel
