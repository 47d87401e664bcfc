#pragma once

#include "review/branch.hpp"

namespace drover::review {

/// Adds what changes on the hub for each site. A change that the controller would refuse is an error instead.
void add_site_changes(const Revision& base, const Revision& head, Report& report, Diagnostics& diagnostics);

}  // namespace drover::review
