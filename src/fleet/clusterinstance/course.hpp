#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "fleet/clusterinstance/changes.hpp"
#include "fleet/clusterinstance/record.hpp"
#include "fleet/clusterinstance/spec.hpp"

namespace drover::fleet::site {

/// Where the removal of one node stands. Each phase follows from what the hub holds, so a restart loses nothing.
struct Removal {
  enum class Phase : uint8_t {
    Annotate,        ///< tell the installer to take the Node out of its cluster with the host
    AwaitInstaller,  ///< until it has seen that
    DeleteHost,
    AwaitHost,  ///< while it deprovisions
    DeleteRest,
    Done,
  };

  std::string node;
  Phase phase;
};

/// "worker-1: waiting while its host deprovisions".
std::string to_string(const Removal& removal);

/// The cluster keeps its place in the fleet.
inline bool outlives_reinstall(const GroupKind& type) {
  return is_managed_cluster(type) || type.is("", "Namespace");
}

enum class Reinstall : uint8_t { None, Begin, Delete, Restore };

/// What to do for a site now. An object that is in neither `objects` nor `doomed` stays as it is.
struct Course {
  std::vector<Value> objects;
  /// To delete, each with the reason for which that needs approval, if it does.
  std::map<ObjectId, std::string> doomed;
  std::vector<Value> restored;  ///< to create if absent, as nobody's
  Record record;                ///< to store once `objects` are written
  std::vector<Removal> removals;
  Reinstall reinstall = Reinstall::None;

  /// What a later pass has yet to do, or "".
  std::string unfinished() const;
};

/// `earlier` is empty for a new site. The change from it to `spec` must be one that is allowed.
Course choose_course(const Value& instance, const Value& spec, const Rendering& rendering,
                     const std::optional<Record>& earlier, Stage stage, Lookup& lookup, Time now,
                     Diagnostics& diagnostics);

}  // namespace drover::fleet::site
