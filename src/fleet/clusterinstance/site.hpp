#pragma once

#include <optional>
#include <string>

#include "fleet/clusterinstance/course.hpp"
#include "fleet/clusterinstance/identifiers.hpp"
#include "fleet/clusterinstance/references.hpp"
#include "fleet/clusterinstance/spec.hpp"
#include "fleet/family.hpp"
#include "fleet/project.hpp"

namespace drover::fleet::site {

/// All that is decided about one ClusterInstance.
struct Site {
  Value instance;
  Lineage lineage;
  /// What the hub must be asked before anything can be decided. While there is any, the rest means nothing.
  Questions questions;
  Diagnostics diagnostics;

  bool is_valid = false;  ///< its spec, what it refers to, and the change from what was accepted
  bool is_refused = false;
  bool is_sound = false;  ///< nothing is wrong with it, unless with what it refers to or with the change
  std::optional<Rendering> rendering;
  std::optional<Course> course;  ///< empty with any error, and then nothing may be applied

  std::optional<Record> accepted;
  Stage stage = Stage::NotStarted;
  Value deployment;  ///< the live ClusterDeployment, or null
  Value kubeconfig;  ///< the admin kubeconfig's Secret, once it is installed

  /// Names it in the inventory and in its objects' tracking marks.
  std::string key() const { return owner_name(instance); }
  std::string_view cluster_name() const { return instance["spec"]["clusterName"].text(); }

  /// Holds what its templates give, beyond the installers' objects, to the project of the Application that delivers it.
  /// `parent` is empty if that Application is not admitted.
  void enforce(const std::optional<Target>& parent);
};

/// In sites that are sorted by key. Null for none.
const Site* find_site(std::span<const Site> sites, const std::string& key);

/// Decides about sites, and shares the work that they have in common. Its arguments must outlive it.
class Surveyor {
 public:
  Surveyor(const Surroundings& surroundings, const Identifiers& identifiers, Time now)
      : surroundings_(surroundings), identifiers_(identifiers), now_(now), references_(surroundings) {}

  /// `stored` is the ClusterInstance as the hub has it, or null. `identifiers` must hold the instance, by `key_of`.
  Site survey(const Value& instance, const Value& stored);
  Diagnostics not_checked() const { return references_.not_checked(); }

 private:
  void decide(Site& site, const Value& stored, Lookup& lookup);
  std::optional<Record> operators_record(const Value& stored, Lookup& lookup);

  const Surroundings& surroundings_;
  const Identifiers& identifiers_;
  Time now_;
  ReferenceChecker references_;
  UserTemplates templates_;
};

/// What the controller would refuse, and what it would leave behind, if `before` became `after`. The hub is not
/// asked, so a site that is not held is taken to be installed. A change that may be what mends `before` gets only a
/// warning, as a site with an error may never have been applied.
Diagnostics judge_change(const Site& before, const Site& after);

}  // namespace drover::fleet::site
