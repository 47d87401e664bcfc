#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fleet/project.hpp"
#include "fleet/sync_annotations.hpp"
#include "render/renderer.hpp"
#include "sync/session.hpp"

namespace drover::sync {

/// An application's rendered objects, on their way to its cluster. With an empty application key, the objects are
/// applied but belong to nobody: they get no marks and are never pruned.
struct Delivery {
  fleet::Target target;
  render::Rendered rendered;
  std::vector<std::string> lineage;
  OnRemoval on_removal = OnRemoval::Delete;

  const std::string& key() const { return target.application.key; }
};

/// An object exactly as it will be sent, but for the fields that are left to others.
struct Desired {
  ObjectId id;
  kube::Resource resource;  ///< its plural is empty while nothing is known about the kind
  bool served = true;       ///< whether the cluster has the kind yet
  Value object;
  int wave = 0;
  bool is_hook = false;
};

/// As ObjectId::of, but for a hook with `generateName`, whose name is that and the `generated_mark`.
ObjectId declared_id(const Value& object);

/// Makes the kinds and namespaces that the delivery brings known to the cluster's other applications.
void announce(Session& session, const Delivery& delivery);
void announce(Session& session, const Value& object);

/// Whether a sync leaves the object out. Throws Error for one that cannot be synced.
bool is_skipped(const Value& object);
/// Leaves out what only a server writes, and what would do harm under server-side apply.
/// `locked` is the application's sync option.
Value normalize(const Value& rendered, bool locked);

/// Gives each object its namespace and marks, checks it against the project, and claims it for the application.
net::Task<Outcome<std::vector<Desired>>> declare(Session& session, const Delivery& delivery);

/// For an application whose objects cannot be known now. Others then delete nothing from its namespaces unasked.
void declare_unknown(Session& session, const Value& application);

/// By the Application's own `Delete` option, and by those on it as an object of its parent.
OnRemoval on_removal_of(const fleet::Application& application);

using fleet::has_sync_option;
using fleet::wave_of;

}  // namespace drover::sync
