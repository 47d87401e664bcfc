#include "hub/lineage.hpp"

#include <algorithm>

#include "fleet/blind_render.hpp"
#include "fleet/expand.hpp"
#include "hub/store.hpp"
#include "sync/tracking.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

const Value* renderer_of(const Value& object, const fleet::HubObjects& hub) {
  const std::string key = sync::owner_of(object);
  return hub.find(HubKind::Application, key.substr(0, key.find('/')), key.substr(key.find('/') + 1));
}

const Value* set_of(const Value& object, const fleet::HubObjects& hub) {
  return hub.find(HubKind::ApplicationSet, namespace_of(object),
                  controller_of(object, "ApplicationSet")["name"].text());
}

}  // namespace

std::vector<const Value*> ancestry_of(const Value& application, const fleet::HubObjects& hub) {
  std::vector<const Value*> ancestry{&application};
  for (;;) {
    const Value* set = set_of(*ancestry.front(), hub);
    const Value* next = set != nullptr ? set : renderer_of(*ancestry.front(), hub);
    const auto is_next = [&](const Value* one) { return fleet::owner_name(*one) == fleet::owner_name(*next); };
    if (next == nullptr || std::ranges::any_of(ancestry, is_next)) return ancestry;
    ancestry.insert(ancestry.begin(), next);
  }
}

std::vector<std::string> lineage_of(const Value& application, const fleet::HubObjects& hub) {
  std::vector<std::string> lineage;
  for (const Value* one : ancestry_of(application, hub)) {
    if (one != &application) lineage.push_back(fleet::owner_name(*one));
  }
  return lineage;
}

const Value* parent_of(const Value& application, const fleet::HubObjects& hub) {
  const Value* set = set_of(application, hub);
  const Value* parent = set == nullptr ? nullptr : renderer_of(*set, hub);
  return parent != nullptr ? parent : renderer_of(application, hub);
}

bool is_parent(const sync::Delivery& delivery) {
  return delivery.target.cluster.is_hub && std::ranges::any_of(delivery.rendered.objects, fleet::is_interpreted);
}

bool has_children(const Value& application) {
  return std::ranges::any_of(application["status"]["resources"].items(), [](const Value& resource) {
    return resource["group"] == "argoproj.io" && resource["kind"].text().starts_with("Application");
  });
}

void check_nesting(const sync::Delivery& delivery, Diagnostics& diagnostics) {
  if (!delivery.target.cluster.is_hub) return;
  for (const Value& object : delivery.rendered.objects) {
    if (!fleet::is_interpreted(object)) continue;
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
