#include "fleet/conditions.hpp"

#include <algorithm>

#include "object/identity.hpp"

namespace drover::fleet {

void set_condition(Value& object, const Condition& condition, Time now) {
  const Value earlier = condition_of(object, condition.type);
  const bool unchanged = earlier["status"].text() == condition.status && earlier["lastTransitionTime"].is_string();
  Value fresh = Value::map({{"type", condition.type},
                            {"status", condition.status},
                            {"reason", condition.reason},
                            {"message", condition.message},
                            {"lastTransitionTime", unchanged ? earlier["lastTransitionTime"] : format_time(now)}});
  std::vector<Value>& conditions = object.edit("status").edit("conditions").edit_items();
  const auto found = std::ranges::find(conditions, condition.type, [](const Value& one) { return one["type"].text(); });
  (found == conditions.end() ? conditions.emplace_back() : *found) = std::move(fresh);
}

}  // namespace drover::fleet
