#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "hub/examiner.hpp"

namespace drover::hub {

constexpr std::string_view read_only_refusal = "this drover runs with --read-only, so it changes nothing";

/// Stands in for the controller under `serve --read-only`. It keeps looking for where drover would differ, and the
/// mirror shows each Application with the status that drover would give it.
class Observer {
 public:
  /// Before the mirror loads. From now on none of its clients may write.
  Observer(Mirror& mirror, render::RendererOptions rendering, bool ocm_placement);

  /// Until cancelled.
  net::Task<> run();
  std::vector<Finding> findings() const;

 private:
  struct Observed {
    Value stored;  ///< as the hub has it
    Value status;  ///< drover's
    std::shared_ptr<ClusterLink> link;
    Followed repositories;
  };

  Value view_of(fleet::HubKind kind, const Value& before, const Value& after);
  void on_commit(const RepositoryPoller::Repository& repository);
  net::Task<> look();
  void take(const Examination& examination);
  void note(Finding finding);

  Mirror& mirror_;
  Examiner examiner_;
  bool ocm_placement_;
  std::map<std::string, Observed> applications_;
  std::map<std::pair<std::string, std::string>, Finding> findings_;  ///< by kind and key
  Followed generator_repositories_;

  std::set<std::string> stale_;
  bool hub_is_stale_ = true;
  bool all_are_stale_ = true;
  net::Signal changed_;
  net::Subscription commits_;
};

}  // namespace drover::hub
