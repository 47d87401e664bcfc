#pragma once

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet::site {

/// Reports malformed networks and addresses, and virtual IPs and nodes that lie outside the machine network.
void check_networks(const Value& spec, Diagnostics& diagnostics);

}  // namespace drover::fleet::site
