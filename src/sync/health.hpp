#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fleet/settings.hpp"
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
/// Empty for any other word.
std::optional<Health::Status> health_status(std::string_view name);

/// Of any live object, from it alone: by the settings' Lua check for its kind, or else by drover's rule, or else by
/// its standard conditions. Empty for one that has no notion of health. A check that fails gives Unknown.
std::optional<Health> health_of(const Value& object, const fleet::Settings& settings = {});

/// Whether `health_of` may answer for an object of this kind.
bool may_have_health(const GroupKind& type, std::string_view api_version, const fleet::Settings& settings);

/// Whether an object in this state bears on its application's health. A child Application that is yet to be synced,
/// or out of reach, does not.
bool bears_on_application(const GroupKind& type, Health::Status status);

}  // namespace drover::sync
