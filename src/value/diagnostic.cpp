#include "value/diagnostic.hpp"

#include <algorithm>

namespace drover {
namespace {

bool is_error(const Diagnostic& diagnostic) {
  return diagnostic.severity == Severity::Error;
}

}  // namespace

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
