#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "fleet/placement/placement.hpp"
#include "hub/store.hpp"

namespace drover::fleet::placement {
class Board;
}

namespace drover::hub {

/// Decides the hub's Placements at each change and stores the result. It waits for no repository and no set.
class PlacementKeeper {
 public:
  using Placements = std::shared_ptr<const std::vector<fleet::SettledPlacement>>;

  /// With `left_to_ocm` it writes nothing, and reads the decisions that OCM's hub makes.
  PlacementKeeper(Store& store, bool left_to_ocm);

  /// Takes each change on the hub. False for one to what the keeper itself writes, which is nobody's input.
  bool notice(fleet::HubKind kind, const Value& before, const Value& after);
  /// For the store as it is when this is awaited.
  net::Task<Placements> current();
  net::Task<> run();

 private:
  struct Round {
    bool finished = false;
    Placements placements;
    std::exception_ptr failure;
  };

  bool is_own(const Value* placement) const;
  net::Task<> decide(std::shared_ptr<Round> previous, std::shared_ptr<Round> round, fleet::HubObjects hub);
  net::Task<> write_changed();
  net::Task<> write(const fleet::SettledPlacement& settled, std::vector<Value> earlier);
  net::Task<> write_decision(const Value& placement, const Value& wanted);

  Store& store_;
  bool left_to_ocm_;
  std::shared_ptr<fleet::placement::Board> board_;
  std::shared_ptr<Round> latest_;
  bool undecided_ = true;
  bool unwritten_ = true;
  Time again_ = Time::max();
  /// By key, the Placements whose result the hub is known to hold.
  std::map<std::string, Value> written_;
  /// Every writer that waits for its echo wakes at each event, so more at once would cost more than it saves.
  net::Semaphore turns_{16};
  net::Signal changed_;
  net::Signal decided_;
  net::Scope rounds_;
};

}  // namespace drover::hub
