#pragma once

#include <memory>

#include "gotemplate/tracer.hpp"
#include "render/helm/plan.hpp"

namespace drover::render::helm {

/// Follows the coalesced values, and says of each which settings it overrode, or which unused file would have set it.
std::shared_ptr<gotemplate::Tracer> trace_values(std::shared_ptr<const Plan> plan, Value values, Provenance provenance);

/// Warns of each key that no template read, if it is close to one that a template asked for.
void warn_of_unread_values(const Plan& plan, const Value& values, const gotemplate::Reads& reads,
                           Diagnostics& warnings);

}  // namespace drover::render::helm
