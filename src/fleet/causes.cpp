#include "fleet/causes.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "fleet/appset/row_origins.hpp"
#include "fleet/hub_objects.hpp"
#include "object/identity.hpp"

namespace drover::fleet {

std::string pattern_of(const Diagnostic& diagnostic) {
  static const RE2 quoted(R"("[^"]*")");
  std::string pattern = diagnostic.message;
  if (diagnostic.location.line != 0) RE2::GlobalReplace(&pattern, quoted, "\"\"");
  return pattern;
}

Causes::Cause& Causes::find_or_add(const Diagnostic& diagnostic, std::string pattern) {
  const auto [known, added] =
      index_.try_emplace({diagnostic.severity, diagnostic.location, std::move(pattern)}, causes_.size());
  if (added) causes_.push_back({diagnostic});
  return causes_[known->second];
}

void Causes::add(const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) find_or_add(diagnostic, diagnostic.message);
}

void Causes::add(const Diagnostics& diagnostics, const Value& application) {
  if (diagnostics.empty()) return;
  const Position name = position_of_name(application);
  const Location declared = locate(name);
  for (const Diagnostic& diagnostic : diagnostics) {
    // A comment at one Application's name is not about the others.
    const bool is_muted = is_silenced({.severity = diagnostic.severity, .location = declared, .rule = diagnostic.rule});
    Cause* cause = &find_or_add(diagnostic, pattern_of(diagnostic) + (is_muted ? "\n" : ""));
    // Two messages for one Application are two causes.
    if (cause->last_application == key_of(application) && cause->diagnostic.message != diagnostic.message) {
      cause = &find_or_add(diagnostic, diagnostic.message);
    }
    if (cause->last_application == key_of(application)) continue;
    cause->last_application = key_of(application);
    if (cause->applications++ > 0) continue;
    std::vector<Note>& trace = cause->diagnostic.trace;
    trace.push_back({declared, fmt::format("for the Application \"{}\"", name_of(application))});
    for (const Step& step : appset::row_story_of(name)) {
      const Note note{locate(step.position), step.text};
      if (std::ranges::count(trace, note) == 0 && note.location != diagnostic.location) trace.push_back(note);
    }
  }
}

Diagnostics Causes::take() && {
  Diagnostics diagnostics;
  for (Cause& cause : causes_) {
    if (cause.applications > 1) cause.diagnostic.message += fmt::format(" ({} Applications)", cause.applications);
    diagnostics.push_back(std::move(cause.diagnostic));
  }
  return diagnostics;
}

}  // namespace drover::fleet
