#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "check/explain.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "value/excerpt.hpp"
#include "value/json.hpp"

namespace drover::check {
namespace {

constexpr size_t longest_value = 120;

/// A key, or a list's item. An item that has a name goes by that, since patches move items.
struct Turn {
  std::string key;
  std::optional<size_t> index;
};

/// A value, and where its key is.
struct Found {
  const Value* value = nullptr;
  Position key;

  /// A map starts at its first field, which is no answer to where it was set.
  Position position() const {
    return (value->is_map() || value->is_list() || !value->position()) && key ? key : value->position();
  }
};

Found take(const Value& from, const Turn& turn) {
  if (!turn.index) {
    const Entry* entry = from.find_entry(turn.key);
    return entry == nullptr ? Found() : Found{&entry->value, entry->key.position()};
  }
  const std::span<const Value> items = from.items();
  if (turn.key.empty()) return {*turn.index < items.size() ? &items[*turn.index] : nullptr};
  const auto named = std::ranges::find_if(items, [&](const Value& item) { return item["name"] == turn.key; });
  return {named == items.end() ? nullptr : &*named};
}

Found follow(const Value& object, std::span<const Turn> turns) {
  Found found{&object};
  for (const Turn& turn : turns) {
    if (found.value != nullptr) found = take(*found.value, turn);
  }
  return found;
}

std::string unique_name(const Value& list, size_t index) {
  const Value& name = index < list.size() ? list.items()[index]["name"] : list[""];
  return std::ranges::count(list.items(), name, [](const Value& item) { return item["name"]; }) == 1 ? name.string()
                                                                                                     : "";
}

/// Keys may hold dots, so the longest that the map has is taken.
Turn next_turn(const Value& from, std::string_view& rest) {
  Turn turn;
  if (rest.starts_with('[')) {
    const size_t close = std::min(rest.find(']'), rest.size() - 1);
    turn.key = trim(rest.substr(0, close + 1), "[]\"'");
    rest.remove_prefix(close + 1);
    if (!from.is_list()) return turn;
    size_t index = 0;
    const char* end = turn.key.data() + turn.key.size();
    if (std::from_chars(turn.key.data(), end, index).ptr == end) turn.key = unique_name(from, index);
    turn.index = index;
    return turn;
  }
  size_t size = std::min(rest.find_first_of(".["), rest.size());
  for (size_t end = size; end <= rest.size(); ++end) {
    if ((end == rest.size() || rest[end] == '.' || rest[end] == '[') && from.contains(rest.substr(0, end))) size = end;
  }
  turn.key = rest.substr(0, size);
  rest.remove_prefix(size);
  return turn;
}

std::vector<Turn> parse_field(const Value& object, std::string_view field) {
  std::vector<Turn> turns;
  Found reached{&object};
  for (std::string_view rest = trim(field, "."); !rest.empty(); rest = trim(rest, ".")) {
    const Found above = reached;
    reached = take(*above.value, turns.emplace_back(next_turn(*above.value, rest)));
    if (reached.value != nullptr) continue;
    Diagnostic error = error_at(above.position(), "{} \"{}\" has no {}", kind_of(object), name_of(object),
                                field.substr(0, rest.data() - field.data()));
    std::vector<std::string_view> names;
    for (const Entry& entry : above.value->entries()) names.push_back(entry.key.text());
    for (const Value& item : above.value->items()) names.push_back(item["name"].text());
    if (const std::string_view near = nearest(turns.back().key, names); !near.empty())
      error.hint = fmt::format("did you mean {}?", near);
    hide_value(error.location);
    throw Error(error);
  }
  return turns;
}

void add_story(const Found& found, std::string text, std::vector<Note>& reasons) {
  const std::vector<Step> story = story_of(found.position());
  const Location place = locate(found.position());
  if (story.empty() || locate(story.front().position) != place || !reasons.empty())
    reasons.push_back({place, std::move(text)});
  for (const Step& step : story) reasons.push_back({locate(step.position), step.text});
}

}  // namespace

bool is_called(const Value& object, std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '/');
  return parts.size() >= 2 && parts.size() <= 3 && to_lower(parts.front()) == to_lower(kind_of(object)) &&
         parts.back() == name_of(object) &&
         (parts.size() == 2 || parts[1] == namespace_of(object) || namespace_of(object).empty());
}

Explanation explain_field(const Value& object, std::span<const Value> earlier, std::string_view field,
                          const SecretValues& secrets) {
  const Value shown = SensitiveFields(object).hide(object);
  const std::vector<Turn> turns = parse_field(shown, field);
  if (turns.empty()) throw Error({}, "--field names no field");
  Found later = follow(shown, turns);
  const bool is_payload =
      is_secret(object) && (turns.size() < 2 || turns[0].key != "metadata" || turns[1].key == "annotations");
  // A parameter is named beside its value.
  std::vector<Turn> to_name = turns;
  to_name.back().key = "name";
  const Value* sibling = turns.back().key == "value" ? follow(object, to_name).value : nullptr;
  const bool is_named_so = may_hold_credential(sibling != nullptr ? sibling->text() : turns.back().key);
  const auto is_sensitive = [&](const Value& value) {
    const std::string text = value.is_string() ? value.string() : value.is_number() ? to_json(value) : "";
    return is_payload || is_named_so || secrets.occur_in(text) || (contains(text, "@") && may_hold_credential(text));
  };
  const bool is_hidden = is_sensitive(*later.value);
  const auto show = [&](const Value& value) -> std::string {
    if (is_hidden || is_sensitive(value)) return "hidden";
    if (contains(value.text(), "\n")) return "a text of several lines";
    const std::string text = value.is_map() || value.is_list() ? "" : to_json(value);
    return text.empty() || text.size() > longest_value ? std::string(describe(value.kind())) : text;
  };
  Explanation explanation{fmt::format("{} of {} is {}", field, to_string(ObjectId::of(object)), show(*later.value))};
  add_story(later, "sets it", explanation.reasons);
  for (size_t i = earlier.size(); i-- > 0;) {
    const Found found = follow(earlier[i], turns);
    if (found.value == nullptr ||
        (*found.value == *later.value && locate(found.position()) == locate(later.position())))
      continue;
    add_story(found, fmt::format("before that, it was {}", show(*found.value)), explanation.reasons);
    later = found;
  }
  for (Note& reason : explanation.reasons) {
    if (is_hidden) hide_value(reason.location);
  }
  return explanation;
}

}  // namespace drover::check
