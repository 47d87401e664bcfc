#pragma once

#include <vector>

#include "schema/type.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::schema {

/// The CustomResourceDefinitions of the hub kinds. They accept what Argo CD's and OCM's own accept.
std::vector<Value> hub_crds();

/// Null unless the object is of a hub kind.
const KindDefinition* hub_definition_of(const Value& object);

/// Unknown fields, wrong types, missing fields, null items and invalid names, each at its line.
Diagnostics validate(const Value& object, const Kind& kind);
/// For the hub kinds. Any other has no faults.
Diagnostics validate(const Value& object);

/// The object of a hub kind as the API server keeps it when it does not validate strictly.
Value without_unknown_fields(const Value& object);

}  // namespace drover::schema
