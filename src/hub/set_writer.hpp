#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "fleet/settle.hpp"
#include "hub/answer_keeper.hpp"
#include "hub/heirs.hpp"
#include "hub/owed_applications.hpp"
#include "hub/repository_poller.hpp"
#include "hub/set_monitor.hpp"

namespace drover::hub {

/// The hub has failed to take some of a set's Applications, and soon may. All other sets are written and reported.
class ApplicationsOwed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Makes the hub's Applications what their ApplicationSets generate, and tells the monitor how that went.
class SetWriter {
 public:
  SetWriter(Store& store, SetMonitor& monitor, AnswerKeeper& answers, RepositoryPoller& poller, Heirs& heirs,
            OwedApplications& owed)
      : store_(store), monitor_(monitor), answers_(answers), poller_(poller), heirs_(heirs), owed_(owed) {}

  /// For a new leader: a set that could not generate may take longer to fail again than others wait.
  void recall_errors();

  /// Goes on past failures, and then throws the first.
  /// False if removals were put off: while `parenting` is held, a parent may yet bring the new owner of an Application.
  net::Task<bool> write(const std::vector<fleet::SettledSet>& sets, const fleet::Clusters& clusters,
                        const net::Barrier& parenting);

 private:
  struct Work {
    const fleet::SettledSet* settled;
    std::vector<Value> obsolete;
    Diagnostics problems;
    std::string pending;
    size_t kept = 0;
    bool is_early = false;
    bool is_owing = false;  ///< an Application has yet to be made or changed, and soon may be

    const Value& set() const { return settled->set; }
    bool is_as_generated() const { return obsolete.empty() && pending.empty() && kept == 0 && !has_errors(problems); }
  };
  using Works = std::map<std::string, Work>;
  struct Hold {
    std::string message;
    std::set<std::string> approved;  ///< the uids that an approval covered, which may go step by step
  };

  void doubt_applications(const Value& set);
  net::Task<> write_applications(Work& work, const Works& all, const fleet::Clusters& clusters);
  net::Task<> write_application(Work& work, Value generated, const Works& all);
  net::Task<> tend(const fleet::SettledSet& settled);

  // In set_removals.cpp.
  net::Task<> remove_and_report(Work& work, std::string_view awaited, const std::map<std::string, std::string>& heirs);
  net::Task<> remove_obsolete(Work& work, Hold& hold);
  net::Task<> remove(const Value& set, std::vector<Value> applications);
  net::Task<> finalize(Value set);

  Store& store_;
  SetMonitor& monitor_;
  AnswerKeeper& answers_;
  RepositoryPoller& poller_;
  Heirs& heirs_;
  OwedApplications& owed_;
  /// By Application: the spec that was sent, and what the server made of it, where those differ.
  std::map<std::string, std::pair<Value, Value>> rewritten_;
  std::map<std::string, Hold> holds_;                    ///< by the set's uid
  std::map<std::string, OwedApplications::Note> debts_;  ///< likewise
  net::Scope refreshes_;
};

}  // namespace drover::hub
