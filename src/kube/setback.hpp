#pragma once

#include <exception>

#include "kube/client.hpp"

namespace drover::kube {

/// Whether the same request may well succeed later, with nothing mended.
inline bool may_pass(const std::exception& error) {
  if (const auto* refusal = dynamic_cast<const ApiError*>(&error)) return refusal->code == 429 || refusal->code >= 500;
  return dynamic_cast<const Unreachable*>(&error) != nullptr;
}

}  // namespace drover::kube
