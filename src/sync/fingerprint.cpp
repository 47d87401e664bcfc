#include "sync/fingerprint.hpp"

#include <algorithm>

#include "kube/client.hpp"
#include "sync/field_path.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

bool is_own(const Value& entry) {
  return entry["manager"].text() == kube::field_manager && entry["operation"] == "Apply" &&
         !entry.contains("subresource");
}

const Value* item_with_keys(const Value& list, const Value& keys, size_t guess) {
  const auto items = list.items();
  for (size_t i = 0; i < items.size(); ++i) {
    const Value& item = items[(guess + i) % items.size()];
    if (has_keys(item, keys)) return &item;
  }
  return nullptr;
}

void write_owned(const Value& fields, const Value& value, std::string& out) {
  if (fields.empty()) out += to_json(value);
  size_t next_item = 0;
  for (const auto& [key, children] : fields.entries()) {
    const std::string_view step = key.text();
    out.append(step) += '(';
    if (step.starts_with("f:") && step != "f:status") {
      write_owned(children, value[step.substr(2)], out);
    } else if (step.starts_with("k:")) {
      if (const Value* item = item_with_keys(value, parse_json(step.substr(2)), next_item)) {
        next_item = item - value.items().data() + 1;
        write_owned(children, *item, out);
      }
    }
    // "v:" is a member of a set, which the step itself spells out.
    out += ')';
  }
}

class FieldComparison {
 public:
  explicit FieldComparison(const Value& object) : object_(object) {}

  std::vector<ChangedField> changed;

  void descend(const Value& fields, const std::string& path, const Value& value, const Value& other) {
    if (value == other) return;
    for (const auto& [key, children] : fields.entries()) {
      const std::string& step = steps_.emplace_back(key.text());
      const std::string rest = step.size() < 2 ? "" : step.substr(2);
      if (step.starts_with("f:") && !(path.empty() && rest == "status")) {
        compare_member(children, member_path(path, rest), value[rest], other[rest]);
      } else if (step.starts_with("k:")) {
        compare_item(children, path, parse_json(rest), value, other);
      } else if (step.starts_with("v:")) {
        const Value member = parse_json(rest);
        if (std::ranges::count(value.items(), member) != std::ranges::count(other.items(), member)) record(path);
      }
      steps_.pop_back();
    }
  }

 private:
  void record(std::string path) { changed.push_back({std::move(path), owners_at(object_, steps_)}); }

  void compare_member(const Value& fields, const std::string& path, const Value& value, const Value& other) {
    if (!fields.empty()) return descend(fields, path, value, other);
    // A map that was applied empty looks like an atomic one, but others may fill it with fields of their own.
    const auto has_parts = [&](const Value& entry) { return !fields_at(entry, steps_).empty(); };
    const bool was_filled =
        other.empty() && std::ranges::any_of(object_["metadata"]["managedFields"].items(), has_parts);
    if (value != other && !was_filled) record(path);
  }

  void compare_item(const Value& fields, const std::string& path, const Value& keys, const Value& list,
                    const Value& other_list) {
    const Value* item = item_with_keys(list, keys, 0);
    const Value* other = item_with_keys(other_list, keys, 0);
    if (item == nullptr && other == nullptr) return;
    const Value& name = (item != nullptr ? *item : *other)["name"];
    const auto index = item != nullptr ? item - list.items().data() : other - other_list.items().data();
    const std::string item_path =
        path + "[" + (name.is_string() ? "name=" + name.string() : std::to_string(index)) + "]";
    item != nullptr&& other != nullptr ? descend(fields, item_path, *item, *other) : record(item_path);
  }

  const Value& object_;
  std::vector<std::string> steps_;
};

}  // namespace

Value content_of(Value object) {
  object.erase("status");
  for (const std::string_view key :
       {"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"}) {
    if (object["metadata"].contains(key)) object.edit("metadata").erase(key);
  }
  return object;
}

Digest content_digest(const Value& object) {
  return digest_of(content_of(object));
}

const Value& owned_fields(const Value& object) {
  static constinit const Value none;
  const auto entries = object["metadata"]["managedFields"].items();
  const auto own = std::ranges::find_if(entries, is_own);
  return own == entries.end() ? none : (*own)["fieldsV1"];
}

std::string_view last_applied_at(const Value& object) {
  const auto entries = object["metadata"]["managedFields"].items();
  const auto own = std::ranges::find_if(entries, is_own);
  return own == entries.end() ? "" : (*own)["time"].text();
}

Digest owned_digest(const Value& object) {
  if (owned_fields(object).empty()) return content_digest(object);
  std::string text;
  write_owned(owned_fields(object), object, text);
  return Digest::of(text);
}

const Value& fields_at(const Value& entry, std::span<const std::string> steps) {
  const Value* fields = &entry["fieldsV1"];
  for (const std::string& step : steps) fields = &(*fields)[step];
  return *fields;
}

Owners owners_at(const Value& object, std::span<const std::string> steps) {
  Owners owners;
  for (const Value& entry : object["metadata"]["managedFields"].items()) {
    if (!fields_at(entry, steps).is_map()) continue;
    owners.drover = owners.drover || is_own(entry);
    if (!is_own(entry)) owners.other = entry["manager"].text().empty() ? "a nameless manager" : entry["manager"].text();
  }
  return owners;
}

std::vector<ChangedField> changed_fields(const Value& fields, const Value& object, const Value& other) {
  FieldComparison comparison(object);
  comparison.descend(fields, "", object, other);
  return std::move(comparison.changed);
}

}  // namespace drover::sync
