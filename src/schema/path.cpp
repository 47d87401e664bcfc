#include "schema/path.hpp"

#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"

namespace drover::schema {
namespace {

/// A map that could hold the stray field.
struct Home {
  std::string path;
  const Type* type;
  const Value* value;  ///< null if the object does not have it
  Position key;
};

std::string join(std::string_view above, std::string_view key) {
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key);
}

/// Those that the object has come first. In a list, a stray line most likely belongs to the last item.
std::vector<Home> homes_below(const std::vector<Home>& homes) {
  std::vector<Home> present;
  std::vector<Home> absent;
  for (const Home& home : homes) {
    for (const auto& [name, field] : home.type->fields) {
      const Entry* entry = home.value == nullptr ? nullptr : home.value->find_entry(name);
      Home below{join(home.path, name), field.type.get(), entry == nullptr ? nullptr : &entry->value};
      if (entry != nullptr) below.key = entry->key.position();
      if (below.type->shape == Type::Shape::List) {
        const bool has_items = entry != nullptr && !entry->value.items().empty();
        below.path += fmt::format("[{}]", has_items ? entry->value.size() - 1 : 0);
        below.type = below.type->element.get();
        if (has_items) below.value = &entry->value.items().back();
      }
      if (!below.type->fields.empty()) (entry == nullptr ? absent : present).push_back(std::move(below));
    }
  }
  present.insert(present.end(), absent.begin(), absent.end());
  return present;
}

std::string moving_advice(const Home& home, const Path& stray) {
  std::string advice = "it belongs at " + join(home.path, stray.key);
  const Position from = stray.siblings->position_of(stray.key);
  if (!story_of(from).empty()) return advice + ": move it, or change how far the template indents it";
  if (home.value == nullptr || home.value->entries().empty()) return advice;
  const Position to = home.value->entries().front().key.position();
  const Location here = locate(from);
  const Location there = locate(to);
  // Columns say nothing about a flow map, or about text that another file printed.
  const int shift = there.column - here.column;
  const bool is_as_written = shift == static_cast<int>(to.column) - static_cast<int>(from.column);
  if (here.file != there.file || here.line == there.line || shift == 0 || !is_as_written) return advice;
  if (shift < 0) return fmt::format("{}: indent it by {} less", advice, -shift);
  return fmt::format("{}: indent it by {}, under line {}", advice, shift, locate(home.key).line);
}

std::string advice_among(const std::vector<Home>& homes, const Path& stray, bool only_present) {
  for (const Home& home : homes) {
    const bool is_free = home.value == nullptr ? !only_present : !home.value->contains(stray.key);
    if (is_free && home.type->fields.contains(stray.key)) return moving_advice(home, stray);
  }
  return "";
}

}  // namespace

std::string to_string(const Path& path) {
  if (path.parent == nullptr) return "";
  const std::string above = to_string(*path.parent);
  return path.index ? fmt::format("{}[{}]", above, *path.index) : join(above, path.key);
}

// Most unknown fields are misspelt, or indented too much or too little.
Guess guess_at_unknown(const Path& path) {
  std::vector<Home> above;
  for (const Path* step = path.parent; step->parent != nullptr; step = step->parent) {
    if (step->holder != nullptr) above.push_back({to_string(*step->parent), step->holder, step->siblings});
  }
  const std::vector<Home> children = homes_below({{to_string(*path.parent), path.holder, path.siblings}});
  std::vector<std::string_view> names;
  names.reserve(path.holder->fields.size());
  for (const auto& [name, field] : path.holder->fields) names.push_back(name);
  const std::string_view near = nearest(path.key, names);
  if (std::string advice = advice_among(children, path, true); !advice.empty()) return {std::move(advice)};
  if (!near.empty() && !path.siblings->contains(near)) return {fmt::format("did you mean {}?", near), near};

  const std::vector<Home> parent(above.begin(), above.begin() + (above.empty() ? 0 : 1));
  const std::vector<Home> grandchildren = homes_below(children);
  const std::vector<Home> beside = homes_below(parent);
  const std::vector<Home> deeper = homes_below(grandchildren);
  // Only close by is a home proposed that the object does not have yet.
  for (const auto& [homes, only_present] : {std::pair(&parent, true),
                                            {&grandchildren, true},
                                            {&std::as_const(above), true},
                                            {&beside, true},
                                            {&deeper, true},
                                            {&children, false},
                                            {&grandchildren, false}}) {
    if (std::string advice = advice_among(*homes, path, only_present); !advice.empty()) return {std::move(advice)};
  }
  return {near.empty() ? "" : fmt::format("did you mean {}?", near)};
}

}  // namespace drover::schema
