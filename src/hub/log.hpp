#pragma once

#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace drover::hub {

/// One line on standard error.
void write_log(bool is_problem, std::string_view message);

template <class... Arguments>
void log_event(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  write_log(false, fmt::format(text, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void log_problem(fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  write_log(true, fmt::format(text, std::forward<Arguments>(arguments)...));
}

}  // namespace drover::hub
