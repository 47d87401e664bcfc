#pragma once

#include <string>

#include "kube/client.hpp"

namespace drover::hub {

/// Adds a warning to what `kubectl describe` shows for the object. A failure is only logged.
net::Task<> record_warning(kube::Client& hub, Value object, std::string reason, std::string message);

}  // namespace drover::hub
