#pragma once

#include <string_view>
#include <vector>

#include "hub/mirror.hpp"
#include "server/route.hpp"

// An ApplicationSet that a call brings, and that is not stored yet.
namespace drover::server::argo {

/// Asks for the right to create the set in this field of the call. `field` outlives the guard.
Guard may_create(std::string_view field);

/// That set as it would be stored, if the caller may have it generated.
Value given_set(const hub::Mirror& mirror, const Call& call, std::string_view field);

/// The Applications that the set would have, by the clusters and the PlacementDecisions of `hub`. Throws if it cannot
/// be generated, or reads a repository that neither its project nor the caller may.
net::Task<std::vector<Value>> generate_from(hub::Mirror& mirror, const Call& call, Value set, fleet::HubObjects hub);

/// The controller generates a stored set from all clusters, also those that come later. Throws Failure unless the
/// caller may see them all, or the set reads none. `stored` is null for a new one.
void require_storable(const Call& call, const Value& set, const Value& stored = {});

}  // namespace drover::server::argo
