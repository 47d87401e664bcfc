#pragma once

#include <span>
#include <string>
#include <string_view>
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
/// When drover last changed them, in RFC 3339. Empty if it has none.
std::string_view last_applied_at(const Value& object);

/// Who has a field.
struct Owners {
  bool drover = false;
  std::string other;  ///< the name of one more manager, or ""
};

// `steps` are in FieldsV1 notation.
/// What an entry of `managedFields` has there, or null.
const Value& fields_at(const Value& entry, std::span<const std::string> steps);
Owners owners_at(const Value& object, std::span<const std::string> steps);

struct ChangedField {
  std::string path;  ///< as in a FieldChange
  Owners owners;
};

/// Those of a FieldsV1 set in which `object` differs from `other`, each with its owners in `object`.
std::vector<ChangedField> changed_fields(const Value& fields, const Value& object, const Value& other);

}  // namespace drover::sync
