#include "value/sharing.hpp"

namespace drover {
namespace {

/// True if the value is now the model itself. Each node is visited once.
bool share(const Value& model, Value& value) {
  if (model.kind() != value.kind()) return false;
  if (value.identity() != nullptr && value.identity() == model.identity()) return true;
  bool is_equal = value.size() == model.size();
  if (value.is_map()) {
    const Value& before = value;
    for (size_t index = 0; index < before.size(); ++index) {
      const Entry* like = model.find_entry(before.entries()[index].key.text());
      if (like != nullptr) {
        Entry& entry = value.edit_entries()[index];
        entry.key = like->key;
        if (share(like->value, entry.value)) continue;
      }
      is_equal = false;
    }
  } else if (value.is_list()) {
    for (size_t index = 0; index < std::min(value.size(), model.size()); ++index)
      is_equal = share(model.items()[index], value.edit_items()[index]) && is_equal;
  } else {
    is_equal = value == model;
  }
  if (is_equal) value = model;
  return is_equal;
}

}  // namespace

Value sharing_with(const Value& model, Value value) {
  share(model, value);
  return value;
}

}  // namespace drover
