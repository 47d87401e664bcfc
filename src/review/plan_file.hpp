#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "review/report.hpp"
#include "sync/staged_apply.hpp"

// A saved plan: a line with the format, a line with a checksum, and gzipped JSON. See docs/plans.md.
namespace drover::review {

struct SavedPlan {
  std::vector<sync::ClusterPlan> clusters;
  Diagnostics diagnostics;   ///< those of no single cluster
  std::string random_key;    ///< that charts drew from, where the hub had none yet
  std::string hub_identity;  ///< of the hub that is to store it, and that may have new holds
  std::vector<sync::PlannedRollout> rollouts;
  fleet::Settings settings;  ///< of which only the health checks are stored
  sync::FleetRestraints restraints;
  std::string hub_namespace;
};

/// Where the passphrase for plans comes from.
struct PlanKey {
  std::string given;           ///< if set, every plan is sealed with it, and none is accepted that is not
  std::filesystem::path file;  ///< for plans with Secrets otherwise; made on first use

  /// DROVER_PLAN_KEY, and the user's config folder.
  static PlanKey from_environment();
};

/// Only the errors among the diagnostics are kept.
std::string encode_plan_file(const SavedPlan& plan, const PlanKey& key);

/// Whether the file is a saved plan, or the stump of one, rather than manifests.
bool is_plan_file(const std::filesystem::path& path);

/// The calls throw Error, which calls the file `name`.
class PlanFile {
 public:
  /// Refuses one that is damaged or of another format.
  PlanFile(std::string name, std::string_view bytes);

  // These need no key.
  Report report() const;
  /// Its clusters and errors, without any application.
  SavedPlan outline() const;

  SavedPlan open(const PlanKey& key) const;

 private:
  std::string name_;
  Value summary_;
  std::string work_;
};

}  // namespace drover::review
