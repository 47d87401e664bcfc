#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/quantity.hpp"
#include "object/secret.hpp"
#include "schema/path.hpp"
#include "schema/schema.hpp"
#include "value/excerpt.hpp"
#include "value/json.hpp"

namespace drover::schema {
namespace {

using Shape = Type::Shape;

/// Past this many, more errors about one object tell nobody anything.
constexpr size_t max_errors = 100;

/// What the value should be, or "" if it is that.
std::string_view mismatch(const Type& type, const Value& value) {
  const bool whole = value.is_number() && value.number() == std::trunc(value.number());
  switch (type.shape) {
    case Shape::String:
      return value.is_string() ? "" : "a string";
    case Shape::Boolean:
      return value.is_bool() ? "" : "a boolean";
    case Shape::Integer:
      return whole ? "" : "an integer";
    case Shape::Number:
      return value.is_number() ? "" : "a number";
    case Shape::IntOrString:
      return whole || value.is_string() ? "" : "an integer or a string";
    case Shape::Quantity:
      return parse_quantity(value.is_string() ? Value(trim(value.text())) : value) ? ""
                                                                                   : "a quantity such as 500m or 2Gi";
    case Shape::Bytes:
      return value.is_string() && from_base64(value.text()) ? "" : "base64";
    case Shape::Time:
      return parse_time(value.text()) ? "" : "a time such as 2030-01-31T12:00:00Z";
    case Shape::List:
      return value.is_list() ? "" : "a list";
    case Shape::Object:
    case Shape::Map:
    case Shape::Fields:
      return value.is_map() ? "" : "a map";
    case Shape::Any:
    case Shape::Undescribed:
      break;
  }
  return "";
}

/// Without a schema, only a null that nobody wrote out can be called a mistake.
bool allows_null(const Type& type, const Value& null) {
  if (type.shape == Shape::Undescribed)
    return !null.position() ||
           std::string_view("nN~*{[").find(first_character(null.position())) != std::string_view::npos;
  return type.shape == Shape::Any || type.nullable;
}

Position position_or(const Value& value, Position fallback) {
  return value.position() ? value.position() : fallback;
}

std::string range_text(const std::pair<double, double>& range) {
  if (std::isinf(range.first)) return fmt::format("at most {}", range.second);
  if (std::isinf(range.second)) return fmt::format("at least {}", range.first);
  return fmt::format("{} to {}", range.first, range.second);
}

class Validator {
 public:
  explicit Validator(const Value& object) : object_(object) {}

  void report(std::string_view rule, Position position, std::string_view problem, std::string hint = {}) {
    add(rule, position, fmt::format("{} \"{}\" {}", kind_of(object_), name_of(object_), problem), std::move(hint));
  }

  Diagnostics run(const Kind& kind) && {
    check(*kind.type, object_, {}, object_.position());
    const Value& name = object_["metadata"]["name"];
    if (name.is_string() && !kind.name_rule->accepts(name.text())) {
      const size_t length = name.text().size();
      report("invalid-name", name.position(),
             length > 52 ? fmt::format("has an invalid name, of {} characters", length) : "has an invalid name",
             kind.name_rule->advice);
    }
    return std::move(diagnostics_);
  }

 private:
  bool is_full() const { return diagnostics_.size() >= max_errors; }

  void add(std::string_view rule, Position position, std::string message, std::string hint = {}) {
    if (is_full()) return;
    diagnostics_.push_back(diagnostic_at(position, std::move(message), Severity::Error, rule));
    diagnostics_.back().hint = std::move(hint);
    if (is_secret(object_)) diagnostics_.back().location.excerpt.clear();
    if (is_full())
      diagnostics_.back().trace.push_back({{}, fmt::format("this object's check ends here, at {} errors", max_errors)});
  }

  /// `written` is where the value's key is.
  void check(const Type& type, const Value& value, const Path& path, Position written) {
    if (is_full()) return;
    const Position position = position_or(value, written);
    if (const std::string_view wanted = mismatch(type, value); !wanted.empty()) {
      report_mismatch(type, value, fmt::format("needs {} at {}", wanted, to_string(path)), written);
    } else if (type.shape == Shape::Fields) {
      check_fields(type, value, path, written);
    } else if (type.shape == Shape::Map || (type.shape == Shape::Undescribed && value.is_map())) {
      check_entries(type, value, path, written);
    } else if (type.shape == Shape::List || (type.shape == Shape::Undescribed && value.is_list())) {
      check_items(type, value, path, written);
    } else if (!type.choices.empty() && std::ranges::find(type.choices, value.text()) == type.choices.end()) {
      const std::span choices(type.choices.data(), type.choices.size() - (type.choices.back().empty() ? 1 : 0));
      report("unknown-choice", position,
             fmt::format("needs one of {} at {}", fmt::join(choices, ", "), to_string(path)));
    } else if (type.range && value.is_number() &&
               (value.number() < type.range->first || value.number() > type.range->second)) {
      report("invalid-value", position, fmt::format("needs {} at {}", range_text(*type.range), to_string(path)));
    } else if (type.rule && value.is_string() && !type.rule->accepts(value.text())) {
      report("invalid-value", position, "has an invalid value at " + to_string(path), type.rule->advice);
    }
  }

  void report_mismatch(const Type& type, const Value& value, std::string problem, Position written) {
    const bool takes_text = type.shape == Shape::Quantity || type.shape == Shape::Bytes || type.shape == Shape::Time;
    if (!takes_text || !value.is_string()) problem += fmt::format(", not {}", describe(value.kind()));
    const bool takes_number = type.shape == Shape::Integer || type.shape == Shape::Number;
    std::string hint;
    if (type.shape == Shape::String && (value.is_bool() || value.is_number())) {
      hint = "put it in quotes";
    } else if (takes_number && value.is_string() && parse_quantity(value) && std::isdigit(value.text().back()) != 0) {
      hint = "remove the quotes";
    } else if (type.shape == Shape::List && value.is_map() && !value.empty()) {
      hint = "start each item with \"- \"";
    } else if (type.shape == Shape::String && value.is_map()) {
      hint = "if these lines are meant as text, put | after the colon";
    }
    report("wrong-type", position_or(value, written), problem, std::move(hint));
  }

  void check_entries(const Type& type, const Value& value, const Path& path, Position written) {
    for (const auto& [key, item] : value.entries()) {
      const Position position = position_or(key, written);
      if (type.rule && !type.rule->accepts(key.text())) {
        // A slip in a Secret's syntax turns its value into a key.
        const std::string name =
            is_secret(object_) ? "an invalid key" : fmt::format("the invalid key \"{}\"", key.text());
        report("invalid-value", position, fmt::format("has {} in {}", name, to_string(path)), type.rule->advice);
      } else if (!item.is_null())
        check(type.element ? *type.element : type, item, {&path, key.text()}, position);
    }
  }

  void check_items(const Type& type, const Value& value, const Path& path, Position written) {
    const Type& element = type.element ? *type.element : type;
    std::map<std::string, size_t> seen;
    for (size_t index = 0; index < value.size() && !is_full(); ++index) {
      const Value& item = value.items()[index];
      const Path below{.parent = &path, .index = index};
      const Position position = position_or(item, written);
      if (!item.is_null()) {
        check(element, item, below, position);
      } else if (!allows_null(element, item)) {
        add("null-item", position, to_string(below) + " is null");
      }
      if (type.merge_keys.empty() || value.size() == 1 || item[type.merge_keys[0]].is_null()) continue;
      if (const auto [first, added] = seen.emplace(identity_of(type, item), index); !added) {
        report("repeated-item", position_or(item[type.merge_keys[0]], position),
               fmt::format("has the same {} at {} as in item {}", fmt::join(type.merge_keys, " and "), to_string(below),
                           first->second),
               "server-side apply needs them to differ");
      }
    }
  }

  static std::string identity_of(const Type& list, const Value& item) {
    std::string identity;
    for (const std::string& key : list.merge_keys) {
      const auto field = list.element->fields.find(key);
      const bool is_defaulted = item[key].is_null() && field != list.element->fields.end();
      identity += to_json(is_defaulted ? field->second.type->default_value : item[key]);
    }
    return identity;
  }

  // The API server takes a null field for an absent one.
  void check_fields(const Type& type, const Value& value, const Path& path, Position written) {
    std::set<std::string_view> misspelt;
    for (const auto& [key, item] : value.entries()) {
      const Path below{.parent = &path, .key = key.text(), .holder = &type, .siblings = &value};
      const Position position = position_or(key, written);
      const auto field = type.fields.find(key.text());
      const Type* wanted = field == type.fields.end() ? type.element.get() : field->second.type.get();
      if (wanted != nullptr) {
        if (!item.is_null()) check(*wanted, item, below, position);
      } else if (!is_full()) {
        Guess guess = guess_at_unknown(below);
        misspelt.insert(guess.misspelt);
        const bool may_be_named = !is_secret(object_) || !guess.hint.empty();
        report("unknown-field", position, may_be_named ? "has no field " + to_string(below) : "has an unknown field",
               std::move(guess.hint));
      }
    }
    for (const auto& [name, field] : type.fields) {
      if (!field.required || misspelt.contains(name)) continue;
      const Value* item = value.find(name);
      if (item != nullptr && (!item->is_null() || field.type->nullable)) continue;
      report("missing-field", item == nullptr ? written : position_or(*item, written),
             "needs the field " + to_string({&path, name}));
    }
  }

  const Value& object_;
  Diagnostics diagnostics_;
};

Value pruned(const Type& type, Value value) {
  if (type.shape == Shape::List && value.is_list()) {
    for (Value& item : value.edit_items()) item = pruned(*type.element, std::move(item));
  }
  if (type.shape != Shape::Fields || !value.is_map()) return value;
  std::vector<Entry> known;
  for (const auto& [key, item] : value.entries()) {
    const auto field = type.fields.find(key.text());
    if (field != type.fields.end()) known.push_back({key, pruned(*field->second.type, item)});
  }
  return Value::map(std::move(known)).at(value.position());
}

}  // namespace

const KindDefinition* hub_definition_of(const Value& object) {
  // Spares a run that sees no hub object the parsing of the definitions.
  const std::string_view group = group_of(object);
  if (group != "argoproj.io" && !group.ends_with(".open-cluster-management.io")) return nullptr;
  for (const KindDefinition& definition : hub_definitions()) {
    if (definition.facts["kind"].text() == kind_of(object) && definition.facts["group"].text() == group)
      return &definition;
  }
  return nullptr;
}

Diagnostics validate(const Value& object, const Kind& kind) {
  return Validator(object).run(kind);
}

Diagnostics validate(const Value& object) {
  const KindDefinition* definition = hub_definition_of(object);
  if (definition == nullptr) return {};
  Validator validator(object);
  if (const Value& versions = definition->facts["versions"]; !lists(versions, version_of(object))) {
    validator.report("unserved-api", object.position_of("apiVersion"),
                     fmt::format("has the unknown version {}", version_of(object)),
                     fmt::format("use {}/{}", group_of(object), versions.items().back().text()));
  }
  return std::move(validator).run(definition->kind);
}

Value without_unknown_fields(const Value& object) {
  const KindDefinition* definition = hub_definition_of(object);
  return definition == nullptr ? object : pruned(*definition->kind.type, object);
}

}  // namespace drover::schema
