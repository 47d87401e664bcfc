#pragma once

#include <functional>
#include <memory>

#include "fleet/project.hpp"
#include "render/renderer.hpp"
#include "sync/session.hpp"

namespace drover::sync {

/// Lets a render on another thread ask about its cluster: its version, its kinds, and the objects that the project
/// allows. `session` is called on the bridge's loop.
void connect_render(render::Request& request, const fleet::Target& target, const net::Bridge& bridge,
                    const std::function<std::shared_ptr<Session>()>& session);

/// The same for a process whose threads serve many clusters, and so must never wait for one. The render notes what it
/// lacks and goes on as if the cluster were empty. It counts only once a run has lacked nothing.
class ClusterFacts {
 public:
  ClusterFacts(std::shared_ptr<Session> session, fleet::Target target);

  /// The request may be used on one other thread at a time, and not during `learn`.
  void connect(render::Request& request) const;
  /// Asks the cluster what the last run lacked. False if that was nothing. Throws Error if the questions never end.
  net::Task<bool> learn();

 private:
  struct Known;

  net::Task<> learn_object(const render::LookupQuery& query);

  std::shared_ptr<Session> session_;
  fleet::Target target_;
  std::shared_ptr<Known> known_;
  int rounds_ = 0;
};

}  // namespace drover::sync
