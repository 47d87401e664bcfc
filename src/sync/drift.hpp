#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "sync/desired.hpp"
#include "sync/field_sets.hpp"
#include "sync/plan.hpp"
#include "sync/yielded_fields.hpp"

// Which differences between Git and a cluster count, and which of them drover undoes.
namespace drover::sync {

// The rules of the warnings that a plan gets from here.
constexpr std::string_view added_field_rule = "added-field";
constexpr std::string_view contested_field_rule = "contested-field";

/// Marks a fingerprint's `live` digest, in its last bytes, once kubectl's earlier edits of the object are set aside or
/// there are none. Self-heal removes nothing from an object without the mark, such as one from an older inventory.
Digest vetted(Digest live);

/// Judges the declared objects of one plan. The planner asks it about each in the order of these functions.
class DriftJudge {
 public:
  /// `prunes` is whether autoscalers that have left Git are about to go.
  DriftJudge(Session& session, const Delivery& delivery, bool prunes, ApplicationPlan& plan);

  /// Stands for what is declared for the step, and for the rules by which it is compared.
  Digest digest_for(const Step& step) const;
  /// For an object whose declared fields are unchanged. False if what others have added needs a look.
  bool knows_additions(const Step& step, const Observed& seen);
  /// Sets what is sent for an object that exists. False, with an error in the plan, if a rule fails.
  net::Task<bool> leave_to_others(Step& step, const Value& declared);
  /// After the dry run of an update: turns it into Keep if there is nothing to do. `dry_run` predicts the step anew.
  net::Task<> conclude(Step& step, const Value& declared, std::function<net::Task<>()> dry_run);

 private:
  IgnoreRules rules_for(const Value& object) const;
  net::Task<bool> leaves_replicas(const Step& step, const Value& declared);
  bool may_remove(const Step& step, const Addition& addition) const;
  net::Task<std::string> judge_additions(Step& step);
  bool backs_off(Step& step);
  Digest basis_of(const Step& step, const Digest& added) const;
  void warn(std::string_view rule, const Step& step, std::string_view text);

  Session& session_;
  const fleet::Application& application_;
  fleet::Settings settings_;
  bool prunes_;
  ApplicationPlan& plan_;
  std::set<ObjectId> autoscaled_;
  std::map<ObjectId, bool> has_outside_autoscaler_;  ///< as far as the cluster has been asked
};

/// The fields of an object that is to be deleted whose changes do not make the plan stale.
std::vector<std::string> ignored_in(const Session& session, const fleet::Application& application, const Value& live);

/// Takes the step's `removed` fields off its object, which no apply can do.
net::Task<> remove_additions(Session& session, const Step& step);
/// After the step has been written.
void note_written(Session& session, const Step& step);

}  // namespace drover::sync
