#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/digest.hpp"
#include "fleet/sync_annotations.hpp"
#include "object/identity.hpp"

namespace drover::sync {

using fleet::HookPhase;

/// Ends the name by which a plan knows a hook with `generateName`.
constexpr char generated_mark = '*';

/// How far one sync has got with what must happen just once in it. It is kept in the inventory, so whichever pass,
/// process or driver comes next goes on from there.
struct HookRun {
  enum class State : uint8_t { Starting, Running, Succeeded, Failed };

  struct Hook {
    ObjectId object;  ///< under its real name
    std::string version;
    State state = State::Starting;
    std::string message;

    friend bool operator==(const Hook&, const Hook&) = default;
  };

  int64_t number = 0;  ///< counts an application's runs from 1
  Digest content;      ///< of all that the sync delivers
  bool removal = false;
  State state = State::Succeeded;
  std::string failure;                                   ///< once there is one, only SyncFail hooks start
  std::map<std::pair<HookPhase, ObjectId>, Hook> hooks;  ///< those begun, as the plan knows them
  std::set<ObjectId> renewed;                            ///< ordinary objects that each sync makes anew

  bool is_open() const { return state <= State::Running; }
  bool is(const HookRun& other) const { return number == other.number && content == other.content; }

  friend bool operator==(const HookRun&, const HookRun&) = default;
};

Value encode_run(const HookRun& run);
/// Null gives the run before the first. Throws Error if it is malformed.
HookRun decode_run(const Value& fields);

}  // namespace drover::sync
