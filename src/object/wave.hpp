#pragma once

#include <charconv>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover {

/// A sync wave annotation's number, or 0 if there is none. Throws Error for one that is not a number.
inline int parse_wave(const Value& annotation) {
  const std::string_view text = trim(annotation.text(), "+ ");
  int wave = 0;
  if (annotation.is_null()) return wave;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), wave);
  if (problem == std::errc() && end == text.end()) return wave;
  throw Error(annotation.position(), "a sync wave must be a whole number in quotes");
}

}  // namespace drover
