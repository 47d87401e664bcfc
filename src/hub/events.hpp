#pragma once

#include <string>

#include "base/clock.hpp"
#include "kube/client.hpp"

namespace drover::hub {

struct Event {
  std::string reason;
  std::string message;
  bool is_warning = true;
  Time time = current_time();
};

/// What `kubectl describe` is to show for the object.
Value event_for(const Value& object, const Event& what);
/// A failure is only logged.
net::Task<> record_event(kube::Client& hub, Value event);

}  // namespace drover::hub
