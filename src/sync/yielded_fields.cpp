#include "sync/yielded_fields.hpp"

#include <charconv>
#include <optional>

#include "sync/fingerprint.hpp"
#include "value/patch.hpp"

namespace drover::sync {
namespace {

using Path = std::span<const std::string>;

std::optional<size_t> index_in(const Value& list, const std::string& step) {
  size_t index = 0;
  const char* end = step.data() + step.size();
  if (std::from_chars(step.data(), end, index).ptr != end || index >= list.items().size()) return std::nullopt;
  return index;
}

/// Sets or removes the field, if its parent exists.
void put(Value& node, Path path, const Value* value) {
  const auto index = index_in(node, path[0]);
  if (path.size() > 1) {
    if (index || node.contains(path[0]))
      put(index ? node.edit_items()[*index] : node.edit(path[0]), path.subspan(1), value);
  } else if (value == nullptr) {
    node.erase(path[0]);
  } else if (index || node.is_map()) {
    (index ? node.edit_items()[*index] : node.edit(path[0])) = *value;
  }
}

bool is_own(const Value& live, Path path) {
  const Value* fields = &owned_fields(live);
  for (const std::string& key : path) fields = &(*fields)["f:" + key];
  return fields->is_map();
}

}  // namespace

ObjectId scale_target(const Value& autoscaler) {
  const Value& target = autoscaler["spec"]["scaleTargetRef"];
  return {GroupKind::of(target), std::string(namespace_of(autoscaler)), target["name"].string()};
}

Value yield_fields(Value desired, const Value& live, const std::vector<std::string>& pointers) {
  for (const std::string& pointer : pointers) {
    const std::vector<std::string> path = parse_pointer(pointer).value_or(std::vector<std::string>());
    if (path.empty() || (find_pointer(desired, pointer) == nullptr && !is_own(live, path))) continue;
    const Value* value = find_pointer(live, pointer);
    // Managers can share the parts of a map or list, so only a scalar is sure to stay once drover lets go.
    const bool stays = value != nullptr && !value->is_map() && !value->is_list() && others_own(live, path);
    put(desired, path, stays ? nullptr : value);
  }
  return desired;
}

}  // namespace drover::sync
