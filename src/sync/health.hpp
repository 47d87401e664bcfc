#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "value/value.hpp"

namespace drover::sync {

struct Health {
  /// Argo CD's, from best to worst.
  enum class Status : uint8_t { Healthy, Suspended, Progressing, Missing, Degraded, Unknown };

  Status status = Status::Healthy;
  std::string message;

  friend bool operator==(const Health&, const Health&) = default;
};

std::string_view to_string(Health::Status status);

/// From the live object alone. Empty for a kind that has no notion of health.
std::optional<Health> health_of(const Value& object);

}  // namespace drover::sync
