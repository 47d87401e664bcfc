#include "hub/set_inputs.hpp"

#include <algorithm>

#include "hub/metadata_edits.hpp"
#include "hub/releases.hpp"
#include "sync/fingerprint.hpp"

namespace drover::hub {

SetInputs::SetInputs(PlacementKeeper::Placements placements, const std::vector<fleet::SettledSet>& sets)
    : placements_(std::move(placements)) {
  for (const fleet::SettledSet& set : sets) {
    if (!set.repositories.empty()) files_.push_back(set.files_hold);
  }
}

bool SetInputs::decisions_hold(const std::vector<fleet::SettledPlacement>& placements) const {
  const auto is_same = [](const fleet::SettledPlacement& one, const fleet::SettledPlacement& other) {
    return one.decisions == other.decisions && one.diagnostics == other.diagnostics &&
           one.lost_to_outage == other.lost_to_outage && one.again == other.again;
  };
  return placements_ && std::ranges::equal(*placements_, placements, is_same);
}

net::Task<bool> SetInputs::files_hold(std::shared_ptr<source::Repositories> repositories) const {
  return net::offload([files = files_, repositories = std::move(repositories)] {
    return std::ranges::all_of(files, [&](const auto& holds) { return holds(*repositories); });
  });
}

bool concerns_no_set(const Value& before, const Value& after) {
  const auto rest_of = [](const Value& application) {
    Value rest = sync::content_of(application);
    rest.erase("operation");
    for (const std::string_view key : {release_annotation, refresh_annotation})
      rest.edit("metadata").edit("annotations").set(key, "");
    return rest;
  };
  return uid_of(before) == uid_of(after) && rest_of(before) == rest_of(after);
}

}  // namespace drover::hub
