#include "hub/metadata_edits.hpp"

#include "base/text.hpp"

namespace drover::hub {

void set_metadata(Edit& edit, std::string_view section, const Value& wanted) {
  const Value stored = edit.object()["metadata"][section];
  const std::string top = fmt::format("/metadata/{}", section);
  const auto change = [&](const std::string& path, const Value& before, const Value& after) {
    if (before == after) return;
    edit.require(path, before);
    edit.set(path, before, after);
  };
  if (stored.is_null()) return change(top, stored, wanted.empty() ? Value() : wanted);
  const auto path_of = [&](const Value& key) {
    return top + "/" + replace_all(replace_all(key.text(), "~", "~0"), "/", "~1");
  };
  for (const auto& [key, value] : stored.entries()) change(path_of(key), value, wanted[key.text()]);
  for (const auto& [key, value] : wanted.entries()) {
    if (!stored.contains(key.text())) change(path_of(key), {}, value);
  }
}

void annotate(Edit& edit, std::string_view key, const Value& value) {
  Value wanted = annotations_of(edit.object());
  value.is_null() ? void(wanted.erase(key)) : wanted.set(key, value);
  set_metadata(edit, "annotations", wanted);
}

void set_list(Edit& edit, std::string_view key, const Value& wanted) {
  const Value stored = edit.object()["metadata"][key];
  if (stored == wanted) return;
  const std::string path = fmt::format("/metadata/{}", key);
  edit.require(path, stored);
  edit.set(path, stored, wanted);
}

Edit without_items(const Value& object, std::string_view key, const std::function<bool(const Value&)>& goes) {
  Value items = object["metadata"][key];
  Edit edit(object);
  if (std::erase_if(items.edit_items(), goes) > 0) set_list(edit, key, items);
  return edit;
}

}  // namespace drover::hub
