#pragma once

#include <string>
#include <string_view>

#include "gotemplate/datum.hpp"

// Go's fmt package.
namespace drover::gotemplate {

/// `%v`.
void append_value(Run& run, std::string& out, Datum value);
/// Sprig's `toString`: as `%v`, but bytes are text.
std::string_view to_text(Run& run, Datum value);

std::string sprint(Run& run, Arguments arguments);
std::string sprintf(Run& run, std::string_view format, Arguments arguments);

}  // namespace drover::gotemplate
