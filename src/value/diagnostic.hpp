#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "value/position.hpp"

namespace drover {

enum class Severity : uint8_t { Warning, Error };

/// One step on the way to a problem, such as "included from here".
struct Note {
  Location location;
  std::string text;

  friend auto operator<=>(const Note&, const Note&) = default;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  Location location;
  std::string message;
  std::string hint;         ///< what to do about it
  std::vector<Note> trace;  ///< innermost first
  std::string rule;         ///< the name by which it can be silenced; every warning has one

  friend auto operator<=>(const Diagnostic&, const Diagnostic&) = default;
};

using Diagnostics = std::vector<Diagnostic>;

/// With the position's story as its trace.
Diagnostic diagnostic_at(Position position, std::string message, Severity severity = Severity::Error,
                         std::string_view rule = "");

template <class... Arguments>
Diagnostic error_at(Position position, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  return diagnostic_at(position, fmt::format(text, std::forward<Arguments>(arguments)...));
}

/// `rule` is one of those in check/rules.cpp.
template <class... Arguments>
Diagnostic warning_at(std::string_view rule, Position position, fmt::format_string<Arguments...> text,
                      Arguments&&... arguments) {
  return diagnostic_at(position, fmt::format(text, std::forward<Arguments>(arguments)...), Severity::Warning, rule);
}

/// Whether a comment at its line, or at a line of its trace, turns its rule off.
bool is_silenced(const Diagnostic& diagnostic);
bool has_errors(const Diagnostics& diagnostics);
void append(Diagnostics& diagnostics, const Diagnostics& more);

/// "file:line:column: message", for logs and status fields.
std::string to_string(const Diagnostic& diagnostic);
/// The errors among them, on one line.
std::string describe_errors(const Diagnostics& diagnostics);

/// Ends the current stage. It is caught at the stage's edge, by `attempt`.
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic cause) : std::runtime_error(to_string(cause)), diagnostic(std::move(cause)) {}

  template <class... Arguments>
  Error(Position position, fmt::format_string<Arguments...> text, Arguments&&... arguments)
      : Error(error_at(position, text, std::forward<Arguments>(arguments)...)) {}

  Diagnostic diagnostic;
};

/// The exception as a diagnostic. One that has no place of its own is put at `position`.
Diagnostic diagnose(const std::exception& exception, Position position = {});

/// A stage's answer. Without a value it is unknown, which is never the same as empty and never deletes.
template <class T>
struct Outcome {
  std::optional<T> value;
  Diagnostics diagnostics;
};

/// Runs `stage(Diagnostics&)`. The answer is unknown if it throws or reports an error.
template <class Stage>
auto attempt(Position position, Stage stage) {
  Outcome<decltype(stage(std::declval<Diagnostics&>()))> outcome;
  try {
    outcome.value = stage(outcome.diagnostics);
  } catch (const std::exception& exception) {
    outcome.diagnostics.push_back(diagnose(exception, position));
  }
  if (has_errors(outcome.diagnostics)) outcome.value.reset();
  return outcome;
}

}  // namespace drover
