#pragma once

#include <string>
#include <vector>

#include "sync/object_writer.hpp"

namespace drover::sync {

/// Runs a plan's hooks, each once. What it is about to do is in the inventory first.
class HookRunner {
 public:
  HookRunner(Execution& execution, ObjectWriter& writer) : execution_(execution), writer_(writer) {}

  /// Lets the hooks that an earlier run started finish, and deletes those that never will. False while one goes on.
  net::Task<bool> await_earlier_run();

  bool has_begun(const Step& hook) const { return run().hooks.contains({hook.phase, hook.id}); }
  /// Does nothing for one that has started.
  net::Task<> start(const Step& hook);
  /// Waits until all have ended. One that failed fails the execution.
  net::Task<> await(std::vector<const Step*> hooks);
  /// Ends the run, and deletes the objects that have served their purpose.
  net::Task<> close(HookRun::State verdict);

 private:
  HookRun& run() const { return execution_.record.run; }
  net::Task<bool> make_room(const Step& hook);
  net::Task<std::string> unfinished_of(const HookRun& earlier);
  net::Task<std::string> unfinished_among(const std::vector<const Step*>& hooks);
  net::Task<> observe(const Step& step, HookRun::Hook& hook);

  Execution& execution_;
  ObjectWriter& writer_;
};

/// Ends the application's run of hooks as failed, if one is under way, and deletes the hooks that are still at work.
net::Task<> terminate_hooks(Session& session, std::string application, std::string reason);

}  // namespace drover::sync
