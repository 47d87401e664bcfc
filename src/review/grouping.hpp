#pragma once

#include <string>
#include <vector>

#include "review/report.hpp"

// Says once what many clusters share. Changes that differ only in their cluster's own name count as the same, and
// have `<cluster>` in its place.
namespace drover::review {

/// The changes that exactly these clusters share.
struct Block {
  bool destroys = false;  ///< all of them do, or none
  std::vector<std::string> clusters;
  std::vector<Change> changes;  ///< by application
};

/// Those that destroy come first, and then those of more clusters.
std::vector<Block> group_changes(const std::vector<Change>& changes);

struct SharedMove {
  Move::Kind kind;
  std::string application;
  std::vector<std::string> clusters;
};

/// Those that leave come first.
std::vector<SharedMove> group_moves(const std::vector<Move>& moves);

}  // namespace drover::review
