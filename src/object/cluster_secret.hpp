#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "object/secret.hpp"

namespace drover {

/// The namespaces that an Argo CD cluster Secret limits its cluster to, each once. None means all. Throws Error.
inline std::vector<std::string> namespaces_of(const Value& cluster_secret) {
  std::vector<std::string> namespaces;
  const std::string listed = secret_field(cluster_secret, "namespaces");
  for (const std::string_view piece : split(listed, ',')) {
    const std::string_view ns = trim(piece);
    if (!ns.empty() && std::ranges::count(namespaces, ns) == 0) namespaces.emplace_back(ns);
  }
  return namespaces;
}

}  // namespace drover
