#pragma once

#include "fleet/project.hpp"
#include "render/renderer.hpp"

// What a render may read from its cluster is what its project lets it write there.
namespace drover::sync {

/// Throws Error.
inline void require_readable(const fleet::Target& target, const render::LookupQuery& query, bool namespaced) {
  const Value asked = Value::map({{"apiVersion", query.api_version},
                                  {"kind", query.kind},
                                  {"metadata", Value::map({{"name", query.name}, {"namespace", query.ns}})}});
  target.project.check_object(asked, namespaced, target.cluster);
}

inline bool may_read(const fleet::Target& target, const render::LookupQuery& query, bool namespaced) {
  return attempt({},
                 [&](Diagnostics&) {
                   require_readable(target, query, namespaced);
                   return true;
                 })
      .value.has_value();
}

}  // namespace drover::sync
