#include "server/routes.hpp"

#include <iterator>

#include "server/argo/routes.hpp"
#include "server/own/application_routes.hpp"
#include "server/own/fleet_routes.hpp"
#include "server/own/routes.hpp"

namespace drover::server {

void append(Routes& routes, Routes more) {
  std::ranges::move(more, std::back_inserter(routes));
}

Routes hub_routes(hub::Mirror& mirror) {
  Routes routes;
  append(routes, argo_routes(mirror));
  append(routes, own::application_routes(mirror));
  append(routes, own::fleet_routes(mirror));
  append(routes, own::routes(mirror));
  return routes;
}

}  // namespace drover::server
