#pragma once

#include <optional>
#include <string>

#include "fleet/hub_objects.hpp"
#include "kube/discovery.hpp"

// What drover reads from the hub cluster, for the CLI and the controller alike.
namespace drover::sync {

/// Where a hub kind's objects are found.
struct HubCollection {
  kube::Resource resource;
  kube::ListOptions options;
};

/// Empty if the hub does not serve the kind. Argo CD's kinds count only in the hub namespace.
net::Task<std::optional<HubCollection>> find_collection(kube::Discovery& discovery, fleet::HubKind kind,
                                                        std::string hub_namespace);

net::Task<fleet::HubObjects> read_hub(kube::Client& client, kube::Discovery& discovery, std::string hub_namespace);

/// The secret from which charts' random values are derived, or "" if the hub has none yet.
net::Task<std::string> read_random_key(kube::Client& hub);
/// Stores it unless the hub has one by now, and answers the one that counts.
net::Task<std::string> offer_random_key(kube::Client& hub, std::string key);

}  // namespace drover::sync
