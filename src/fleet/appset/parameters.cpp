#include "fleet/appset/parameters.hpp"

#include <re2/re2.h>
#include <uninorm.h>

#include "base/text.hpp"
#include "value/yaml.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::fleet::appset {
namespace {

/// As Go's %v prints what it read from JSON, where every number is a float.
Value as_text(const Value& scalar) {
  if (scalar.is_string()) return scalar;
  if (scalar.is_number()) return Value(format_float(scalar.number())).at(scalar.position());
  return Value(scalar.is_null() ? "<nil>" : scalar.boolean() ? "true" : "false").at(scalar.position());
}

void add_flat(std::vector<Entry>& flat, const std::string& path, const Value& value) {
  if (!value.is_map() && !value.is_list()) flat.push_back({path, as_text(value)});
  for (const auto& [key, member] : value.entries()) add_flat(flat, path + "." + key.string(), member);
  for (size_t i = 0; i < value.items().size(); ++i) add_flat(flat, path + "." + std::to_string(i), value.items()[i]);
}

bool is_unset(const Value& value) {
  if (value.is_string()) return value.text().empty();
  return value.is_null() || value == false || value == 0 || (value.is_list() && value.empty());
}

Value all_at(const Value& value, Position position) {
  if (value.is_map()) {
    std::vector<Entry> entries;
    for (const auto& [key, member] : value.entries()) entries.push_back({key.at(position), all_at(member, position)});
    return Value::map(std::move(entries)).at(position);
  }
  if (!value.is_list()) return value.at(position);
  std::vector<Value> items;
  for (const Value& item : value.items()) items.push_back(all_at(item, position));
  return Value::list(std::move(items)).at(position);
}

}  // namespace

Value flatten(const Value& row) {
  std::vector<Entry> flat;
  for (const auto& [key, value] : row.entries()) add_flat(flat, key.string(), value);
  return Value::map(std::move(flat));
}

Value overlay(Value base, const Value& top, Overlay rule) {
  if (!top.is_map() || !base.is_map()) return top;
  for (const auto& [key, value] : top.entries()) {
    const Value below = base[key.text()];
    if (rule == Overlay::NonEmpty && is_unset(value) && !below.is_null()) continue;
    base.set({key, overlay(below, value, rule)});
  }
  return base;
}

std::string normalize_name(std::string_view text) {
  constexpr size_t longest = 253;
  static const RE2 unfit("[^-a-z0-9.]");
  std::string name = to_lower(text);
  RE2::GlobalReplace(&name, unfit, "-");
  return std::string(trim(std::string_view(name).substr(0, longest), "-."));
}

std::string slugify(std::string_view text, size_t length, bool at_word) {
  static const RE2 separators("[^a-z0-9]+");
  std::string slug = to_lower(at_word ? text : text.substr(0, length));
  RE2::GlobalReplace(&slug, separators, "-");
  slug = trim(slug, "-");
  if (length > 0 && slug.size() > length) slug.resize(std::min(length, slug.rfind('-', length)));
  return slug;
}

std::string branch_slug(std::string_view branch) {
  static const std::vector<std::pair<std::string_view, std::string_view>> spellings{
      {"&", "and"}, {"@", "at"}, {"\"", ""}, {"'", ""},  {"’", ""},  {"ß", "ss"}, {"æ", "ae"}, {"Æ", "ae"}, {"ø", "o"},
      {"Ø", "o"},   {"ł", "l"},  {"Ł", "l"}, {"đ", "d"}, {"Đ", "d"}, {"œ", "oe"}, {"Œ", "oe"}, {"ı", "i"}};
  static const RE2 accents(R"(\p{Mn})");
  size_t size = 0;
  const std::unique_ptr<uint8_t, decltype(&std::free)> parts(
      u8_normalize(UNINORM_NFKD, reinterpret_cast<const uint8_t*>(branch.data()), branch.size(), nullptr, &size),
      std::free);
  if (!parts) throw std::bad_alloc();
  std::string text(parts.get(), parts.get() + size);
  RE2::GlobalReplace(&text, accents, "");
  for (const auto& [letter, spelling] : spellings) text = replace_all(text, letter, spelling);
  return slugify(text, 50, true);
}

Value parse_embedded(std::string text, Position position) {
  const SourcePtr source = Source::make("", std::move(text), [position](int, int) { return position; });
  return all_at(parse_yaml(*source), position);
}

}  // namespace drover::fleet::appset
