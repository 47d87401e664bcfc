#include "hub/placement_keeper.hpp"

#include <algorithm>

#include "fleet/placement/board.hpp"
#include "fleet/placement/decisions.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/pacing.hpp"

namespace drover::hub {

using namespace std::chrono_literals;
using fleet::HubKind;
using fleet::placement::Board;
using fleet::placement::Decider;
using fleet::placement::set_aside_annotation;

namespace {

/// A copy of all would take longer than most decisions do.
fleet::HubObjects inputs_in(const fleet::HubObjects& hub) {
  fleet::HubObjects inputs;
  for (const HubKind kind : {HubKind::ManagedCluster, HubKind::ManagedClusterSet, HubKind::ManagedClusterSetBinding,
                             HubKind::AddOnPlacementScore, HubKind::Placement, HubKind::PlacementDecision}) {
    for (Value& object : hub.all(kind)) inputs.put(std::move(object));
  }
  return inputs;
}

}  // namespace

PlacementKeeper::PlacementKeeper(Store& store, bool left_to_ocm)
    : store_(store),
      left_to_ocm_(left_to_ocm),
      board_(std::make_shared<Board>(left_to_ocm ? Decider::Ocm : Decider::Drover)) {}

bool PlacementKeeper::is_own(const Value* placement) const {
  return !left_to_ocm_ && placement != nullptr && placement->is_map() && !is_terminating(*placement) &&
         !fleet::placement::is_switched_off(*placement);
}

bool PlacementKeeper::notice(HubKind kind, const Value& before, const Value& after) {
  bool is_input = kind == HubKind::ManagedCluster || kind == HubKind::ManagedClusterSet ||
                  kind == HubKind::ManagedClusterSetBinding || kind == HubKind::AddOnPlacementScore;
  if (kind == HubKind::Placement) {
    written_.erase(fleet::key_of(before));
    is_input = !is_own(&before) || !is_own(&after) || !fleet::placement::asks_the_same(before, after);
  } else if (kind == HubKind::PlacementDecision) {
    for (const Value* side : {&before, &after}) {
      if (side->is_null()) continue;
      written_.erase(fleet::placement_key_of(*side));
      const std::string_view owner = labels_of(*side)[fleet::placement_label].text();
      if (!is_own(store_.objects().find(HubKind::Placement, namespace_of(*side), owner))) is_input = true;
    }
  } else if (!is_input) {
    return true;
  }
  undecided_ = undecided_ || is_input;
  unwritten_ = true;
  changed_.notify();
  return is_input;
}

net::Task<PlacementKeeper::Placements> PlacementKeeper::current() {
  if (std::exchange(undecided_, false) || again_ <= current_time()) {
    again_ = Time::max();
    const std::shared_ptr<Round> previous = std::exchange(latest_, std::make_shared<Round>());
    rounds_.spawn(decide(previous, latest_, inputs_in(store_.objects())));
  }
  const std::shared_ptr<Round> round = latest_;
  co_await decided_.wait_until([&] { return round->finished; });
  if (round->failure) std::rethrow_exception(round->failure);
  co_return round->placements;
}

net::Task<> PlacementKeeper::decide(std::shared_ptr<Round> previous, std::shared_ptr<Round> round,
                                    fleet::HubObjects hub) {
  // The board goes by its own last choice, so it must see the hub's states in order.
  co_await decided_.wait_until([&] { return !previous || previous->finished; });
  try {
    round->placements = co_await net::offload([board = board_, hub = std::move(hub)] {
      return std::make_shared<const std::vector<fleet::SettledPlacement>>(board->decide(hub, current_time()));
    });
    again_ = Time::max();
    for (const auto& settled : *round->placements) again_ = std::min(again_, settled.again.value_or(again_));
    unwritten_ = true;
    changed_.notify();
  } catch (const std::exception&) {
    round->failure = std::current_exception();
    undecided_ = true;
  }
  round->finished = true;
  decided_.notify();
}

net::Task<> PlacementKeeper::run() {
  if (left_to_ocm_) co_return;
  net::Backoff failures(200ms, 30s);
  for (net::Instant deadline = net::now();;) {
    co_await changed_.wait_until([this] { return unwritten_; }, deadline);
    unwritten_ = false;
    deadline = net::now() + 1s;
    if (!store_.is_current()) continue;
    std::chrono::milliseconds delay = 1h;
    try {
      const net::Instant began = net::now();
      co_await current();
      const auto work = net::now() - began;
      co_await write_changed();
      failures.reset();
      co_await rest_after(work);
    } catch (const std::exception& error) {
      log_problem("cannot write a Placement's decisions: {}", error.what());
      delay = failures.next();
    }
    const auto until_due = std::clamp<std::chrono::seconds>(again_ - current_time(), 0s, 1h);
    deadline = net::now() + std::min<std::chrono::milliseconds>(delay, until_due);
  }
}

net::Task<> PlacementKeeper::write_changed() {
  const Placements placements = co_await current();
  std::map<std::string, std::vector<Value>> earlier;
  for (const Value& decision : store_.objects().all(HubKind::PlacementDecision)) {
    earlier[fleet::placement_key_of(decision)].push_back(decision);
  }
  net::Scope writes;
  for (const fleet::SettledPlacement& settled : *placements) {
    const std::string key = fleet::key_of(settled.placement);
    const auto known = written_.find(key);
    if (known != written_.end() && known->second.identity() == settled.placement.identity()) continue;
    writes.spawn(write(settled, earlier[key]));
  }
  co_await writes.join();
}

net::Task<> PlacementKeeper::write(const fleet::SettledPlacement& settled, std::vector<Value> earlier) {
  const Value& placement = settled.placement;
  const Value* found = store_.objects().find(HubKind::Placement, namespace_of(placement), name_of(placement));
  if (!is_own(found) || uid_of(*found) != uid_of(placement)) co_return;
  Edit status(*found);
  status.set("/status", (*found)["status"], placement["status"]);

  // Noted first: any event from now on, its own echo too, takes the note away and so has it compared again.
  const std::string key = fleet::key_of(placement);
  written_[key] = placement;
  try {
    co_await net::for_each(settled.decisions, [&](const Value& wanted) { return write_decision(placement, wanted); });
    std::erase_if(earlier,
                  [&](const Value& old) { return std::ranges::count(settled.decisions, name_of(old), name_of) > 0; });
    co_await net::for_each(earlier, [&](const Value& obsolete) { return store_.remove(obsolete); });
    co_await store_.edit(status, "/status");
  } catch (const std::exception&) {
    written_.erase(key);
    throw;
  }
  if (status.empty()) co_return;
  for (const Diagnostic& problem : settled.diagnostics) log_problem("Placement {}: {}", key, problem.message);
}

net::Task<> PlacementKeeper::write_decision(const Value& placement, const Value& wanted) {
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  const Value* found = store_.objects().find(HubKind::PlacementDecision, namespace_of(wanted), name_of(wanted));
  Value stored = found == nullptr ? wanted : *found;
  if (found == nullptr) {
    stored.erase("status");
    stored.edit("metadata").set("ownerReferences", Value::list({controller_reference(placement)}));
    stored = co_await store_.create(stored);
  }
  Value labels = labels_of(stored);
  for (const Entry& label : labels_of(wanted).entries()) labels.set(label);
  Edit metadata(stored);
  metadata.set("/metadata/labels", labels_of(stored), labels);
  // One from a backup has lost its owner.
  if (!stored["metadata"].contains("ownerReferences"))
    metadata.set("/metadata/ownerReferences", {}, Value::list({controller_reference(placement)}));
  annotate(metadata, set_aside_annotation, annotations_of(wanted)[set_aside_annotation]);
  co_await store_.edit(metadata);

  const Value& chosen = wanted["status"]["decisions"];
  if (chosen.empty() && stored["status"]["decisions"].empty()) co_return;
  Edit status(stored);
  status.set("/status", stored["status"], Value::map({{"decisions", chosen.empty() ? Value::list() : chosen}}));
  co_await store_.edit(status, "/status");
}

}  // namespace drover::hub
