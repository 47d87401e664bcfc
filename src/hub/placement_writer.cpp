#include "hub/placement_writer.hpp"

#include <algorithm>

#include "hub/log.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

net::Task<> write_decision(Store& store, const Value& placement, const Value& wanted) {
  const Value* found = store.objects().find(HubKind::PlacementDecision, namespace_of(wanted), name_of(wanted));
  Value stored = found == nullptr ? wanted : *found;
  if (found == nullptr) {
    stored.erase("status");
    stored.edit("metadata").set("ownerReferences", Value::list({controller_reference(placement)}));
    stored = co_await store.create(stored);
  }
  Value labels = labels_of(stored);
  for (const Entry& label : labels_of(wanted).entries()) labels.set(label);
  Edit metadata(stored);
  metadata.set("/metadata/labels", labels_of(stored), labels);
  co_await store.edit(metadata);

  const Value& chosen = wanted["status"]["decisions"];
  if (chosen.empty() && stored["status"]["decisions"].empty()) co_return;
  Edit status(stored);
  status.set("/status", stored["status"], Value::map({{"decisions", chosen.empty() ? Value::list() : chosen}}));
  co_await store.edit(status, "/status");
}

net::Task<> write_placement(Store& store, const fleet::SettledPlacement& settled, std::vector<Value> earlier) {
  const Value& placement = settled.placement;
  const Value* found = store.objects().find(HubKind::Placement, namespace_of(placement), name_of(placement));
  if (found == nullptr || uid_of(*found) != uid_of(placement)) co_return;
  Edit status(*found);
  status.set("/status", (*found)["status"], placement["status"]);

  co_await net::for_each(settled.decisions,
                         [&](const Value& wanted) { return write_decision(store, placement, wanted); });
  std::erase_if(earlier,
                [&](const Value& old) { return std::ranges::count(settled.decisions, name_of(old), name_of) > 0; });
  co_await net::for_each(earlier, [&](const Value& obsolete) { return store.remove(obsolete); });
  co_await store.edit(status, "/status");
  if (!status.empty() && has_errors(settled.diagnostics)) {
    log_problem("Placement {}: {}", fleet::key_of(placement), describe_errors(settled.diagnostics));
  }
}

}  // namespace

net::Task<> write_placements(Store& store, const std::vector<fleet::SettledPlacement>& placements) {
  std::map<std::string, std::vector<Value>> earlier;
  for (const Value& decision : store.objects().all(HubKind::PlacementDecision)) {
    earlier[fmt::format("{}/{}", namespace_of(decision), labels_of(decision)[fleet::placement_label].text())].push_back(
        decision);
  }
  co_await net::for_each(placements, [&](const fleet::SettledPlacement& settled) {
    return write_placement(store, settled, earlier[fleet::key_of(settled.placement)]);
  });
}

}  // namespace drover::hub
