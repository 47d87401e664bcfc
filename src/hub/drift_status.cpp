#include "hub/drift_status.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "sync/drift.hpp"
#include "sync/exclusions.hpp"

namespace drover::hub {

bool report_drift(const sync::ApplicationPlan& plan, StatusBuilder& status) {
  for (const auto& [rule, type] : {std::pair(sync::added_field_rule, "AddedFieldWarning"),
                                   std::pair(sync::contested_field_rule, "ContestedFieldWarning"),
                                   std::pair(sync::excluded_kind_rule, "ExcludedResourceWarning")}) {
    // Sorted, as the order of the server's answers must not change the status.
    std::set<std::string_view> messages;
    for (const Diagnostic& warning : plan.diagnostics) {
      if (warning.rule == rule && !is_silenced(warning)) messages.insert(warning.message);
    }
    if (!messages.empty()) status.add_condition(type, fmt::format("{}", fmt::join(messages, ". ")));
  }
  return std::ranges::any_of(plan.steps, &sync::Step::contested);
}

}  // namespace drover::hub
