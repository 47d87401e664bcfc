#include "server/argo/probes.hpp"

#include <algorithm>

#include "source/url.hpp"

namespace drover::server::argo {

using namespace std::chrono_literals;

void Probes::start(const Digest& subject, Ask ask, bool afresh) {
  const auto is_older = [](const Probe& probe, Duration age) {
    return !probe.is_running && probe.asked_at + age <= net::now();
  };
  if (!probes_.contains(subject)) std::erase_if(probes_, [&](const auto& entry) { return is_older(entry.second, 1h); });
  const auto [known, added] = probes_.try_emplace(subject);
  if (!added && !is_older(known->second, afresh ? 0min : 1min)) return;
  known->second.is_running = true;
  known->second.asked_at = net::now();
  tasks_.spawn(run(known->second, std::move(ask)));
}

net::Task<> Probes::run(Probe& probe, Ask ask) {
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  Result result{Value::map({{"attemptedAt", format_time(current_time())}, {"message", ""}, {"status", "Successful"}})};
  try {
    result.version = co_await ask();
  } catch (const std::exception& error) {
    result.state.set("status", "Failed");
    result.state.set("message", source::without_credentials(error.what()));
  }
  probe.result = std::move(result);
  probe.is_running = false;
  answered_.notify();
}

net::Task<> Probes::await(std::vector<Digest> subjects) {
  const net::Instant start = net::now();
  constexpr auto patience = 3s;
  const auto is_awaited = [&](const Digest& subject) {
    const auto probe = probes_.find(subject);
    return probe != probes_.end() && probe->second.is_running && probe->second.asked_at + patience > start;
  };
  co_await answered_.wait_until([&] { return std::ranges::none_of(subjects, is_awaited); }, start + patience);
}

Probes::Result Probes::result(const Digest& subject) const {
  const auto probe = probes_.find(subject);
  if (probe != probes_.end() && probe->second.result.state.is_map()) return probe->second.result;
  return {Value::map({{"message", "It has not answered yet"}, {"status", "Unknown"}})};
}

}  // namespace drover::server::argo
