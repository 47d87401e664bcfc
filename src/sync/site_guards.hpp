#pragma once

#include <set>
#include <string>

#include "sync/session.hpp"

namespace drover::sync {

/// What on the hub still needs this Secret or ConfigMap, or the Secret that this object makes; otherwise "". A host
/// cannot deprovision without its BMC's Secret.
net::Task<std::string> site_needing(Session& session, const Value& object, const std::set<ObjectId>& going);

}  // namespace drover::sync
