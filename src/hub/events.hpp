#pragma once

#include <string>

#include "kube/client.hpp"

namespace drover::hub {

struct Event {
  std::string reason;
  std::string message;
  bool is_warning = true;
};

/// Adds to what `kubectl describe` shows for the object. A failure is only logged.
net::Task<> record_event(kube::Client& hub, Value object, Event what);

}  // namespace drover::hub
