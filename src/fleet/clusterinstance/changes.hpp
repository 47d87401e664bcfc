#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What may change in a ClusterInstance, and when.
namespace drover::fleet::site {

enum class Stage : uint8_t { NotStarted, Installing, Failed, Installed, Reinstalling };

/// How far the installer has come, by a ClusterDeployment, which may be null.
Stage stage_of(const Value& deployment);

/// The fields in which two normal specs differ, such as "nodes[edge-1].bmcAddress".
std::vector<std::string> changed_fields(const Value& before, const Value& after);

/// An error at each field that may not go from `accepted` to `wanted` at this stage. Both specs are normal.
/// `generations` are those of earlier reinstalls.
Diagnostics refusals(const Value& accepted, const Value& wanted, Stage stage,
                     const std::vector<std::string>& generations = {});

}  // namespace drover::fleet::site
