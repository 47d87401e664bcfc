#pragma once

#include <map>
#include <string>
#include <vector>

#include "net/coordination.hpp"
#include "object/identity.hpp"
#include "sync/fingerprint.hpp"

namespace drover::sync {

/// Tells a controller that keeps changing a field back from drift that is healed for good.
class Fights {
 public:
  /// After a write that undid these changes. `desired` stands for what Git declares: a commit starts afresh.
  void note_heal(const ObjectId& id, const Digest& desired, const std::vector<ChangedField>& fields, net::Instant now);
  /// Whether drover leaves all of these changes alone for now.
  bool backs_off(const ObjectId& id, const Digest& desired, const std::vector<ChangedField>& fields,
                 net::Instant now) const;
  void forget(const ObjectId& id) { fights_.erase(id); }

 private:
  struct Fight {
    Digest desired;
    std::string manager;
    int heals = 0;
    net::Instant truce_ends;
  };

  std::map<ObjectId, std::map<std::string, Fight>> fights_;  ///< and by field
};

/// What is known of a cluster's drift beyond its inventory. A restart loses it, at the cost of a few requests.
struct DriftMemory {
  /// What was found of an object that others have added to.
  struct Verdict {
    Digest basis;
    std::string remark;
  };

  Fights fights;
  std::map<ObjectId, Verdict> verdicts;
};

}  // namespace drover::sync
