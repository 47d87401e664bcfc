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

}  // namespace

ObjectId scale_target(const Value& autoscaler) {
  const Value& target = autoscaler["spec"]["scaleTargetRef"];
  return {GroupKind::of(target), std::string(namespace_of(autoscaler)), target["name"].string()};
}

net::Task<std::vector<Value>> autoscalers_of(kube::Client& client, ObjectId workload) {
  const kube::Resource autoscalers{{"autoscaling", "HorizontalPodAutoscaler"}, "v1", "horizontalpodautoscalers"};
  std::vector<Value> found = co_await client.list(autoscalers, {.ns = workload.ns});
  std::erase_if(found, [&](const Value& autoscaler) { return scale_target(autoscaler) != workload; });
  co_return found;
}

std::vector<std::string> ignored_in(const fleet::Application& application, const Value& object) {
  std::vector<std::string> pointers;
  for (const fleet::IgnoredFields& ignored : application.ignored) {
    if (ignored.applies_to(object)) {
      pointers.insert(pointers.end(), ignored.json_pointers.begin(), ignored.json_pointers.end());
    }
  }
  return pointers;
}

Value with_fields_of(Value object, const Value& other, const std::vector<std::string>& pointers) {
  for (const std::string& pointer : pointers) {
    const std::vector<std::string> path = parse_pointer(pointer).value_or(std::vector<std::string>());
    if (!path.empty()) put(object, path, find_pointer(other, pointer));
  }
  return object;
}

Value yield_fields(Value desired, const Value& live, const std::vector<std::string>& pointers) {
  for (const std::string& pointer : pointers) {
    const std::vector<std::string> path = parse_pointer(pointer).value_or(std::vector<std::string>());
    const Owners owners = owners_of(live, path);
    if (path.empty() || (find_pointer(desired, pointer) == nullptr && !owners.drover)) continue;
    const Value* value = find_pointer(live, pointer);
    // Managers can share the parts of a map or list, so only a scalar is sure to stay once drover lets go.
    const bool stays = value != nullptr && !value->is_map() && !value->is_list() && !owners.other.empty();
    put(desired, path, stays ? nullptr : value);
  }
  return desired;
}

}  // namespace drover::sync
