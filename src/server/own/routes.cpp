#include "server/own/routes.hpp"

#include "server/routes.hpp"

namespace drover::server::own {
namespace {

net::Task<Message> ready(Value answer) {
  co_return answer;
}

}  // namespace

Routes routes(hub::Mirror& mirror) {
  const auto bench = std::make_shared<Bench>(mirror);
  Routes all = approval_routes(mirror);
  append(all, cluster_routes(bench));
  append(all, diagnostic_routes(bench));
  append(all, draft_routes(bench));
  append(all, placement_routes(bench));
  append(all, rollout_routes(mirror));
  append(all, site_routes(mirror));
  return all;
}

Handler reading(const hub::Mirror& mirror, Value (*read)(const hub::Mirror&, const Call&)) {
  return [&mirror, read](Call& call) { return ready(read(mirror, call)); };
}

Handler working(std::shared_ptr<Bench> bench, net::Task<Message> (*work)(Bench&, Call&)) {
  return [bench = std::move(bench), work](Call& call) { return work(*bench, call); };
}

}  // namespace drover::server::own
