#pragma once

#include <string>

#include "hub/mirror.hpp"

namespace drover::hub {

/// Creates the hub namespace and the CRDs that are missing, and waits until all hub kinds are served.
/// Existing ones are left alone, and then it writes nothing.
net::Task<> install_missing(kube::Client& client, kube::Discovery& discovery, std::string hub_namespace);

/// Installs what is missing, the installation's secret too, and loads the mirror.
net::Task<> install_and_load(Mirror& mirror);

}  // namespace drover::hub
