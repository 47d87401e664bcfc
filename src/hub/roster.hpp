#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// Which replica has which cluster, as follows from their Leases alone.
//
// Each replica publishes the roster that it goes by, and so claims the clusters that this roster gives it. It stops
// work on a cluster before it withdraws the claim, and starts only once it has seen its own claim and no other. The hub
// puts the Leases' changes in one order, so of two replicas that claim a cluster, the later always sees the earlier.
namespace drover::hub {

/// The number in the name of a replica's Lease. A replica takes the lowest that is free.
using Seat = int64_t;
/// The replicas by seniority. The first leads.
using Roster = std::vector<Seat>;

/// The hub goes to the leader. Any other cluster goes to the seat that scores highest for it, so a seat that comes or
/// goes moves only its own share. `cluster` is a Cluster::id, and the roster must not be empty.
Seat owner_among(const Roster& roster, std::string_view cluster);

/// What a replica says in its Lease.
struct Statement {
  int64_t rank = 0;  ///< above that of every replica that was there before it
  int64_t turn = 0;  ///< counts its statements, so that no two are equal
  Roster roster;     ///< empty if it cannot be read, which claims every cluster
  Value notes;       ///< for the other replicas, by topic

  static Statement parse(std::string_view text);
  std::string encode() const;
};

Roster roster_of(const std::map<Seat, Statement>& statements);

/// The clusters on which one replica may work.
struct Share {
  Seat seat = 0;
  Roster intended;                   ///< what it has published, or is about to
  std::map<Seat, Roster> published;  ///< by all replicas, itself included

  bool has(std::string_view cluster) const;

  friend bool operator==(const Share&, const Share&) = default;
};

}  // namespace drover::hub
