#include "render/kustomize/spelling.hpp"

#include <algorithm>
#include <array>
#include <chrono>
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

/// Go's YAML library decides whether a folded line needs an empty one after it by looking at the start of the whole
/// text, where it should look at the next line.
std::string refolded(std::string_view text) {
  constexpr size_t npos = std::string_view::npos;
  const auto is_unprintable = [](unsigned char c) {
    return (c < ' ' && c != '\n' && c != '\t') || c == 0x7F || c >= 0xF0;
  };
  const bool stays_folded =
      !text.ends_with(' ') && !contains(text, " \n") && std::ranges::none_of(text, is_unprintable);
  const size_t first = text.find_first_not_of('\n');
  if (!stays_folded || first == npos) return std::string(text);

  const auto is_indented = [&](size_t line) { return text[line] == ' ' || text[line] == '\t'; };
  std::string out(first, '\n');
  for (size_t line = first; line != npos;) {
    const size_t end = std::min(text.find('\n', line), text.size());
    const size_t next = text.find_first_not_of('\n', end);
    size_t breaks = std::min(next, text.size()) - end;
    out += text.substr(line, end - line);
    const bool joins = !is_indented(line) && next != npos && !is_indented(next);
    if (!is_indented(line) && !is_indented(first) && (next != npos || breaks > 1)) ++breaks;
    out += joins && --breaks == 0 ? " " : std::string(breaks, '\n');
    line = next;
  }
  return out;
}

}  // namespace

/// The value with each scalar that `change` answers for replaced. Empty if there is none, so nothing is copied.
template <class Change>
std::optional<Value> Spellings::with_scalars(const Value& value, const Enclosing* outer, const Change& change) {
  if (!value.is_list() && !value.is_map()) return change(value, outer);
  const Enclosing here{value, outer};
  std::optional<Value> result;
  for (size_t i = 0, size = value.size(); i < size; ++i) {
    std::optional<Value> member =
        with_scalars(value.is_list() ? value.items()[i] : value.entries()[i].value, &here, change);
    if (!member) continue;
    if (!result) result = value;
    (value.is_list() ? result->edit_items()[i] : result->edit_entries()[i].value) = std::move(*member);
  }
  return result;
}

void Spellings::add(const SourcePtr& source) {
  const uint32_t id = source->position(1, 1).source;
  files_.try_emplace(id, File{source});
}

bool Spellings::can_read(Position position) const {
  constexpr size_t last_column = (1U << 12) - 1;  // which also stands for every column beyond it
  return position.column > 0 && position.column < last_column && files_.contains(position.source);
}

std::string_view Spellings::rest_of_line(Position position) {
  if (!can_read(position)) return {};
  const auto found = files_.find(position.source);
  const std::string_view text = found->second.source->text();
  std::vector<size_t>& starts = found->second.line_starts;
  if (starts.empty()) {
    starts.push_back(text.size() - without_bom(text).size());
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

bool Spellings::is_in_flow(const Enclosing* enclosing) {
  return enclosing != nullptr &&
         (token_start(enclosing->container).substr(0, 1).find_first_of("{[") == 0 || is_in_flow(enclosing->outer));
}

std::string Spellings::text(const Value& value, Spelled spelled) {
  if (value.is_map() || value.is_list()) return {};
  const bool may_be_time = value.text().size() > 10 && value.text()[10] == 'T';
  if (value.is_string() && !may_be_time) return value.string();
  if (spelled == Spelled::AsWritten && can_read(value.position())) {
    const std::string_view rest = token_start(value);
    const std::string_view token = rest.substr(0, rest.find_first_of(" \t\r,]}"));
    const bool same = may_be_time ? as_timestamp(token) == value.text()
                                  : resolve_plain_scalar(token, YamlDialect::Kustomize) == value;
    if (same) return std::string(token);
  }
  return value.is_null() ? "null" : scalar_text(value);
}

Value Spellings::texts(const Value& map, Spelled spelled) {
  std::vector<Entry> entries;
  for (const auto& [key, value] : map.entries())
    entries.push_back({key, unfolded(Value(text(value, spelled)).at(value.position()))});
  return Value::map(std::move(entries)).at(map.position());
}

Value Spellings::in_style_of(const Value& old, const Value& replacement, Spelled spelled) {
  if (contains(replacement.text(), "\n")) return replacement.at(position_in_style_of(old, replacement.position()));
  if (!old.is_string() || is_untyped(old)) return replacement;
  const bool as_written = spelled == Spelled::AsWritten;
  if (as_written && text(old) != old.text()) return replacement;  // a date without quotes
  const bool quoted = needs_quotes(old.text()) || contains(old.text(), "\n") || (as_written && is_quoted(old));
  return quoted ? Value(text(replacement)).at(replacement.position()) : replacement;
}

Value Spellings::normalized(const Value& document) {
  const auto change = [this](const Value& scalar, const Enclosing* outer) -> std::optional<Value> {
    const std::optional<std::string> timestamp = as_timestamp(scalar.text());
    if (timestamp && can_read(scalar.position()) && !is_quoted(scalar)) {
      // Inside braces, a colon gets it quoted before it is read as a time.
      return contains(scalar.text(), ":") && is_in_flow(outer) ? scalar : Value(*timestamp).at(scalar.position());
    }
    if (scalar.kind() != Value::Kind::Float) return std::nullopt;
    constexpr double integer_range = 0x1p63;
    const double number = scalar.number();
    if (std::trunc(number) != number || std::abs(number) >= integer_range) return std::nullopt;
    return Value(static_cast<int64_t>(number)).at(scalar.position());
  };
  return with_scalars(document, nullptr, change).value_or(document);
}

Value Spellings::untyped(std::string_view text, Position position) {
  position.column = 0;
  return Value(text).at(position);
}

std::optional<Value> Spellings::merged(const Value& scalar, Spelled spelled) {
  if (scalar.is_null() && text(scalar, spelled).empty()) return std::nullopt;
  const bool gets_quotes =
      is_untyped(scalar) && !scalar.text().empty() && needs_quotes(scalar.text()) && !as_timestamp(scalar.text());
  return gets_quotes ? unfolded(scalar) : scalar;
}

Value Spellings::rewritten(const Value& object, Spelled spelled) {
  const auto change = [&](const Value& scalar, const Enclosing* outer) -> std::optional<Value> {
    const Position position = scalar.position();
    if (is_untyped(scalar)) {
      const std::string_view text = scalar.text();
      const bool gets_quotes = (text.empty() || contains(text, ":")) && is_in_flow(outer);
      const std::optional<std::string> timestamp = as_timestamp(text);
      const Value read = gets_quotes ? scalar
                         : timestamp ? *timestamp
                                     : resolve_plain_scalar(text, YamlDialect::Kustomize);
      return normalized(read.at({})).at(position_in_style_of({}, position));
    }
    if (scalar.is_null() && text(scalar, spelled).empty() && is_in_flow(outer)) return Value("").at(position);
    if (!contains(scalar.text(), "\n") || !is_folded(scalar)) return std::nullopt;
    return Value(refolded(scalar.text())).at(position_in_style_of({}, position));
  };
  return with_scalars(object, nullptr, change).value_or(object);
}

Position Spellings::position_in_style_of(const Value& old, Position own) {
  if (is_folded(old)) return old.position();
  if (own && own.column == 0) own.column = 1;
  while (is_folded(Value().at(own))) ++own.column;
  return own;
}

Value Spellings::unfolded(const Value& value) {
  const auto change = [this](const Value& scalar, const Enclosing* /*outer*/) -> std::optional<Value> {
    if (!is_untyped(scalar) && !(contains(scalar.text(), "\n") && is_folded(scalar))) return std::nullopt;
    return scalar.at(position_in_style_of({}, scalar.position()));
  };
  return with_scalars(value, nullptr, change).value_or(value);
}

}  // namespace drover::render::kustomize
