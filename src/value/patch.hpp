#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// The three kinds of patch. Each keeps the positions of what it leaves and of what it brings, and throws Error at the
// part of the patch that does not fit. No message quotes a value.
namespace drover {

/// RFC 7386: maps merge, null removes a key, and anything else replaces.
Value merge_patch(Value target, const Value& patch);

/// The unescaped steps of an RFC 6901 pointer: "/a~1b/0" is "a/b", "0". Empty if it does not start with a slash.
std::optional<std::vector<std::string>> parse_pointer(std::string_view pointer);
/// What the pointer leads to, or a null pointer.
const Value* find_pointer(const Value& document, std::string_view pointer);

/// RFC 6902, as lenient as the library that Kubernetes uses: `replace` may add a key, a missing key equals null,
/// and a negative index counts from the end.
Value json_patch(Value target, const Value& operations);

/// The most that one step may copy within a document, counting each node as its text plus 16 bytes.
constexpr size_t max_copy_bytes = size_t{16} << 20;
/// Throws Error at `asked_at` for a value past that limit or nested deeper than YAML may be. Copying a document into
/// itself doubles it each time.
void check_copy(const Value& value, Position asked_at);

/// How one field merges. A list without a rule is replaced whole.
struct MergeRule {
  bool merges_items = false;
  /// The fields that identify an item. With none, the items are scalars and the list is a set.
  std::vector<std::string> keys;
  /// The rules of a map's members, or of the members of a list's items.
  std::map<std::string, const MergeRule*, std::less<>> members;
  const MergeRule* other_members = nullptr;
};

/// What a strategic merge asks its caller. Any of these may be empty.
struct MergeOptions {
  /// The rule for an object that has an apiVersion and a kind, or a null pointer.
  std::function<const MergeRule*(const Value& object)> rule_for;
  /// What becomes of a map's scalar or null that the patch does not mention. An empty answer removes it.
  std::function<std::optional<Value>(const Value& scalar)> pass_scalar;
  /// The scalar to store when the patch replaces another.
  std::function<Value(const Value& old, const Value& replacement)> replace_scalar;
};

/// Kustomize's strategic merge, with the `$patch` directives merge, replace and delete. A merged list starts with the
/// patch's items. Null if the patch deletes the whole target.
Value strategic_merge(const Value& target, const Value& patch, const MergeOptions& options);

/// A string as it is, and a number or boolean as JSON writes it. Empty for anything else.
std::string scalar_text(const Value& value);

}  // namespace drover
