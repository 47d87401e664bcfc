#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fleet/clusterinstance/surroundings.hpp"
#include "fleet/clusterinstance/user_templates.hpp"

namespace drover::fleet::site {

/// One object that a site's templates give.
struct Manifest {
  enum class Fate : uint8_t {
    Apply,
    Suppress,  ///< not applied, and left as it is if it exists
    Prune,     ///< not applied, and deleted if it exists
  };

  Value object;
  std::string node;  ///< the host name; empty at the cluster's level
  int wave = 0;
  Fate fate = Fate::Apply;
  bool is_built_in = false;
};

struct Rendering {
  std::vector<Manifest> manifests;                   ///< by wave, kind, namespace and name
  std::vector<std::shared_ptr<const void>> sources;  ///< keep these for as long as positions are wanted
};

/// `spec` is normal and has been checked. Empty after an error, and also if one of its templates is nowhere to be
/// found.
std::optional<Rendering> render_site(const Value& instance, const Value& spec, Lookup& lookup, UserTemplates& templates,
                                     Diagnostics& diagnostics);

}  // namespace drover::fleet::site
