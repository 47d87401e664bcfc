#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "hub/events.hpp"
#include "hub/operation.hpp"
#include "sync/applier.hpp"

// An Application's `status.operationState`, as Argo CD writes it. It is all that the controller remembers of a sync,
// but for its hooks.
namespace drover::hub {

class OperationState;

/// What one pass did for an operation.
struct Attempt {
  enum class Phase : uint8_t { Running, Succeeded, Failed, Error };

  Operation operation;
  bool goes_on = false;  ///< with the operation in the status
  Value origin;          ///< from `origin_of`; null if it got no further than that
  Phase phase = Phase::Running;
  std::string message;
  std::vector<Value> resources;
  bool may_retry = true;

  /// Fails the operation in the status for good.
  static Attempt to_end(const OperationState& state, std::string message);
  void take(const sync::ApplicationPlan& plan, const sync::Applied& applied);
  void take_dry_run(const sync::ApplicationPlan& plan);
};

constexpr std::string_view terminated_message = "Operation terminated";

class OperationState {
 public:
  explicit OperationState(Value value) : value_(std::move(value)) {}

  const Value& value() const { return value_; }
  Operation operation() const { return Operation(value_["operation"]); }
  /// Null while there is no result.
  Value origin() const;
  Time started() const { return parse_time(value_["startedAt"].text()).value_or(Time()); }

  /// Also between retries.
  bool is_running() const { return value_["phase"] == "Running" || is_terminating(); }
  bool is_terminating() const { return value_["phase"] == "Terminating"; }
  bool awaits_retry() const { return is_running() && value_["finishedAt"].is_string(); }
  /// Whether the try that is under way has done anything yet.
  bool has_begun_try() const { return !awaits_retry() && !value_["syncResult"]["resources"].empty(); }
  Time retry_time() const;
  bool has_succeeded() const { return value_["phase"] == "Succeeded"; }
  /// Its last try has.
  bool has_failed() const { return awaits_retry() || value_["phase"] == "Failed" || value_["phase"] == "Error"; }
  /// The message, without what it says of retries.
  std::string failure() const;
  /// The same content is not to be synced again unasked: the retries are used up, or somebody ended it.
  bool has_given_up() const;

  OperationState after(const Attempt& attempt, Time now) const;

 private:
  Value value_;
};

/// For an attempt that has changed the state into this one.
std::vector<Event> events_of(const Attempt& attempt, const OperationState& state);

/// The images of the containers anywhere below `node`.
void collect_images(const Value& node, std::set<std::string>& images);

}  // namespace drover::hub
