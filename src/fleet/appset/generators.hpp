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
  const Answers& answers;
  std::map<std::string, DecisionSnapshot> decisions;  ///< in the hub namespace, by their Placement's key
  std::set<std::string> clusters_in_outage;           ///< by Cluster::id
};

/// The generation of one set.
struct Generation {
  const Inputs& inputs;
  Templating& templating;
  SettledSet& result;
  std::map<source::Address, source::TreeReader> trees;
  std::string field;  ///< the one being worked on, for the errors of a set that no file gave
  std::map<std::string, DecisionGroup, std::less<>> groups;  ///< by cluster
  std::map<std::string, size_t> placements;                  ///< the order in which they were read
  bool undoes_outages = false;  ///< also gives rows for the clusters that an outage took out of a Placement

  /// Null until the driver has the answer. The set is then unknown, whatever is generated without it.
  const Rows* ask(const Question& question, Position position);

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
Rows generate_pull_requests(Generation& generation, const Value& generator);
Rows generate_repositories(Generation& generation, const Value& generator);
Rows generate_plugin(Generation& generation, const Value& generator);

/// The `data` of a ConfigMap that a generator names.
const Value& find_config(const Generation& generation, std::string_view ns, const Value& name);

}  // namespace drover::fleet::appset
