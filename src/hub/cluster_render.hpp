#pragma once

#include <future>
#include <memory>
#include <type_traits>

#include "fleet/expand.hpp"
#include "hub/repository_poller.hpp"
#include "sync/cluster_facts.hpp"

namespace drover::hub {

/// Runs `work(request)`, which renders the target, on the pool: again and again, until it knows all that it asks of the
/// cluster. While the cluster is being asked it holds no thread and no turn, so a silent one delays no other.
template <class Work>
auto render_for_cluster(std::shared_ptr<sync::Session> session, fleet::Target target, Followed repositories, Work work)
    -> net::Task<std::invoke_result_t<Work, const render::Request&>> {
  render::Request request = fleet::request_for(target);
  sync::ClusterFacts facts(std::move(session), std::move(target));
  facts.connect(request);
  for (;;) {
    RepositoryPoller::Repository::Turn turn;
    if (!repositories.empty()) turn = co_await repositories.front()->take_turn();
    // A failure may be only for want of an answer, too.
    auto result = co_await net::offload([work, request] {
      std::packaged_task<std::invoke_result_t<Work, const render::Request&>(const render::Request&)> run(work);
      run(request);
      return run.get_future();
    });
    turn = {};
    if (!co_await facts.learn()) co_return result.get();
  }
}

}  // namespace drover::hub
