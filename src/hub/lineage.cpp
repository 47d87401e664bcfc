#include "hub/lineage.hpp"

#include <algorithm>

#include "fleet/expand.hpp"
#include "hub/store.hpp"
#include "sync/tracking.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

bool leads_to_applications(const Value& object) {
  const auto kind = fleet::hub_kind(object);
  return kind && !fleet::is_built_in(*kind);
}

}  // namespace

std::vector<std::string> lineage_of(const Value& application, const fleet::HubObjects& hub) {
  std::vector<std::string> lineage{fleet::owner_name(application)};
  for (const Value* object = &application;;) {
    const Value set = controller_of(*object, "ApplicationSet");
    const std::string parent = sync::owner_of(*object);
    object = set.is_map() ? hub.find(HubKind::ApplicationSet, namespace_of(*object), set["name"].text())
                          : hub.find(HubKind::Application, namespace_of(*object), parent.substr(parent.find('/') + 1));
    if (object == nullptr || std::ranges::count(lineage, fleet::owner_name(*object)) > 0) break;
    lineage.insert(lineage.begin(), fleet::owner_name(*object));
  }
  lineage.pop_back();
  return lineage;
}

bool is_parent(const sync::Delivery& delivery) {
  return delivery.target.cluster.is_hub && std::ranges::any_of(delivery.rendered.objects, leads_to_applications);
}

void check_nesting(const sync::Delivery& delivery, Diagnostics& diagnostics) {
  if (!delivery.target.cluster.is_hub) return;
  for (const Value& object : delivery.rendered.objects) {
    if (!leads_to_applications(object)) continue;
    const std::string name =
        fleet::owner_name(fleet::with_default_namespace(object, delivery.target.application.destination_namespace));
    if (std::ranges::count(delivery.lineage, name) > 0) {
      diagnostics.push_back(
          error_at(object.position(), "this is a cycle: {} renders {}, from which it comes", delivery.key(), name));
    } else if (delivery.lineage.size() >= fleet::max_nesting) {
      diagnostics.push_back(
          error_at(object.position(), "Applications are nested more than {} deep", fleet::max_nesting));
    }
  }
}

}  // namespace drover::hub
