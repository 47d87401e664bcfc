#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fleet/application.hpp"
#include "kube/resource.hpp"
#include "sync/inventory.hpp"
#include "value/diagnostic.hpp"

// A plan is plain data. The planner decides everything and writes nothing; the applier writes and decides nothing.
// What the applier reads of it must also be in review/plan_codec.cpp, to reach a saved plan.
namespace drover::sync {

enum class Action : uint8_t {
  Keep,  ///< it is as declared
  Create,
  Update,
  Delete,
  Retain,   ///< no longer declared, and not to be pruned
  Await,    ///< no longer declared, and already being deleted
  Release,  ///< gone, or no longer this application's: it only leaves the inventory
};

struct Step {
  Action action = Action::Keep;
  ObjectId id;
  kube::Resource resource;
  int wave = 0;
  bool tracked = true;          ///< false for what belongs to no application, such as the namespace of CreateNamespace
  bool only_if_absent = false;  ///< it must not touch what somebody else has made meanwhile
  bool repeated = false;        ///< another application of the plan has the same step
  bool whole = false;           ///< an update also drops the fields that others have added
  bool is_hook = false;         ///< a hook to run or, in a removal's steps, what one has left
  HookPhase phase = HookPhase::Sync;

  Value desired;    ///< what is sent
  Value live;       ///< what is there, for a change
  Value predicted;  ///< what a dry run gave; null where the server can judge only at apply
  Value patch;      ///< for a shared namespace: the merge patch that is sent in place of `desired`
  Fingerprint fingerprint;

  bool drift = false;  ///< it undoes a change on the cluster, since Git's side is the same as before
  std::string hold;    ///< why it waits for approval; empty if it does not
  std::string note;

  bool contested = false;            ///< it is kept although it differs, as another controller keeps changing it back
  std::vector<std::string> removed;  ///< pointers of the fields, added by hand, that an update takes off
  std::vector<std::string> yielded;  ///< JSON pointers of the fields that stay as the cluster has them
  std::vector<std::string>
      forced_by;  ///< the immutable fields for which an update deletes the object and makes it anew
  std::vector<std::string> takes_along;  ///< the objects that would go with it, and are not steps themselves

  void add_hold(const std::string& reason) { hold += hold.empty() || reason.empty() ? reason : ", and " + reason; }
  bool replaces() const { return !forced_by.empty(); }
  bool is_declared() const { return action <= Action::Update; }
  bool is_change() const { return action == Action::Create || action == Action::Update || action == Action::Delete; }
  /// Whether it will be carried out.
  bool writes() const { return is_change() && hold.empty(); }
  /// Whether it delivers something new, and does not just put back what was there.
  bool comes_from_git() const { return is_change() && (tracked || patch.is_map()) && !drift && !is_hook; }
};

/// What it takes to bring one application on one cluster in line. With an error, none of it may be applied.
struct ApplicationPlan {
  std::string key;
  bool removal = false;  ///< the application leaves the cluster
  std::vector<Step> steps;
  Diagnostics diagnostics;
  fleet::SyncOptions options;

  std::vector<Step> hooks;     ///< one for each phase of each
  HookRun run;                 ///< that they belong to; its number is 0 if there is none
  bool hooks_are_due = false;  ///< otherwise they run only along with a change from Git

  // For the inventory's record.
  std::vector<Value> removal_hooks;
  Value namespace_metadata;
  std::vector<std::string> lineage;
  OnRemoval on_removal = OnRemoval::Delete;
  int64_t rollout_step = 0;      ///< a removal that has one waits for its set's removals with a higher one
  std::optional<Record> listed;  ///< the record that a fleet's plan started from

  std::vector<std::shared_ptr<const void>> sources;  ///< keep the steps' positions alive

  /// Whether it would change an object or run hooks.
  bool writes() const;
  /// Whether one of its writes comes from Git.
  bool delivers_change() const;
  bool runs_hooks() const { return run.number > 0 && (hooks_are_due || delivers_change()); }
  /// Stands for what it declares and the record that it started from, so it is the same when it is applied again.
  std::string stamp() const;
  /// `record` as it is before the first write: with all that the plan declares, and without what it releases.
  Record intent(Record record) const;
  /// Whether applying it would change nothing, not even this record of the inventory.
  bool is_idle(const Record* record) const;
  /// Stands for exactly the steps that are held, so that an approval covers no others. Empty if there are none.
  std::string hold_token() const;
  void approve();
};

}  // namespace drover::sync
