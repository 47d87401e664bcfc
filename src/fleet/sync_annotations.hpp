#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What an object's annotations ask of a sync.
namespace drover::fleet {

/// In the order in which they run. Ordinary objects belong to Sync.
enum class HookPhase : uint8_t { PreSync, Sync, PostSync, SyncFail, PreDelete, PostDelete };
constexpr std::array<std::string_view, 6> hook_phase_names{"PreSync",  "Sync",      "PostSync",
                                                           "SyncFail", "PreDelete", "PostDelete"};

inline std::string_view to_string(HookPhase phase) {
  return hook_phase_names.at(static_cast<size_t>(phase));
}

/// When a hook's object is deleted.
struct HookCleanup {
  bool before_creation = false;
  bool on_success = false;
  bool on_failure = false;

  friend bool operator==(const HookCleanup&, const HookCleanup&) = default;
};

/// Whether the object's own sync options have this one, such as "Prune=false".
bool has_sync_option(const Value& object, std::string_view option);
/// Its sync wave, or else its weight as Helm's hook. Throws Error for a wave that is not a number.
int wave_of(const Value& object);
/// For where such an error is reported by others, or cannot be mended any more.
int wave_or_zero(const Value& object);
/// Whether a sync leaves the object out, as it does a chart's tests.
bool is_never_applied(const Value& object);
/// In order, by Argo CD's annotation or else Helm's. None for an ordinary object.
std::vector<HookPhase> hook_phases_of(const Value& object);
HookCleanup hook_cleanup_of(const Value& object);

/// Throws Error for an object that drover cannot sync, on any cluster.
void require_syncable(const Value& object);
/// For an object of a namespaced kind, where the destination names no namespace either.
Diagnostic lacks_namespace(const Value& object);

}  // namespace drover::fleet
