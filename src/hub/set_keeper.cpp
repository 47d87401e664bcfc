#include "hub/set_keeper.hpp"

#include <algorithm>
#include <array>

#include "fleet/settle.hpp"
#include "hub/log.hpp"
#include "hub/pacing.hpp"
#include "kube/setback.hpp"

namespace drover::hub {

using namespace std::chrono_literals;

SetKeeper::SetKeeper(Controls controls)
    : controls_(std::move(controls)),
      answers_(mirror_.client, [this] { unsettle(); }),
      writer_(controls_.store, controls_.monitor, answers_, mirror_.poller, controls_.heirs, controls_.owed) {}

void SetKeeper::unsettle() {
  unsettled_ = true;
  changed_.notify();
}

void SetKeeper::doubt() {
  is_doubted_ = true;
  changed_.notify();
}

void SetKeeper::hold_until_settled() {
  if (controls_.replicas.leads()) until_settled_ = controls_.generating.hold();
}

void SetKeeper::on_commit(const RepositoryPoller::Repository& repository) {
  committed_.insert(repository.url());
  if (std::ranges::none_of(repositories_, [&](const auto& read) { return read.get() == &repository; })) return;
  until_files_checked_ = controls_.generating.hold();
  doubt();
}

net::Task<> SetKeeper::run() {
  writer_.recall_errors();
  net::Backoff failures(200ms, 30s);
  for (std::optional<net::Instant> again;;) {
    co_await changed_.wait_until([this] { return unsettled_ || is_doubted_; }, again);
    try {
      if (again && net::now() >= *again) unsettled_ = true;
      if (co_await is_still_settled()) continue;
      again = co_await settle();
      failures.reset();
      co_await rest_after(std::exchange(generation_took_, {}), 3s);
      continue;
    } catch (const ApplicationsOwed& error) {
      log_problem("{}", error.what());
      // They may want what others are about to prune, but have no part in other sets' rollouts.
      until_made_ = controls_.generating.hold();
      controls_.monitor.overlook(until_made_);
    } catch (const std::exception& error) {
      log_problem("{}", error.what());
      if (kube::may_pass(error)) hold_until_settled();
    }
    again = net::now() + failures.next();
  }
}

net::Task<bool> SetKeeper::is_still_settled() {
  is_doubted_ = false;
  const net::Barrier::Hold commit = std::move(until_files_checked_);
  const bool holds = !unsettled_ && (!commit || co_await inputs_.files_hold(mirror_.repositories())) &&
                     inputs_.decisions_hold(*co_await controls_.placements.current());
  if (!holds && commit) hold_until_settled();
  co_return holds;
}

/// Answers when to settle again even if nothing changes.
net::Task<std::optional<net::Instant>> SetKeeper::settle() {
  unsettled_ = false;
  inputs_ = {};
  if (!controls_.store.is_current()) co_return net::now() + 1s;
  const std::array holds{std::move(until_settled_), std::move(until_made_)};
  controls_.dispatch();
  const auto clusters = mirror_.clusters();
  fleet::HubObjects hub = controls_.store.objects();
  const PlacementKeeper::Placements placements = co_await controls_.placements.current();
  const net::Instant began = net::now();
  committed_.clear();
  const fleet::Settled settled = co_await net::offload(
      [hub = std::move(hub), clusters, placements, repositories = mirror_.repositories(),
       answers = answers_.answers()] { return fleet::settle(hub, *clusters, *repositories, *placements, answers); });
  // The time may have gone to a fetch, which needs no rest.
  generation_took_ = std::min<net::Instant::duration>(net::now() - began, mirror_.replica.applications * 20us);
  if (std::ranges::any_of(settled.sets, &fleet::SettledSet::is_waiting)) hold_until_settled();

  follow_repositories(settled.sets);
  if (co_await refresh_stale(repositories_)) {
    hold_until_settled();
    co_return net::now();
  }

  if (!co_await writer_.write(settled.sets, *clusters, controls_.parenting)) co_return net::now() + 200ms;
  inputs_ = {placements, settled.sets};
  if (!settled.again) co_return std::nullopt;
  co_return net::now() + std::clamp<std::chrono::seconds>(*settled.again - current_time(), 1s, 1h);
}

void SetKeeper::follow_repositories(const std::vector<fleet::SettledSet>& sets) {
  Followed read;
  for (const fleet::SettledSet& set : sets) {
    for (const std::string& url : set.repositories) read.push_back(mirror_.poller.follow(url));
  }
  const std::set known(repositories_.begin(), repositories_.end());
  repositories_ = std::move(read);
  for (const auto& repository : repositories_) {
    if (known.contains(repository)) continue;
    if (controls_.is_shared()) repository->doubt();
    // The commit may have come after the generator read it, and is not told twice.
    if (committed_.contains(repository->url())) on_commit(*repository);
  }
}

}  // namespace drover::hub
