#pragma once

#include <functional>
#include <string_view>

#include "hub/store.hpp"
#include "render/refresh.hpp"

// Several writers share an object's labels and annotations, so these are edited key by key.
namespace drover::hub {

using render::refresh_annotation;

/// Makes "labels" or "annotations" the wanted map. The edit fails if a key that it changes has changed meanwhile.
void set_metadata(Edit& edit, std::string_view section, const Value& wanted);
/// Null removes it.
void annotate(Edit& edit, std::string_view key, const Value& value);
/// Changes a list in the metadata, unless somebody else has meanwhile.
void set_list(Edit& edit, std::string_view key, const Value& wanted);
Edit without_items(const Value& object, std::string_view key, const std::function<bool(const Value&)>& goes);

}  // namespace drover::hub
