#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "fleet/application.hpp"
#include "fleet/clusters.hpp"
#include "fleet/hub_objects.hpp"
#include "fleet/sync_windows.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet {

/// An AppProject's rules. Copies are cheap, and safe on any thread.
class Project {
 public:
  /// Allows everything.
  Project() = default;
  /// Reports each rule that drover cannot enforce. Throws Error for a malformed pattern.
  static Project parse(const Value& object, Diagnostics& diagnostics);

  /// The application's namespace, source repositories and destination.
  Diagnostics check_application(const Application& application, const Cluster& cluster,
                                std::string_view hub_namespace) const;
  bool allows_everything() const { return !rules_; }
  bool allows_repository(std::string_view url) const;
  /// A final object, with its namespace filled in. Throws Error at its line if its kind or namespace is not allowed,
  /// or if it would give the application a wider project on the hub.
  void check_object(const Value& object, bool namespaced, const Cluster& cluster) const;
  std::span<const SyncWindow> windows() const;

 private:
  friend class Admission;
  struct Rules;
  struct Kin;

  void check_child(const Value& object) const;
  void check_taken(const Value& name, Position position) const;

  std::shared_ptr<const Rules> rules_;
  std::shared_ptr<const Kin> kin_;  ///< the hub's other projects, for an application that goes there
};

/// An Application that may be rendered, and where it goes.
struct Target {
  Application application;
  Cluster cluster;
  Project project;
};

struct AdmitOptions {
  /// For the CLI, which may not have been given the project: it then allows everything.
  bool allow_missing_project = false;
};

/// Admits many Applications, parsing each project once. For use on one thread, while its arguments last.
class Admission {
 public:
  Admission(const HubObjects& hub, const Clusters& clusters, AdmitOptions options = {})
      : hub_(hub), clusters_(clusters), options_(options) {}

  /// Validates, parses, resolves the cluster and checks the project. Nothing is fetched.
  /// `parent` is the stored Application from which a stored one comes, if any.
  Outcome<Target> admit(const Value& application, const Value* parent = nullptr);

 private:
  Outcome<Project> project_of(const Value& application);
  Project as_parent(Project project);

  const HubObjects& hub_;
  const Clusters& clusters_;
  AdmitOptions options_;
  std::map<std::string, Outcome<Project>> projects_;
  std::shared_ptr<const Project::Kin> kin_;
};

inline Outcome<Target> admit(const Value& application, const HubObjects& hub, const Clusters& clusters,
                             AdmitOptions options = {}) {
  return Admission(hub, clusters, options).admit(application);
}

}  // namespace drover::fleet
