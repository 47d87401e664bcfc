#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "kube/client.hpp"
#include "kube/discovery.hpp"
#include "render/renderer.hpp"
#include "sync/absence.hpp"
#include "sync/claims.hpp"
#include "sync/drift_memory.hpp"
#include "sync/inventory.hpp"
#include "sync/live_state.hpp"

namespace drover::sync {

/// One cluster's connection, and what is known about it. Nothing here is shared with another cluster.
struct Session {
  explicit Session(kube::Connection connection) : client(std::move(connection)) {}

  const std::string& name() const { return client.connection().name; }

  kube::Client client;
  kube::Discovery discovery{client};
  Inventory inventory{client};
  LiveState live{client};
  AbsenceCheck absence{client};
  Claims claims;
  DriftMemory drift;
  std::string declared_server = client.connection().server;  ///< its URL, as Applications and settings name it
  std::string hub_namespace;                                 ///< empty unless the cluster is the hub
  /// Whether this version of an ApplicationSet has made its Applications. Set on a controller's hub only.
  std::function<bool(const Value& set)> has_generated;
  std::map<ObjectId, net::Batcher> shared_creates;

  /// Asked for at the first render that needs them, and again once they are old.
  render::Capabilities capabilities;
  net::Instant capabilities_expire;
  net::Batcher capability_reads;

  /// What some application brings, and others may therefore count on before it exists.
  std::map<std::pair<GroupKind, std::string>, kube::Resource> expected_kinds;
  std::set<std::string> expected_namespaces;
};

}  // namespace drover::sync
