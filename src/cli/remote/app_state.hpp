#pragma once

#include <string>
#include <vector>

#include "object/identity.hpp"
#include "value/value.hpp"

// What an Application's status says, as `argocd` reads it.
namespace drover::cli::remote {

/// From an entry with a group, a kind, a namespace and a name.
ObjectId id_in(const Value& entry);

/// One line of an Application's table of objects.
struct ObjectState {
  ObjectId id;
  std::string status;
  std::string health;
  std::string hook;
  std::string message;

  friend bool operator==(const ObjectState&, const ObjectState&) = default;
};

/// The last operation's objects in its order, and then the others.
std::vector<ObjectState> object_states(const Value& application);

/// The objects that `--resource` flags choose. With none, it is all of them.
class ObjectFilter {
 public:
  /// Each is GROUP:KIND:NAME or GROUP:KIND:NAMESPACE/NAME, and may start with "!". Throws Error.
  explicit ObjectFilter(const std::vector<std::string>& patterns = {});

  bool empty() const { return rules_.empty(); }
  bool includes(const ObjectId& id) const;

 private:
  struct Rule {
    ObjectId pattern;
    bool excludes;
  };
  std::vector<Rule> rules_;
};

/// What `app wait` waits for. Of the three kinds of health, any one will do.
struct Goal {
  bool sync = false;
  bool health = false;
  bool suspended = false;
  bool degraded = false;
  bool operation = false;

  bool is_reached(const Value& application, const ObjectFilter& filter) const;
  friend bool operator==(const Goal&, const Goal&) = default;
};

}  // namespace drover::cli::remote
