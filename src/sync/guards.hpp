#pragma once

#include <set>
#include <string>
#include <vector>

#include "sync/plan.hpp"
#include "sync/session.hpp"

// The reasons for which a deletion waits for approval.
namespace drover::sync {

/// Whether so many of a set's Applications would go that it looks like an accident.
constexpr bool is_mass_removal(size_t going, size_t total) {
  return going > 10 || (going > 3 && going * 4 > total);
}

/// Why the object may have moved to an application that cannot be rendered just now, or "".
std::string possible_heir(const Session& session, const ObjectId& id, const std::string& owner);

/// Takes the deletions of drover's own parts out of `leftovers`, and holds that of an Application which may be moving
/// to a set. `plan` has the steps for what is declared.
net::Task<> spare_essentials(Session& session, const ApplicationPlan& plan, std::vector<Step>& leftovers);

/// Whether Kubernetes or OpenShift puts it into every namespace.
bool is_furniture(const ObjectId& id);
bool holds_data(const GroupKind& type);

struct Collateral {
  std::string reason;                ///< in words; empty if nothing would be lost
  std::vector<std::string> objects;  ///< sorted, where they are known
};

/// What deleting the object would destroy beyond the objects in `going`.
net::Task<Collateral> collateral_of(Session& session, const Value& object, const std::set<ObjectId>& going);

}  // namespace drover::sync
