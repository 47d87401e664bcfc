#include "cli/remote/follow.hpp"

#include <algorithm>

namespace drover::cli::remote {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_outage = 2min;

/// Null if it has gone, and empty at the deadline.
std::optional<Value> read(Client& client, const Followed& object, std::optional<net::Instant> deadline) {
  try {
    Value state = client.call("GET", object.path, object.query, {}, deadline);
    return state.is_null() ? std::nullopt : std::optional(std::move(state));
  } catch (const Refusal& refusal) {
    if (refusal.code != Code::NotFound) throw;
    return Value();
  }
}

}  // namespace

bool follow(Client& client, const Followed& object, const std::function<bool(const Value&)>& is_done,
            std::optional<net::Instant> deadline) {
  const auto soon = [&](Duration delay) {
    return std::min(net::now() + delay, deadline.value_or(net::Instant::max()));
  };
  std::unique_ptr<Stream> changes;
  net::Instant last_answer = net::now();
  net::Backoff silence(1s, 30s);
  while (!deadline || net::now() < *deadline) {
    try {
      // A stream does not tell what went before it began, or that its connection has died.
      const std::optional<Value> state = read(client, object, deadline);
      if (!state) break;
      last_answer = net::now();
      if (is_done(*state)) return true;
      if (!changes) changes = client.stream(object.stream, object.query);
      while (const std::optional<Value> change = changes->next(soon(silence.next()))) {
        last_answer = net::now();
        if (is_done((*change)["type"] == "DELETED" ? Value() : (*change)[object.key])) return true;
        if (deadline && net::now() >= *deadline) return false;
      }
      if (!changes->has_ended()) continue;
    } catch (const NoAnswer&) {
      if (net::now() - last_answer > longest_outage) throw;
    }
    changes.reset();
    net::run(net::pause(std::chrono::ceil<Duration>(soon(500ms) - net::now())));
  }
  return false;
}

std::optional<net::Instant> deadline_after(int seconds) {
  if (seconds < 0) throw Error({}, "--timeout takes a number of seconds");
  return seconds == 0 ? std::nullopt : std::optional(net::now() + std::chrono::seconds(seconds));
}

}  // namespace drover::cli::remote
