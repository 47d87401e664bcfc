#include "schema/custom_kinds.hpp"

#include <algorithm>
#include <limits>
#include <mutex>

#include <fmt/format.h>
#include <re2/re2.h>

#include "object/identity.hpp"
#include "schema/built_in.hpp"
#include "schema/text_rules.hpp"

namespace drover::schema {
namespace {

using Shape = Type::Shape;

TypePtr type_from(const Value& schema, bool is_object = false);

TypePtr anything() {
  static const TypePtr type = std::make_shared<Type>();
  return type;
}

TextRulePtr rule_from(const Value& schema) {
  struct Pattern {
    std::string text;
    std::once_flag compiled;
    std::optional<RE2> expression;
  };
  const int64_t shortest = schema["minLength"].integer();
  const int64_t longest = schema["maxLength"].integer(std::numeric_limits<int64_t>::max());
  std::vector<std::string> demands;
  if (shortest > 0) demands.push_back(fmt::format("have at least {} characters", shortest));
  if (schema.contains("maxLength")) demands.push_back(fmt::format("have at most {} characters", longest));
  if (schema.contains("pattern")) demands.push_back("match " + schema["pattern"].string());
  if (demands.empty()) return nullptr;
  const auto pattern = std::make_shared<Pattern>();
  pattern->text = schema["pattern"].text();
  const auto accepts = [=](std::string_view text) {
    // Most of a definition's fields are never used.
    std::call_once(pattern->compiled, [&] { pattern->expression.emplace(pattern->text, RE2::Quiet); });
    const int64_t length = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
    return length >= shortest && length <= longest &&
           (!pattern->expression->ok() || RE2::PartialMatch(text, *pattern->expression));
  };
  return std::make_shared<TextRule>(TextRule{accepts, fmt::format("it must {}", fmt::join(demands, " and "))});
}

Type map_from(const Value& schema, bool is_object) {
  const Value& others = schema["additionalProperties"];
  if (others.is_map() && !is_object) return {.shape = Shape::Map, .element = type_from(others)};
  Type type{.shape = Shape::Fields};
  if (others.is_map() || others.boolean() || schema["x-kubernetes-preserve-unknown-fields"].boolean())
    type.element = anything();
  for (const auto& [name, field] : schema["properties"].entries()) {
    // Only a controller writes a status.
    if (is_object && name == "status") {
      type.fields.emplace(name.text(), Field{anything()});
    } else {
      type.fields.emplace(
          name.text(), Field{type_from(field), lists(schema["required"], name.text()) && !field.contains("default")});
    }
  }
  if (is_object || schema["x-kubernetes-embedded-resource"].boolean()) {
    type.fields["apiVersion"] = type.fields["kind"] = {anything()};
    type.fields["metadata"] = is_object ? undescribed_kind().type->fields.at("metadata") : Field{anything()};
  }
  return type;
}

Type shape_from(const Value& schema, bool is_object) {
  const std::string_view name = schema["type"].text();
  if (schema["x-kubernetes-int-or-string"].boolean()) return {.shape = Shape::IntOrString};
  if (name == "object") return map_from(schema, is_object);
  if (name == "array") {
    Type list{.shape = Shape::List, .element = type_from(schema["items"])};
    for (const Value& key : schema["x-kubernetes-list-map-keys"].items()) list.merge_keys.push_back(key.string());
    return list;
  }
  return {.shape = name == "string"    ? Shape::String
                   : name == "boolean" ? Shape::Boolean
                   : name == "integer" ? Shape::Integer
                   : name == "number"  ? Shape::Number
                                       : Shape::Any};
}

TypePtr type_from(const Value& schema, bool is_object) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  Type type = shape_from(schema, is_object);
  type.nullable = schema["nullable"].boolean();
  type.default_value = schema["default"];
  if (type.shape == Shape::String || type.shape == Shape::IntOrString) type.rule = rule_from(schema);
  if (type.shape == Shape::String) {
    for (const Value& choice : schema["enum"].items()) type.choices.push_back(choice.string());
  }
  if (schema["minimum"].is_number() || schema["maximum"].is_number()) {
    type.range = {schema["minimum"].is_number() ? schema["minimum"].number() : -endless,
                  schema["maximum"].is_number() ? schema["maximum"].number() : endless};
  }
  return std::make_shared<Type>(std::move(type));
}

}  // namespace

bool is_crd(const Value& object) {
  return kind_of(object) == "CustomResourceDefinition" && object["apiVersion"] == "apiextensions.k8s.io/v1";
}

const Kind* CustomKinds::find(const Value& crd, std::string_view version) {
  const Value& spec = crd["spec"];
  const std::span<const Value> versions = spec["versions"].items();
  const auto served = std::ranges::find_if(
      versions, [&](const Value& one) { return one["name"].text() == version && one["served"].boolean(); });
  if (served == versions.end()) return nullptr;
  const auto known = read_.lock();
  Read& read = (*known)[{spec.identity(), std::string(version)}];
  if (!read.kind.type) {
    read = {crd,
            {type_from((*served)["schema"]["openAPIV3Schema"], true), spec["scope"] != "Cluster",
             text_rule("dns-subdomain")}};
  }
  return &read.kind;
}

}  // namespace drover::schema
