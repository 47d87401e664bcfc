#include "hub/rollout_steering.hpp"

#include "hub/set_monitor.hpp"

namespace drover::hub {
namespace {

bool is_complete(const Value& set) {
  return condition_of(set, rollout_condition)["status"] == "False";
}

}  // namespace

bool has_rollout(const Value& set) {
  return fleet::is_staged(set) || annotations_of(set).contains(fleet::paused_annotation);
}

void require_rollout(const Value& set) {
  if (!has_rollout(set)) throw Error({}, "ApplicationSet {} changes all at once, so it has no rollout", name_of(set));
}

Value describe_rollout(const Value& set) {
  const Value& condition = condition_of(set, rollout_condition);
  return Value::map({{"applications", to_list(set["status"]["applicationStatus"].items())},
                     {"complete", is_complete(set)},
                     {"message", condition["message"]},
                     {"paused", annotations_of(set)[fleet::paused_annotation] == "true"},
                     {"reason", condition["reason"]}});
}

Value steering_annotations(const Value& set, Steering steering) {
  if (steering == Steering::Pause) return Value::map({{fleet::paused_annotation, "true"}});
  if (steering == Steering::Resume) return Value::map({{fleet::paused_annotation, {}}, {request_annotation, "resume"}});
  if (is_complete(set)) {
    throw Error(Diagnostic{.message = fmt::format("the rollout of {} is complete", name_of(set)),
                           .hint = "to go back, revert the commit"});
  }
  return Value::map({{request_annotation, "abort"}});
}

}  // namespace drover::hub
