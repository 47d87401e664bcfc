#pragma once

#include <string>

#include "sync/session.hpp"

namespace drover::sync {

/// Says what the object is to drover if drover could not go on without it, or else "". Such an object is never deleted.
/// Throws if the cluster cannot be asked.
net::Task<std::string> part_of_drover(Session& session, Value object);

}  // namespace drover::sync
