#pragma once

#include <string>
#include <vector>

#include "fleet/application.hpp"
#include "fleet/retry.hpp"
#include "object/identity.hpp"

namespace drover::hub {

/// A request for a sync, in the form of an Application's `operation`.
class Operation {
 public:
  explicit Operation(Value value) : value_(std::move(value)) {}
  /// One that the controller starts. `origin` is from `origin_of`.
  static Operation automatic(const fleet::Application& application, const Value& origin, bool heals, bool runs_hooks);

  const Value& value() const { return value_; }
  bool is_automated() const { return value_["initiatedBy"]["automated"].boolean(); }
  /// It only undoes drift.
  bool is_heal() const { return sync()["autoHealAttemptsCount"].integer() > 0; }
  bool prunes() const { return sync()["prune"].boolean(); }
  bool is_dry_run() const { return sync()["dryRun"].boolean(); }
  bool is_selective() const { return !sync()["resources"].empty(); }
  bool runs_hooks() const { return !is_selective() && !sync()["syncStrategy"]["apply"].is_map(); }
  /// Whether a rollback could go back to it.
  bool makes_history() const { return !is_dry_run() && !is_selective() && !is_heal() && manifests().empty(); }
  /// Texts that stand in for the sources' objects.
  const Value& manifests() const { return sync()["manifests"]; }
  bool selects(const ObjectId& id) const;
  /// One that cannot be read allows none.
  fleet::Retry retry() const;

  /// The Application with this operation's sources and sync options.
  Value applied_to(Value application) const;
  /// Throws Error for a request that makes no sense for that Application.
  void check(const Value& application) const;
  /// Whether it asks for all of the Application as its spec has it, whose sources are at these revisions.
  bool is_for_target(const Value& application, const std::vector<std::string>& resolved) const;

 private:
  const Value& sync() const { return value_["sync"]; }

  Value value_;
};

/// `source` and `revision`, or `sources` and `revisions`, as a sync's result and a history entry have them.
Value origin_of(const Value& spec, const std::vector<std::string>& revisions);
/// From an origin, or an operation's `sync`: one for each source, and empty where it names none.
std::vector<std::string> revisions_in(const Value& origin, size_t sources);
/// Copies `sources`, or else `source`.
void add_sources(Value& map, const Value& spec);

}  // namespace drover::hub
