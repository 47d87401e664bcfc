#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "fleet/appset/answering.hpp"
#include "fleet/clusterinstance/sites.hpp"
#include "fleet/clusters.hpp"
#include "fleet/family.hpp"
#include "fleet/hub_objects.hpp"
#include "fleet/project.hpp"
#include "fleet/settings.hpp"
#include "fleet/settle.hpp"
#include "render/renderer.hpp"
#include "source/repositories.hpp"

namespace drover::fleet {

struct ExpandOptions {
  std::string hub_namespace = "argocd";
  Time now;
  /// Adds what only the caller knows, such as the cluster's version. Called on several threads. If it throws, that
  /// Application is unknown.
  std::function<void(const Target&, render::Request&)> prepare;
  /// If set, it renders the Applications that go to the hub, in place of the renderer.
  std::function<Outcome<render::Rendered>(const render::Request&)> render_for_hub;
  /// Applications on other clusters are not rendered, unless the cluster is the hub. Unset means all.
  std::function<bool(const Cluster&)> wanted;
  /// Unset where the hub is out of reach. Sites are then judged by the inputs alone.
  site::AskHub ask_hub;
  Answering::HubReader read_hub;  ///< for what generators read there; unset offline
};

struct ExpandedApplication {
  Value object;
  Lineage lineage;               ///< empty for one that was given
  std::optional<Target> target;  ///< if it was admitted
  /// Without the hub objects that were interpreted. Unknown, with no error, where its cluster is not wanted.
  Outcome<render::Rendered> rendered;
};

/// An ApplicationSet or an Application, as a source of Applications.
struct Owner {
  Lineage lineage;
  /// Whether all that it yields directly is listed. Otherwise nothing below it may be pruned.
  bool known = false;
  std::set<std::string>
      kept_clusters;  ///< by Cluster::id: what it had there stays, as the cluster is down or undeclared
  SetPolicy policy;   ///< the default for an Application
  std::optional<Rollout> rollout;
  std::vector<std::shared_ptr<const void>> sources;  ///< keep the positions in its Applications alive
};

struct Expansion {
  /// The given and rendered hub objects, once settled, by kind and key. Secrets and ConfigMaps are left out.
  std::vector<Value> hub_objects;
  Clusters clusters;
  Settings settings;
  HubObjects hub;  ///< the given and rendered objects over the stored ones, from which the clusters come
  /// Everything that went wrong, with each cause once.
  Diagnostics diagnostics;
  std::vector<ExpandedApplication> applications;  ///< sorted by key
  std::vector<site::Site> sites;                  ///< sorted by key
  /// Clusters of sites that the live hub has yet to register. Their Applications are not rendered.
  std::set<std::string, std::less<>> awaited_clusters;
  std::map<std::string, Owner> owners;  ///< by `owner_name`
};

/// What every render of the target needs: its Application, and its project's rule for repositories.
render::Request request_for(const Target& target);
/// The same, as an expansion with these options prepares it.
render::Request request_for(const Target& target, const ExpandOptions& options);

/// Whether an `owner_name` is an ApplicationSet's.
inline bool is_set(std::string_view owner) {
  return owner.starts_with("ApplicationSet/");
}

/// Settles `given`, renders its Applications, and does the same with the hub objects that they put on the hub.
///
/// `context` is what the live hub stores. It is input only: `given` overrides it, and its Applications and sets are
/// not expanded. One failure never stops the rest.
Expansion expand(const HubObjects& given, const HubObjects& context, source::Repositories& repositories,
                 render::Renderer& renderer, const ExpandOptions& options);

}  // namespace drover::fleet
