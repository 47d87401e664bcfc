#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hub/operation_state.hpp"
#include "sync/applier.hpp"
#include "sync/desired.hpp"

namespace drover::hub {

/// Builds an Application's `status` as Argo CD writes it. Times move only when something else does, so the same
/// facts give the same status and nothing is written.
class StatusBuilder {
 public:
  StatusBuilder(Value application, Time now);

  void add_condition(std::string_view type, std::string_view message);
  /// For a pass that learned nothing, but perhaps how an operation went.
  void keep_conditions();

  /// Git and the cluster could not be compared.
  void set_unknown(bool cluster_is_lost);
  /// While there is nothing to compare with, the objects that were delivered still have a health.
  net::Task<> renew_health(sync::Session& cluster, std::string key);
  /// `applied` is null if the plan was not carried out.
  void set_compared(const render::Rendered& rendered, const sync::ApplicationPlan& plan, const sync::Applied* applied,
                    const sync::LiveState& live);
  /// After `set_compared`: lists the objects that hooks have left.
  void add_hook_objects(const sync::Record* record, const sync::LiveState& live);
  /// The cluster is compared with earlier content, since this waits for its turn.
  void set_behind(const render::Rendered& newest);

  OperationState operation_state() const { return OperationState(status_["operationState"]); }
  void set_operation_state(const OperationState& state) { status_.set("operationState", state.value()); }
  /// For a sync that has just succeeded.
  void add_history(const OperationState& state);

  /// With `is_refreshed`, `reconciledAt` moves even if nothing else has.
  Value finish(Time now, bool is_refreshed);

 private:
  void set_health(sync::Health::Status health);
  void add_revisions(Value& map, const render::Rendered& rendered) const;

  Value application_;
  Value status_;
  Value now_;
};

}  // namespace drover::hub
