#include "server/routes.hpp"

#include <iterator>

namespace drover::server {

void append(Routes& routes, Routes more) {
  std::ranges::move(more, std::back_inserter(routes));
}

Routes hub_routes([[maybe_unused]] hub::Mirror& mirror) {
  Routes routes;
  return routes;
}

}  // namespace drover::server
