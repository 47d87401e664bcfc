#include "review/restraint_codec.hpp"

#include "review/json_words.hpp"

namespace drover::review {
namespace {

Value encode_holds(const std::vector<fleet::Hold>& holds) {
  Value list = Value::list();
  for (const fleet::Hold& hold : holds) {
    list.push_back(Value::map(
        {{"reason", hold.reason}, {"subject", hold.subject}, {"until", hold.until ? format_time(*hold.until) : ""}}));
  }
  return list;
}

std::vector<fleet::Hold> decode_holds(const Value& list) {
  std::vector<fleet::Hold> holds;
  for (const Value& hold : list.items())
    holds.push_back({hold["subject"].string(), hold["reason"].string(), parse_time(hold["until"].text())});
  return holds;
}

}  // namespace

Value encode_restraints(const sync::FleetRestraints& restraints) {
  Value list = Value::list();
  for (const auto& [name, planned] : restraints) {
    Value windows = Value::list();
    for (const fleet::SyncWindow& window : planned.declared.windows) windows.push_back(window.written());
    list.push_back(Value::map({{"application", name.second},
                               {"cluster", name.first},
                               {"dependencies", to_list(planned.declared.dependencies)},
                               {"holds", encode_holds(planned.declared.holds)},
                               {"storedHolds", encode_holds(planned.stored)},
                               {"unplanned", to_list(planned.unplanned)},
                               {"windows", windows}}));
  }
  return list;
}

sync::FleetRestraints decode_restraints(const Value& value) {
  sync::FleetRestraints restraints;
  for (const Value& entry : value.items()) {
    const std::span<const Value> windows = entry["windows"].items();
    const std::vector<std::string> unplanned = strings_in(entry["unplanned"]);
    restraints[{entry["cluster"].string(), entry["application"].string()}] = {
        {decode_holds(entry["holds"]), fleet::SyncWindows(windows.begin(), windows.end()),
         strings_in(entry["dependencies"])},
        decode_holds(entry["storedHolds"]),
        {unplanned.begin(), unplanned.end()}};
  }
  return restraints;
}

}  // namespace drover::review
