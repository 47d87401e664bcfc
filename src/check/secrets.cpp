#include "check/secrets.hpp"

#include "base/text.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "value/excerpt.hpp"
#include "value/json.hpp"

namespace drover::check {
namespace {

/// Anything shorter is in nearly every line.
constexpr size_t shortest = 4;
/// A value is known by its start, which makes a search independent of how many there are.
constexpr size_t longest = 24;

}  // namespace

void SecretValues::add_text(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).size() >= shortest) lines_.emplace(trim(line).substr(0, longest));
  }
}

void SecretValues::add(std::span<const Value> objects) {
  for (const Value& object : objects) {
    if (has_sensitive_fields(object)) {
      for (const std::string& text : SensitiveFields(object).texts_of(object)) add_text(text);
    }
    if (!is_secret(object) || !seen_.insert(object.identity()).second) continue;
    for (const std::string_view field : {"data", "stringData"}) {
      for (const auto& [key, value] : object[field].entries()) {
        add_text(value.is_string() ? value.string() : to_json(value));
        if (field == "data") add_text(from_base64(value.text()).value_or(""));
      }
    }
  }
}

bool SecretValues::occur_in(std::string_view text) const {
  for (; !lines_.empty() && text.size() >= shortest; text.remove_prefix(1)) {
    const auto next = lines_.lower_bound(text.substr(0, shortest));
    if (next == lines_.end() || !next->starts_with(text.substr(0, shortest))) continue;
    for (size_t size = shortest; size <= std::min(longest, text.size()); ++size) {
      if (lines_.contains(text.substr(0, size))) return true;
    }
  }
  return false;
}

void SecretValues::hide(Location& location) const {
  if (occur_in(location.excerpt)) hide_value(location);
  if (occur_in(location.excerpt)) location.excerpt.clear();
}

}  // namespace drover::check
