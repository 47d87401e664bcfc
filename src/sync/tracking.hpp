#pragma once

#include <string>
#include <string_view>

#include "value/value.hpp"

// The two marks on an object that drover delivers.
namespace drover::sync {

/// Selects what drover watches. Controllers copy labels, so it proves nothing about ownership.
constexpr std::string_view managed_label = "drover.io/managed";
/// Names the application and the object itself, so that a copy on another object does not count.
constexpr std::string_view tracking_annotation = "drover.io/tracking-id";

Value with_tracking(Value object, std::string_view application);
Value without_tracking(Value object);

/// The key of the application that the object belongs to, or "".
std::string owner_of(const Value& object);
/// "Application ns/name" or "ClusterInstance ns/name", from the key of either.
std::string describe_owner(std::string key);

}  // namespace drover::sync
