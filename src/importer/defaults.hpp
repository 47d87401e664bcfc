#pragma once

#include "value/value.hpp"

// Leaving a field out of a manifest does not change the live object, and a new one gets the same value again.
namespace drover::importer {

/// Without Kubernetes' own defaults, and without the notes that tools keep in the metadata.
Value without_defaults(Value object);

/// Without the defaults of a custom kind's `openAPIV3Schema`.
Value without_schema_defaults(Value value, const Value& schema);

/// Without what the cluster usually assigns, for an object that does not say who set its fields.
Value without_assigned_fields(const Value& object);

}  // namespace drover::importer
