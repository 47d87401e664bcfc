#include "server/argo/comparison.hpp"

#include <algorithm>

#include "object/sensitive.hpp"
#include "server/argo/hub_objects.hpp"
#include "sync/fingerprint.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::server::argo {
namespace {

constexpr std::string_view last_applied = "kubectl.kubernetes.io/last-applied-configuration";
constexpr std::string_view argo_label = "app.kubernetes.io/instance";
constexpr std::string_view argo_annotation = "argocd.argoproj.io/tracking-id";
constexpr std::string_view stand_in = "set-by-drover-for-diffs";

/// The item of `list` that stands for `items[index]`, or null.
const Value* counterpart(const Value& list, std::span<const Value> items, size_t index) {
  const Value& name = items[index]["name"];
  const auto name_in = [](const Value& item) -> const Value& { return item["name"]; };
  if (name.is_string() && std::ranges::count(items, name, name_in) == 1) {
    const auto found = std::ranges::find(list.items(), name, name_in);
    return found == list.items().end() ? nullptr : &*found;
  }
  return list.items().size() == items.size() ? &list.items()[index] : nullptr;
}

Value list_as_it_stands(const Value& declared, const Value& live, const Value& predicted) {
  Value result = Value::list();
  for (size_t index = 0; index < live.size(); ++index) {
    const Value& item = live.items()[index];
    const Value* after = counterpart(predicted, live.items(), index);
    const Value* own = counterpart(declared, live.items(), index);
    if (after != nullptr && own != nullptr) {
      result.push_back(as_it_stands(*own, item, *after));
    } else if (after == nullptr || *after != item || !item["name"].is_string()) {
      result.push_back(item);  // what is left is another manager's, such as a sidecar, and stays
    }
  }
  return result;
}

Value without(Value object, std::string_view section, std::string_view key) {
  if (!object["metadata"][section].contains(key)) return object;
  Value& metadata = object.edit("metadata");
  metadata.edit(section).erase(key);
  if (metadata[section].empty()) metadata.erase(section);
  return object;
}

Value plain(const Value& object) {
  return without(sync::without_tracking(sync::content_of(object)), "annotations", last_applied);
}

}  // namespace

Value as_it_stands(const Value& declared, const Value& live, const Value& predicted) {
  if (live == predicted) return declared;
  if (live.is_list() && predicted.is_list()) return list_as_it_stands(declared, live, predicted);
  if (!live.is_map() || !predicted.is_map()) return live;
  Value result = declared.is_map() ? declared : Value::map();
  for (const Entry& entry : predicted.entries()) {
    if (!live.contains(entry.key.text())) result.erase(entry.key.text());
  }
  for (const auto& [key, value] : live.entries()) {
    const std::string_view name = key.text();
    if (value != predicted[name]) result.set(name, as_it_stands(declared[name], value, predicted[name]));
  }
  return result;
}

Sides sides_of(const sync::Step& step, const Value& declared) {
  if (!step.is_declared()) return {.live = redacted(plain(step.live))};
  const Value target = plain(declared);
  Value live;
  if (step.action == sync::Action::Keep) live = target;
  if (step.action == sync::Action::Update) {
    // Where the server would not judge it, laying one over the other is the best guess.
    const Value predicted = step.predicted.is_map() ? step.predicted : merge_patch(step.live, step.desired);
    live = as_it_stands(target, plain(step.live), plain(predicted));
  }
  return {redacted(SensitiveFields(target).hide(live)), redacted(target, live)};
}

Value with_diff_hints(Value live, const Value& target) {
  if (!live.is_map() || !target.is_map()) return live;
  const std::string applied = to_json(live);
  const bool has_label = labels_of(live).contains(argo_label) || labels_of(target).contains(argo_label);
  live.edit("metadata").edit("annotations").set(last_applied, applied);
  if (!has_label) live.edit("metadata").edit("labels").set(argo_label, stand_in);
  return live;
}

Value without_diff_hints(Value object) {
  if (labels_of(object)[argo_label] == stand_in) object = without(std::move(object), "labels", argo_label);
  return without(without(std::move(object), "annotations", argo_annotation), "annotations", last_applied);
}

}  // namespace drover::server::argo
