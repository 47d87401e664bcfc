#pragma once

#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "value/value.hpp"

namespace drover::hub {

/// From now on, each line is a JSON object.
void log_as_json();

/// One line on standard error. `fields` repeats, for the JSON form, the parts that a program will look for.
void write_log(bool is_problem, std::string_view message, const Value& fields = {});

template <class... Arguments>
void log_event(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  write_log(false, fmt::format(text, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void log_problem(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  write_log(true, fmt::format(text, std::forward<Arguments>(arguments)...));
}

}  // namespace drover::hub
