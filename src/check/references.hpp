#pragma once

#include "fleet/expand.hpp"

namespace drover::check {

/// The commands accept a cluster or a project that nothing declares. This warns of one that is close to a declared one.
Diagnostics check_references(const fleet::Expansion& expansion);

}  // namespace drover::check
