#include "fleet/conditions.hpp"

#include <algorithm>

namespace drover::fleet {

void set_condition(Value& object, const Condition& condition, Time now) {
  set_condition_in(object.edit("status").edit("conditions"), condition, now);
}

Value& set_condition_in(Value& list, const Condition& condition, Time now) {
  std::vector<Value>& conditions = list.edit_items();
  const auto found = std::ranges::find(conditions, condition.type, [](const Value& one) { return one["type"].text(); });
  Value& entry = found == conditions.end() ? conditions.emplace_back() : *found;
  const bool unchanged = entry["status"].text() == condition.status && entry["lastTransitionTime"].is_string();
  entry = Value::map({{"type", condition.type},
                      {"status", condition.status},
                      {"reason", condition.reason},
                      {"message", condition.message},
                      {"lastTransitionTime", unchanged ? entry["lastTransitionTime"] : format_time(now)}});
  return entry;
}

}  // namespace drover::fleet
