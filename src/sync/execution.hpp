#pragma once

#include <functional>
#include <set>
#include <string>

#include "sync/applier.hpp"

namespace drover::sync {

/// One plan on its way to the cluster: what the parts of the applier share.
struct Execution {
  /// Answers what is still waited for, or "".
  using Obstacle = std::function<net::Task<std::string>()>;

  Session& session;
  const ApplicationPlan& plan;
  ApplyOptions options;
  Record record;
  Applied result;

  bool is_clear() const { return result.state == Applied::State::Done; }
  void fail(Diagnostic diagnostic);
  void wait_for(std::string reason);

  /// One step's failure lets the others of its stage end, and be recorded.
  net::Task<> try_step(const Step& step, net::Task<> work);
  /// Waits while `obstacle` names one, for as long as patience allows. It is asked after each change that a watch
  /// shows.
  net::Task<bool> await_clear(std::function<std::string()> obstacle);
  /// The same for what no watch may show.
  net::Task<bool> poll(Obstacle obstacle);
  /// Waits until no object with the uid of `live` is at its path.
  net::Task<bool> await_deletion(kube::Resource resource, Value live);

  net::Task<> save_record() { return session.inventory.save(plan.key, record); }
};

}  // namespace drover::sync
