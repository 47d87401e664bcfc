#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// A field is named by a JSON pointer. In a list a step may also be one of FieldsV1's: `k:{"name":"web"}` for the item
// with these keys, or `v:"text"` for the item equal to that. Such a pointer names the same field in two states of an
// object whose lists differ.
namespace drover::sync {

using FieldPath = std::vector<std::string>;
using Steps = std::span<const std::string>;

/// Empty for a malformed one.
FieldPath path_of(std::string_view pointer);
std::string pointer_of(Steps path);

/// Whether the item has the keys of a `k:` step.
bool has_keys(const Value& item, const Value& keys);
std::optional<size_t> index_in(const Value& list, const std::string& step);
/// Null if it is absent.
const Value* find_field(const Value& root, Steps path);
/// With indexes for all items, as far as the object has them.
FieldPath by_index(const Value& root, Steps path);

/// Makes the field as `other` has it, or lacks it, if its parent exists.
void copy_field(Value& root, const Value& other, Steps path);
void erase_field(Value& root, Steps path);

/// The path of a map's member, for people.
std::string member_path(const std::string& parent, std::string_view key);
/// "spec.containers[name=web].image".
std::string describe_field(const Value& root, Steps path);

}  // namespace drover::sync
