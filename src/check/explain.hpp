#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "check/secrets.hpp"
#include "fleet/expand.hpp"
#include "render/renderer.hpp"

namespace drover::check {

struct Explanation {
  std::string answer;
  std::vector<Note> reasons;
};

/// Why an Application, or one of an ApplicationSet's, is or is not on a cluster, or why a Placement does or does not
/// choose it. Throws Error if nothing has that name.
Explanation explain_presence(const fleet::Expansion& expansion, const fleet::HubObjects& context, std::string_view name,
                             const fleet::Cluster& cluster, Time now);

/// Whether the object goes by this "KIND/NAME" or "KIND/NAMESPACE/NAME". The kind's case does not matter.
bool is_called(const Value& object, std::string_view name);

/// How a field such as `spec.containers[web].image` got its value, starting at the line that settles it. `earlier` are
/// the object's versions from a traced render. A Secret's values are left out. Throws Error if there is no such field.
Explanation explain_field(const Value& object, std::span<const Value> earlier, std::string_view field,
                          const SecretValues& secrets);

}  // namespace drover::check
