#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "fleet/appset/appset.hpp"
#include "fleet/appset/templating.hpp"
#include "source/tree_reader.hpp"

namespace drover::fleet::appset {

using Rows = std::vector<Value>;

/// The PlacementDecisions of one Placement, as one snapshot.
struct DecisionSnapshot {
  std::vector<Value> decisions;
  const SettledPlacement* placement = nullptr;  ///< null if something else decides them
};

/// What all generators read.
struct Inputs {
  const HubObjects& hub;
  const Clusters& clusters;
  source::Repositories& repositories;
  std::map<std::string, DecisionSnapshot> decisions;  ///< in the hub namespace, by their Placement's key
};

/// The generation of one set.
struct Generation {
  const Inputs& inputs;
  Templating& templating;
  SettledSet& result;
  std::map<std::pair<std::string, std::string>, source::TreeReader> trees;  ///< by URL and revision

  /// Finishes a row: flattens it in the plain style, and adds the generator's `values`, filled from it.
  Value finish(const Value& row, const Value& values);
};

/// The rows of the generator of this `kind` in an entry of `generators`, after the entry's selector.
/// Like all below, it throws Error when the answer is unknown.
Rows generate(Generation& generation, const Value& entry, std::string_view kind);
/// The keys of an entry of `generators` that name a generator. There is at least one.
std::vector<std::string_view> kinds_in(const Value& entry);

Rows generate_clusters(Generation& generation, const Value& generator);
Rows generate_decisions(Generation& generation, const Value& generator);
Rows generate_git(Generation& generation, const Value& generator);

}  // namespace drover::fleet::appset
