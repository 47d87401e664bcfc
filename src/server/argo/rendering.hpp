#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fleet/project.hpp"
#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::argo {

enum class Freshness : uint8_t {
  Polled,  ///< as the controller last saw the repositories
  Now,
};

/// Throws Failure if the Application's spec or project is at fault.
fleet::Target target_of(const hub::Mirror& mirror, const Value& application);

/// Runs blocking work on the repositories, without taking more of the pool's threads than their renders may.
template <class Work>
auto with_repositories(hub::Mirror& mirror, std::vector<std::string> urls, Freshness freshness, Work work)
    -> net::Task<std::invoke_result_t<Work>> {
  hub::Followed followed;
  followed.reserve(urls.size());
  for (const std::string& url : urls) followed.push_back(mirror.poller.follow(url));
  // Through the poller, so that the controller hears of each commit that an answer shows.
  co_await (freshness == Freshness::Now ? refresh_all(followed) : net::discard(refresh_stale(followed)));
  hub::RepositoryPoller::Repository::Turn turn;
  if (!followed.empty()) turn = co_await followed.front()->take_turn();
  co_return co_await net::offload(std::move(work));
}

/// For a render on another thread, which may ask the cluster.
render::Request request_for(hub::Mirror& mirror, const fleet::Target& target);

/// Planning claims objects, so it has a session of its own, which starts from what the controller's knows.
std::unique_ptr<sync::Session> session_for_plans(hub::Mirror& mirror, const fleet::Cluster& cluster);

/// As the controller renders it.
net::Task<Outcome<render::Rendered>> render_target(hub::Mirror& mirror, fleet::Target target, Freshness freshness);

/// The Application with the `revision`, or the `revisions` at their `sourcePositions`, that a request names.
Value at_revisions(Value application, const Value& request);

}  // namespace drover::server::argo
