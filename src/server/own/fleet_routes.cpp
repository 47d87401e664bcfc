#include "server/own/fleet_routes.hpp"

#include <algorithm>

#include "server/own/fleet_index.hpp"

namespace drover::server::own {
namespace {

using namespace std::chrono_literals;

/// More than fit on a screen, so the first message is enough to draw one.
constexpr size_t first_rows = 100;
/// For what no change announces: a hold's expiry or a change of rights.
constexpr auto look_again_after = 5s;

net::Task<Message> get_fleet(FleetIndex& index, Call& call) {
  co_return index.view(FleetFilter::from(call.input), call.caller).changes_since({});
}

/// Counts one more viewer for as long as it lives.
class Seat {
 public:
  explicit Seat(int& viewers) : viewers_(viewers) { ++viewers_; }
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;
  ~Seat() { --viewers_; }

 private:
  int& viewers_;
};

net::Task<Message> watch_fleet(FleetIndex& index, int& viewers, Call& call) {
  const Seat seat(viewers);
  const FleetFilter filter = FleetFilter::from(call.input);
  FleetView sent;
  for (;;) {
    const size_t version = index.version();
    const net::Instant start = net::now();
    FleetView view = index.view(filter, call.caller);
    Value first;
    if (sent.head.empty() && view.rows.size() > first_rows) {
      sent = {view.head, {view.rows.begin(), std::next(view.rows.begin(), first_rows)}};
      first = sent.changes_since({});
    }
    const Value changes = view.changes_since(sent);
    const auto cost = net::now() - start;
    sent = std::move(view);
    if (first.is_map()) co_await call.send(first);
    if (!changes.empty()) co_await call.send(changes);

    co_await index.changes().wait_until([&] { return index.version() != version; }, net::now() + look_again_after);
    // Changes come in bursts. One viewer gets at most a fiftieth of the controller's thread, and all of them a tenth.
    const Duration own = std::clamp<Duration>(std::chrono::ceil<Duration>(cost * 50), 100ms, look_again_after);
    co_await net::pause(std::max(own, std::chrono::ceil<Duration>(cost * 10 * viewers)));
  }
}

}  // namespace

Routes fleet_routes(hub::Mirror& mirror) {
  const auto index = std::make_shared<FleetIndex>(mirror);
  return {{.http = "GET /api/drover/v1/fleet",
           .summary = "The state of every application on every cluster, with problems grouped by cause",
           .takes = "drover.FleetQuery",
           .answers = "drover.Fleet",
           .guard = Guard::logged_in(),
           .handle = [index](Call& call) { return get_fleet(*index, call); }},
          {.http = "GET /api/drover/v1/stream/fleet",
           .summary = "The fleet, and then each change to it",
           .takes = "drover.FleetQuery",
           .answers = "drover.Fleet",
           .streams = true,
           .guard = Guard::logged_in(),
           .handle = [index, viewers = std::make_shared<int>()](Call& call) {
             return watch_fleet(*index, *viewers, call);
           }}};
}

}  // namespace drover::server::own
