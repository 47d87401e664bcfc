#pragma once

#include <functional>
#include <span>

#include "fleet/expand.hpp"
#include "review/report.hpp"

namespace drover::review {

/// What the hub's files declare at one commit.
struct Revision {
  const fleet::Expansion& expansion;
  std::span<const Value> for_hub;  ///< applied to the hub as they stand, and never pruned
  bool complete = true;            ///< false if a file could not be read, and might have declared anything
};

/// What applying `head` would change on clusters that are as `base` declares them. No cluster is asked.
/// What is unknown in `head` is left out, and never counts as deleted.
Outcome<Report> compare(const Revision& base, const Revision& head,
                        const std::function<bool(const fleet::Cluster&)>& wanted);

}  // namespace drover::review
