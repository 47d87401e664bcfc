#include "hub/observer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "sync/fingerprint.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

/// Argo CD's objects lack the label that drover watches. Its statuses tell of most changes to them sooner than this.
constexpr auto look_at_all_after = 3min;

Duration refuse(const net::Request&) {
  throw kube::Fenced(std::string(read_only_refusal));
}

/// Without what changes with each of Argo CD's own refreshes.
Value news_in(const Value& application) {
  const Value& status = application["status"];
  return Value::list({application["spec"], application["metadata"]["deletionTimestamp"], status["sync"],
                      status["resources"], status["health"]["status"], status["operationState"]["phase"]});
}

}  // namespace

Observer::Observer(Mirror& mirror, render::RendererOptions rendering, bool ocm_placement)
    : mirror_(mirror),
      examiner_(mirror, std::move(rendering)),
      ocm_placement_(ocm_placement),
      commits_(mirror.commits.add(std::bind_front(&Observer::on_commit, this))) {
  mirror.client.fence = refuse;
  mirror.pool.on_open = [](ClusterLink& link) { link.client.fence = refuse; };
  mirror.store.show_through(std::bind_front(&Observer::view_of, this));
}

Value Observer::view_of(HubKind kind, const Value& before, const Value& after) {
  changed_.notify();
  if (kind != HubKind::Application) {
    const bool is_new = sync::content_of(before) != sync::content_of(after);
    hub_is_stale_ |= is_new || (kind != HubKind::ApplicationSet && before["status"] != after["status"]);
    all_are_stale_ |=
        is_new && (fleet::is_built_in(kind) || kind == HubKind::AppProject || kind == HubKind::ManagedCluster);
    return after;
  }
  const std::string key = fleet::key_of(after.is_null() ? before : after);
  Observed& observed = applications_[key];
  hub_is_stale_ |= observed.stored["spec"] != after["spec"];
  if (after.is_null()) {
    if (observed.link) observed.link->claims.forget(key);
    applications_.erase(key);
    findings_.erase({"Application", key});
    return after;
  }
  if (news_in(observed.stored) != news_in(after)) stale_.insert(key);
  observed.stored = after;
  // The history and the last operation are Argo CD's, and true.
  Value shown = after;
  for (const std::string_view part : {"conditions", "health", "reconciledAt", "resources", "summary", "sync"}) {
    observed.status.contains(part) ? shown.edit("status").set(part, observed.status[part])
                                   : void(shown.edit("status").erase(part));
  }
  return shown;
}

void Observer::on_commit(const RepositoryPoller::Repository& repository) {
  const auto is_it = [&](const auto& followed) { return followed.get() == &repository; };
  for (const auto& [key, observed] : applications_) {
    if (std::ranges::any_of(observed.repositories, is_it)) stale_.insert(key);
  }
  hub_is_stale_ |= std::ranges::any_of(generator_repositories_, is_it);
  changed_.notify();
}

net::Task<> Observer::run() {
  log_event("serving {} in namespace {}, read-only", count_of(applications_.size(), "Application"), mirror_.ns());
  for (net::Instant all_due = net::now();;) {
    co_await changed_.wait_until([this] { return hub_is_stale_ || all_are_stale_ || !stale_.empty(); }, all_due);
    const net::Instant began = net::now();
    all_are_stale_ |= began >= all_due;
    const bool sees_all = all_are_stale_;
    try {
      co_await look();
    } catch (const std::exception& error) {
      log_problem("cannot compare: {}", error.what());
    }
    // A guest on these clusters must not keep them busy.
    const auto taken = std::chrono::duration_cast<Duration>(net::now() - began);
    if (sees_all) all_due = net::now() + std::max<Duration>(look_at_all_after, 4 * taken);
    co_await net::pause(std::clamp<Duration>(taken, 200ms, 10s));
  }
}

net::Task<> Observer::look() {
  const bool sees_all = std::exchange(all_are_stale_, false);
  const std::set<std::string> stale = std::exchange(stale_, {});
  if (std::exchange(hub_is_stale_, false) || sees_all) {
    mirror_.read_clusters();
    mirror_.read_settings();
    std::set<std::string> urls;
    const std::vector<Finding> found = co_await examiner_.examine_hub(ocm_placement_, urls);
    std::set<std::pair<std::string, std::string>> present;
    for (const Finding& finding : found) {
      present.emplace(finding.kind, finding.key);
      note(finding);
    }
    std::erase_if(findings_,
                  [&](const auto& one) { return one.first.first != "Application" && !present.contains(one.first); });
    Followed read;
    for (const std::string& url : urls) read.push_back(mirror_.poller.follow(url));
    generator_repositories_ = std::move(read);
  }

  std::vector<Value> chosen;
  for (const auto& [key, observed] : applications_) {
    if (sees_all || stale.contains(key)) chosen.push_back(observed.stored);
  }
  co_await examiner_.examine(std::move(chosen), [this](const Examination& one) { take(one); });
}

void Observer::take(const Examination& examination) {
  const auto found = applications_.find(examination.finding.key);
  if (found == applications_.end()) return;
  Observed& observed = found->second;
  if (observed.link && observed.link != examination.link) observed.link->claims.forget(found->first);
  observed.link = examination.link;
  Followed repositories;
  for (const std::string& url : examination.repositories) repositories.push_back(mirror_.poller.follow(url));
  observed.repositories = std::move(repositories);

  Value earlier = observed.stored;
  earlier.set("status", observed.status);
  StatusBuilder status(earlier, current_time());
  examination.report_to(status);
  const Value built = status.finish(current_time(), false);
  if (std::exchange(observed.status, built) != built) mirror_.store.show_again(Value(observed.stored));
  note(examination.finding);
}

void Observer::note(Finding finding) {
  const auto [entry, is_new] = findings_.try_emplace({finding.kind, finding.key});
  const Finding earlier = std::exchange(entry->second, std::move(finding));
  const Finding& now = entry->second;
  const Value fields = Value::map({{"kind", now.kind}, {"name", now.key}, {"verdict", to_string(now.verdict())}});
  if (is_new || earlier.summary() != now.summary())
    write_log(now.verdict() != Finding::Verdict::Same, now.kind + " " + now.key + ": " + now.summary(), fields);
  for (const std::string& remark : now.remarks) {
    if (std::ranges::count(earlier.remarks, remark) == 0)
      write_log(true, now.kind + " " + now.key + ": " + remark, fields);
  }
}

std::vector<Finding> Observer::findings() const {
  std::vector<Finding> all;
  all.reserve(findings_.size());
  for (const auto& [name, finding] : findings_) all.push_back(finding);
  return all;
}

}  // namespace drover::hub
