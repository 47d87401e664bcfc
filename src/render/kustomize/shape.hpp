#pragma once

#include <string_view>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::render::kustomize {

/// Checks a kustomization, or another of Kustomize's own formats, against the named shape. Throws Error.
///
/// Kustomize takes field names in any case, so the answer has them in the usual one, and it has no null fields.
/// With `warnings`, the format is one that Kustomize reads loosely: an unknown field is dropped with a warning, and a
/// number or boolean may stand for a string.
Value conform(const Value& value, std::string_view shape, Diagnostics* warnings = nullptr);

}  // namespace drover::render::kustomize
