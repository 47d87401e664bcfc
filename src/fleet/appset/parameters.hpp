#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "value/value.hpp"

// A generator yields rows of parameters, each a map. Under Go templates a row is nested. In the plain style it is
// flat, with dotted keys and only strings.
namespace drover::fleet::appset {

/// The plain form of a row: `{a: {b: [1]}}` gives `{a.b.0: "1"}`.
Value flatten(const Value& row);

enum class Overlay : uint8_t {
  All,       ///< every value of the top one wins
  NonEmpty,  ///< null, false, 0, "" and an empty list count as not set
};

/// Merges maps at every depth. Anything else in `top` replaces what `base` has.
Value overlay(Value base, const Value& top, Overlay rule);

/// Fit for an object's name: lower case, with '-' for each other character than letters, digits, '-' and '.'.
std::string normalize_name(std::string_view text);

/// Lower-case words with one '-' between them, cut to `length` unless that is 0.
std::string slugify(std::string_view text, size_t length, bool at_word);
/// A pull request's `branch_slug`, in which Latin letters lose their accents.
std::string branch_slug(std::string_view branch);

/// The first document of YAML or JSON that a field holds or made. All its nodes and errors are at `position`.
Value parse_embedded(std::string text, Position position);

}  // namespace drover::fleet::appset
