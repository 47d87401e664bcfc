#pragma once

#include <vector>

#include "value/value.hpp"
#include "value/yaml.hpp"

namespace drover {

/// Adds the document's objects: none if it is empty, the items of a List, or else itself.
/// Throws Error for one that lacks an apiVersion, a kind or a name.
void collect_objects(const Value& document, std::vector<Value>& objects);

/// The Kubernetes objects in a file.
std::vector<Value> parse_manifests(const Source& source, const YamlOptions& options = {});

}  // namespace drover
