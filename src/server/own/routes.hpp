#pragma once

#include <memory>

#include "server/own/effects.hpp"
#include "server/route.hpp"

// The routes under /api/drover/v1/ that are about the fleet as a whole.
namespace drover::server::own {

Routes approval_routes(hub::Mirror& mirror);
Routes cluster_routes(const std::shared_ptr<Bench>& bench);
Routes diagnostic_routes(const std::shared_ptr<Bench>& bench);
Routes draft_routes(const std::shared_ptr<Bench>& bench);
Routes placement_routes(const std::shared_ptr<Bench>& bench);
Routes rollout_routes(hub::Mirror& mirror);
Routes site_routes(hub::Mirror& mirror);

/// All of them.
Routes routes(hub::Mirror& mirror);

using Handler = std::function<net::Task<Message>(Call&)>;

/// A handler that answers from the mirror, without waiting.
Handler reading(const hub::Mirror& mirror, Value (*read)(const hub::Mirror&, const Call&));
/// One that works on the bench.
Handler working(std::shared_ptr<Bench> bench, net::Task<Message> (*work)(Bench&, Call&));

}  // namespace drover::server::own
