#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "value/value.hpp"

// Which of a set's Applications may take their new content now. The controller and `apply` both ask `decide`.
namespace drover::fleet {

/// Whether the set asks for steps, even if in a way that is wrong. Its Applications then change only when released.
bool is_staged(const Value& set);

constexpr std::string_view paused_annotation = "drover.io/rollout-paused";

/// A set's steps, with the names of its Applications in them.
struct Rollout {
  enum class Offline : uint8_t { Wait, Skip, Fail };

  struct Step {
    std::string name;  ///< of its decision group, if any
    std::vector<std::string> members;
    size_t max_update = 0;  ///< with 0, only a person releases its members
    size_t max_failures = 0;
  };

  std::vector<Step> steps;
  std::vector<std::string> unselected;  ///< only a person releases these
  /// Members that are not generated just now, since an outage took their clusters out of the Placement.
  std::set<std::string> absent;
  std::chrono::seconds soak{};
  std::chrono::seconds timeout{};  ///< 0 for none
  Offline offline = Offline::Wait;
  bool paused = false;

  /// "step 2 of 3 (canary)".
  std::string describe(size_t step) const;
};

/// Where one Application stands with its newest content.
struct Standing {
  enum class State : uint8_t {
    Unknown,   ///< its inputs have changed, and it has not been looked at since
    Waiting,   ///< it has not been released
    Updating,  ///< released, and not yet both applied and healthy
    Healthy,
    Failed,
    Offline,
    Aborted,  ///< this content was given up
  };

  State state = State::Unknown;
  Time since{};  ///< of Updating and Healthy
  std::string reason;
  bool is_disturbed = false;  ///< it waits, and what it runs meanwhile is not healthy

  friend bool operator==(const Standing&, const Standing&) = default;
};

struct Verdict {
  enum class Phase : uint8_t {
    Judging,      ///< some Application must be looked at first
    Progressing,  ///< it goes on by itself
    Paused,
    Manual,   ///< it waits for a person to release a step
    Offline,  ///< it waits for a cluster
    Halted,   ///< a step has too many failures
    Aborted,
    Complete,
  };

  Phase phase = Phase::Complete;
  size_t step = 0;  ///< the first that has not passed
  std::vector<std::string> release;
  std::string message;
  std::optional<Time> again;  ///< when a soak or a timeout runs out
};

Verdict decide(const Rollout& rollout, const std::function<Standing(const std::string& name)>& standing_of, Time now);

}  // namespace drover::fleet
