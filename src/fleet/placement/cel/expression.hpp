#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "value/value.hpp"

// The Common Expression Language, as far as docs/placements.md lists it.
namespace drover::fleet::placement::cel {

struct Node;

struct Verdict {
  bool holds = false;
  std::string fault;  ///< why it gave neither true nor false
};

/// A compiled condition on the variable `managedCluster`. Copies share it, and may run on several threads.
class Expression {
 public:
  /// Throws Error, at the text's position, for what OCM would not compile and for what is not implemented.
  explicit Expression(const Value& text);

  /// `scores` has the status of each of the cluster's AddOnPlacementScores, by name.
  /// Throws Error if it costs too much, because then the answer is unknown rather than no.
  Verdict evaluate(const Value& cluster, const Value& scores) const;
  /// Whether it has this word as a field's name or as a string.
  bool mentions(std::string_view word) const;

 private:
  Position position_;
  std::shared_ptr<const Node> root_;
};

}  // namespace drover::fleet::placement::cel
