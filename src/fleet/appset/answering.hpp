#pragma once

#include <functional>
#include <span>
#include <vector>

#include "fleet/appset/appset.hpp"

namespace drover::fleet {

/// Answers generators' questions for a command, which asks each server once.
class Answering {
 public:
  /// Lists what a question about the hub asks for. It blocks, and may throw. Unset where there is no hub.
  using HubReader = std::function<std::vector<Value>(const Question&)>;

  explicit Answering(HubReader read_hub) : read_hub_(std::move(read_hub)) {}

  const Answers& answers() const { return answers_; }
  /// Objects that count as being on the hub, in place of those given before.
  void give(std::vector<Value> objects);
  /// Blocks until all that the sets asked is answered. False if it already was.
  bool answer(std::span<const SettledSet> sets);

 private:
  HubReader read_hub_;
  std::vector<Value> given_;
  Answers live_;  ///< what the hub itself has
  Answers answers_;
};

}  // namespace drover::fleet
