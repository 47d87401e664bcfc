#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/selector.hpp"
#include "schema/schema.hpp"
#include "schema/type.hpp"

namespace drover::schema {
namespace {

using Shape = Type::Shape;

/// Past this many, more errors about one object tell nobody anything.
constexpr size_t max_errors = 100;

/// The way to a value, kept on the stack and written out only for an error.
struct Path {
  const Path* parent = nullptr;  ///< null for the object itself
  std::string_view key;
  std::optional<size_t> index;
  const Type* holder = nullptr;  ///< the type that `key` is a field of
};

std::string to_string(const Path& path) {
  if (path.parent == nullptr) return "";
  const std::string above = to_string(*path.parent);
  if (path.index) return fmt::format("{}[{}]", above, *path.index);
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", path.key);
}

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
    case Shape::IntOrString:
      return whole || value.is_string() ? "" : "an integer or a string";
    case Shape::Time:
      return parse_time(value.text()) ? "" : "a time such as 2030-01-31T12:00:00Z";
    case Shape::List:
      return value.is_list() ? "" : "a list";
    case Shape::Object:
    case Shape::Map:
    case Shape::Fields:
      return value.is_map() ? "" : "a map";
    case Shape::Any:
      break;
  }
  return "";
}

/// Most unknown fields are misspelt, or indented one level too much or too little.
std::string hint_for_unknown(const Path& path) {
  std::vector<std::string_view> names;
  for (const auto& [name, field] : path.holder->fields) {
    names.push_back(name);
    if (!field.type->fields.contains(path.key)) continue;
    return fmt::format("it belongs at {}.{}", to_string({path.parent, name}), path.key);
  }
  const Path& above = *path.parent;
  if (above.holder != nullptr && above.holder->fields.contains(path.key)) {
    return "it belongs at " + to_string({above.parent, path.key});
  }
  const std::string_view near = nearest(path.key, names);
  return near.empty() ? "" : fmt::format("did you mean {}?", near);
}

class Validator {
 public:
  explicit Validator(const Value& object) : object_(object) {}

  Diagnostics run(const KindDefinition& definition) && {
    if (!lists(definition.facts["versions"], version_of(object_))) {
      report(object_.position_of("apiVersion"), fmt::format("has the unknown version {}", version_of(object_)),
             fmt::format("use {}/{}", group_of(object_), definition.facts["versions"].items().back().text()));
    }
    check(definition.type, object_, {}, object_.position());
    check_metadata(object_["metadata"]);
    return std::move(diagnostics_);
  }

 private:
  void report(Position position, std::string_view problem, std::string hint = {}) {
    if (diagnostics_.size() >= max_errors) return;
    diagnostics_.push_back(error_at(position, "{} \"{}\" {}", kind_of(object_), name_of(object_), problem));
    diagnostics_.back().hint = std::move(hint);
  }

  void check(const Type& type, const Value& value, const Path& path, Position written) {
    const Position position = value.position() ? value.position() : written;
    if (const std::string_view wanted = mismatch(type, value); !wanted.empty()) {
      const bool needs_quotes = type.shape == Shape::String && (value.is_bool() || value.is_number());
      report(position, fmt::format("needs {} at {}, not {}", wanted, to_string(path), describe(value.kind())),
             needs_quotes ? "put it in quotes" : "");
    } else if (type.shape == Shape::Fields) {
      check_fields(type, value, path, written);
    } else if (type.shape == Shape::Map) {
      for (const auto& [key, item] : value.entries()) {
        if (!item.is_null()) check(*type.element, item, {&path, key.text()}, key.position());
      }
    } else if (type.shape == Shape::List) {
      size_t index = 0;
      for (const Value& item : value.items()) {
        check(*type.element, item, {.parent = &path, .index = index++}, item.position() ? item.position() : written);
      }
    } else if (!type.choices.empty() && std::ranges::find(type.choices, value.text()) == type.choices.end()) {
      report(position, fmt::format("needs one of {} at {}", fmt::join(type.choices, ", "), to_string(path)));
    } else if (type.range && (value.number() < type.range->first || value.number() > type.range->second)) {
      report(position, fmt::format("needs {} to {} at {}", type.range->first, type.range->second, to_string(path)));
    }
  }

  // The API server takes a null field for an absent one.
  void check_fields(const Type& type, const Value& value, const Path& path, Position written) {
    for (const auto& [key, item] : value.entries()) {
      const Path below{.parent = &path, .key = key.text(), .holder = &type};
      const Position position = key.position() ? key.position() : written;
      if (const auto field = type.fields.find(key.text()); field == type.fields.end()) {
        report(position, "has no field " + to_string(below), hint_for_unknown(below));
      } else if (!item.is_null()) {
        check(*field->second.type, item, below, position);
      }
    }
    for (const auto& [name, field] : type.fields) {
      if (field.required && value[name].is_null()) report(written, "needs the field " + to_string({&path, name}));
    }
  }

  void check_metadata(const Value& metadata) {
    if (!is_dns_subdomain(metadata["name"].text())) {
      report(metadata.position_of("name"), "has an invalid name",
             "use up to 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end");
    }
    for (const auto& [key, value] : metadata["labels"].entries()) {
      if (is_label_key(key.text()) && is_label_value(value.text())) continue;
      report(key.position(), fmt::format("has the invalid label \"{}: {}\"", key.text(), value.text()),
             "use up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end");
    }
  }

  const Value& object_;
  Diagnostics diagnostics_;
};

}  // namespace

Diagnostics validate(const Value& object) {
  // Spares a run that sees no hub object the parsing of the definitions.
  const std::string_view group = group_of(object);
  if (group != "argoproj.io" && !group.ends_with(".open-cluster-management.io")) return {};
  for (const KindDefinition& definition : hub_definitions()) {
    if (definition.facts["kind"].text() == kind_of(object) && definition.facts["group"].text() == group) {
      return Validator(object).run(definition);
    }
  }
  return {};
}

}  // namespace drover::schema
