#pragma once

#include <string_view>

#include "base/text.hpp"

namespace drover {

/// Whether the API group is none of Kubernetes' own.
inline bool is_custom_group(std::string_view group) {
  return contains(group, ".") && !group.ends_with(".k8s.io");
}

}  // namespace drover
