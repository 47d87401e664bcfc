#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/ignore_rules.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// Asks that deleting an Application delete its objects. It may end in "/foreground" or "/background".
constexpr std::string_view cascade_finalizer = "resources-finalizer.argocd.argoproj.io";
bool is_cascade_finalizer(const Value& finalizer);

enum class Propagation : uint8_t { Foreground, Background, Orphan };

/// The options of `spec.syncPolicy.syncOptions` that change what a sync does.
struct SyncOptions {
  bool create_namespace = false;
  bool prune_last = false;
  bool never_prune = false;     ///< Prune=false
  bool never_delete = false;    ///< Delete=false
  bool confirm_prune = false;   ///< Prune=confirm
  bool confirm_delete = false;  ///< Delete=confirm
  bool replace = false;
  bool force = false;
  bool locked = false;  ///< Locked=true, which is drover's own
  Propagation propagation = Propagation::Foreground;
};

struct Application {
  std::string key;  ///< "namespace/name"
  Value object;
  std::string project;
  std::string destination_namespace;
  std::vector<std::string> repositories;  ///< each source's URL, as written
  bool automated = false;                 ///< the next three are false without it
  bool prune = false;
  bool self_heal = false;
  bool allow_empty = false;
  SyncOptions options;
  std::vector<IgnoredFields> ignored;
  bool cascades = false;  ///< has the cascade finalizer

  /// Reports each field and option that drover does not implement. The object must have passed schema::validate.
  static Application parse(const Value& object, Diagnostics& diagnostics);
};

/// What a `spec.project` stands for.
std::string_view project_name(const Value& name);

}  // namespace drover::fleet
