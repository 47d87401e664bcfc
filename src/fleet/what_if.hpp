#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "fleet/hub_objects.hpp"
#include "source/repositories.hpp"

// What a change to the hub's objects would do, worked out before it is made.
namespace drover::fleet {

struct Consequences {
  struct Choice {
    Value placement;
    std::string cluster;
    bool is_chosen = false;  ///< afterwards
  };
  struct Move {
    /// From most to least destructive.
    enum class Kind : uint8_t { Leaves, LeavesObjects, Changes, Arrives };

    Kind kind = Kind::Arrives;
    Value application;
    std::string cluster;
    std::string set;
  };
  /// A set that goes by clusters, and cannot be generated on one side or the other.
  struct Unknown {
    Value set;
    std::string reason;
  };

  std::vector<Choice> choices;
  std::vector<Move> moves;  ///< by kind, and then by set and name
  std::vector<Unknown> unknown;
};

/// For a change to clusters or Placements. It blocks while Git generators fetch, and asks no other server.
Consequences foresee(HubObjects before, HubObjects after, const std::string& hub_namespace,
                     source::Repositories& repositories, Time now);

/// The Placement with these weights, by the prioritizers' names as explanations give them. Throws Error.
Value with_weights(Value placement, const Value& weights);

/// Whether an Application's objects go with it, when this set or parent removes it.
bool deletes_objects(const Value& application, const Value& remover);

/// The settings of each of the set's generators of this kind, also inside a matrix or a merge.
std::vector<Value> generators_of(const Value& set, std::string_view kind);
/// Whether one of the set's generators picks the Placement's decisions by its name.
bool reads_placement(const Value& set, const Value& placement);

}  // namespace drover::fleet
