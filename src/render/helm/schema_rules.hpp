#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// The parts of JSON Schema that look at one value, and not at other schemas.
namespace drover::render::helm {

/// Answers what the value must be and is not, or "".
using ValueRule = std::function<std::string(const Value& value)>;

/// The rule for one keyword of the schema, or none if it is not of this kind. Throws Error for a bad pattern.
ValueRule value_rule(const Value& schema, const Entry& keyword, bool checks_formats);

/// Whether text holds a match of the regular expression.
std::function<bool(std::string_view)> pattern_matcher(std::string_view pattern);

}  // namespace drover::render::helm
