#include "hub/cluster_monitor.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/availability.hpp"
#include "hub/cluster_access.hpp"
#include "hub/log.hpp"
#include "object/cluster_secret.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using State = ClusterReport::State;

/// As in OCM, a cluster may miss this many of its lease periods before it counts as gone.
constexpr int grace_periods = 5;
/// Its condition tells sooner, though not of an API server's restart.
constexpr Duration shortest_outage = 15s;

Duration period_of(const fleet::Cluster& cluster) {
  const int64_t seconds = cluster.managed_cluster["spec"]["leaseDurationSeconds"].integer();
  return std::chrono::seconds(seconds > 0 ? std::min<int64_t>(seconds, 86'400) : 60);
}

bool wants_status(const Value& managed_cluster) {
  return managed_cluster.is_map() && !is_terminating(managed_cluster) && !is_kept_by_ocm(managed_cluster);
}

bool is_not_for_us(const kube::ApiError& error) {
  return error.not_found() || error.code == 403;
}

/// Empty if the cluster has no such kind, or does not show it.
net::Task<std::optional<std::vector<Value>>> read_claims(kube::Client& client) {
  try {
    co_return co_await client.list(
        {{"cluster.open-cluster-management.io", "ClusterClaim"}, "v1alpha1", "clusterclaims", false});
  } catch (const kube::ApiError& error) {
    if (!is_not_for_us(error)) throw;
  }
  co_return std::nullopt;
}

}  // namespace

bool ClusterMonitor::is_needed(const fleet::Cluster& cluster) {
  if (!cluster.is_hub && !has_config(cluster.secret)) return false;
  return wants_status(cluster.managed_cluster) || annotations_of(cluster.secret).contains(renewal_annotation);
}

void ClusterMonitor::follow(const fleet::Cluster& cluster) {
  cluster_ = cluster;
  const Value& managed = cluster.managed_cluster;
  const Value settings = Value::list({cluster.secret["data"], annotations_of(cluster.secret)[renewal_annotation],
                                      uid_of(managed), wants_status(managed), period_of(cluster).count()});
  if (std::exchange(settings_, settings) == settings) return;
  task_.reset();
  node_watch_.reset();
  link_.reset();
  task_.emplace().spawn(run());
}

void ClusterMonitor::wake() {
  woken_ = true;
  changed_.notify();
}

net::Task<> ClusterMonitor::run() {
  // Not from inside `follow`, whose caller may be in the middle of reading the store.
  co_await net::pause(0ms);
  const Duration period = period_of(cluster_);
  // The shortest token has five minutes left when it is due.
  const Duration rest =
      annotations_of(cluster_.secret).contains(renewal_annotation) ? std::min<Duration>(period, 2min) : period;
  for (net::Backoff failures(1s, std::min<Duration>(period, 15s));;) {
    bool failed = false;
    try {
      std::optional<ClusterReport> report;
      if (wants_status(cluster_.managed_cluster)) {
        report = co_await look();
      } else {
        failing_since_.reset();
      }
      // Side by side, so that a status which the hub refuses cannot let the token run out.
      net::Scope chores;
      const bool was_current = store_.is_current();
      if (report) chores.spawn(publish(*report));
      if (!failing_since_) chores.spawn(renew_token());
      co_await chores.join();
      last_problem_.clear();
      // No status is written while a watch on the hub is broken, and the next must not wait for a whole period.
      failed = report && !(was_current && store_.is_current());
    } catch (const std::exception& error) {
      failed = true;
      if (std::exchange(last_problem_, error.what()) != error.what()) {
        log_problem("cluster {}: {}", cluster_.name, error.what());
      }
    }
    if (!failed && !failing_since_) failures.reset();
    const Duration delay = failed || failing_since_ ? failures.next() : net::Backoff(rest, rest).next();
    co_await changed_.wait_until([this] { return std::exchange(woken_, false); }, net::now() + delay);
  }
}

net::Task<std::optional<ClusterReport>> ClusterMonitor::look() {
  const net::Instant began = net::now();
  ClusterReport report;
  try {
    report = co_await ask();
  } catch (const kube::Unreachable& error) {
    report = {State::Unreachable, error.what()};
  } catch (const kube::ApiError& error) {
    report = {State::Unavailable, fmt::format("its API server is not well: {}", error.what())};
  } catch (const Error& error) {
    report = {State::Unreachable, error.diagnostic.message};
  }
  woken_ = false;
  if (report.state == State::Available) {
    failing_since_.reset();
    co_return report;
  }
  node_watch_.reset();
  if (!failing_since_) failing_since_ = began;
  const auto lasted = net::now() - *failing_since_;
  report.is_recent = lasted < grace_periods * period_of(cluster_);
  if (report.is_recent && lasted < shortest_outage) co_return std::nullopt;
  co_return report;
}

net::Task<ClusterReport> ClusterMonitor::ask() {
  if (!link_) link_ = pool_.open(cluster_);
  kube::Client& client = link_->client;
  ClusterReport report{.version = (co_await client.get("/version"))["gitVersion"].string()};
  try {
    co_await client.get("/readyz");
  } catch (const kube::ApiError& error) {
    if (!is_not_for_us(error)) throw;
  }
  report.claims = co_await read_claims(client);
  if (co_await follow_nodes()) {
    report.nodes.emplace();
    for (const auto& [name, node] : nodes_) report.nodes->push_back(node);
  }
  co_return report;
}

net::Task<bool> ClusterMonitor::follow_nodes() {
  if (!node_watch_ || node_watch_->failure()) {
    const auto changed = [this](const Value& node) {
      const Value facts = node_facts(node);
      if (std::exchange(nodes_[std::string(name_of(node))], facts) != facts) wake();
    };
    const auto removed = [this](const ObjectId& id) {
      nodes_.erase(id.name);
      wake();
    };
    nodes_.clear();
    node_watch_.emplace(link_->client, kube::Resource{{"", "Node"}, "v1", "nodes", false}, kube::ListOptions(),
                        kube::Watch::Handlers{changed, removed, [this] { wake(); }});
  }
  try {
    co_await node_watch_->ready();
    co_return true;
  } catch (const kube::ApiError& error) {
    if (!is_not_for_us(error)) throw;
  }
  node_watch_.reset();
  co_return false;
}

net::Task<> ClusterMonitor::publish(const ClusterReport& report) {
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  const Value* found = store_.objects().find(fleet::HubKind::ManagedCluster, "", cluster_.name);
  if (found == nullptr || !wants_status(*found) || !store_.is_current()) co_return;
  const Value before = *found;
  Value wanted = with_report(before, report, current_time());
  Edit status = Edit::of_unchanged(before);
  status.set("/status", before["status"], wanted["status"]);
  const Value stored = co_await store_.edit(status, "/status");

  wanted = with_report(stored, report, current_time());
  Edit rest = Edit::of_unchanged(stored);
  rest.set("/metadata/labels", labels_of(stored), labels_of(wanted));
  rest.set("/spec/taints", stored["spec"]["taints"], wanted["spec"]["taints"]);
  co_await store_.edit(rest);
  if (fleet::is_in_outage(before) == fleet::is_in_outage(wanted) && rest.empty()) co_return;
  if (report.state == State::Available && !fleet::is_in_outage(before)) co_return;
  report.state == State::Available ? log_event("cluster {} is available again", cluster_.name)
                                   : log_problem("cluster {} is {}: {}", cluster_.name,
                                                 report.is_recent ? "not available" : "tainted", report.problem);
}

net::Task<> ClusterMonitor::renew_token() {
  const Value secret = cluster_.secret;
  const Value& setting = annotations_of(secret)[renewal_annotation];
  if (setting.is_null() || cluster_.is_hub) co_return;
  const Duration age = parse_duration(setting.text()).value_or(0s);
  if (age <= 0s) throw Error({}, "the annotation {} must be a duration such as 720h", renewal_annotation);
  if (!link_) link_ = pool_.open(cluster_);
  const std::optional<TokenFacts> token = TokenFacts::of(link_->client.connection().token);
  if (!token) throw Error({}, "its token cannot be renewed, as it is not a ServiceAccount's");
  // A cluster whose clock is far behind makes every token look old.
  const bool just_renewed = renewed_at_ && net::now() - *renewed_at_ < std::min<Duration>(age, 1min);
  if (just_renewed || current_time() < token->due(age)) co_return;

  Value config = parse_json(secret_field(secret, "config"));
  config.set("bearerToken", co_await request_token(link_->client, token->account, age));
  Edit edit(secret);
  edit.require("/data/config", secret["data"]["config"]);
  edit.set("/data/config", secret["data"]["config"], to_base64(to_json(config)));
  renewed_at_ = net::now();
  log_event("renewing the token of cluster {}", cluster_.name);
  co_await store_.edit(edit);
}

void ClusterMonitors::follow(const fleet::Clusters& clusters, const std::function<bool(std::string_view)>& has) {
  const auto is_wanted = [&](const fleet::Cluster& cluster) {
    return has(cluster.id()) && ClusterMonitor::is_needed(cluster);
  };
  std::erase_if(monitors_, [&](const auto& entry) {
    const fleet::Cluster* cluster = clusters.named(entry.first);
    return cluster == nullptr || cluster->name != entry.first || !is_wanted(*cluster);
  });
  for (const fleet::Cluster& cluster : clusters.all()) {
    if (!is_wanted(cluster)) continue;
    monitors_.try_emplace(cluster.name, store_, pool_, turns_).first->second.follow(cluster);
  }
}

}  // namespace drover::hub
