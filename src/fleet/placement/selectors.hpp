#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fleet/placement/candidates.hpp"
#include "fleet/placement/cel/expression.hpp"
#include "object/selector.hpp"

namespace drover::fleet::placement {

/// One thing that a selector asks of a cluster.
class Requirement {
 public:
  enum class Subject : uint8_t { Label, Claim, Expression };

  /// From one of `matchExpressions`, or a CEL expression. Throws Error.
  Requirement(Subject subject, Value written);

  /// Throws Error if an expression costs too much.
  bool is_met_by(const Candidate& cluster) const;
  /// Whether an outage alone could make a cluster fail it.
  bool reads_health() const;

  Position position() const { return written_.position(); }
  /// "label env in (prod, stage)".
  std::string text() const;
  /// What a cluster that does not meet it has instead: "it is dev".
  std::string found_in(const Candidate& cluster) const;

 private:
  const Value& traits_of(const Candidate& cluster) const {
    return subject_ == Subject::Label ? cluster.labels : cluster.claims;
  }

  Subject subject_;
  Value written_;
  Selector selector_;
  std::optional<cel::Expression> expression_;
};

/// A predicate's or a decision group's selector.
struct ClusterSelector {
  std::vector<Requirement> requirements;

  /// Throws Error.
  static ClusterSelector parse(const Value& selector);
  /// Null if the cluster matches.
  const Requirement* first_unmet(const Candidate& cluster) const;
};

/// A ManagedClusterSet.
struct ClusterSet {
  std::string name;
  bool by_selector = false;
  std::optional<Selector> selector;  ///< an empty one takes every cluster, and an absent one none

  /// Throws Error.
  static ClusterSet parse(const Value& set);
  bool holds(const Candidate& cluster) const;
};

}  // namespace drover::fleet::placement
