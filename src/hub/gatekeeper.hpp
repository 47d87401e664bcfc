#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "fleet/clearance.hpp"
#include "fleet/project.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// On an Application that has something to sync, and waits for a hold, a window or a dependency.
constexpr std::string_view deferred_condition = "DeferredWarning";

/// Tells workers whether a sync may start, and wakes them when the answer may have changed, but for the clock.
///
/// A dependency's stored status may be about the commit before, so it goes by what that one's worker says. It is on
/// the same cluster, and so with the same replica.
class Gatekeeper {
 public:
  using Wake = std::function<void(const std::string& application)>;

  /// Answers an Application's Cluster::id, or "", also for one that another replica has.
  using Locate = std::function<std::string(const Value& application)>;

  Gatekeeper(const Store& store, std::string hub_namespace, Wake wake, Locate locate)
      : store_(store), hub_namespace_(std::move(hub_namespace)), wake_(std::move(wake)), locate_(std::move(locate)) {}

  /// For every change on the hub.
  void notice(const Value& before, const Value& after);

  /// The Application's inputs have changed, so it is not ready until it is heard from.
  void doubt(const std::string& key, const std::string& cluster);
  /// `status` was worked out for its newest inputs.
  void hear(const std::string& key, const Value& status);
  void forget(const std::string& key);

  /// `project` is null for an Application that is not admitted any more.
  fleet::Clearance clear(const Value& application, const fleet::Cluster& cluster, const fleet::Project* project,
                         fleet::Trigger trigger, std::optional<Time> started = {});

 private:
  struct Standing {
    std::string cluster;
    std::string unreadiness;
    bool is_doubted = false;
  };

  const Value* find(const std::string& key) const;
  void wake_dependents(const std::string& key);

  const Store& store_;
  std::string hub_namespace_;
  Wake wake_;
  Locate locate_;
  std::map<std::string, Standing> standings_;
  std::set<std::string> on_hold_;
  std::map<std::string, std::set<std::string>> dependents_;  ///< those that wait, by what they wait for
};

}  // namespace drover::hub
