#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fleet/project.hpp"
#include "hub/cluster_render.hpp"
#include "hub/mirror.hpp"
#include "server/route.hpp"

namespace drover::server::argo {

enum class Freshness : uint8_t {
  Polled,  ///< as the controller last saw the repositories
  Now,
};

/// Throws Failure if the Application's spec or project is at fault.
fleet::Target target_of(const hub::Mirror& mirror, const Value& application);

net::Task<hub::Followed> follow_repositories(hub::Mirror& mirror, std::vector<std::string> urls, Freshness freshness);

/// Runs blocking work on the repositories, without taking more of the pool's threads than their renders may.
template <class Work>
auto with_repositories(hub::Mirror& mirror, std::vector<std::string> urls, Freshness freshness, Work work)
    -> net::Task<std::invoke_result_t<Work>> {
  const hub::Followed followed = co_await follow_repositories(mirror, std::move(urls), freshness);
  hub::RepositoryPoller::Repository::Turn turn;
  if (!followed.empty()) turn = co_await followed.front()->take_turn();
  co_return co_await net::offload(std::move(work));
}

/// The same for `work(request)`, which renders the target and may ask its cluster.
template <class Work>
auto with_render_request(hub::Mirror& mirror, fleet::Target target, Freshness freshness, Work work)
    -> net::Task<std::invoke_result_t<Work, const render::Request&>> {
  const hub::Followed followed = co_await follow_repositories(mirror, target.application.repositories, freshness);
  const auto link = attempt({}, [&](Diagnostics&) { return mirror.pool.open(target.cluster); });
  co_return co_await hub::render_for_cluster(link.value.value_or(nullptr), target, followed, std::move(work));
}

/// Planning claims objects, so it has a session of its own, which starts from what the controller's knows.
std::unique_ptr<sync::Session> session_for_plans(hub::Mirror& mirror, const fleet::Cluster& cluster);

/// As the controller renders it.
net::Task<Outcome<render::Rendered>> render_target(hub::Mirror& mirror, fleet::Target target, Freshness freshness);

/// The Application with the `revision`, or the `revisions` at their `sourcePositions`, that a request names.
Value at_revisions(Value application, const Value& request);

}  // namespace drover::server::argo
