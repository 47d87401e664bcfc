#pragma once

#include <functional>
#include <string>

#include "render/kustomize/spelling.hpp"

namespace drover::render::kustomize {

/// Lets `change` edit the JSON or YAML document in a string, and answers the new text as Kustomize writes it.
///
/// JSON comes back with sorted keys. YAML keeps its order, quotes and comments. Throws Error for YAML with comments
/// that Kustomize would also reformat.
std::string edit_embedded(const Value& string, Spellings& spellings, const std::function<void(Value&)>& change);

}  // namespace drover::render::kustomize
