#pragma once

#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::schema {

/// The CustomResourceDefinitions of the hub kinds. They accept what Argo CD's and OCM's own accept.
std::vector<Value> hub_crds();

/// Unknown fields, wrong types and missing required fields, each at its line. A kind with no definition has none.
Diagnostics validate(const Value& object);

}  // namespace drover::schema
