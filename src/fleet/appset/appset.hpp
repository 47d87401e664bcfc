#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "fleet/appset/ignored_fields.hpp"
#include "fleet/appset/questions.hpp"
#include "fleet/appset/strategy.hpp"
#include "fleet/clusters.hpp"
#include "fleet/hub_objects.hpp"
#include "fleet/placement/placement.hpp"
#include "source/repositories.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet {

/// Of one set, and of one expansion.
constexpr size_t max_applications = 200'000;

/// What a set may do to Applications that exist, from its `spec.syncPolicy`.
struct SetPolicy {
  bool may_update = true;
  bool may_delete = true;
  bool preserve_resources = false;  ///< its Applications get no cascade finalizer

  static SetPolicy of(const Value& set);
};

struct SettledSet {
  Value set;
  /// In the set's namespace, sorted by name, with no ownerReferences.
  Outcome<std::vector<Value>> applications;
  SetPolicy policy;
  std::set<std::string> repositories;                  ///< the URLs that its generators read, or failed to
  std::set<std::pair<std::string, int64_t>> requeues;  ///< those of them that have a `requeueAfterSeconds`
  /// By Cluster::id. An outage may be why it no longer chooses these, so its Applications there must stay.
  std::set<std::string> kept_clusters;
  bool reads_clusters = false;  ///< has a clusters or clusterDecisionResource generator
  bool reads_decisions = false;
  bool lacks_decision = false;  ///< its error is that no PlacementDecision matches, as before its Placement arrives

  Questions questions;      ///< all that its generators asked
  bool is_waiting = false;  ///< it is unknown, with no error, because some have no answer yet
  IgnoredDifferences ignored;
  Strategy strategy;
  std::optional<Rollout> rollout;                    ///< if it is known and goes in steps
  std::vector<std::shared_ptr<const void>> sources;  ///< keep the positions of parameters from Git alive
  /// Whether the files that its generators read are still the same. It blocks, and is false where that is unknown.
  std::function<bool(source::Repositories&)> files_hold = [](source::Repositories&) { return false; };
};

/// Generates every ApplicationSet, in order of key. The decisions of `placements` replace those that `hub` stores.
std::vector<SettledSet> generate_sets(const HubObjects& hub, const Clusters& clusters,
                                      std::span<const SettledPlacement> placements, source::Repositories& repositories,
                                      const Answers& answers);

}  // namespace drover::fleet
