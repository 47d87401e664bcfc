#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "hub/owed_applications.hpp"
#include "hub/replicas.hpp"
#include "hub/repository_marks.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// One stuck fetch must not block every deletion. The guards still hold those that it could concern.
constexpr std::chrono::minutes patience_for_claims{1};

/// Keeps a follower from deleting an object that the leader is about to give to a new Application.
///
/// The follower asks through its Lease. The leader fetches what the follower has read, lets its sets and parents make
/// their Applications, and answers with the newest version of those. Once the follower has seen that version, and has
/// fetched what the leader read, its cluster's claims decide as they do in a single process. The answer also names the
/// Applications that could not be made.
class Settlement {
 public:
  /// `generating` is the controller's barrier. `formative` gives the repositories that generators and parents read.
  Settlement(Replicas& replicas, const Store& store, RepositoryPoller& poller, net::Barrier& generating,
             OwedApplications& owed, std::function<Marks()> formative);

  /// For every change to an Application.
  void notice(const Value& before, const Value& after);
  /// Ends once the leader has settled what is known here of these repositories. False, and at once, on the leader.
  net::Task<bool> await_leader(const Followed& repositories);
  /// If so, only another question tells when they are paid.
  bool has_heard_of_debts() const { return !leaders_debts_.empty(); }

 private:
  net::Task<> keep_asking();
  net::Task<bool> ask(Value repositories);
  void take_questions();
  net::Task<> answer(std::string asker, Value question);
  int64_t newest_version();

  Replicas& replicas_;
  const Store& store_;
  RepositoryPoller& poller_;
  net::Barrier& generating_;
  OwedApplications& owed_;
  std::function<Marks()> formative_;
  int64_t newest_ = 0;           ///< the resourceVersion of the last change that was seen to an Application
  int64_t newest_standing_ = 0;  ///< likewise of one that still exists, or 0 if that is to be looked up

  Marks unasked_;
  int64_t questions_ = 0;
  std::vector<OwedApplications::Note> leaders_debts_;
  net::Rounds asking_;
  net::Signal news_;

  std::map<std::string, int64_t> taken_;  ///< the number of each follower's last question
  Value answers_;

  net::Scope tasks_;
  net::Subscription on_news_;
};

}  // namespace drover::hub
