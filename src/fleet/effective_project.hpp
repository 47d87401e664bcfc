#pragma once

#include "fleet/hub_objects.hpp"

// What counts as an AppProject beside what the hub stores under that kind.
namespace drover::fleet {

/// What Argo CD creates as `default`. It does not take Applications from other namespaces.
Value default_project();
/// A repository Secret that names a project adds its repository to that project.
Value with_own_repositories(Value project, const HubObjects& hub);

}  // namespace drover::fleet
