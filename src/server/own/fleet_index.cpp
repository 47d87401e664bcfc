#include "server/own/fleet_index.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace drover::server::own {
namespace {

using namespace std::chrono_literals;
using fleet::HubKind;

/// An ordinary rollout is over by then, and costs no requests.
constexpr auto patience = 10s;
constexpr auto ask_again_after = 30s;

net::Task<std::string> ask_pods(std::shared_ptr<hub::ClusterLink> link, ObjectId id) {
  const kube::Resource workloads{id.type, "v1", to_lower(id.type.kind) + "s"};
  const Value workload = co_await link->client.get(workloads.path(id.ns, id.name));
  const Selector selector = Selector::from(workload["spec"]["selector"]);
  kube::ListOptions options{.ns = id.ns};
  for (const auto& [key, value] : workload["spec"]["selector"]["matchLabels"].entries())
    options.labels += fmt::format("{}{}={}", options.labels.empty() ? "" : ",", key.text(), value.text());
  std::string fault;
  co_await link->client.list({{"", "Pod"}, "v1", "pods"}, options, [&](const Value& pod) {
    if (fault.empty() && selector.matches(labels_of(pod))) fault = fault_of_pod(pod);
  });
  co_return fault;
}

}  // namespace

FleetIndex::FleetIndex(hub::Mirror& mirror)
    : mirror_(mirror),
      subscription_(mirror.hub_changes.add([this](HubKind kind, const Value& before, const Value& after) {
        if (kind == HubKind::Application) entries_.erase(std::string(name_of(before.is_null() ? after : before)));
        note_change();
      })) {}

void FleetIndex::note_change() {
  ++version_;
  changes_.notify();
}

FleetView FleetIndex::view(const FleetFilter& filter, const access::Caller& caller) {
  if (sorted_version_ != version_ || clusters_ != mirror_.clusters()) refresh();
  const Time now = current_time();
  for (const FleetEntry* entry : sorted_) inquire_if_due(*entry, now);
  return FleetView::of(sorted_, mirror_.objects(), *clusters_, filter, caller, now);
}

void FleetIndex::refresh() {
  if (std::exchange(clusters_, mirror_.clusters()) != clusters_) {
    std::erase_if(entries_, [&](const auto& known) {
      return known.second.cluster != cluster_name_at(known.second.destination, *clusters_);
    });
  }
  const Time now = current_time();
  sorted_.clear();
  for (const Value& application : mirror_.objects().all(HubKind::Application, mirror_.ns())) {
    const auto [known, is_new] = entries_.try_emplace(std::string(name_of(application)));
    if (is_new) {
      const auto inquiry = inquiries_.find(known->first);
      const std::string fault = inquiry == inquiries_.end() ? "" : inquiry->second.fault;
      known->second = FleetEntry::of(application, *clusters_, fault, now);
    }
    sorted_.push_back(&known->second);
  }
  std::erase_if(inquiries_, [&](const auto& inquiry) {
    const auto known = entries_.find(inquiry.first);
    return known == entries_.end() || !known->second.ailing;
  });
  sorted_version_ = version_;
}

/// A workload's status says only that it waits. The cause is in its Pods, which the controller does not watch.
void FleetIndex::inquire_if_due(const FleetEntry& entry, Time now) {
  if (!entry.ailing || (entry.health != sync::Health::Status::Degraded && now < entry.ailing_since + patience)) return;
  Inquiry& inquiry = inquiries_[entry.name];
  const fleet::Cluster* cluster = net::now() < inquiry.next ? nullptr : cluster_at(entry.destination, *clusters_);
  if (cluster == nullptr) return;
  inquiry.next = net::Instant::max();
  inquiring_.spawn(inquire(entry.name, *cluster, *entry.ailing));
}

net::Task<> FleetIndex::inquire(std::string application, fleet::Cluster cluster, ObjectId workload) {
  // The view that asked is still reading the entries.
  co_await net::pause(0ms);
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  std::string fault;
  try {
    fault = co_await ask_pods(mirror_.pool.open(cluster), std::move(workload));
  } catch (const std::exception&) {
    fault.clear();  // the workload's own message is then all that is known
  }
  const auto inquiry = inquiries_.find(application);
  if (inquiry == inquiries_.end()) co_return;
  inquiry->second.next = net::now() + ask_again_after;
  if (std::exchange(inquiry->second.fault, fault) == fault) co_return;
  entries_.erase(application);
  note_change();
}

}  // namespace drover::server::own
