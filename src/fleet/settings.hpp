#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/hub_objects.hpp"
#include "fleet/ignore_rules.hpp"
#include "object/identity.hpp"

namespace drover::fleet {

/// The ConfigMap in the hub namespace.
constexpr std::string_view settings_name = "argocd-cm";

/// What `argocd-cm` says about syncing. Copies are cheap, and safe on any thread.
///
/// A broken setting is unknown, and never empty: `obstacle` keeps drover from the kinds that it might have covered.
class Settings {
 public:
  /// A Lua script that judges the health of some kinds.
  struct HealthCheck {
    NamePattern kinds;  ///< of "group/Kind", or of "Kind" in the core group
    std::string script;
    std::string problem;  ///< why it cannot run, if so
  };

  /// The defaults.
  Settings() : Settings(Value()) {}
  /// From the ConfigMap's `data`. It never throws.
  explicit Settings(const Value& data);
  static Settings in(const HubObjects& hub, std::string_view hub_namespace);

  /// The broken settings, and warnings of those that drover does not support.
  const Diagnostics& diagnostics() const;

  // `server` is a cluster's URL, as Applications name it.
  /// The error that forbids writing and deleting objects of this kind on that cluster, or null.
  const Diagnostic* obstacle(const GroupKind& type, std::string_view server) const;
  bool excludes(const GroupKind& type, std::string_view server) const;

  const std::vector<IgnoredFields>& ignored() const;
  /// Null for none. One for the very kind wins, and then the longest pattern.
  const HealthCheck* health_check(const GroupKind& type) const;
  /// The `data` of a ConfigMap that has these health checks and nothing else.
  Value health_data() const;

 private:
  struct Parsed;
  class Parser;
  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace drover::fleet
