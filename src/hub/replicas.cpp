#include "hub/replicas.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "fleet/clusters.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "kube/lease.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view name_prefix = "drover-replica-";
/// The label on a replica's Lease, and the annotation that holds its statement.
constexpr std::string_view replica_key = "drover.io/replica";

std::string lease_name(Seat seat) {
  return fmt::format("{}{}", name_prefix, seat);
}

std::optional<Seat> seat_of(std::string_view name) {
  Seat seat = 0;
  std::from_chars(name.data() + std::min(name.size(), name_prefix.size()), name.data() + name.size(), seat);
  return name == lease_name(seat) ? std::optional(seat) : std::nullopt;
}

std::string_view holder_of(const Value& lease) {
  return lease["spec"]["holderIdentity"].text();
}

std::string new_identity() {
  const std::string pod = environment("POD_NAME");
  return fmt::format("{}_{}", pod.empty() ? kube::host_name() : pod, to_hex(random_bytes(4)));
}

}  // namespace

void Replicas::note(const std::string& name, const Value& lease) {
  const std::optional<Seat> seat = seat_of(name);
  if (!seat) return;
  const Value before = members_[*seat].lease;
  if (before["metadata"]["resourceVersion"] != lease["metadata"]["resourceVersion"])
    members_[*seat] = {lease, net::now()};
  if (lease.is_null()) members_.erase(*seat);
  if (uid_of(before) == uid_of(lease) && annotations_of(before) == annotations_of(lease)) return;

  lease.is_null() ? void(statements_.erase(*seat))
                  : void(statements_[*seat] = Statement::parse(annotations_of(lease)[replica_key].text()));
  if (term_ && uid_of(before) == uid_ && uid_of(lease) != uid_) term_->end();
  has_news_ = true;
  changed_.notify();
}

std::filesystem::path Replicas::presence_file(Seat seat) const {
  return cache_folder() / "replicas" / Digest::of(fmt::format("{} {} {}", hub_.connection().server, ns_, seat)).hex();
}

net::Task<> Replicas::join() {
  watch_.emplace(hub_, kube::leases(), kube::ListOptions{.ns = ns_},
                 kube::Watch::Handlers{[this](const Value& lease) { note(std::string(name_of(lease)), lease); },
                                       [this](const ObjectId& id) { note(id.name, {}); }});
  co_await watch_->ready();
  // It goes first, so that a successor gets the seat, and with it the clusters, of the one that it replaces.
  co_await evict_the_gone();
  for (net::Backoff backoff(20ms, 1s); !co_await take_seat(); co_await net::pause(backoff.next()))
    co_await watch_->ready();
  reshare();
  tasks_.spawn(keep_following());
  tasks_.spawn(keep_publishing());
  tasks_.spawn(keep_evicting());
}

/// False if another replica was faster.
net::Task<bool> Replicas::take_seat() {
  for (seat_ = 0; members_.contains(seat_);) ++seat_;
  stated_ = {};
  for (const auto& [seat, other] : statements_) stated_.rank = std::max(stated_.rank, other.rank + 1);
  stated_.roster = roster_of(statements_);
  stated_.roster.push_back(seat_);

  const std::string identity = new_identity();
  Value lease = kube::lease_object(lease_name(seat_), identity, std::chrono::ceil<std::chrono::seconds>(lease_));
  lease.edit("metadata").edit("labels").set(replica_key, "true");
  lease.edit("metadata").edit("annotations").set(replica_key, stated_.encode());
  presence_.emplace(presence_file(seat_), identity);
  const Moment sent = Moment::now();
  try {
    lease = co_await hub_.create(kube::leases().path(ns_), lease);
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw;
    co_return false;
  }
  uid_ = uid_of(lease);
  term_ = std::make_shared<Term>(lease_, sent);
  renewer_.emplace(hub_.connection(), lease, term_);
  co_await watch_->catch_up(lease);
  log_event("replica {} holds the Lease {}", identity, lease_name(seat_));
  co_return true;
}

/// Empty until the watch has shown its Lease.
std::string_view Replicas::own_statement() const {
  return is_present(uid_) ? annotations_of(members_.at(seat_).lease)[replica_key].text() : "";
}

Value Replicas::reference() const {
  return Value::map(
      {{"apiVersion", kube::leases().api_version()}, {"kind", "Lease"}, {"name", lease_name(seat_)}, {"uid", uid_}});
}

bool Replicas::has(std::string_view cluster) const {
  return share_.has(cluster.empty() ? fleet::hub_name : cluster);
}

bool Replicas::is_present(std::string_view uid) const {
  return std::ranges::any_of(members_, [&](const auto& entry) { return uid_of(entry.second.lease) == uid; });
}

void Replicas::say(std::string_view topic, const Value& note) {
  note.empty() ? void(notes_.erase(topic)) : notes_.set(topic, note);
  if (notes_.empty()) notes_ = {};
  changed_.notify();
}

std::map<std::string, Value> Replicas::heard(std::string_view topic) const {
  std::map<std::string, Value> notes;
  for (const auto& [seat, statement] : statements_) {
    if (seat != seat_ && statement.notes.contains(topic))
      notes.emplace(uid_of(members_.at(seat).lease), statement.notes[topic]);
  }
  return notes;
}

void Replicas::reshare() {
  Share share{.seat = seat_, .intended = stated_.roster};
  for (const auto& [seat, statement] : statements_) share.published[seat] = statement.roster;
  if (!is_present(uid_)) share.published.erase(seat_);
  has_met_others_ = has_met_others_ || share.published.size() > 1;
  if (share == share_ || is_over()) return;
  // Only when several join at once. To start afresh is simpler than to step down.
  if (leads() && !share.has(fleet::hub_name)) return term_->end();
  share_ = std::move(share);
  share_changes.tell();
}

net::Task<> Replicas::keep_following() {
  while (!is_over()) {
    term_->attend();
    // Not from the watch's handler, which may be in the middle of a list.
    if (std::exchange(has_news_, false)) {
      reshare();
      news.tell();
    }
    co_await changed_.wait_until([this] { return has_news_; }, net::now() + std::min<Duration>(lease_ / 15, 1s));
  }
  news.tell();
}

net::Task<> Replicas::keep_publishing() {
  for (;;) {
    // Each statement is seen before the next is sent, so that none can arrive late and undo a later one.
    const std::string text = stated_.encode();
    for (net::Backoff backoff(200ms, 2s); own_statement() != text;) {
      if (is_over()) co_return;
      try {
        if (is_present(uid_)) {
          Edit edit(members_.at(seat_).lease);
          annotate(edit, replica_key, text);
          co_await hub_.patch(kube::leases().path_of(edit.object()), kube::Patch::Json, edit.operations());
        }
      } catch (const std::exception& error) {
        log_problem("cannot update its Lease: {}", error.what());
      }
      co_await changed_.wait_until([&] { return own_statement() == text; }, net::now() + backoff.next());
    }
    co_await changed_.wait_until(
        [&] { return stated_.roster != roster_of(statements_) || stated_.notes != notes_ || own_statement() != text; });
    stated_ = {stated_.rank, stated_.turn + 1, roster_of(statements_), notes_};
    reshare();
  }
}

net::Task<> Replicas::evict_the_gone() {
  for (const auto& [seat, member] : std::map(members_)) {
    if (term_ && (seat == seat_ || is_over())) continue;
    const std::chrono::seconds lasts(member.lease["spec"]["leaseDurationSeconds"].integer());
    const bool has_expired = net::now() - member.since > lasts;
    if (!has_expired && !Presence::has_ended(presence_file(seat), holder_of(member.lease))) continue;
    // The hub refuses if it has been renewed, so a watch that lags takes nobody's Lease.
    co_await kube::remove_unrenewed(hub_, member.lease);
    const auto has_gone = [&, &lease = member.lease] { return !is_present(uid_of(lease)); };
    if (co_await changed_.wait_until(has_gone, net::now() + 1s))
      log_event("replica {} {}", holder_of(member.lease), has_expired ? "has let its Lease expire" : "has ended");
  }
}

net::Task<> Replicas::keep_evicting() {
  for (;;) {
    co_await changed_.wait_until([this] { return count() > 1; });
    co_await net::pause(std::min<Duration>(lease_ / 10, 500ms));
    try {
      co_await evict_the_gone();
    } catch (const std::exception& error) {
      log_problem("cannot delete the Lease of a replica that is gone: {}", error.what());
    }
  }
}

net::Task<bool> has_replicas(kube::Client& hub, std::string ns) {
  const std::vector<Value> leases =
      co_await hub.list(kube::leases(), {.ns = std::move(ns), .labels = std::string(replica_key)});
  co_return std::ranges::any_of(leases, [](const Value& lease) {
    const std::chrono::seconds lasts(lease["spec"]["leaseDurationSeconds"].integer());
    return parse_time(lease["spec"]["renewTime"].text()).value_or(Time()) + lasts >= current_time();
  });
}

}  // namespace drover::hub
