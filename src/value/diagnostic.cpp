#include "value/diagnostic.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover {
namespace {

bool is_error(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::Error;
}

}  // namespace

Diagnostic diagnostic_at(Position position, std::string message, Severity severity, std::string_view rule) {
  Diagnostic diagnostic{
      .severity = severity, .location = locate(position), .message = std::move(message), .rule = std::string(rule)};
  for (Step& step : story_of(position)) {
    if (step.is_cause) {
      diagnostic.message += ": " + step.text;
    } else if (Location location = locate(step.position); location != diagnostic.location) {
      diagnostic.trace.push_back({std::move(location), std::move(step.text)});
    }
  }
  return diagnostic;
}

bool is_silenced(const Diagnostic& diagnostic) {
  if (is_error(diagnostic)) return false;
  const std::string name = " " + diagnostic.rule + " ";
  const auto silences = [&](const Location& location) { return contains(location.silenced, name); };
  return silences(diagnostic.location) || std::ranges::any_of(diagnostic.trace, silences, &Note::location);
}

bool has_errors(const Diagnostics& diagnostics) {
  return std::ranges::any_of(diagnostics, is_error);
}

void append(Diagnostics& diagnostics, const Diagnostics& more) {
  diagnostics.insert(diagnostics.end(), more.begin(), more.end());
}

std::string to_string(const Diagnostic& diagnostic) {
  const std::string place = to_string(diagnostic.location);
  return place.empty() ? diagnostic.message : place + ": " + diagnostic.message;
}

std::string describe_errors(const Diagnostics& diagnostics) {
  constexpr size_t most_shown = 5;
  std::string text;
  size_t count = 0;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (is_error(diagnostic) && count++ < most_shown) text += (text.empty() ? "" : "; ") + to_string(diagnostic);
  }
  return count > most_shown ? fmt::format("{}; and {} more", text, count - most_shown) : text;
}

Diagnostic diagnose(const std::exception& exception, Position position) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  Diagnostic diagnostic = error != nullptr ? error->diagnostic : Diagnostic{.message = exception.what()};
  if (diagnostic.location.file.empty()) diagnostic.location = locate(position);
  return diagnostic;
}

}  // namespace drover
