#include "sync/fingerprint.hpp"

#include <algorithm>

#include "kube/client.hpp"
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
    const auto agrees = [&](const Entry& key) { return item[key.key.text()] == key.value; };
    if (std::ranges::all_of(keys.entries(), agrees)) return &item;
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

Digest owned_digest(const Value& object) {
  if (owned_fields(object).empty()) return content_digest(object);
  std::string text;
  write_owned(owned_fields(object), object, text);
  return Digest::of(text);
}

bool others_own(const Value& object, std::span<const std::string> path) {
  return std::ranges::any_of(object["metadata"]["managedFields"].items(), [&](const Value& entry) {
    const Value* fields = &entry["fieldsV1"];
    for (const std::string& key : path) fields = &(*fields)["f:" + key];
    return fields->is_map() && !is_own(entry);
  });
}

}  // namespace drover::sync
