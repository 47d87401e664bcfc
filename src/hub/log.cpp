#include "hub/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.hpp"

namespace drover::hub {

void write_log(bool is_problem, std::string_view message) {
  static const auto logger = [] {
    auto made = spdlog::stderr_logger_mt("drover");
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %-7l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  logger->log(is_problem ? spdlog::level::warn : spdlog::level::info, printable(message));
}

}  // namespace drover::hub
