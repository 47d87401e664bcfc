#pragma once

#include <string>

#include "server/argo/rendering.hpp"
#include "sync/planner.hpp"

// What a person wants to know of one Application before they act on it. Lines that could show a secret are not quoted.
namespace drover::server::own {

/// The message drover.ApplicationPlan. What keeps the plan from being made is among its diagnostics.
net::Task<Value> review_sync(hub::Mirror& mirror, Value application, sync::PlanOptions options,
                             argo::Freshness freshness);

/// What to compare with an Application's cluster.
struct Proposal {
  Value application;      ///< with the revisions to render
  std::string manifests;  ///< YAML, in place of its sources
  argo::Freshness freshness = argo::Freshness::Polled;
  /// False if it comes from somebody who may not sync it. A dry run would let them read other objects of the cluster
  /// and guess at secrets, so the cluster is then asked only about those that they see whole anyway.
  bool is_trusted = false;
};

/// The message drover.Comparison. Throws if the objects cannot be rendered, or the project does not allow them.
net::Task<Value> compare(hub::Mirror& mirror, Proposal proposal);

/// The message drover.Origin, for a field of an object that the Application delivers. Throws if there is none.
net::Task<Value> trace_field(hub::Mirror& mirror, Value application, ObjectId id, std::string field);

}  // namespace drover::server::own
