#include "server/own/fleet_index.hpp"

#include "server/own/rights.hpp"

namespace drover::server::own {

FleetIndex::FleetIndex(hub::Mirror& mirror)
    : mirror_(mirror),
      subscription_(mirror.hub_changes.add([this](fleet::HubKind kind, const Value& before, const Value&) {
        if (kind == fleet::HubKind::Application) entries_.erase(listed_name(before, mirror_.ns()));
        ++version_;
        changes_.notify();
      })) {}

FleetView FleetIndex::view(const FleetFilter& filter, const access::Caller& caller) {
  if (sorted_version_ != version_ || clusters_ != mirror_.clusters()) refresh();
  return FleetView::of(sorted_, mirror_.objects(), *clusters_, filter, caller, current_time());
}

void FleetIndex::refresh() {
  if (clusters_ != mirror_.clusters()) {
    clusters_ = mirror_.clusters();
    std::erase_if(entries_, [&](const auto& known) {
      return known.second.cluster != cluster_name_at(known.second.destination, *clusters_);
    });
  }
  const Time now = current_time();
  sorted_.clear();
  for (const Value& application : mirror_.objects().all(fleet::HubKind::Application)) {
    const auto [known, is_new] = entries_.try_emplace(listed_name(application, mirror_.ns()));
    if (is_new) known->second = FleetEntry::of(application, *clusters_, now);
    sorted_.push_back(&known->second);
  }
  sorted_version_ = version_;
}

}  // namespace drover::server::own
