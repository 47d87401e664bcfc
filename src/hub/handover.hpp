#pragma once

#include <string>
#include <vector>

#include "fleet/hub_objects.hpp"
#include "sync/plan.hpp"
#include "sync/session.hpp"

namespace drover::hub {

/// Keeps in the plan's record each object that an automated Application wants and has yet to take over. If it left Git
/// before that, it would be in nobody's record, and never be pruned. Answers one such Application, or "".
inline std::string keep_until_taken(sync::ApplicationPlan& plan, const sync::Session& session,
                                    const fleet::HubObjects& hub) {
  std::string heir;
  std::erase_if(plan.steps, [&](const sync::Step& step) {
    const sync::Observed* seen =
        step.action == sync::Action::Release ? session.live.find(step.resource, step.id) : nullptr;
    if (seen == nullptr || seen->owner != plan.key) return false;
    for (const std::string& key : session.claims.claimants(step.id)) {
      const size_t slash = key.find('/');
      const Value* claimant = hub.find(fleet::HubKind::Application, key.substr(0, slash), key.substr(slash + 1));
      if (key == plan.key || claimant == nullptr) continue;
      const Value& automated = (*claimant)["spec"]["syncPolicy"]["automated"];
      if (!automated.is_map() || automated["enabled"] == false) continue;
      heir = key;
      return true;
    }
    return false;
  });
  return heir;
}

}  // namespace drover::hub
