#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "object/identity.hpp"
#include "value/diagnostic.hpp"

// What the JSON forms of inventories, reports and plans share.
namespace drover::sync {

/// `words` are in the order of the enumeration.
template <class Enum>
Value word_for(Enum value, std::span<const std::string_view> words) {
  return words[static_cast<size_t>(value)];
}

template <class Enum>
Enum from_word(const Value& word, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, word.text());
  if (found == words.end()) throw Error({}, "it holds the unknown word \"{}\"", word.text());
  return static_cast<Enum>(found - words.begin());
}

inline Value id_to_value(const ObjectId& id) {
  return Value::map({{"group", id.type.group}, {"kind", id.type.kind}, {"name", id.name}, {"namespace", id.ns}});
}

inline ObjectId id_from(const Value& value) {
  return {{value["group"].string(), value["kind"].string()}, value["namespace"].string(), value["name"].string()};
}

}  // namespace drover::sync
