#include "hub/set_monitor.hpp"

#include <algorithm>

#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/releases.hpp"
#include "sync/fingerprint.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;
using Phase = fleet::Verdict::Phase;
using State = fleet::Standing::State;

/// Changes the releases of each of these Applications.
template <class Change>
net::Task<> rewrite(Store& store, std::vector<Value> applications, Change change) {
  co_await net::for_each(applications, [&](const Value& application) {
    Releases releases = Releases::of(application);
    change(name_of(application), releases);
    Edit edit(application);
    releases.write(edit);
    return net::discard(store.edit(edit));
  });
}

}  // namespace

struct SetMonitor::Followed {
  Value set;
  SetReport report;
  fleet::Verdict verdict;
  bool is_suspended = false;
  bool must_advance = false;
  bool must_report = false;
  net::Signal wake;
  net::Scope tasks;

  void poke() {
    must_advance = true;
    wake.notify();
  }
};

SetMonitor::SetMonitor(Store& store, Standings& standings, net::Barrier& generating)
    : store_(store), standings_(standings), generating_(generating) {}

SetMonitor::~SetMonitor() = default;

void SetMonitor::wake(const std::string& set) {
  if (const auto found = sets_.find(set); found != sets_.end()) found->second->poke();
}

void SetMonitor::notice(const Value& before, const Value& after, bool is_new_input) {
  const std::string name(name_of(after.is_null() ? before : after));
  const std::string from = set_uid_of(before);
  const std::string to = set_uid_of(after);
  if (from != to) {
    owned_[from].erase(name);
    if (owned_[from].empty()) owned_.erase(from);
    if (!to.empty()) owned_[to].insert(name);
    standings_.forget(before);
    wake(from);
  }
  if (is_new_input) doubt(after);
  const auto differs = [&](std::string_view key) { return before["status"][key] != after["status"][key]; };
  if (from != to || differs("sync") || differs("health")) wake(to);
}

void SetMonitor::suspend(const Value& set) {
  if (const auto found = sets_.find(uid_of(set)); found != sets_.end()) found->second->is_suspended = true;
}

void SetMonitor::update(const Value& set, SetReport report) {
  std::unique_ptr<Followed>& followed = sets_[std::string(uid_of(set))];
  const bool is_new = !followed;
  if (is_new) followed = std::make_unique<Followed>();
  const auto is_news = [](const std::string& text, const std::string& earlier) {
    return !text.empty() && text != earlier;
  };
  if (is_news(report.errors, followed->report.errors) || is_news(report.hold, followed->report.hold)) {
    log_problem("ApplicationSet {}: {}", fleet::key_of(set), report.errors.empty() ? report.hold : report.errors);
  }
  followed->set = set;
  followed->report = std::move(report);
  followed->verdict.phase = Phase::Judging;
  followed->is_suspended = false;
  followed->poke();
  if (!is_new) return;
  followed->tasks.spawn(keep_advancing(*followed));
  followed->tasks.spawn(keep_reporting(*followed));
}

void SetMonitor::keep_only(const std::set<std::string>& uids) {
  for (const auto& [uid, set] : sets_) {
    if (!uids.contains(uid)) standings_.end_call(uid);
  }
  std::erase_if(sets_, [&](const auto& entry) { return !uids.contains(entry.first); });
}

bool SetMonitor::has_generated(const Value& set) const {
  const auto found = sets_.find(uid_of(set));
  return found != sets_.end() && found->second->set["metadata"]["generation"] == set["metadata"]["generation"] &&
         found->second->report.is_generated && found->second->report.errors.empty();
}

std::vector<Value> SetMonitor::applications_of(const Value& set) const {
  std::vector<Value> applications;
  const auto owned = owned_.find(uid_of(set));
  if (owned == owned_.end()) return applications;
  for (const std::string& name : owned->second) {
    const Value* application = store_.objects().find(HubKind::Application, namespace_of(set), name);
    if (application != nullptr) applications.push_back(*application);
  }
  return applications;
}

Value SetMonitor::stored(const Followed& set) const {
  const Value* found = store_.objects().find(HubKind::ApplicationSet, namespace_of(set.set), name_of(set.set));
  return found != nullptr && uid_of(*found) == uid_of(set.set) ? *found : Value();
}

fleet::Standing SetMonitor::standing_of(const Followed& set, const std::string& name, bool must_answer) const {
  const auto owned = owned_.find(uid_of(set.set));
  if (owned == owned_.end() || !owned->second.contains(name)) {
    return {.state = State::Failed, .reason = "the set does not own it"};
  }
  const Standings::Heard* heard = standings_.find(set.set, name, must_answer);
  return heard == nullptr ? fleet::Standing() : heard->standing;
}

net::Task<> SetMonitor::keep_advancing(Followed& set) {
  net::Backoff failures(200ms, 30s);
  for (std::optional<net::Instant> again;;) {
    co_await set.wake.wait_until([&] { return set.must_advance; }, again);
    set.must_advance = false;
    try {
      again = co_await advance(set);
      failures.reset();
    } catch (const std::exception& error) {
      log_problem("ApplicationSet {}: cannot advance its rollout: {}", fleet::key_of(set.set), error.what());
      again = net::now() + failures.next();
    }
    set.must_report = true;
    set.wake.notify();
    // Deciding looks at every Application, so those that report together are decided together.
    const auto owned = owned_.find(uid_of(set.set));
    co_await net::pause(20ms + Duration(set.report.rollout && owned != owned_.end() ? owned->second.size() / 20 : 0));
  }
}

net::Task<std::optional<net::Instant>> SetMonitor::advance(Followed& set) {
  const Value object = stored(set);
  if (annotations_of(object).contains(request_annotation)) {
    co_await serve_request(object);
    co_return std::nullopt;
  }
  if (!set.report.rollout || set.is_suspended) co_return std::nullopt;
  // The steps are those of an earlier version, from before a pause or a deletion perhaps. An update follows.
  if (object.is_null() || sync::content_of(object) != sync::content_of(set.set)) co_return std::nullopt;
  if (!generating_.is_open_but_for(overlooked_.lock()) || !store_.is_current()) co_return net::now() + 200ms;

  const Time now = current_time();
  const auto decide = [&](bool must_answer) {
    const auto standing = [&](const std::string& name) { return standing_of(set, name, must_answer); };
    return fleet::decide(*set.report.rollout, standing, now);
  };
  fleet::Verdict verdict = set.verdict = decide(false);
  std::vector<Value> chosen;
  if (verdict.phase == Phase::Complete) {
    chosen = applications_of(object);
    std::erase_if(chosen, [](const Value& application) { return Releases::of(application).previous.is_null(); });
    if (chosen.empty()) standings_.end_call(std::string(uid_of(object)));
  }
  if ((!chosen.empty() || !verdict.release.empty()) &&
      standings_.call_roll(object, [&] { return applications_of(object); })) {
    verdict = decide(true);
    if (verdict.phase != Phase::Complete) chosen.clear();
  }
  if (verdict.phase == Phase::Complete) {
    // There is nothing left to abort.
    co_await rewrite(store_, std::move(chosen), [](std::string_view, Releases& releases) { releases.previous = {}; });
    co_return std::nullopt;
  }
  for (const std::string& name : verdict.release) {
    chosen.push_back(*store_.objects().find(HubKind::Application, namespace_of(object), name));
    log_event("ApplicationSet {} releases Application {} in {}", fleet::key_of(object), name,
              set.report.rollout->describe(verdict.step));
  }
  co_await rewrite(store_, std::move(chosen), [&](std::string_view name, Releases& releases) {
    releases.release(standings_.find(object, name, true)->newest, now);
  });
  if (!verdict.again) co_return std::nullopt;
  co_return net::now() + std::min<std::chrono::seconds>(*verdict.again - now, 1h);
}

net::Task<> SetMonitor::serve_request(Value set) {
  const Value request = annotations_of(set)[request_annotation];
  if (request != "abort" && request != "resume") co_return;
  std::vector<Value> applications = fleet::is_staged(set) ? applications_of(set) : std::vector<Value>();
  const auto is_heard = [&](const Value& application) { return standings_.find(set, name_of(application)) != nullptr; };
  if (request == "abort" && !std::ranges::all_of(applications, is_heard)) co_return;
  co_await rewrite(store_, std::move(applications), [&](std::string_view name, Releases& releases) {
    request == "abort" ? releases.abort(standings_.find(set, name)->newest, current_time()) : releases.refused.clear();
  });
  Edit edit(set);
  annotate(edit, request_annotation, {});
  co_await store_.edit(edit);
  log_event("ApplicationSet {}: its rollout is {}", fleet::key_of(set), request == "abort" ? "aborted" : "resumed");
}

net::Task<> SetMonitor::keep_reporting(Followed& set) {
  for (net::Backoff failures(1s, 30s);;) {
    co_await set.wake.wait_until([&] { return set.must_report; });
    set.must_report = false;
    const Value object = stored(set);
    if (object.is_null()) continue;
    const std::vector<Value> applications = applications_of(object);
    // A large set's status is large, and changes with each of its Applications.
    Duration rest = 250ms + Duration(applications.size());
    try {
      const RolloutView view{set.verdict, [&](const std::string& name) { return standing_of(set, name); }};
      Edit edit(object);
      edit.set("/status", object["status"], set_status(object, set.report, applications, view, current_time()));
      co_await store_.edit(edit, "/status");
      failures.reset();
    } catch (const std::exception& error) {
      if (stored(set).is_map()) log_problem("cannot write the status of {}: {}", fleet::key_of(object), error.what());
      set.must_report = true;
      rest = failures.next();
    }
    co_await net::pause(rest);
  }
}

}  // namespace drover::hub
