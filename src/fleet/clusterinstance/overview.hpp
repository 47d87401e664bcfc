#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/clusterinstance/course.hpp"

namespace drover::fleet::site {

/// How far a site has come, as its stored status says.
struct Overview {
  struct Milestone {
    enum class State : uint8_t { Waiting, Busy, Done, Failed };

    std::string_view name;
    State state = State::Waiting;
    std::string message;
    std::string since;
  };

  /// Pending, Installing, Installed, Failed, Reinstalling, Deleting or Paused.
  std::string_view phase;
  std::string message;
  std::vector<Milestone> provisioning;
  std::vector<Milestone> reinstall;  ///< empty unless one is under way
  std::vector<Removal> removals;

  /// `is_registered` says whether its cluster has a cluster Secret.
  static Overview of(const Value& instance, bool is_registered);
};

}  // namespace drover::fleet::site
