#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "value/value.hpp"

namespace drover {

inline std::string_view kind_of(const Value& object) {
  return object["kind"].text();
}
inline std::string_view name_of(const Value& object) {
  return object["metadata"]["name"].text();
}
inline std::string_view namespace_of(const Value& object) {
  return object["metadata"]["namespace"].text();
}
inline std::string_view uid_of(const Value& object) {
  return object["metadata"]["uid"].text();
}
inline const Value& labels_of(const Value& object) {
  return object["metadata"]["labels"];
}
inline const Value& annotations_of(const Value& object) {
  return object["metadata"]["annotations"];
}
inline bool is_terminating(const Value& object) {
  return !object["metadata"]["deletionTimestamp"].is_null();
}
/// "" for the core group.
std::string_view group_of(const Value& object);
std::string_view version_of(const Value& object);

/// The entry of `status.conditions` with this type, or null.
const Value& condition_of(const Value& object, std::string_view type);

struct GroupKind {
  std::string group;
  std::string kind;

  static GroupKind of(const Value& object);
  bool is(std::string_view other_group, std::string_view other_kind) const {
    return kind == other_kind && group == other_group;
  }

  friend auto operator<=>(const GroupKind&, const GroupKind&) = default;
};

/// Names one object on a cluster. It has no version, because an object is the same in all of them.
struct ObjectId {
  GroupKind type;
  std::string ns;
  std::string name;

  static ObjectId of(const Value& object);
  /// The one that it is in, or the one that it is.
  const std::string& namespace_concerned() const { return type.is("", "Namespace") ? name : ns; }

  friend auto operator<=>(const ObjectId&, const ObjectId&) = default;
};

/// "Deployment shop/till", for people.
std::string to_string(const ObjectId& id);

}  // namespace drover
