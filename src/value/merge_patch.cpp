#include "value/patch.hpp"

namespace drover {

Value merge_patch(Value target, const Value& patch) {
  if (!patch.is_map()) return patch;
  if (!target.is_map()) target = Value::map().at(patch.position());
  for (const auto& [key, change] : patch.entries()) {
    if (change.is_null()) {
      target.erase(key.text());
    } else if (change.is_map() && target[key.text()].is_map()) {
      Value& member = target.edit(key.text());
      member = merge_patch(std::move(member), change);
    } else {
      target.set({key, merge_patch({}, change)});
    }
  }
  return target;
}

}  // namespace drover
