#include "schema/type.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "schema/definitions.hpp"
#include "value/yaml.hpp"

namespace drover::schema {
namespace {

using Shape = Type::Shape;

Value parse_text(std::string_view text) {
  return parse_yaml(*Source::make("definitions", std::string(text)));
}

class TypeParser {
 public:
  void declare(const Value& types) {
    for (const Entry& entry : types.entries()) declared_.set(entry);
  }

  Type parse(const Value& notation) {
    if (notation.is_string()) return parse_words(notation.text());
    if (notation.is_list()) {
      return {.shape = Shape::List,
              .element = shared(notation.items().front()),
              .merge_key = notation.size() > 1 ? notation.items().back().string() : ""};
    }
    Type type{.shape = Shape::Fields};
    for (const auto& [key, field] : notation.entries()) {
      type.fields.emplace(trim(key.text(), "!"), Field{shared(field), key.text().ends_with('!')});
    }
    return type;
  }

  TypePtr shared(const Value& notation) {
    if (!notation.is_string()) return std::make_shared<Type>(parse(notation));
    TypePtr& known = parsed_[notation.string()];
    if (!known) known = std::make_shared<Type>(parse(notation));
    return known;
  }

 private:
  Type parse_words(std::string_view text) {
    const std::vector<std::string_view> words = split(text, ' ');
    Type type = parse_name(words.front());
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (word == "opaque") {
        type.opaque = true;
      } else if (word.starts_with('=')) {
        type.default_value = parse_text(word.substr(1));
      } else {
        const std::vector<std::string_view> ends = split(word, '.');
        type.range = {std::stoi(std::string(ends.front())), std::stoi(std::string(ends.back()))};
      }
    }
    return type;
  }

  Type parse_name(std::string_view name) {
    // In the order of Shape.
    constexpr std::array<std::string_view, 7> plain{"string", "boolean", "integer", "int-or-string",
                                                    "time",   "any",     "object"};
    if (const auto* found = std::ranges::find(plain, name); found != plain.end()) {
      return {.shape = static_cast<Shape>(found - plain.begin())};
    }
    if (name.starts_with('<')) return {.shape = Shape::Map, .element = shared(trim(name, "<>"))};
    if (contains(name, "|")) {
      const std::vector<std::string_view> choices = split(name, '|');
      return {.shape = Shape::String, .choices = {choices.begin(), choices.end()}};
    }
    if (!declared_.contains(name)) throw Error(Position{}, "the type {} is not defined", name);
    return parse(declared_[name]);
  }

  Value declared_;
  std::map<std::string, TypePtr> parsed_;
};

std::vector<KindDefinition> parse_definitions() {
  TypeParser parser;
  std::vector<KindDefinition> kinds;
  for (const std::string_view text : {common_definitions, argo_definitions, ocm_definitions, site_definitions}) {
    const Value document = parse_text(text);
    parser.declare(document["types"]);
    for (const Value& facts : document["kinds"].items()) {
      Value fields = facts["fields"];
      fields.set("apiVersion", "string");
      fields.set("kind", "string");
      fields.set("metadata", "Metadata");
      kinds.push_back({facts, parser.parse(fields)});
    }
  }
  return kinds;
}

}  // namespace

const std::vector<KindDefinition>& hub_definitions() {
  static const std::vector<KindDefinition> kinds = parse_definitions();
  return kinds;
}

}  // namespace drover::schema
