#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sync/applier.hpp"
#include "sync/desired.hpp"

namespace drover::hub {

/// Builds an Application's `status` as Argo CD writes it. Times move only when something else does, so the same
/// facts give the same status and nothing is written.
class StatusBuilder {
 public:
  StatusBuilder(Value application, Time now);

  void add_condition(std::string_view type, std::string_view message);
  /// For a pass that learned nothing.
  void keep_conditions();

  /// Git and the cluster could not be compared.
  void set_unknown(bool cluster_is_lost);
  /// `applied` is null if the plan was not carried out.
  void set_compared(const render::Rendered& rendered, const sync::ApplicationPlan& plan, const sync::Applied* applied,
                    const sync::LiveState& live);
  /// What is synced from here on comes from these sources, and not from the Application's own.
  void set_earlier_sources(const Value& sources);
  /// The cluster is compared with earlier content, since this waits for its turn.
  void set_behind(const render::Rendered& newest);
  /// `operation` is the request, in the form of an Application's `operation`.
  void set_operation(const Value& operation, const render::Rendered& rendered, const sync::ApplicationPlan& plan,
                     const sync::Applied& applied);

  Value finish();

 private:
  void set_health(sync::Health::Status health);
  void add_revisions(Value& map, const render::Rendered& rendered) const;
  static void add_sources(Value& map, const Value& spec);
  void add_history(const Value& state, const render::Rendered& rendered);

  Value application_;
  Value status_;
  Value synced_spec_ = application_["spec"];
  Value now_;
};

}  // namespace drover::hub
