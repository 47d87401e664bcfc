#include "schema/notation.hpp"

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "schema/text_rules.hpp"
#include "value/yaml.hpp"

namespace drover::schema {

using Shape = Type::Shape;

Value parse_notation(std::string_view text) {
  return parse_yaml(*Source::make("definitions", std::string(text)));
}

TypePtr TypeParser::type_of(const Value& notation) {
  if (!notation.is_string()) return std::make_shared<Type>(parse(notation));
  if (const auto known = parsed_.find(notation.text()); known != parsed_.end()) return known->second;
  const auto type = std::make_shared<Type>();
  parsed_.emplace(notation.text(), type);
  *type = parse(notation);
  return type;
}

Type TypeParser::parse(const Value& notation) {
  if (notation.is_string()) return parse_words(notation.text());
  if (notation.is_list()) {
    Type list{.shape = Shape::List, .element = type_of(notation.items().front())};
    for (const Value& key : notation.items().subspan(1)) list.merge_keys.push_back(key.string());
    return list;
  }
  Type type{.shape = Shape::Fields};
  for (const auto& [key, field] : notation.entries()) {
    type.fields.emplace(trim(key.text(), "!"), Field{type_of(field), key.text().ends_with('!')});
  }
  return type;
}

Type TypeParser::parse_words(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  Type type = parse_name(words.front());
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (word == "opaque") {
      type.opaque = true;
    } else if (word.starts_with('=')) {
      type.default_value = parse_notation(word.substr(1));
    } else if (const TextRulePtr rule = text_rule(word)) {
      type.rule = rule;
    } else {
      const std::vector<std::string_view> ends = split(word, '.');
      type.range = {std::stod(std::string(ends.front())), std::stod(std::string(ends.back()))};
    }
  }
  return type;
}

Type TypeParser::parse_name(std::string_view name) {
  // In the order of Shape.
  constexpr std::array<std::string_view, 10> plain{"string", "boolean", "integer", "int-or-string", "time",
                                                   "any",    "object",  "number",  "quantity",      "bytes"};
  if (const auto* found = std::ranges::find(plain, name); found != plain.end()) {
    return {.shape = static_cast<Shape>(found - plain.begin())};
  }
  using Limits = std::numeric_limits<int32_t>;
  if (name == "int32") return {.shape = Shape::Integer, .range = {{Limits::min(), Limits::max()}}};
  if (name == "labels") return parse_words("<label-value> label-key");
  if (name == "annotations") return parse_words("<string> annotation-key");
  if (const TextRulePtr rule = text_rule(name)) return {.shape = Shape::String, .rule = rule};
  if (name.starts_with('<')) return {.shape = Shape::Map, .element = type_of(name.substr(1, name.size() - 2))};
  if (contains(name, "|")) {
    const std::vector<std::string_view> choices = split(name, '|');
    return {.shape = Shape::String, .choices = {choices.begin(), choices.end()}};
  }
  const Value declared = declarations_(name);
  if (declared.is_null()) throw Error(Position{}, "the type {} is not defined", name);
  return parse(declared);
}

}  // namespace drover::schema
