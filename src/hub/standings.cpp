#include "hub/standings.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "hub/log.hpp"
#include "hub/releases.hpp"
#include "hub/repository_marks.hpp"
#include "render/renderer.hpp"
#include "sync/fingerprint.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;
using State = fleet::Standing::State;

constexpr std::string_view calls_topic = "calls";
constexpr std::string_view name_prefix = "drover-standings-";
constexpr std::string_view format_version = "1";
constexpr std::string_view standings_key = "standings.json.gz";
constexpr size_t max_unpacked_bytes = size_t{128} << 20;
constexpr size_t longest_reason = 1000;
constexpr std::array<std::string_view, 7> state_words{"Unknown", "Waiting", "Updating", "Healthy",
                                                      "Failed",  "Offline", "Aborted"};

std::string stamp_of(const Value& application) {
  return sync::content_digest(application).hex().substr(0, 16);
}

/// A release's sources may be of any size, and the leader has them in the Application, but for their revisions.
Value without_sources(Value release) {
  if (!release.contains("sources")) return release;
  Value revisions = Value::list();
  for (const Value& source : release["sources"].items()) revisions.push_back(source["targetRevision"].string());
  release.erase("sources");
  release.set("revisions", std::move(revisions));
  return release;
}

void restore_sources(Value& release, const Value& application) {
  const Value revisions = release["revisions"];
  if (revisions.is_null()) return;
  std::vector<Value> sources = render::sources_of(application);
  for (size_t index = 0; index < std::min(sources.size(), revisions.size()); ++index)
    sources[index] = pinned_source(sources[index], revisions.items()[index].text());
  release.erase("revisions");
  release.set("sources", Value::list(std::move(sources)));
}

Value encode(const Standings::Heard& heard) {
  const fleet::Standing& standing = heard.standing;
  const std::string& reason = standing.reason;
  const size_t end = reason.size() > longest_reason ? reason.rfind(' ', longest_reason) : longest_reason;
  return Value::map({{"disturbed", standing.is_disturbed},
                     {"newest", without_sources(heard.newest)},
                     {"reason", reason.substr(0, end)},
                     {"since", format_time(standing.since)},
                     {"stamp", heard.stamp},
                     {"state", state_words.at(static_cast<size_t>(standing.state))}});
}

Standings::Heard decode(const Value& stored) {
  const auto* const word = std::ranges::find(state_words, stored["state"].text());
  return {
      {word == state_words.end() ? State::Unknown : static_cast<State>(word - state_words.begin()),
       parse_time(stored["since"].text()).value_or(Time()), stored["reason"].string(), stored["disturbed"].boolean()},
      stored["newest"],
      stored["stamp"].string()};
}

/// Null if it cannot be read, which leaves its Applications unknown.
Value unpack(const Value& report) {
  if (report["data"]["format"] != format_version) return {};
  const auto text = gunzip(from_base64(report["binaryData"][standings_key].text()).value_or(""), max_unpacked_bytes);
  return attempt({}, [&](Diagnostics&) { return parse_json(text.value_or("")); }).value.value_or(Value());
}

}  // namespace

std::string set_uid_of(const Value& application) {
  return controller_of(application, "ApplicationSet")["uid"].string();
}

Standings::Standings(Store& store, Replicas& replicas, RepositoryPoller& poller, std::string hub_namespace,
                     std::function<void(const std::string&)> wake)
    : store_(store),
      replicas_(replicas),
      poller_(poller),
      hub_namespace_(std::move(hub_namespace)),
      wake_(std::move(wake)) {
  subscriptions_ = {replicas.news.add([this] { take_calls(); }), replicas.share_changes.add([this] {
                      if (!replicas_.leads()) return;
                      // An answer may be about a cluster that has moved since.
                      for (auto& [uid, set] : sets_) {
                        set.call.clear();
                        wake_(uid);
                      }
                    })};
  reporting_.spawn(keep_reporting());
  take_calls();
}

void Standings::mark(const std::string& uid) {
  unreported_.insert(uid);
  changed_.notify();
}

void Standings::note_content(Set& set, const std::string& name, const Heard& heard) {
  const auto [known, is_new] = set.contents.try_emplace(name);
  const Value& content = heard.newest["content"];
  if ((std::exchange(known->second, content) != content || is_new) && replicas_.leads()) set.call.clear();
}

void Standings::hear(const Value& application, fleet::Standing standing, Value newest) {
  const std::string uid = set_uid_of(application);
  const std::string name(name_of(application));
  Set& set = sets_[uid];
  Heard heard{std::move(standing), std::move(newest), replicas_.leads() ? "" : stamp_of(application)};
  note_content(set, name, heard);
  Heard& kept = set.own.heard[name];
  if (kept.standing != heard.standing || kept.newest != heard.newest || kept.stamp != heard.stamp) mark(uid);
  kept = std::move(heard);
  wake_(uid);
}

void Standings::doubt(const Value& application) {
  const auto set = sets_.find(set_uid_of(application));
  if (set == sets_.end()) return;
  const std::string name(name_of(application));
  set->second.stamps.erase(name);
  // A cluster that is offline is so whatever the content, and finding that out again can take long.
  const auto heard = set->second.own.heard.find(name);
  if (heard == set->second.own.heard.end() || heard->second.standing.state == State::Offline) return;
  set->second.own.heard.erase(heard);
  mark(set->first);
}

void Standings::forget(const Value& application) {
  const auto set = sets_.find(set_uid_of(application));
  if (set == sets_.end()) return;
  const std::string name(name_of(application));
  set->second.own.heard.erase(name);
  set->second.contents.erase(name);
  set->second.stamps.erase(name);
  mark(set->first);
}

bool Standings::is_report(const Value& config_map) {
  return name_of(config_map).starts_with(name_prefix);
}

void Standings::notice(const Value& before, const Value& after) {
  const Value& data = (after.is_null() ? before : after)["data"];
  const std::string uid = data["set"].string();
  const std::string replica = data["replica"].string();
  if (replica == replicas_.uid()) {
    if (after.is_null()) mark(uid);
    return;
  }
  Set& set = sets_[uid];
  set.others.erase(replica);
  if (after.is_null()) {
    mark(uid);
  } else {
    Report& report = set.others[replica] = {.call = data["call"].string()};
    const Value stored = unpack(after);
    for (const auto& [name, heard] : stored.entries())
      note_content(set, name.string(), report.heard[name.string()] = decode(heard));
  }
  wake_(uid);
}

const Standings::Heard* Standings::find(const Value& set, std::string_view name, bool must_answer) {
  const auto found = sets_.find(uid_of(set));
  if (found == sets_.end()) return nullptr;
  Set& known = found->second;
  const auto heard_in = [&](Report& report) -> Heard* {
    if (must_answer && replicas_.count() > 1 && (known.call.empty() || report.call != known.call)) return nullptr;
    const auto heard = report.heard.find(name);
    return heard == report.heard.end() ? nullptr : &heard->second;
  };
  if (known.own.heard.contains(name)) return heard_in(known.own);
  const Value* application = store_.objects().find(HubKind::Application, namespace_of(set), name);
  for (auto& [replica, report] : known.others) {
    Heard* heard = heard_in(report);
    if (heard == nullptr || application == nullptr || !replicas_.is_present(replica)) continue;
    std::string& stamp = known.stamps[std::string(name)];
    if (stamp.empty()) stamp = stamp_of(*application);
    if (heard->stamp == stamp && must_answer) restore_sources(heard->newest, *application);
    if (heard->stamp == stamp || heard->standing.state == State::Offline) return heard;
  }
  return nullptr;
}

bool Standings::call_roll(const Value& set, const std::function<std::vector<Value>()>& applications) {
  const std::string uid(uid_of(set));
  if (replicas_.count() == 1) return false;
  if (!sets_[uid].call.empty()) return true;
  std::set<std::string> urls;
  for (const Value& application : applications()) {
    for (const Value& source : render::sources_of(application)) urls.insert(source["repoURL"].string());
  }
  Marks marks;
  for (const std::string& url : urls) marks.insert(mark_of(url));
  const Value call =
      Value::map({{"id", fmt::format("{}-{}", replicas_.uid(), ++calls_made_)}, {"repositories", to_list(marks)}});
  calls_.set(uid, call);
  replicas_.say(calls_topic, calls_);
  take_call(uid, call);
  return true;
}

void Standings::end_call(const std::string& set) {
  if (!calls_.contains(set)) return;
  calls_.erase(set);
  replicas_.say(calls_topic, calls_);
  sets_[set].call.clear();
  mark(set);
}

void Standings::take_calls() {
  if (replicas_.leads()) return;
  Value calls;
  for (const auto& [leader, said] : replicas_.heard(calls_topic)) calls = said;
  for (const auto& [uid, call] : calls.entries()) take_call(uid.string(), call);
  for (auto& [uid, set] : sets_) {
    if (!calls.contains(uid) && !std::exchange(set.call, {}).empty()) mark(uid);
  }
}

void Standings::take_call(const std::string& uid, const Value& call) {
  Set& set = sets_[uid];
  if (std::exchange(set.call, call["id"].string()) != call["id"].text())
    set.answering.emplace().spawn(answer(uid, call));
}

net::Task<> Standings::answer(std::string uid, Value call) {
  // That doubts the Applications for which there is a new commit.
  co_await refresh_marked(poller_, call["repositories"]);
  sets_.at(uid).own.call = call["id"].string();
  mark(uid);
  wake_(uid);
}

net::Task<> Standings::keep_reporting() {
  for (net::Backoff failures(200ms, 30s);;) {
    co_await changed_.wait_until([this] { return !unreported_.empty(); });
    // Those that come together are sent together, and a large report is sent less often.
    size_t largest = 0;
    for (const std::string& uid : unreported_)
      largest = std::max(largest, sets_.contains(uid) ? sets_.at(uid).own.heard.size() : 0);
    co_await net::pause(20ms + Duration(largest / 4));
    const std::set<std::string> uids = std::exchange(unreported_, {});
    try {
      co_await net::for_each(uids, [this](const std::string& uid) { return report(uid); });
      failures.reset();
      continue;
    } catch (const std::exception& error) {
      log_problem("cannot report how a rollout stands: {}", error.what());
    }
    unreported_.insert(uids.begin(), uids.end());
    co_await net::pause(failures.next());
  }
}

net::Task<> Standings::report(std::string uid) {
  const std::string name = fmt::format("{}{}", name_prefix, Digest::of(uid + replicas_.uid()).hex().substr(0, 16));
  const Value* found = store_.objects().find(HubKind::ConfigMap, hub_namespace_, name);
  const Value stored = found == nullptr ? Value() : *found;
  const Set& set = sets_[uid];
  if (set.own.heard.empty() || replicas_.leads()) {
    if (set.own.heard.empty() && set.others.empty() && set.call.empty()) sets_.erase(uid);
    if (stored.is_map()) co_await store_.remove(stored);
    co_return;
  }
  Value standings = Value::map();
  for (const auto& [application, heard] : set.own.heard) standings.set(application, encode(heard));
  const Value packed = Value::map({{standings_key, to_base64(gzip(to_json(standings)))}});
  const Value data =
      Value::map({{"call", set.own.call}, {"format", format_version}, {"replica", replicas_.uid()}, {"set", uid}});
  if (stored.is_map()) {
    Edit edit = Edit::of_unchanged(stored);
    edit.set("/binaryData", stored["binaryData"], packed);
    edit.set("/data", stored["data"], data);
    co_await store_.edit(edit);
    co_return;
  }
  const Value metadata = Value::map(
      {{"name", name}, {"namespace", hub_namespace_}, {"ownerReferences", Value::list({replicas_.reference()})}});
  co_await store_.create(Value::map(
      {{"apiVersion", "v1"}, {"binaryData", packed}, {"data", data}, {"kind", "ConfigMap"}, {"metadata", metadata}}));
}

}  // namespace drover::hub
