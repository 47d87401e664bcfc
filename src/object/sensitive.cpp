#include "object/sensitive.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/checksum.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "value/json.hpp"

namespace drover {
namespace {

using Names = std::set<std::string, std::less<>>;

std::string field_name(std::string_view parent, std::string_view key) {
  return replace_all(fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", key), ",", "_");
}

/// False if the two differ in shape or in a plain value. Their keys could then be secret too.
bool compare(const Value& real, const Value& decoy, std::string_view key, Names& names) {
  if (real == decoy) return true;
  if (real.kind() != decoy.kind() || real.size() != decoy.size() || real.empty()) return false;
  bool is_alike = true;
  for (size_t index = 0; index < real.items().size(); ++index)
    is_alike = compare(real.items()[index], decoy.items()[index], key, names) && is_alike;
  if (!std::ranges::equal(real.entries(), decoy.entries(), {}, &Entry::key, &Entry::key)) return false;
  for (const auto& [inner, value] : real.entries()) {
    if (!compare(value, decoy[inner.text()], inner.text(), names)) names.insert(field_name(key, inner.text()));
  }
  return is_alike;
}

/// Of an object or a Pod template. What identifies it is never hidden.
Names differences(const Value& real, const Value& decoy) {
  Names names;
  for (const auto& [key, value] : real.entries()) {
    const std::string_view name = key.text();
    if (name == "apiVersion" || name == "kind" || name == "metadata") continue;
    if (is_secret(real) && (name == "data" || name == "stringData")) continue;
    if (!compare(value, decoy[name], name, names)) names.emplace(name);
  }
  for (const auto& [key, value] : real["metadata"].entries()) {
    if (key == "name" || key == "namespace" || key == "generateName" || value.is_null()) continue;
    if (!compare(value, decoy["metadata"][key.text()], key.text(), names))
      names.insert(field_name("metadata", key.text()));
  }
  return names;
}

void annotate(Value& object, const Names& names) {
  if (names.empty()) return;
  object.edit("metadata").edit("annotations").set(sensitive_annotation, fmt::to_string(fmt::join(names, ",")));
}

/// A Pod inherits its template's annotations, and not its workload's.
void mark_templates(Value& node, const Value& decoy, bool is_built_in) {
  if (!node.is_map()) return;
  for (auto& [key, value] : node.edit_entries()) {
    const Value& other = decoy[key.text()];
    if (value == other) continue;
    const bool makes_pods = key == "template" && value["spec"]["containers"].is_list();
    const bool makes_jobs = key == "jobTemplate" && is_built_in;
    const bool takes_mark = (makes_pods || makes_jobs) && (is_built_in || value.contains("metadata"));
    const Names names = takes_mark ? differences(value, other) : Names();
    mark_templates(value, other, is_built_in);
    annotate(value, names);
  }
}

const Value* counterpart(const Value& item, size_t index, const Value* earlier) {
  if (earlier == nullptr) return nullptr;
  const std::span<const Value> items = earlier->items();
  if (index < items.size() && items[index]["name"] == item["name"]) return &items[index];
  const auto found = std::ranges::find(items, item["name"], [](const Value& other) { return other["name"]; });
  return found == items.end() ? nullptr : &*found;
}

/// Readers that expect a map or a list still get one.
Value stand_in(const Value& value, const Value* earlier) {
  const Value word = earlier == nullptr || *earlier == value ? hidden_value : hidden_changed_value;
  if (value.is_map()) return Value::map({{hidden_value, word}});
  return value.is_list() ? Value::list({word}) : word;
}

}  // namespace

Value mark_sensitive(Value object, const Value& decoy) {
  const Names names = differences(object, decoy);
  if (names.empty()) return object;
  mark_templates(object, decoy, !contains(group_of(object), "."));
  annotate(object, names);
  return object;
}

SensitiveFields::SensitiveFields(const Value& object, const Value& other) {
  collect(object);
  collect(other);
}

void SensitiveFields::collect(const Value& object) {
  // A ControllerRevision keeps a workload's template under `data`.
  for (const Value* carrier : {&object, &object["spec"]["template"], &object["data"]["spec"]["template"]}) {
    for (const std::string_view name : split(annotations_of(*carrier)[sensitive_annotation].text(), ',')) {
      if (name.empty()) continue;
      names_.emplace(name);
      if (carrier != &object) names_.insert(field_name("template", name));
    }
  }
  for (const Value* carrier : {&object, &object["spec"]["template"], &object["data"]["spec"]["template"],
                               &object["spec"]["jobTemplate"]["spec"]["template"]}) {
    for (const Entry& annotation : annotations_of(*carrier).entries()) {
      if (is_secret_checksum(annotation.key.text())) names_.insert(field_name("annotations", annotation.key.text()));
    }
  }
  if (names_.contains("containers.image") || names_.contains("initContainers.image")) {
    names_.insert({"containerStatuses.image", "containerStatuses.imageID", "initContainerStatuses.image",
                   "initContainerStatuses.imageID"});
  }
  if (!names_.empty()) names_.emplace("annotations.kubectl.kubernetes.io/last-applied-configuration");
}

Value SensitiveFields::hide(Value object, const Value& earlier) const {
  if (!names_.empty()) hide_below(object, earlier.is_null() ? nullptr : &earlier, "");
  return object;
}

void SensitiveFields::hide_below(Value& node, const Value* earlier, std::string_view parent) const {
  for (size_t index = 0; node.is_list() && index < node.size(); ++index) {
    Value& item = node.edit_items()[index];
    hide_below(item, counterpart(item, index, earlier), parent);
  }
  if (!node.is_map()) return;
  for (auto& [key, value] : node.edit_entries()) {
    const Value* before = earlier == nullptr ? nullptr : earlier->find(key.text());
    if (names_.contains(field_name(parent, key.text()))) {
      value = stand_in(value, before).at(value.position());
    } else {
      hide_below(value, before, key.text());
    }
  }
}

std::vector<std::string> SensitiveFields::texts_of(const Value& object) const {
  std::vector<std::string> texts;
  if (!names_.empty()) gather(object, "", false, texts);
  return texts;
}

void SensitiveFields::gather(const Value& node, std::string_view parent, bool is_inside,
                             std::vector<std::string>& texts) const {
  if (is_inside && (node.is_string() || node.is_number()))
    texts.push_back(node.is_string() ? node.string() : to_json(node));
  for (const Value& item : node.items()) gather(item, parent, is_inside, texts);
  for (const auto& [key, value] : node.entries())
    gather(value, key.text(), is_inside || names_.contains(field_name(parent, key.text())), texts);
}

std::string SensitiveFields::hide_in(std::string text, const Value& object) const {
  // Without its quotes a shorter one would match ordinary words, and give itself away by that.
  constexpr size_t shortest = 4;
  std::vector<std::string> values = texts_of(object);
  std::ranges::sort(values, std::greater(), &std::string::size);
  for (const std::string& value : values) {
    if (!value.empty()) text = replace_all(text, to_json(value), hidden_value);
    if (value.size() >= shortest) text = replace_all(text, value, hidden_value);
  }
  return text;
}

}  // namespace drover
