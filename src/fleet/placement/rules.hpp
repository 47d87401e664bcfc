#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fleet/placement/candidates.hpp"
#include "object/selector.hpp"

namespace drover::fleet::placement {

struct ClusterSelector {
  Selector labels;
  Selector claims;

  /// Throws Error.
  static ClusterSelector parse(const Value& selector);
  bool matches(const Candidate& cluster) const {
    return labels.matches(cluster.labels) && claims.matches(cluster.claims);
  }
};

struct Prioritizer {
  enum class Kind : uint8_t { Steady, Balance, Cpu, Memory, AddOn };

  Kind kind;
  int64_t weight;
  std::string resource;  ///< this and `score` are for an add-on
  std::string score;
};

/// What a Placement's spec says about which clusters to choose.
struct Rules {
  std::vector<ClusterSelector> predicates;  ///< any one is enough
  Value tolerations;
  std::vector<Prioritizer> prioritizers;
  std::optional<size_t> wanted;

  /// Throws Error for a misconfigured spec.
  static Rules parse(const Value& spec);

  bool matches(const Candidate& cluster) const;
  /// The first second at which the taint is not tolerated: Time::min() if it never is, Time::max() if always.
  Time tolerates_until(const Value& taint) const;
};

}  // namespace drover::fleet::placement
