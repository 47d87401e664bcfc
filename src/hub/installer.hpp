#pragma once

#include <string>

#include "kube/discovery.hpp"

namespace drover::hub {

/// Creates the hub namespace and the CRDs that are missing, and waits until all hub kinds are served.
/// Existing ones are left alone, and then it writes nothing.
net::Task<> install_missing(kube::Client& client, kube::Discovery& discovery, std::string hub_namespace);

}  // namespace drover::hub
