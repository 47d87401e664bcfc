#pragma once

#include <map>
#include <set>
#include <string>

#include "object/identity.hpp"
#include "value/value.hpp"

namespace drover::fleet::site {

/// Secrets and ConfigMaps with this label outlive a reinstall.
constexpr std::string_view preserve_label = "siteconfig.open-cluster-management.io/preserve";

/// Objects of the hub cluster to read. One with no name asks for a list of those that have `preserve_label`.
using Questions = std::set<ObjectId>;
/// Null for an object that does not exist.
using Answers = std::map<ObjectId, Value>;

/// What is known of the hub cluster around the sites.
struct Surroundings {
  /// Keeps the object if a site could refer to it. `ns` is for one that names no namespace.
  void add_input(const Value& object, std::string_view ns);

  /// What the files, and the Applications that go to the hub, declare.
  std::map<ObjectId, Value> inputs;
  std::set<std::string, std::less<>> site_namespaces;

  /// Whether the hub can be asked. Otherwise nothing is known about what it holds.
  bool is_live = false;
  Answers answers;
};

/// One site's reads of its surroundings. What the hub has yet to be asked reads as absent, and is noted.
class Lookup {
 public:
  explicit Lookup(const Surroundings& known) : surroundings(known) {}

  Value live(const ObjectId& id);
  /// As it will be once the inputs are applied.
  Value find(const ObjectId& id);

  const Surroundings& surroundings;
  Questions unanswered;
};

inline ObjectId secret_id(std::string_view ns, std::string_view name) {
  return {{"", "Secret"}, std::string(ns), std::string(name)};
}

}  // namespace drover::fleet::site
