#pragma once

#include <string>
#include <string_view>

#include "object/identity.hpp"

namespace drover::kube {

/// A kind as one API version serves it.
struct Resource {
  GroupKind type;
  std::string version;
  std::string plural;
  bool namespaced = true;
  bool collectable = true;  ///< its objects can be listed and deleted

  /// As a CustomResourceDefinition would serve it.
  static Resource defined_by(const Value& definition, std::string_view version);

  std::string api_version() const;
  /// Of one object, or without a name of the collection. An empty namespace means all of them.
  std::string path(std::string_view ns = {}, std::string_view name = {}) const;
  std::string path_of(const Value& object) const { return path(namespace_of(object), name_of(object)); }
};

// Kinds that every cluster serves, so that they need no discovery.
Resource namespaces();
Resource secrets();
Resource config_maps();
Resource definitions();

Value namespace_object(std::string_view name);

inline bool is_definition(const GroupKind& type) {
  return type.is("apiextensions.k8s.io", "CustomResourceDefinition");
}

}  // namespace drover::kube
