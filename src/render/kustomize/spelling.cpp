#include "render/kustomize/spelling.hpp"

#include <cmath>

#include <re2/re2.h>

#include "base/text.hpp"
#include "value/patch.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::kustomize {
namespace {

/// A YAML date or timestamp in RFC 3339, as Go prints it.
std::optional<std::string> as_timestamp(std::string_view text) {
  if (text.size() < 8 || text[4] != '-' || text[0] < '0' || text[0] > '9') return std::nullopt;
  static const RE2 pattern(R"((\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)(\.\d+)?(Z|[-+]\d\d:\d\d)?)?)");
  std::array<std::string, 9> parts;
  auto& [year, month, day, separator, hour, minute, second, fraction, zone] = parts;
  if (!RE2::FullMatch(text, pattern, &year, &month, &day, &separator, &hour, &minute, &second, &fraction, &zone)) {
    return std::nullopt;
  }
  const auto number = [](const std::string& digits) { return digits.empty() ? 0 : std::stoi(digits); };
  const bool valid = (std::chrono::year(number(year)) / number(month) / number(day)).ok() && number(hour) < 24 &&
                     number(minute) < 60 && number(second) < 60;
  if (!valid || zone.empty() == (separator == "T" || separator == "t")) return std::nullopt;
  constexpr size_t point_and_nanoseconds = 10;
  fraction = fraction.substr(0, point_and_nanoseconds);
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return fmt::format("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}{}{}", year, month, day, hour, minute, second, fraction,
                     zone.empty() || zone.ends_with("00:00") ? "Z" : zone);
}

}  // namespace

void Spellings::add(const SourcePtr& source) {
  const uint32_t id = source->position(1, 1).source;
  files_.try_emplace(id, File{source});
}

std::string_view Spellings::rest_of_line(Position position) {
  const auto found = files_.find(position.source);
  if (found == files_.end()) return {};
  const std::string_view text = found->second.source->text();
  std::vector<size_t>& starts = found->second.line_starts;
  if (starts.empty()) {
    starts.push_back(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    for (size_t end = 0; (end = text.find('\n', end)) != std::string_view::npos;) starts.push_back(++end);
    starts.push_back(text.size() + 1);
  }
  if (position.line == 0 || position.line >= starts.size()) return {};
  const size_t end = starts[position.line] - 1;
  size_t offset = starts[position.line - 1];
  for (size_t column = 1; column < position.column && offset < end; ++column) {
    do {
      ++offset;
    } while (offset < end && (text[offset] & 0xC0) == 0x80);
  }
  return text.substr(offset, end - offset);
}

std::string_view Spellings::token_start(const Value& scalar) {
  const std::string_view rest = rest_of_line(scalar.position());
  return rest.starts_with('&') ? trim(rest.substr(std::min(rest.find(' '), rest.size()))) : rest;
}

bool Spellings::is_quoted(const Value& scalar) {
  return token_start(scalar).substr(0, 1).find_first_of("\"'|>!") == 0;
}

std::string Spellings::text(const Value& value, Spelled spelled) {
  if (value.is_map() || value.is_list()) return {};
  if (value.is_string()) return value.string();
  if (spelled == Spelled::AsWritten && files_.contains(value.position().source)) {
    const std::string_view rest = token_start(value);
    const std::string_view token = rest.substr(0, rest.find_first_of(" \t\r,]}"));
    if (resolve_plain_scalar(token, YamlDialect::Kustomize) == value) return std::string(token);
  }
  return value.is_null() ? "null" : scalar_text(value);
}

Value Spellings::texts(Value map, Spelled spelled) {
  if (std::ranges::all_of(map.entries(), &Value::is_string, &Entry::value)) return map;
  for (auto& [key, value] : map.edit_entries()) value = Value(text(value, spelled)).at(value.position());
  return map;
}

Value Spellings::in_style_of(const Value& old, const Value& replacement, Spelled spelled) {
  if (!old.is_string() || replacement.is_string()) return replacement;
  const bool quoted =
      needs_quotes(old.text()) || contains(old.text(), "\n") || (spelled == Spelled::AsWritten && is_quoted(old));
  return quoted ? Value(text(replacement)).at(replacement.position()) : replacement;
}

std::optional<Value> Spellings::changed_by_reading(const Value& value) {
  if (value.is_string()) {
    const std::optional<std::string> timestamp = as_timestamp(value.text());
    if (timestamp && !is_quoted(value)) return Value(*timestamp).at(value.position());
  } else if (value.kind() == Value::Kind::Float) {
    constexpr double integer_range = 0x1p63;
    const bool whole = std::trunc(value.number()) == value.number() && std::abs(value.number()) < integer_range;
    if (whole) return Value(static_cast<int64_t>(value.number())).at(value.position());
  }
  std::optional<Value> result;
  for (size_t i = 0; i < value.size(); ++i) {
    std::optional<Value> member = changed_by_reading(value.is_list() ? value.items()[i] : value.entries()[i].value);
    if (!member) continue;
    if (!result) result = value;
    (value.is_list() ? result->edit_items()[i] : result->edit_entries()[i].value) = std::move(*member);
  }
  return result;
}

Value Spellings::normalized(const Value& document) {
  std::optional<Value> changed = changed_by_reading(document);
  if (!changed) return document;
  // An object's own annotations are text throughout.
  const Value& annotations = document["metadata"]["annotations"];
  if (!annotations.empty()) changed->edit("metadata").set("annotations", annotations);
  return *changed;
}

}  // namespace drover::render::kustomize
