#pragma once

#include <string>
#include <vector>

#include "sync/json_words.hpp"

// What the JSON forms of reports and of plans share.
namespace drover::review {

using sync::from_word;
using sync::id_from;
using sync::id_to_value;
using sync::word_for;

inline std::vector<std::string> strings_in(const Value& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const Value& item : list.items()) strings.push_back(item.string());
  return strings;
}

}  // namespace drover::review
