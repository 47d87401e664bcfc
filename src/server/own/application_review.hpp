#pragma once

#include <string>

#include "server/argo/rendering.hpp"
#include "sync/planner.hpp"

// What a person wants to know of one Application before they act on it. Lines that could show a secret are not quoted.
namespace drover::server::own {

/// The message drover.ApplicationPlan. What keeps the plan from being made is among its diagnostics.
net::Task<Value> review_sync(hub::Mirror& mirror, Value application, sync::PlanOptions options,
                             argo::Freshness freshness);

/// The message drover.Origin, for a field of an object that the Application delivers. Throws if there is none.
net::Task<Value> trace_field(hub::Mirror& mirror, Value application, ObjectId id, std::string field);

}  // namespace drover::server::own
