#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sync/field_path.hpp"
#include "sync/fingerprint.hpp"

// What a live object's `managedFields` says about who has which field.
namespace drover::sync {

inline bool is_kubectl(std::string_view manager) {
  return manager.starts_with("kubectl");
}

/// The server keeps one entry and one time for each manager, so a person's next edit would make all that kubectl ever
/// set on an object look new. Drover renames the entries that it finds on an object, by adding this.
constexpr std::string_view earlier_suffix = "-before-drover";

inline std::string_view original_name(std::string_view manager) {
  if (manager.ends_with(earlier_suffix)) manager.remove_suffix(earlier_suffix.size());
  return manager;
}

struct Holders : Owners {
  /// How many of the path's steps lead to what they have. Fewer than all where the field is part of a list or map
  /// that the server takes as one whole.
  size_t depth = 0;
};

Holders holders_of(const Value& object, Steps path);

/// The fields of a FieldsV1 set that the object has, and that have no parts of their own.
std::vector<FieldPath> leaves_of(const Value& fields, const Value& object);

/// A field, or an item of a list, that another manager has put on one of drover's objects.
struct Addition {
  FieldPath path;
  std::string manager;
  std::string time;         ///< of the manager's last write
  bool is_shared = false;   ///< a third manager has it too
  bool is_applied = false;  ///< by server-side apply, which is how a manager says that it means to stay
};

/// Without those that are everyday life: metadata, status, a replica count, a restart, and what Kubernetes itself adds.
std::vector<Addition> additions_in(const Value& object);
/// All zeros for none.
Digest additions_digest(const Value& object);

}  // namespace drover::sync
