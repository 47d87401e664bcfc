#pragma once

#include <map>
#include <string>
#include <vector>

#include "fleet/clusterinstance/rendering.hpp"

namespace drover::fleet::site {

/// What drover last accepted for a site. It is stored as one more object of the site, and written after the others.
struct Record {
  struct Item {
    Value object;  ///< whole for a BareMetalHost or ManagedCluster, and otherwise only its name
    std::string node;
    bool of_worker = false;
  };

  Value spec;
  /// Also those that it has stopped applying, such as the objects of a node whose entry is gone.
  std::map<ObjectId, Item> objects;
  bool is_installed = false;

  /// Of each reinstall that was begun.
  std::vector<std::string> generations;
  bool is_reinstalling = false;
  std::vector<std::string> reinstall_changes;  ///< the fields that changed with the last one
  std::vector<Value> preserved;                ///< to put back when it is through

  void add(const Manifest& manifest, const Value& of_spec);
  /// The site's ClusterDeployment, or the name that it usually has.
  ObjectId deployment() const;

  /// Beside the inventory, out of reach of those who may only write to the site's namespace.
  static ObjectId id_for(const Value& instance);
  /// As a question to the hub, this asks for a list of every site's.
  static ObjectId id_for_all();
  /// Throws Error if it is too large.
  Value to_secret(const Value& instance) const;
  /// Throws Error if it is damaged or from a later release.
  static Record from_secret(const Value& secret);
};

/// Where the objects that drover adds to a site come: after all that its templates give.
constexpr int last_wave = 2'000'000'000;

/// Makes an object one of the site's, in this wave.
Value as_part_of(const Value& instance, Value object, int wave);

}  // namespace drover::fleet::site
