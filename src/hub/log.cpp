#include "hub/log.hpp"

#include <atomic>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

struct Log {
  Log() { lines->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc); }

  std::shared_ptr<spdlog::logger> lines = spdlog::stderr_logger_mt("drover");
  std::atomic<bool> is_json = false;
};

Log& log() {
  static Log only;
  return only;
}

}  // namespace

void log_as_json() {
  log().is_json = true;
  log().lines->set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)", spdlog::pattern_time_type::utc);
}

void write_log(bool is_problem, std::string_view message, const Value& fields) {
  const auto level = is_problem ? spdlog::level::warn : spdlog::level::info;
  if (!log().is_json) return log().lines->log(level, printable(message));
  Value entry = fields;
  entry.set("msg", message);
  // The pattern has opened the object.
  log().lines->log(level, to_json(entry).substr(1));
}

}  // namespace drover::hub
