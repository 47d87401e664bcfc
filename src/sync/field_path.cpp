#include "sync/field_path.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/text.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::sync {
namespace {

const Value* child_of(const Value* node, const std::string& step) {
  if (node == nullptr || !node->is_list()) return node == nullptr ? nullptr : node->find(step);
  const std::optional<size_t> index = index_in(*node, step);
  return index ? &node->items()[*index] : nullptr;
}

/// The path must exist.
Value& edit_field(Value& root, Steps path) {
  Value* node = &root;
  for (const std::string& step : path) {
    const std::optional<size_t> index = index_in(*node, step);
    node = index ? &node->edit_items()[*index] : &node->edit(step);
  }
  return *node;
}

}  // namespace

FieldPath path_of(std::string_view pointer) {
  return parse_pointer(pointer).value_or(FieldPath());
}

std::string pointer_of(Steps path) {
  std::string pointer;
  for (const std::string& step : path) pointer += "/" + replace_all(replace_all(step, "~", "~0"), "/", "~1");
  return pointer;
}

bool has_keys(const Value& item, const Value& keys) {
  return std::ranges::all_of(keys.entries(), [&](const Entry& key) {
    // The one key that Kubernetes' own kinds fill in by default.
    const Value* value = item.find(key.key.text());
    return value != nullptr ? *value == key.value : key.key == "protocol" && key.value == "TCP";
  });
}

std::optional<size_t> index_in(const Value& list, const std::string& step) {
  const std::span<const Value> items = list.items();
  size_t index = items.size();
  if (index > 0 && (step.starts_with("k:") || step.starts_with("v:"))) {
    const Value wanted = parse_json(step.substr(2));
    const auto is_it = [&](const Value& item) { return step[0] == 'k' ? has_keys(item, wanted) : item == wanted; };
    index = std::ranges::find_if(items, is_it) - items.begin();
  } else if (const char* end = step.data() + step.size(); std::from_chars(step.data(), end, index).ptr != end) {
    return std::nullopt;
  }
  return index < items.size() ? std::optional(index) : std::nullopt;
}

const Value* find_field(const Value& root, Steps path) {
  const Value* node = &root;
  for (const std::string& step : path) node = child_of(node, step);
  return node;
}

FieldPath by_index(const Value& root, Steps path) {
  FieldPath result;
  const Value* node = &root;
  for (const std::string& step : path) {
    const std::optional<size_t> index = node == nullptr ? std::nullopt : index_in(*node, step);
    result.push_back(index ? std::to_string(*index) : step);
    node = child_of(node, result.back());
  }
  return result;
}

void copy_field(Value& root, const Value& other, Steps path) {
  const Value* value = find_field(other, path);
  if (value == nullptr || path.empty()) return erase_field(root, path);
  const Steps above = path.first(path.size() - 1);
  const Value& their_parent = *find_field(other, above);
  const Value* parent = find_field(root, above);
  if (parent == nullptr || parent->kind() != their_parent.kind()) return;
  if (parent->is_map() || index_in(*parent, path.back())) {
    edit_field(root, path) = *value;
    return;
  }
  std::vector<Value>& items = edit_field(root, above).edit_items();
  items.insert(items.begin() + std::min(value - their_parent.items().data(), std::ssize(items)), *value);
}

void erase_field(Value& root, Steps path) {
  if (path.empty() || find_field(root, path) == nullptr) return;
  Value& parent = edit_field(root, path.first(path.size() - 1));
  if (const std::optional<size_t> index = index_in(parent, path.back())) {
    std::vector<Value>& items = parent.edit_items();
    items.erase(items.begin() + static_cast<ptrdiff_t>(*index));
  } else {
    parent.erase(path.back());
  }
}

std::string member_path(const std::string& parent, std::string_view key) {
  if (key.find_first_of("./ []") != std::string_view::npos) return fmt::format("{}[\"{}\"]", parent, key);
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", key);
}

std::string describe_field(const Value& root, Steps path) {
  std::string text;
  const Value* node = &root;
  for (const std::string& step : by_index(root, path)) {
    const bool is_item = node != nullptr && node->is_list();
    node = child_of(node, step);
    const bool is_named = node != nullptr && (*node)["name"].is_string();
    text = !is_item ? member_path(text, step)
                    : fmt::format("{}[{}]", text, is_named ? "name=" + (*node)["name"].string() : step);
  }
  return text;
}

}  // namespace drover::sync
