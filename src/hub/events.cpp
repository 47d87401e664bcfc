#include "hub/events.hpp"

#include "hub/log.hpp"

namespace drover::hub {

Value event_for(const Value& object, const Event& what) {
  constexpr size_t longest_prefix = 200;
  const std::string time = format_time(what.time);
  return Value::map(
      {{"apiVersion", "v1"},
       {"count", 1},
       {"firstTimestamp", time},
       {"involvedObject", Value::map({{"apiVersion", object["apiVersion"]},
                                      {"kind", kind_of(object)},
                                      {"name", name_of(object)},
                                      {"namespace", namespace_of(object)},
                                      {"uid", uid_of(object)}})},
       {"kind", "Event"},
       {"lastTimestamp", time},
       {"message", what.message},
       {"metadata", Value::map({{"generateName", fmt::format("{}-", name_of(object).substr(0, longest_prefix))}})},
       {"reason", what.reason},
       {"source", Value::map({{"component", "drover"}})},
       {"type", what.is_warning ? "Warning" : "Normal"}});
}

net::Task<> record_event(kube::Client& hub, Value event) {
  const Value& object = event["involvedObject"];
  try {
    co_await hub.create(kube::Resource{{"", "Event"}, "v1", "events"}.path(object["namespace"].text()), event);
  } catch (const std::exception& error) {
    log_problem("cannot record an Event for {} {}/{}: {}", kind_of(object), object["namespace"].text(),
                object["name"].text(), error.what());
  }
}

}  // namespace drover::hub
