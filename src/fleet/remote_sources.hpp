#pragma once

#include <string_view>

#include "object/identity.hpp"
#include "render/renderer.hpp"
#include "render/source_address.hpp"
#include "source/repositories.hpp"

// Who writes to the hub may name a repository on the server's own disk. A user of the API may not.
namespace drover::fleet {

/// The API puts it on each ApplicationSet that it writes, since parameters can turn into any URL later.
constexpr std::string_view remote_only_annotation = "drover.io/remote-sources-only";

inline bool is_remote_only(const Value& set) {
  return annotations_of(set).contains(remote_only_annotation);
}

/// Whoever wrote such a set has rights in its project, and perhaps in no other. Throws Error if `stored`, which the set
/// does not own, is in another.
inline void require_adoptable(const Value& set, const Value& generated, const Value& stored) {
  const auto project_of = [](const Value& application) {
    const std::string_view project = application["spec"]["project"].text();
    return project.empty() ? "default" : project;
  };
  if (!is_remote_only(set) || project_of(generated) == project_of(stored)) return;
  throw Error({},
              "the Application {} exists in another project, so a set that came through the API cannot take it over",
              name_of(stored));
}

using render::address_of;

/// Throws Error.
inline void require_remote_sources(const Value& application, const source::Repositories& repositories) {
  for (const Value& source : render::sources_of(application)) repositories.require_remote(address_of(source, ""));
}

}  // namespace drover::fleet
