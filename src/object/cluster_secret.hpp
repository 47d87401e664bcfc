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

/// False for one that only declares its cluster, and gives no way to reach it.
inline bool has_config(const Value& cluster_secret) {
  return cluster_secret["data"].contains("config") || cluster_secret["stringData"].contains("config");
}

/// Whether it lets objects be delivered that are in no namespace. Throws Error.
inline bool allows_cluster_wide(const Value& cluster_secret) {
  return namespaces_of(cluster_secret).empty() || secret_field(cluster_secret, "clusterResources") == "true";
}

}  // namespace drover
