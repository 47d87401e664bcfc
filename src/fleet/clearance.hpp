#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fleet/holds.hpp"
#include "fleet/sync_windows.hpp"

// May this sync start now, and if not, why and until when? Both drivers and the API ask here.
namespace drover::fleet {

enum class Trigger : uint8_t {
  Change,   ///< what is declared has changed. Everything may stop it
  Heal,     ///< it only undoes drift, so it waits for no dependency
  Manual,   ///< a person asked. Only a window without `manualSync` stops it
  Removal,  ///< the Application goes. Only a hold stops it
};

/// All that may stop one Application's syncs.
struct Restraints {
  std::vector<Hold> holds;
  SyncWindows windows;
  std::vector<std::string> dependencies;  ///< Applications, by key

  bool empty() const { return holds.empty() && windows.empty() && dependencies.empty(); }
};

struct Attempt {
  Trigger trigger = Trigger::Change;
  Time now;
  std::optional<Time> started;  ///< of a sync that is under way
  /// Why a dependency is not ready, such as "is Progressing", or "". Unset, all count as ready.
  std::function<std::string(const std::string& key)> unreadiness;
};

struct Clearance {
  std::string refusal;        ///< every reason, in words; empty if the sync may go ahead
  std::optional<Time> until;  ///< the soonest that time alone could lift the refusal

  bool is_granted() const { return refusal.empty(); }
};

Clearance clear_sync(const Restraints& restraints, const Attempt& attempt);

}  // namespace drover::fleet
