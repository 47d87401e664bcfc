#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sync/field_path.hpp"
#include "value/value.hpp"

// The only ways in which an object's content reaches people. Secrets' values never come out of them.
namespace drover::sync {

struct FieldChange {
  std::string path;  ///< spec.containers[name=web].image
  std::optional<Value> before;
  std::optional<Value> after;
};

/// Whether the paths name one field, or one of them a part of the other.
bool overlap(std::string_view path, std::string_view other);

/// How two states of an object differ, but for status and the server's bookkeeping. Null stands for no object.
std::vector<FieldChange> diff(const Value& before, const Value& after);

/// A message about the object, such as a webhook's, without the object's secret values.
std::string redact_text(std::string_view text, const Value& object);

}  // namespace drover::sync
