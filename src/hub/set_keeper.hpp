#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "hub/mirror.hpp"
#include "hub/replicas.hpp"
#include "hub/set_inputs.hpp"
#include "hub/set_writer.hpp"

namespace drover::hub {

/// Generates the ApplicationSets again whenever something that they read has changed, and has the result written.
class SetKeeper {
 public:
  /// The parts of the controller that it works with. They outlive it.
  struct Controls {
    Mirror& mirror;
    const Replicas& replicas;
    Store& store;
    PlacementKeeper& placements;
    SetMonitor& monitor;
    Heirs& heirs;
    OwedApplications& owed;
    net::Barrier& generating;
    const net::Barrier& parenting;
    /// Hands the hub's latest changes to the workers, and reads the mirror's clusters and credentials.
    std::function<void()> dispatch;
    /// Whether another process may have acted on commits that this one has yet to fetch.
    std::function<bool()> is_shared;
  };

  explicit SetKeeper(Controls controls);

  /// The sets must be generated again.
  void unsettle();
  /// They must be if a Placement's decisions turn out to have changed.
  void doubt();
  /// On the leader, holds `generating` until the next generation has been written.
  void hold_until_settled();
  void on_commit(const RepositoryPoller::Repository& repository);

  /// Those that the generators last read.
  const Followed& repositories() const { return repositories_; }
  /// For the leader.
  net::Task<> run();

 private:
  net::Task<bool> is_still_settled();
  net::Task<std::optional<net::Instant>> settle();
  void follow_repositories(const std::vector<fleet::SettledSet>& sets);

  const Controls controls_;
  Mirror& mirror_ = controls_.mirror;
  bool unsettled_ = true;
  bool is_doubted_ = false;
  SetInputs inputs_;
  Followed repositories_;
  std::set<std::string> committed_;  ///< the URLs of all that have had a commit since the last generation began
  net::Instant::duration generation_took_{};
  net::Barrier::Hold until_settled_;
  net::Barrier::Hold until_made_;
  net::Barrier::Hold until_files_checked_;
  net::Signal changed_;
  AnswerKeeper answers_;
  SetWriter writer_;
};

}  // namespace drover::hub
