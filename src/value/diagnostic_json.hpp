#pragma once

#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// Diagnostics as `-o json` and the API give them. The quoted lines are left out.
namespace drover {

std::string_view name_of(Severity severity);
Value to_value(const Note& note);
Value to_value(const Diagnostics& diagnostics);

}  // namespace drover
