#include "fleet/settle.hpp"

namespace drover::fleet {

Settled settle(const HubObjects& hub, const Clusters& clusters, source::Repositories& repositories,
               std::vector<SettledPlacement> placements, const Answers& answers) {
  Settled settled{.placements = std::move(placements)};
  settled.sets = generate_sets(hub, clusters, settled.placements, repositories, answers);
  for (const SettledPlacement& placement : settled.placements) {
    if (placement.again && (!settled.again || placement.again < settled.again)) settled.again = placement.again;
  }
  return settled;
}

}  // namespace drover::fleet
