#include "sync/field_sets.hpp"

#include <algorithm>
#include <array>

#include "kube/client.hpp"

namespace drover::sync {
namespace {

std::span<const Value> entries_of(const Value& object) {
  return object["metadata"]["managedFields"].items();
}

/// A FieldsV1 step as one of a FieldPath.
std::string step_for(std::string_view key) {
  return std::string(key.starts_with("f:") ? key.substr(2) : key);
}

/// The FieldsV1 steps to a field, as far as some manager tells its parts apart.
std::vector<std::string> keys_to(const Value& object, Steps path) {
  std::vector<std::string> keys;
  const Value absent;
  for (const Value* node = &object; keys.size() < path.size();) {
    const Steps step = path.subspan(keys.size(), 1);
    const Value* child = find_field(*node, step);
    const auto has_parts = [&](const Value& entry) { return !fields_at(entry, keys).empty(); };
    if (std::ranges::none_of(entries_of(object), has_parts)) break;
    // No set has the empty key, which stands for an item that is nobody's.
    std::string key = node->is_list() ? "" : "f:" + step.front();
    for (const Value& entry : node->is_list() && child != nullptr ? entries_of(object) : std::span<const Value>()) {
      for (const Entry& item : fields_at(entry, keys).entries()) {
        if (key.empty() && find_field(*node, FieldPath{item.key.string()}) == child) key = item.key.string();
      }
    }
    keys.push_back(std::move(key));
    node = child == nullptr ? &absent : child;
  }
  return keys;
}

/// Calls `visit(path, keys, children)` for the set's fields that the object has, and goes into those where it says so.
template <class Visit>
void walk(const Value& fields, const Value& node, FieldPath& path, std::vector<std::string>& keys, Visit& visit) {
  for (const auto& [key, children] : fields.entries()) {
    if (key == ".") continue;
    keys.push_back(key.string());
    path.push_back(step_for(key.text()));
    const Value* child = find_field(node, Steps(path).last(1));
    if (child != nullptr && visit(path, keys, children)) walk(children, *child, path, keys, visit);
    path.pop_back();
    keys.pop_back();
  }
}

template <class Visit>
void walk(const Value& fields, const Value& object, Visit visit) {
  FieldPath path;
  std::vector<std::string> keys;
  walk(fields, object, path, keys, visit);
}

bool adds_as_a_matter_of_course(const Value& entry) {
  constexpr std::array managers{"argocd-controller",
                                "before-first-apply",
                                "clusterrole-aggregation-controller",
                                "k3s",
                                "kube-apiserver",
                                "kube-controller-manager",
                                "kube-scheduler",
                                "kubectl-rollout",
                                "openshift-controller-manager"};
  const std::string_view manager = original_name(entry["manager"].text());
  return entry.contains("subresource") || manager.starts_with(kube::field_manager) ||
         std::ranges::count(managers, manager) > 0;
}

bool is_everyday(const FieldPath& path) {
  return path.front() == "metadata" || path.front() == "status" || path.front() == "operation" ||
         path == FieldPath{"spec", "replicas"} || path.back() == "kubectl.kubernetes.io/restartedAt";
}

}  // namespace

Holders holders_of(const Value& object, Steps path) {
  const std::vector<std::string> keys = keys_to(object, path);
  const Owners owners = keys.empty() ? Owners() : owners_at(object, keys);
  return {owners, owners.drover || !owners.other.empty() ? keys.size() : path.size()};
}

std::vector<FieldPath> leaves_of(const Value& fields, const Value& object) {
  std::vector<FieldPath> leaves;
  walk(fields, object, [&](const FieldPath& path, Steps keys, const Value& children) {
    if (!children.empty()) return true;
    // A map that was written empty looks like a whole, but others may fill it.
    const auto has_parts = [&](const Value& entry) { return !fields_at(entry, keys).empty(); };
    if (*find_field(object, path) != Value::map() && std::ranges::none_of(entries_of(object), has_parts)) {
      leaves.push_back(path);
    }
    return false;
  });
  return leaves;
}

std::vector<Addition> additions_in(const Value& object) {
  std::vector<Addition> additions;
  if (entries_of(object).size() < 2 || owned_fields(object).empty()) return additions;
  for (const Value& entry : entries_of(object)) {
    if (adds_as_a_matter_of_course(entry)) continue;
    walk(entry["fieldsV1"], object, [&](const FieldPath& path, Steps keys, const Value& children) {
      if (is_everyday(path)) return false;
      const auto has_it_too = [&](const Value& other) { return &other != &entry && fields_at(other, keys).is_map(); };
      const bool is_shared = std::ranges::any_of(entries_of(object), has_it_too);
      const bool made_all_of_it =
          children.contains(".") && !is_shared && path.back() != "annotations" && path.back() != "metadata";
      if (!children.empty() && !made_all_of_it) return true;
      if (!owners_at(object, keys).drover && *find_field(object, path) != Value::map()) {
        additions.push_back(
            {path, entry["manager"].string(), entry["time"].string(), is_shared, entry["operation"] == "Apply"});
      }
      return false;
    });
  }
  return additions;
}

Digest additions_digest(const Value& object) {
  std::string text;
  for (const Addition& addition : additions_in(object)) {
    text += pointer_of(addition.path) + addition.manager + (is_kubectl(addition.manager) ? addition.time : "");
  }
  return text.empty() ? Digest() : Digest::of(text);
}

}  // namespace drover::sync
