#include "fleet/causes.hpp"

#include <re2/re2.h>

#include "fleet/hub_objects.hpp"
#include "object/identity.hpp"

namespace drover::fleet {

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
  static const RE2 quoted(R"("[^"]*")");
  for (const Diagnostic& diagnostic : diagnostics) {
    std::string pattern = diagnostic.message;
    if (diagnostic.location.line != 0) RE2::GlobalReplace(&pattern, quoted, "\"\"");
    Cause* cause = &find_or_add(diagnostic, std::move(pattern));
    // Two messages for one Application are two causes.
    if (cause->last_application == key_of(application) && cause->diagnostic.message != diagnostic.message) {
      cause = &find_or_add(diagnostic, diagnostic.message);
    }
    if (cause->last_application == key_of(application)) continue;
    cause->last_application = key_of(application);
    if (cause->applications++ > 0) continue;
    cause->diagnostic.trace.push_back(
        {locate(position_of_name(application)), fmt::format("for the Application \"{}\"", name_of(application))});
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
