#include "sync/yielded_fields.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <set>

#include "base/text.hpp"
#include "object/quantity.hpp"
#include "script/jq.hpp"
#include "sync/field_sets.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

/// The step that finds a list's item again in another state of the list.
std::string step_to_item(const Value& list, size_t index, bool is_last) {
  const Value& item = list.items()[index];
  const auto is_namesake = [&](const Value& other) { return other["name"] == item["name"]; };
  if (item["name"].is_string() && std::ranges::count_if(list.items(), is_namesake) == 1) {
    return "k:" + to_json(Value::map({{"name", item["name"]}}));
  }
  return is_last ? "v:" + to_json(item) : std::to_string(index);
}

/// One of jq's paths. Empty for one that leads past the end of a list.
FieldPath from_jq(const Value& steps, const Value& object, Position position) {
  FieldPath path;
  const Value* node = &object;
  for (const Value& step : steps.items()) {
    if (step.is_string()) {
      path.push_back(step.string());
      node = &(*node)[step.text()];
      continue;
    }
    if (!step.is_int()) throw Error(position, "slices are not implemented in jqPathExpressions");
    const int64_t index = step.integer() + (step.integer() < 0 ? std::ssize(node->items()) : 0);
    if (index < 0 || index >= std::ssize(node->items())) return {};
    path.push_back(step_to_item(*node, index, path.size() + 1 == steps.size()));
    node = &node->items()[index];
  }
  return path;
}

/// Where Git has another item at an index than the cluster, the one's field must not be given to the other.
FieldPath from_pointer(std::string_view pointer, const Value& desired, const Value& live) {
  FieldPath path = path_of(pointer);
  for (size_t depth = 0; depth + 1 < path.size(); ++depth) {
    const Value* list = find_field(live, Steps(path).first(depth));
    const std::optional<size_t> index = list == nullptr ? std::nullopt : index_in(*list, path[depth]);
    if (!index) continue;
    const Value* ours = find_field(desired, Steps(path).first(depth + 1));
    if (ours != nullptr && (*ours)["name"] != list->items()[*index]["name"])
      path[depth] = step_to_item(*list, *index, false);
  }
  return path;
}

std::vector<FieldPath> named_by(const Value& expression, const Value& object) {
  try {
    std::vector<FieldPath> paths;
    const Value found = script::jq_paths(expression.text(), content_of(object));
    for (const Value& steps : found.items()) paths.push_back(from_jq(steps, object, expression.position()));
    std::erase(paths, FieldPath());
    return paths;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& problem) {
    throw Error(expression.position(), "the jq expression \"{}\" failed on {}: {}", trim(expression.text()),
                to_string(ObjectId::of(object)), problem.what());
  }
}

/// A field that the expression selects on one side only is still a difference, unless the other side lacks it.
void add_selected(const Value& expression, const Value& desired, const Value& live, std::vector<FieldPath>& paths) {
  const std::vector<FieldPath> ours = named_by(expression, desired);
  const std::vector<FieldPath> theirs = named_by(expression, live);
  const std::set<FieldPath> their_set(theirs.begin(), theirs.end());
  for (const FieldPath& path : ours) {
    if (their_set.contains(path) || find_field(live, path) == nullptr) paths.push_back(path);
  }
  for (const FieldPath& path : theirs) {
    if (find_field(desired, path) == nullptr) paths.push_back(path);
  }
}

void add_managed(std::string_view manager, const Value& desired, const Value& live, std::vector<FieldPath>& paths) {
  for (const Value& entry : live["metadata"]["managedFields"].items()) {
    if (original_name(entry["manager"].text()) != manager || entry["subresource"] == "status") continue;
    for (FieldPath& path : leaves_of(entry["fieldsV1"], live)) {
      const Value* declared = find_field(desired, path);
      if (declared != nullptr && *declared != *find_field(live, path)) paths.push_back(std::move(path));
    }
  }
}

bool is_respelt(const Value& ours, const Value& theirs) {
  const std::optional<double> left = parse_quantity(ours);
  const std::optional<double> right = parse_quantity(theirs);
  if (left && right && std::abs(*left - *right) <= std::abs(*left) * 1e-12) return true;
  const std::optional<Duration> duration = parse_duration(ours.text());
  return duration && duration == parse_duration(theirs.text());
}

/// Only a typed field itself, and what is below it under `limits` or `requests`: elsewhere "1.0" is not "1".
void add_respelt(const Value& ours, const Value& theirs, FieldPath& path, bool is_typed,
                 std::vector<FieldPath>& paths) {
  if (ours == theirs) return;
  if (is_typed && is_respelt(ours, theirs)) paths.push_back(path);
  const bool holds_quantities = path.back() == "limits" || path.back() == "requests";
  for (const auto& [key, member] : ours.entries()) {
    path.push_back(key.string());
    add_respelt(member, theirs[key.text()], path, holds_quantities, paths);
    path.pop_back();
  }
  for (size_t index = 0; index < ours.items().size(); ++index) {
    path.push_back(step_to_item(ours, index, false));
    if (const Value* item = find_field(theirs, Steps(path).last(1)))
      add_respelt(ours.items()[index], *item, path, false, paths);
    path.pop_back();
  }
}

/// `names` go on from `path`, through every item of the lists on the way.
void add_typed(std::span<const std::string_view> names, FieldPath path, const Value& desired, const Value& live,
               std::vector<FieldPath>& paths) {
  const Value* ours = find_field(desired, path);
  const Value* theirs = find_field(live, path);
  if (ours == nullptr || theirs == nullptr) return;
  if (names.empty()) return add_respelt(*ours, *theirs, path, true, paths);
  path.emplace_back(names.front());
  if (!ours->is_list()) return add_typed(names.subspan(1), path, desired, live, paths);
  for (size_t index = 0; index < ours->size(); ++index) {
    path.back() = step_to_item(*ours, index, false);
    add_typed(names, path, desired, live, paths);
  }
}

bool is_in_new_item(const Value& desired, const Value& live, Steps path) {
  for (size_t depth = 1; depth < path.size(); ++depth) {
    const Value* parent = find_field(desired, path.first(depth - 1));
    if (parent != nullptr && parent->is_list() && find_field(live, path.first(depth)) == nullptr) return true;
  }
  return false;
}

/// Managers can share the parts of a map or list, so only a scalar is sure to stay once drover lets go. One that both
/// have in a list's item may be its key, which the server needs.
bool stays_if_left_out(const Value& live, Steps path, const Holders& holders) {
  const Value& value = *find_field(live, path);
  if (value.is_map() || value.is_list() || holders.other.empty() || holders.depth < path.size()) return false;
  const bool may_be_key = path.size() > 2 && find_field(live, path.first(path.size() - 2))->is_list() && holders.drover;
  return !may_be_key;
}

/// What names the object, and what says that it is drover's, is never another's to decide.
Value with_identity_of(const Value& declared, Value object) {
  for (const std::string_view key : {"apiVersion", "kind"}) copy_field(object, declared, FieldPath{std::string(key)});
  for (const std::string_view key : {"name", "namespace"}) {
    if (declared["metadata"].contains(key)) object.edit("metadata").set(key, declared["metadata"][key]);
  }
  for (const std::string_view section : {"labels", "annotations"}) {
    for (const auto& [key, value] : declared["metadata"][section].entries()) {
      const bool is_mark = key == managed_label || key == tracking_annotation;
      if (is_mark) object.edit("metadata").edit(section).set(key.text(), value);
    }
  }
  return object;
}

/// Removals come first and from the back, so that they move no item that another step names or places.
Value with_changes(Value object, const Value& other, const std::vector<FieldPath>& erased,
                   const std::vector<FieldPath>& copied) {
  for (const FieldPath& path : erased | std::views::reverse) erase_field(object, path);
  for (const FieldPath& path : copied) copy_field(object, other, path);
  return object;
}

}  // namespace

bool is_autoscaler(const GroupKind& type) {
  return type.is("autoscaling", "HorizontalPodAutoscaler") || type.is("keda.sh", "ScaledObject");
}

ObjectId scale_target(const Value& autoscaler) {
  Value target = autoscaler["spec"]["scaleTargetRef"];
  if (kind_of(autoscaler) == "ScaledObject") {
    if (!target.contains("apiVersion")) target.set("apiVersion", "apps/v1");
    if (!target.contains("kind")) target.set("kind", "Deployment");
  }
  return {GroupKind::of(target), std::string(namespace_of(autoscaler)), target["name"].string()};
}

net::Task<std::vector<Value>> autoscalers_of(kube::Client& client, ObjectId workload) {
  const auto scales_another = [&](const Value& autoscaler) { return scale_target(autoscaler) != workload; };
  const kube::Resource autoscalers{{"autoscaling", "HorizontalPodAutoscaler"}, "v1", "horizontalpodautoscalers"};
  std::vector<Value> found = co_await client.list(autoscalers, {.ns = workload.ns});
  std::erase_if(found, scales_another);
  if (!found.empty()) co_return found;
  // KEDA works through one of those, except while it is paused.
  try {
    found = co_await client.list({{"keda.sh", "ScaledObject"}, "v1alpha1", "scaledobjects"}, {.ns = workload.ns});
  } catch (const kube::ApiError& error) {
    if (!error.not_found() && error.code != 403) throw;
  }
  std::erase_if(found, scales_another);
  co_return found;
}

IgnoreRules::IgnoreRules(const fleet::Application& application, const fleet::Settings& settings, const Value& object) {
  const auto applies = [&](const fleet::IgnoredFields& entry) { return entry.applies_to(object); };
  std::ranges::copy_if(application.ignored, std::back_inserter(entries), applies);
  std::ranges::copy_if(settings.ignored(), std::back_inserter(entries), applies);
}

std::vector<std::string> IgnoreRules::summary() const {
  std::vector<std::string> words;
  for (const fleet::IgnoredFields& entry : entries) {
    std::ranges::copy(entry.json_pointers, std::back_inserter(words));
    for (const Value& expression : entry.jq_expressions) words.push_back("jq " + expression.string());
    for (const std::string& manager : entry.managers) words.push_back("manager " + manager);
    for (const std::string& field : entry.typed_fields) words.push_back("typed " + field);
  }
  return words;
}

bool IgnoreRules::runs_jq() const {
  return std::ranges::any_of(entries, [](const fleet::IgnoredFields& entry) { return !entry.jq_expressions.empty(); });
}

bool IgnoreRules::trusts(std::string_view manager) const {
  return std::ranges::any_of(entries, [&](const fleet::IgnoredFields& entry) {
    return std::ranges::count(entry.managers, original_name(manager)) > 0;
  });
}

std::vector<std::string> IgnoreRules::pointers(const Value& desired, const Value& live) const {
  std::vector<FieldPath> paths;
  for (const fleet::IgnoredFields& entry : entries) {
    for (const std::string& pointer : entry.json_pointers) paths.push_back(from_pointer(pointer, desired, live));
    for (const Value& expression : entry.jq_expressions) add_selected(expression, desired, live, paths);
    for (const std::string& manager : entry.managers) add_managed(manager, desired, live, paths);
    for (const std::string& field : entry.typed_fields) add_typed(split(field, '.'), {}, desired, live, paths);
  }
  std::vector<std::string> result;
  std::set<FieldPath> seen;
  for (const FieldPath& path : paths) {
    if (seen.insert(path).second) result.push_back(pointer_of(path));
  }
  return result;
}

Value with_fields_of(Value object, const Value& other, const std::vector<std::string>& pointers) {
  std::vector<FieldPath> erased;
  std::vector<FieldPath> copied;
  for (const std::string& pointer : pointers) {
    FieldPath path = path_of(pointer);
    if (is_in_new_item(object, other, path)) continue;
    (find_field(other, path) == nullptr ? erased : copied).push_back(std::move(path));
  }
  return with_changes(std::move(object), other, erased, copied);
}

Value yield_fields(const Value& desired, const Value& live, const std::vector<std::string>& pointers) {
  if (pointers.empty()) return desired;
  Value source = content_of(live);
  if (live.contains("status")) source.set("status", live["status"]);
  std::vector<FieldPath> erased;
  std::vector<FieldPath> copied;
  for (const std::string& pointer : pointers) {
    FieldPath path = path_of(pointer);
    if (path.empty() || is_in_new_item(desired, live, path)) continue;
    const Holders holders = holders_of(live, path);
    const bool is_sent = find_field(desired, Steps(path).first(holders.depth)) != nullptr;
    if (!is_sent && !holders.drover) continue;
    const bool is_left_out = find_field(source, path) == nullptr || stays_if_left_out(live, path, holders);
    (is_left_out ? erased : copied).push_back(std::move(path));
  }
  return with_identity_of(desired, with_changes(desired, source, erased, copied));
}

}  // namespace drover::sync
