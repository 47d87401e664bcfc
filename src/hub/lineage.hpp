#pragma once

#include <string>
#include <vector>

#include "fleet/hub_objects.hpp"
#include "sync/desired.hpp"

// App-of-apps under the controller, where each level is stored on the hub before the next is rendered.
namespace drover::hub {

/// The Applications and sets above an Application, from the root down, and then itself.
std::vector<const Value*> ancestry_of(const Value& application, const fleet::HubObjects& hub);
/// The names of those above it.
std::vector<std::string> lineage_of(const Value& application, const fleet::HubObjects& hub);

/// The Application that rendered this one or its set, or null.
const Value* parent_of(const Value& application, const fleet::HubObjects& hub);

/// Whether it puts objects on the hub from which Applications come.
bool is_parent(const sync::Delivery& delivery);

/// Whether its status lists an Application or a set.
bool has_children(const Value& application);

/// Reports a delivery that renders one of its own owners, or nests too deep.
void check_nesting(const sync::Delivery& delivery, Diagnostics& diagnostics);

}  // namespace drover::hub
