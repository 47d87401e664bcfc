#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/digest.hpp"
#include "value/value.hpp"

// The server rewrites and defaults what it is sent, so comparing Git with a live object cannot show that they agree.
// What can be shown is that neither has changed since the server last said that they do.
namespace drover::sync {

struct Fingerprint {
  Digest desired;
  Digest live;  ///< its `owned_digest`, or its `content_digest` while others hold some of its fields

  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;
};

/// A live object without its status and the server's bookkeeping.
Value content_of(Value object);
Digest content_digest(const Value& object);

/// The set of fields that drover has applied, in the server's FieldsV1 notation.
const Value& owned_fields(const Value& object);
/// Of that set and the values in it.
Digest owned_digest(const Value& object);

/// Who has a field.
struct Owners {
  bool drover = false;
  std::string other;  ///< the name of one more manager, or ""
};

/// Of the field at this path of map keys.
Owners owners_of(const Value& object, std::span<const std::string> path);

struct ChangedField {
  std::string path;  ///< as in a FieldChange
  Owners owners;
};

/// Those of a FieldsV1 set in which `object` differs from `other`, each with its owners in `object`.
std::vector<ChangedField> changed_fields(const Value& fields, const Value& object, const Value& other);

}  // namespace drover::sync
