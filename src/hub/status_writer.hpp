#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "hub/events.hpp"
#include "hub/store.hpp"

namespace drover::hub {

/// The hub's room for statuses and Events, which all writers share.
class StatusTurns {
 public:
  /// Held for each sync that has yet to be reported. It may outlive this.
  std::shared_ptr<void> expect_news();
  bool is_rush() const;
  net::Task<net::Semaphore::Permit> take() { return turns_.acquire(); }
  /// While many syncs have yet to be reported, what can wait does, until the deadline or until it no longer can.
  net::Task<> await_lull(net::Instant deadline, net::Signal& wake, std::function<bool()> is_urgent);

 private:
  struct Rush {
    size_t expected = 0;
    std::set<net::Signal*> waiting;
  };

  /// Few enough that statuses cannot crowd out the writes that make Applications, or the hub's own watches.
  net::Semaphore turns_{32};
  std::shared_ptr<Rush> rush_ = std::make_shared<Rush>();
};

/// Writes one object's status in the background. When the hub is busy, a status that is still waiting its turn is
/// replaced by the next, and the work that it reports on never waits for it.
class StatusWriter {
 public:
  /// `stored` answers the object as the store has it, or null.
  StatusWriter(Store& store, StatusTurns& turns, std::function<Value()> stored);

  /// The stored object, with the latest status.
  Value current() const;
  void post(Value status);
  /// Records an Event in the background.
  void tell(const Event& event);
  /// Writes now, in one step with other changes.
  net::Task<> write_with(Edit edit, Value status);

 private:
  bool has_news() const;
  net::Task<> send_events();
  net::Task<> keep_writing();
  net::Task<> write(std::optional<Edit> edit, Value status);

  Store& store_;
  StatusTurns& turns_;
  std::function<Value()> stored_;
  std::optional<Value> unsent_;
  bool writing_ = false;
  std::vector<Event> events_;
  net::Signal posted_;
  net::Signal lull_;
  net::Semaphore in_order_{1};
  net::Scope task_;
};

}  // namespace drover::hub
