#pragma once

#include <map>
#include <string>

#include "fleet/clusterinstance/site.hpp"

namespace drover::fleet::site {

constexpr std::string_view paused_annotation = "clusterinstance.siteconfig.open-cluster-management.io/paused";

/// What one pass did on the hub.
struct Progress {
  enum class State : uint8_t { NotTried, DryRunFailed, Failed, Waiting, Done };
  enum class Object : uint8_t { Validated, Applied, Deleting, Left };

  State state = State::NotTried;
  std::string message;                 ///< why it failed, or what it waits for
  std::map<ObjectId, Object> objects;  ///< without those that are gone
  std::string hold;                    ///< what waits for approval, if anything
};

// Each gives the status that the SiteConfig operator would. Times move only when something else does, so the same facts
// give the same status and nothing is written. `held_condition` is the type under which a hold is shown.

/// `site.instance` is the stored object.
Value status_of(const Site& site, const Progress& progress, std::string_view held_condition, Time now);
Value teardown_status(const Value& instance, const Progress& progress, std::string_view held_condition, Time now);
Value paused_status(const Value& instance, Time now);

}  // namespace drover::fleet::site
