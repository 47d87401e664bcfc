#pragma once

#include <functional>
#include <string>

#include "kube/client.hpp"

namespace drover::kube {

/// Stores what `change` makes of the object as it is now, which is null if there is none, and tries again if somebody
/// else was faster. Answers what was written, or null if nothing changed.
net::Task<Value> rewrite(Client& client, Resource resource, std::string ns, std::string name,
                         std::function<Value(Value)> change);

}  // namespace drover::kube
