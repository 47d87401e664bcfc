#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sync/diff.hpp"
#include "sync/fleet_plan.hpp"

// What a plan says to people. It holds no Secret's values, and no digest of one.
namespace drover::review {

/// From most to least destructive.
enum class Verb : uint8_t { Delete, Replace, Update, Create, Run };

struct Change {
  std::string cluster;
  std::string application;  ///< empty for an object that was given for the hub
  Verb verb = Verb::Create;
  ObjectId id;
  std::vector<sync::FieldChange> fields;
  bool drift = false;                         ///< Git's side is the same as before
  std::map<std::string, std::string> set_by;  ///< by path, the manager whose value is overwritten
  std::vector<std::string> forced_by;         ///< the immutable fields of a replacement
  std::vector<std::string> takes_along;
  std::string held;
  std::string note;

  bool destroys() const { return verb <= Verb::Replace; }
};

/// An application that comes to a cluster, or goes.
struct Move {
  enum class Kind : uint8_t { Leaves, LeavesObjects, Arrives };

  Kind kind = Kind::Arrives;
  std::string cluster;
  std::string application;
};

struct Totals {
  size_t creates = 0;
  size_t updates = 0;
  size_t replaces = 0;
  size_t deletes = 0;
  size_t hooks = 0;
  size_t held = 0;  ///< not counted among the others

  void count(Verb verb, bool is_held = false);
  size_t writes() const { return creates + updates + replaces + deletes + hooks; }
};

struct Report {
  std::vector<Change> changes;
  std::vector<Move> moves;
  std::vector<std::string> failed_clusters;  ///< those whose changes are unknown, or known only in part
  std::string base;                          ///< the commit that was compared with, if not the clusters

  bool empty() const { return changes.empty() && moves.empty(); }
  Totals totals() const;
};

/// A hook that will run, or for SyncFail one that may.
Change hook_change(std::string cluster, std::string application, ObjectId id, sync::HookPhase phase, int wave);

/// Of a step that is a change.
Verb verb_of(const sync::Step& step);

/// Applications with errors are left out, as none of their steps would be taken.
Report describe(const std::vector<sync::ClusterPlan>& plans);

/// All that an object declares, as additions.
std::vector<sync::FieldChange> declared_fields(const Value& object);

// The JSON form, format 1.
Value to_value(const Totals& totals);
Value to_value(const Change& change);
Value to_value(const Report& report);
Change change_from(const Value& value);
Report report_from(const Value& value);

}  // namespace drover::review
