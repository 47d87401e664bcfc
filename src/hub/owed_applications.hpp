#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/sweeper.hpp"
#include "fleet/clusters.hpp"
#include "fleet/hub_objects.hpp"
#include "sync/plan.hpp"

namespace drover::hub {

/// The Applications that a set or a parent has yet to make, or to give their new sources. They claim nothing until
/// then, so an object that looks unwanted where they will deliver may only be on its way to one of them.
class OwedApplications {
 public:
  /// What one set or parent owes.
  struct Debt {
    std::string maker;  ///< its fleet::owner_name
    int wave = 0;       ///< the first in which it owes one
    /// One Application's key for each cluster and namespace. A cluster or namespace "" stands for all.
    std::map<std::pair<std::string, std::string>, std::string> places;
    bool is_unknown = false;  ///< it cannot say what it wants now, and that may be anything which those below it have
  };
  /// It counts for as long as somebody keeps it.
  using Note = std::shared_ptr<const Debt>;

  /// What is made by hand may never come, so only new Applications count then, and only in their own namespace.
  enum class Made : uint8_t { Automatically, ByHand };

  /// Of those among `wanted` that the hub lacks, or has otherwise. Null if there are none.
  [[nodiscard]] Note note(const Value& maker, std::span<const Value> wanted, const fleet::HubObjects& hub,
                          const fleet::Clusters& clusters, Made made = Made::Automatically);
  /// For a parent that cannot be rendered, or a set that cannot generate. What it owed `earlier` still counts.
  [[nodiscard]] Note note_unknown(const Value& maker, const Note& earlier);
  std::vector<Note> all() const;

  /// Small enough for a Lease: debts whose places do not fit count everywhere.
  Value summary() const;
  [[nodiscard]] std::vector<Note> note_summary(const Value& summary);

 private:
  Note add(Debt debt);

  std::vector<std::weak_ptr<const Debt>> notes_;
  Sweeper sweeper_;
};

/// Holds the deletions of what may be moving to one of them, in this Application's plan for this cluster.
void spare_for(std::span<const OwedApplications::Note> owed, const Value& application, const std::string& cluster,
               const fleet::HubObjects& hub, sync::ApplicationPlan& plan);

}  // namespace drover::hub
