#pragma once

#include <string_view>

#include "value/value.hpp"
#include "value/yaml.hpp"

namespace drover {

/// What an unquoted scalar means: null, a boolean, a number, or else the text itself.
Value resolve_plain_scalar(std::string_view text, YamlDialect dialect);

/// Whether any YAML reader could take the unquoted text for something other than a string.
bool needs_quotes(std::string_view text);

/// The shortest digits that read back the same, as Go's %g prints them: 1e+06, 0.5, 1e-07.
std::string format_float(double number);
/// The same digits, with zeros in place of the rest, as Go's %f prints them. For whole numbers.
std::string format_without_exponent(double number);

}  // namespace drover
