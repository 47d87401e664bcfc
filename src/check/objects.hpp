#pragma once

#include <functional>
#include <limits>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "object/identity.hpp"
#include "schema/custom_kinds.hpp"
#include "value/diagnostic.hpp"

namespace drover::check {

/// A fault, and the Kubernetes versions in which it is known to be one, by their minor numbers.
struct Finding {
  Diagnostic diagnostic;
  int from = 0;
  int until = std::numeric_limits<int>::max();
};

struct Findings {
  std::vector<Finding> all;
  std::set<std::string> undescribed;  ///< the kinds that had no schema, as "Kind (apiVersion)"

  /// Asks for the version, such as "v1.34.3" or "" if it is unknown, only if a finding depends on it.
  Diagnostics in_version(const std::function<std::string()>& version) const;
};

/// What objects are checked against.
struct Standard {
  /// A kind's CustomResourceDefinition, or null.
  std::function<Value(const GroupKind&)> definition_of = [](const GroupKind&) { return Value(); };
  Value sync_options;  ///< the Application's
  bool is_hub = true;
};

/// Checks the objects that would be applied. Safe on any thread.
Findings inspect_objects(std::span<const Value> objects, const Standard& standard, schema::CustomKinds& custom_kinds);

/// CustomResourceDefinitions, by the kind that each defines.
using Definitions = std::map<GroupKind, Value>;
Definitions definitions_among(std::span<const Value> objects);

}  // namespace drover::check
