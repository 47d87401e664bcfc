#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "kube/client.hpp"

namespace drover::kube {

Resource leases();

/// A Lease that is acquired now.
Value lease_object(std::string_view name, std::string_view holder, std::chrono::seconds lasts);
/// False if this very Lease is gone. Throws if that is not known.
net::Task<bool> renew_lease(Client& client, std::string path, std::string uid);
/// Deletes it, unless it has changed since it was read.
net::Task<> remove_unrenewed(Client& client, Value lease);

std::string host_name();

}  // namespace drover::kube
