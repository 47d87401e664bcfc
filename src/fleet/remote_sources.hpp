#pragma once

#include <string_view>

#include "object/identity.hpp"
#include "render/renderer.hpp"
#include "source/repositories.hpp"

// Who writes to the hub may name a repository on the server's own disk. A user of the API may not.
namespace drover::fleet {

/// The API puts it on each ApplicationSet that it writes, since parameters can turn into any URL later.
constexpr std::string_view remote_only_annotation = "drover.io/remote-sources-only";

inline bool is_remote_only(const Value& set) {
  return annotations_of(set).contains(remote_only_annotation);
}

/// Where one of an Application's sources is.
inline source::Address address_of(const Value& source, std::string_view project) {
  const bool names_artifact = source["repoURL"].text().starts_with("oci://");
  return {.url = source["repoURL"].string(),
          .revision = source["targetRevision"].string(),
          .chart = names_artifact ? "" : source["chart"].string(),
          .tag_prefix = source["tagPrefix"].string(),
          .project = std::string(project),
          .pass_credentials = source["helm"]["passCredentials"].boolean()};
}

/// Throws Error.
inline void require_remote_sources(const Value& application, const source::Repositories& repositories) {
  for (const Value& source : render::sources_of(application)) repositories.require_remote(address_of(source, ""));
}

}  // namespace drover::fleet
