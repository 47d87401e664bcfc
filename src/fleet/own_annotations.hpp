#pragma once

#include <string_view>

#include "fleet/hub_objects.hpp"
#include "object/identity.hpp"
#include "value/diagnostic.hpp"

// Annotations of hub objects with which the guards on deletions and holds could be passed.
namespace drover::fleet {

/// The token of the held change that a person has approved.
constexpr std::string_view approval_annotation = "drover.io/approved";
/// On a set: when its Applications were removed lately, so that a restart forgets none.
constexpr std::string_view removals_annotation = "drover.io/removals";
/// On an Application: the reason of a hold that came from its set's template, and so goes with it.
constexpr std::string_view generated_hold_annotation = "drover.io/generated-hold";
/// On an Application: it is its set that deletes it, and may take that back.
constexpr std::string_view dropped_annotation = "drover.io/dropped";

/// For what a set generates or an Application renders. Throws Error at the annotation.
inline void refuse_own_annotations(const Value& object) {
  const Value& annotations = annotations_of(object);
  for (const std::string_view key :
       {approval_annotation, removals_annotation, generated_hold_annotation, dropped_annotation}) {
    if (!annotations.contains(key) || !hub_kind(object) || is_built_in(*hub_kind(object))) continue;
    Diagnostic error =
        error_at(annotations.position_of(key), "a set or a parent may not declare the annotation {}", key);
    error.hint =
        key == approval_annotation ? "remove it, and use drover approve" : "remove it: the controller keeps it";
    throw Error(std::move(error));
  }
}

}  // namespace drover::fleet
