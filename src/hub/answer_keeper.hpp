#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>

#include "fleet/appset/appset.hpp"
#include "kube/client.hpp"

namespace drover::hub {

/// Keeps the answers to generators' questions fresh: the hub is watched, and other servers are asked at intervals.
/// All of it happens in the background, so a slow server delays only the sets that ask it.
class AnswerKeeper {
 public:
  AnswerKeeper(kube::Client& hub, std::function<void()> on_change);
  ~AnswerKeeper();

  fleet::Answers answers() const;
  /// Takes up what these sets ask, and drops the rest.
  void follow(std::span<const fleet::SettledSet> sets);
  /// Asks the set's servers again now.
  void refresh(const fleet::SettledSet& set);

 private:
  struct Subject;

  net::Task<> watch(Subject& subject, fleet::Question question);
  net::Task<> poll(Subject& subject, fleet::Question question);

  kube::Client& hub_;
  std::function<void()> on_change_;
  net::Semaphore turns_;
  std::map<Digest, std::unique_ptr<Subject>> subjects_;
};

}  // namespace drover::hub
