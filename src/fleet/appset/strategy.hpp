#pragma once

#include <compare>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fleet/appset/rollout.hpp"
#include "object/selector.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet {

/// Where a cluster comes in a Placement's decisions.
struct DecisionGroup {
  size_t placement = 0;  ///< in the order that the set reads them
  size_t rank = 0;       ///< of its name among the Placement's named groups; after them if it has none
  int index = 0;
  std::string name;

  friend auto operator<=>(const DecisionGroup&, const DecisionGroup&) = default;
};

/// How a set orders changes: its `spec.strategy` and its `drover.io/rollout` annotations.
class Strategy {
 public:
  struct Member {
    Value application;
    std::optional<DecisionGroup> group;
    bool is_absent = false;
  };

  Strategy() = default;
  /// Throws Error.
  explicit Strategy(const Value& set);

  bool goes_by_groups() const { return by_groups_; }
  bool deletes_in_reverse() const { return reverse_; }
  /// The first of `rollingSync.steps` that selects it, or the number of steps.
  size_t step_of(const Value& application) const;

  /// Empty if the set changes all at once.
  std::optional<Rollout> arrange(std::span<const Member> members, Diagnostics& warnings) const;

 private:
  /// A count or a percentage.
  struct Share {
    size_t number = 0;
    bool is_percentage = false;

    static Share parse(const Value& text, std::string_view name);
    size_t of(size_t total) const { return is_percentage ? total * number / 100 : number; }
  };
  struct Step {
    Selector selector;
    Share max_update;
  };

  void read_annotation(std::string_view key, const Value& text);
  void read_steps(const Value& strategy);
  void fill_by_groups(Rollout& rollout, std::span<const Member> members) const;

  Position position_;
  bool by_groups_ = false;
  bool reverse_ = false;
  std::vector<Step> steps_;
  Share max_update_{100, true};
  Share max_failures_;
  Rollout settings_;
};

}  // namespace drover::fleet
