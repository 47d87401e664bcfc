#include "object/redaction.hpp"

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"

namespace drover {

Value redact(Value object, const Value& other, Masks masks) {
  const SensitiveFields sensitive(object, other);
  object = sensitive.hide(std::move(object), other);
  if (!is_secret(object)) return object;
  const auto hide = [&](Value& values, const Value& others, const auto& is_sensitive) {
    for (auto& [key, value] : values.edit_entries()) {
      const Value* counterpart = others.find(key.text());
      if (is_sensitive(value)) value = counterpart == nullptr || *counterpart == value ? masks.same : masks.changed;
    }
  };
  for (const std::string_view section : {"data", "stringData"}) {
    if (object.contains(section)) hide(object.edit(section), other[section], [](const Value&) { return true; });
  }
  // kubectl, kapp and others keep a JSON copy of the whole object in an annotation.
  if (!annotations_of(object).empty()) {
    hide(object.edit("metadata").edit("annotations"), annotations_of(other),
         [](const Value& value) { return contains(value.text(), "{"); });
  }
  return object;
}

}  // namespace drover
