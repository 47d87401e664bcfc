#pragma once

#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "value/value.hpp"

namespace drover::fleet {

/// One entry of `status.conditions`.
struct Condition {
  std::string_view type;
  std::string_view status;  ///< "True", "False" or "Unknown"
  std::string_view reason;
  std::string message;
};

/// Adds or replaces it. While its status stays, so does its time.
void set_condition(Value& object, const Condition& condition, Time now);
/// The same, in any list of conditions. Answers the entry.
Value& set_condition_in(Value& list, const Condition& condition, Time now);

}  // namespace drover::fleet
