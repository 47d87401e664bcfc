#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "check/renders.hpp"
#include "fleet/expand.hpp"

namespace drover::check {

/// What one PATH holds. Its objects that are not interpreted go to the hub cluster.
struct Given {
  render::Rendered rendered;
  Render render;
};

struct InspectionOptions {
  /// For a run that syncs nothing: also finds what the sync would refuse, such as an object with two owners.
  bool stands_in_for_sync = false;
  /// For the kinds that nothing on their cluster defines.
  std::vector<Value> crds;
  /// And for those that are still left. It is called on several threads, and answers null or throws.
  std::function<Value(const fleet::Cluster&, const GroupKind&)> ask_cluster;
};

struct Inspection {
  bool given_is_sound = true;
  size_t objects = 0;
  std::set<std::string> undescribed;  ///< as in Findings
};

/// Checks every rendered object, and adds each cause once to the expansion's diagnostics.
/// `expand_options` are those that the expansion was made with.
Inspection inspect(fleet::Expansion& expansion, std::span<const Given> given, render::Renderer& renderer,
                   const fleet::ExpandOptions& expand_options, const InspectionOptions& options);

/// Makes each Application with an error unknown, and all that it yields, so that none of that is applied or pruned.
void stop_faulty_applications(fleet::Expansion& expansion);

}  // namespace drover::check
