#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "fleet/appset/rollout.hpp"
#include "hub/replicas.hpp"
#include "hub/repository_poller.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// Where the Applications of staged sets stand, whichever replica has their clusters. A follower reports those of each
/// set in a ConfigMap, and the leader reads them all.
///
/// Replicas poll on their own, so one may call an Application healthy at a commit that another has left behind. Before
/// it releases, the leader therefore calls the roll: each replica fetches the set's repositories, and says so beside
/// its standings. Any new content makes the call void, so the standings that have answered are all of one state of Git.
class Standings {
 public:
  struct Heard {
    fleet::Standing standing;
    Value newest;       ///< the release that it would take, or null if that cannot be rendered
    std::string stamp;  ///< stands for the Application as its worker saw it. Empty on the leader
  };

  /// `wake` takes the uid of a set about which there is news.
  Standings(Store& store, Replicas& replicas, RepositoryPoller& poller, std::string hub_namespace,
            std::function<void(const std::string& set)> wake);

  // From this replica's workers, and about the Applications' changes on the hub.
  void hear(const Value& application, fleet::Standing standing, Value newest);
  /// What was said about it no longer counts, unless it is that its cluster is offline.
  void doubt(const Value& application);
  void forget(const Value& application);

  static bool is_report(const Value& config_map);
  /// For every change to a report.
  void notice(const Value& before, const Value& after);

  /// Null if nothing is known of it as it is now. With `must_answer`, also unless it has answered the roll call.
  const Heard* find(const Value& set, std::string_view name, bool must_answer = false);
  /// Calls the roll, unless the last call still holds. False if there is no other replica, and so no need.
  bool call_roll(const Value& set, const std::function<std::vector<Value>()>& applications);
  void end_call(const std::string& set);

 private:
  using ByName = std::map<std::string, Heard, std::less<>>;
  struct Report {
    std::string call;  ///< the last that it has answered
    ByName heard;
  };
  struct Set {
    Report own;
    std::map<std::string, Report> others;                    ///< by the uid of the replica's Lease
    std::map<std::string, Value, std::less<>> contents;      ///< the last that each Application was heard to have
    std::map<std::string, std::string, std::less<>> stamps;  ///< of the stored Applications, as far as asked for
    std::string call;                                        ///< empty while none holds
    std::optional<net::Scope> answering;
  };

  void note_content(Set& set, const std::string& name, const Heard& heard);
  void mark(const std::string& uid);
  void take_calls();
  void take_call(const std::string& uid, const Value& call);
  net::Task<> answer(std::string uid, Value call);
  net::Task<> keep_reporting();
  net::Task<> report(std::string uid);

  Store& store_;
  Replicas& replicas_;
  RepositoryPoller& poller_;
  std::string hub_namespace_;
  std::function<void(const std::string&)> wake_;
  std::map<std::string, Set, std::less<>> sets_;  ///< by uid
  Value calls_;                                   ///< the leader's, by the set's uid
  size_t calls_made_ = 0;
  std::set<std::string> unreported_;
  net::Signal changed_;
  net::Scope reporting_;
  std::vector<net::Subscription> subscriptions_;
};

/// The uid of the ApplicationSet that owns it, or "".
std::string set_uid_of(const Value& application);

}  // namespace drover::hub
