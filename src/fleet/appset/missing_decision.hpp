#pragma once

#include <string_view>

namespace drover::fleet {

/// In the error of a set whose Placement has yet to arrive. The set's health tells that error from others by it.
constexpr std::string_view missing_decision = "this matches no PlacementDecision";

}  // namespace drover::fleet
