#pragma once

#include <algorithm>
#include <string>

#include "fleet/holds.hpp"
#include "sync/field_sets.hpp"
#include "sync/plan.hpp"

// A hold that a person places on a delivered object wins over the one that Git declares, for as long as it is in force.
namespace drover::sync {

inline FieldPath annotation_path(std::string_view key) {
  return {"metadata", "annotations", std::string(key)};
}

inline void yield_to_placed_hold(Step& step, const Value& declared) {
  const Value& wanted = annotations_of(declared);
  if (!wanted.contains(fleet::hold_annotation) || !fleet::hold_on(step.live, current_time())) return;
  const auto keys = {fleet::hold_annotation, fleet::hold_until_annotation};
  const auto is_placed = [&](std::string_view key) {
    const Value* live = annotations_of(step.live).find(key);
    return live != nullptr && *live != wanted[key] && !holders_of(step.live, annotation_path(key)).drover;
  };
  if (std::ranges::none_of(keys, is_placed)) return;
  for (const std::string_view key : keys) step.yielded.push_back(pointer_of(annotation_path(key)));
}

/// What to record as the step's live state. The end of a placed hold changes none of drover's fields, and Git's hold
/// must come back then. No object has the empty digest, so every plan looks again.
inline Digest unless_hold_is_placed(const Step& step, const Digest& agreed) {
  const bool is_placed = !step.yielded.empty() &&
                         std::ranges::count(step.yielded, pointer_of(annotation_path(fleet::hold_annotation))) > 0;
  return is_placed ? Digest() : agreed;
}

}  // namespace drover::sync
