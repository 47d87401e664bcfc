#pragma once

#include <functional>
#include <optional>

#include "hub/events.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// Writes one object's status in the background. When the hub is busy, a status that is still waiting its turn is
/// replaced by the next, and the work that it reports on never waits for it.
class StatusWriter {
 public:
  /// `stored` answers the object as the store has it, or null. `turns` is shared by all writers.
  StatusWriter(Store& store, net::Semaphore& turns, std::function<Value()> stored);

  /// The stored object, with the latest status.
  Value current() const;
  void post(Value status);
  /// Records an Event in the background.
  void tell(Event event);
  /// Writes now, in one step with other changes.
  net::Task<> write_with(Edit edit, Value status);

 private:
  net::Task<> send_event(Value object, Event event);
  net::Task<> keep_writing();
  net::Task<> write(std::optional<Edit> edit, Value status);

  Store& store_;
  net::Semaphore& turns_;
  std::function<Value()> stored_;
  std::optional<Value> unsent_;
  bool writing_ = false;
  net::Semaphore in_order_{1};
  net::Scope task_;
};

}  // namespace drover::hub
