#pragma once

#include <bitset>
#include <memory>

#include "base/clock.hpp"
#include "value/value.hpp"

namespace cctz {
class time_zone;  // NOLINT(readability-identifier-naming)
}

namespace drover::fleet {

/// Five cron fields, read on the clocks of one time zone. Copies are cheap.
class Cron {
 public:
  /// `zone` is an IANA name, or empty for UTC. Throws Error at the text that is wrong.
  Cron(const Value& schedule, const Value& zone);

  /// The first time after this one.
  Time next(Time time) const { return nearest(time, 1); }
  /// The last time up to and including this one.
  Time latest(Time time) const { return nearest(time, -1); }

 private:
  struct Field {
    std::bitset<60> values;
    bool is_any = false;
  };
  struct Unit;

  static Field parse_field(std::string_view text, const Unit& unit, Position position);
  bool falls_on(std::chrono::sys_days day) const;
  Time nearest(Time time, int direction) const;

  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  Field weekdays_;
  std::shared_ptr<const cctz::time_zone> zone_;
};

}  // namespace drover::fleet
