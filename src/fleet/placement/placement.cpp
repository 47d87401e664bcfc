#include "fleet/placement/placement.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/placement/decisions.hpp"
#include "fleet/placement/scheduler.hpp"
#include "object/identity.hpp"
#include "schema/schema.hpp"

namespace drover::fleet {
namespace placement {
namespace {

constexpr std::string_view disable_annotation = "cluster.open-cluster-management.io/experimental-scheduling-disable";

struct Condition {
  bool holds;
  std::string_view reason;
  std::string message;
};

/// What was learnt on the way to a Placement's contest.
struct Findings {
  std::optional<Condition> no_clusters;  ///< why its sets offer none
  ClusterList in_outage;                 ///< eligible, but perhaps for their outage
  Time again = Time::max();
};

void set_condition(Value& placement, std::string_view type, const Condition& condition, Time now) {
  const Value status = condition.holds ? "True" : "False";
  const Value earlier = condition_of(placement, type);
  const bool unchanged = earlier["status"] == status && earlier["lastTransitionTime"].is_string();
  Value fresh = Value::map({{"type", type},
                            {"status", status},
                            {"reason", condition.reason},
                            {"message", condition.message},
                            {"lastTransitionTime", unchanged ? earlier["lastTransitionTime"] : format_time(now)}});
  std::vector<Value>& conditions = placement.edit("status").edit("conditions").edit_items();
  const auto found = std::ranges::find(conditions, type, [](const Value& other) { return other["type"].text(); });
  (found == conditions.end() ? conditions.emplace_back() : *found) = std::move(fresh);
}

Condition satisfaction(const Findings& findings, size_t chosen, const Value& wanted) {
  if (findings.no_clusters) return *findings.no_clusters;
  if (chosen == 0) return {false, "NoManagedClusterMatched", "No cluster was chosen"};
  if (wanted.number() <= static_cast<double>(chosen)) {
    return {true, "AllDecisionsScheduled", "Chose " + count_of(chosen, "cluster")};
  }
  return {false, "NotAllDecisionsScheduled", fmt::format("Chose {} of {} clusters", chosen, wanted.number())};
}

class Decider {
 public:
  Decider(const HubObjects& hub, Time now) : hub_(hub), now_(now), candidates_(hub) {
    for (const Value& decision : hub.all(HubKind::PlacementDecision)) {
      stored_[placement_key_of(decision)].push_back(decision);
    }
  }

  std::vector<SettledPlacement> decide() {
    std::vector<SettledPlacement> results;
    std::vector<size_t> active;
    std::vector<Findings> findings;
    std::vector<Contest> contests;
    for (const Value& placement : hub_.all(HubKind::Placement)) {
      if (is_terminating(placement)) continue;
      SettledPlacement& result = results.emplace_back(SettledPlacement{placement});
      if (annotations_of(placement)[disable_annotation].text() == "true") {
        result.decisions = stored_[key_of(placement)];
        continue;
      }
      active.push_back(results.size() - 1);
      Findings& found = findings.emplace_back();
      Outcome<Contest> contest = attempt(position_of_name(placement), [&](Diagnostics& diagnostics) {
        diagnostics = schema::validate(placement);
        return has_errors(diagnostics) ? Contest() : enter(placement, found, diagnostics);
      });
      stored_.erase(key_of(placement));
      result.diagnostics = std::move(contest.diagnostics);
      contests.push_back(std::move(contest.value).value_or(Contest()));
    }
    schedule(contests, count_stored());
    for (size_t i = 0; i < active.size(); ++i) conclude(results[active[i]], findings[i], contests[i]);
    return results;
  }

 private:
  /// The members of the sets that are bound to its namespace, and that it names if it names any.
  ClusterList offered(const Value& placement, Findings& findings) {
    const Value& named = placement["spec"]["clusterSets"];
    size_t bound = 0;
    size_t usable = 0;
    ClusterList clusters;
    for (const Value& binding : hub_.all(HubKind::ManagedClusterSetBinding, namespace_of(placement))) {
      if (const Diagnostics errors = schema::validate(binding); !errors.empty()) throw Error(errors.front());
      const Value* set = hub_.find(HubKind::ManagedClusterSet, "", name_of(binding));
      if (set == nullptr) continue;
      ++bound;
      if (!named.empty() && !lists(named, name_of(binding))) continue;
      ++usable;
      ClusterList both;
      std::ranges::set_union(clusters, candidates_.members(*set), std::back_inserter(both));
      clusters = std::move(both);
    }
    if (bound == 0) {
      findings.no_clusters = {false, "NoManagedClusterSetBindings", "No ManagedClusterSet is bound to the namespace"};
    } else if (usable == 0) {
      findings.no_clusters = {false, "NoIntersection", "None of its clusterSets is bound to the namespace"};
    } else if (clusters.empty()) {
      findings.no_clusters = {false, "AllManagedClusterSetsEmpty", "Its ManagedClusterSets have no members"};
    }
    return clusters;
  }

  ClusterList chosen_before(const Value& placement) {
    ClusterList clusters;
    for (const Value& decision : stored_[key_of(placement)]) {
      for (const Value& entry : decision["status"]["decisions"].items()) {
        if (const auto index = candidates_.find(entry["clusterName"].text())) clusters.push_back(*index);
      }
    }
    std::ranges::sort(clusters);
    clusters.erase(std::unique(clusters.begin(), clusters.end()), clusters.end());
    return clusters;
  }

  Contest enter(const Value& placement, Findings& findings, Diagnostics& diagnostics) {
    const ClusterList clusters = offered(placement, findings);
    if (findings.no_clusters) {
      diagnostics.push_back(warning_at("empty-placement", position_of_name(placement),
                                       "Placement \"{}\" selects nothing. {}", name_of(placement),
                                       findings.no_clusters->message));
    }
    const Rules rules = Rules::parse(placement["spec"]);
    Contest contest{.chosen = chosen_before(placement)};
    for (const ClusterIndex index : clusters) {
      const Candidate& cluster = candidates_[index];
      if (!rules.matches(cluster)) continue;
      bool barred = false;
      bool barred_by_outage = false;
      for (const Value& taint : cluster.taints.items()) {
        const std::string_view effect = taint["effect"].text();
        if (effect == "PreferNoSelect") continue;
        if (effect == "NoSelectIfNew" && std::ranges::binary_search(contest.chosen, index)) continue;
        if (const Time until = rules.tolerates_until(taint); now_ < until) {
          findings.again = std::min(findings.again, until);
        } else {
          (is_outage(taint) ? barred_by_outage : barred) = true;
        }
      }
      if (!barred && !barred_by_outage) contest.eligible.push_back(index);
      if (!barred && cluster.in_outage) findings.in_outage.push_back(index);
    }
    contest.wanted = rules.wanted.value_or(contest.eligible.size());
    if (rules.wanted == 0) findings.in_outage.clear();
    findings.again = std::min(findings.again, add_scores(contest, rules.prioritizers, candidates_, now_));
    return contest;
  }

  /// How often each cluster occurs in the decisions that are not being made anew.
  std::vector<int64_t> count_stored() const {
    std::vector<int64_t> uses(candidates_.size());
    std::map<std::string_view, int64_t> gone;
    for (const auto& [key, decisions] : stored_) {
      for (const Value& decision : decisions) {
        for (const Value& entry : decision["status"]["decisions"].items()) {
          const std::string_view name = entry["clusterName"].text();
          const std::optional<ClusterIndex> index = candidates_.find(name);
          ++(index ? uses[*index] : gone[name]);
        }
      }
    }
    for (const auto& [name, count] : gone) uses.push_back(count);
    return uses;
  }

  void conclude(SettledPlacement& result, const Findings& findings, const Contest& contest) const {
    Value& placement = result.placement;
    Decisions decisions = write_decisions(placement, contest.chosen, candidates_, hub_, result.diagnostics);
    result.decisions = std::move(decisions.objects);
    if (findings.again != Time::max()) result.again = findings.again;
    for (const ClusterIndex index : findings.in_outage) {
      if (std::ranges::binary_search(contest.chosen, index)) continue;
      result.lost_to_outage.insert(candidates_[index].name.string());
    }
    warn(result, contest);

    // The message has no position, so that the status is the same whether the Placement came from a file or not.
    const auto error = std::ranges::find(result.diagnostics, Severity::Error, &Diagnostic::severity);
    set_condition(placement, "PlacementMisconfigured",
                  error == result.diagnostics.end() ? Condition{false, "Succeedconfigured", "The spec is valid"}
                                                    : Condition{true, "Misconfigured", error->message},
                  now_);
    set_condition(placement, "PlacementSatisfied",
                  satisfaction(findings, contest.chosen.size(), placement["spec"]["numberOfClusters"]), now_);
    Value& status = placement.edit("status");
    status.set("decisionGroups", std::move(decisions.groups));
    status.erase("numberOfSelectedClusters");
    if (!contest.chosen.empty()) status.set("numberOfSelectedClusters", contest.chosen.size());
  }

  static void warn(SettledPlacement& result, const Contest& contest) {
    const Value& placement = result.placement;
    if (!result.lost_to_outage.empty()) {
      Diagnostic& warning = result.diagnostics.emplace_back(warning_at(
          "outage", position_of_name(placement), "Placement \"{}\" leaves out {} in an outage, such as {}",
          name_of(placement), count_of(result.lost_to_outage.size(), "cluster"), *result.lost_to_outage.begin()));
      warning.hint = "nothing is uninstalled there; to keep them selected, tolerate the unreachable taint";
    }
    if (contest.restless) {
      result.diagnostics.push_back(warning_at("restless-placement", placement["spec"].position_of("prioritizerPolicy"),
                                              "these weights never settle, so Placement \"{}\" keeps its clusters",
                                              name_of(placement)));
    }
  }

  const HubObjects& hub_;
  Time now_;
  Candidates candidates_;
  std::map<std::string, std::vector<Value>> stored_;  ///< PlacementDecisions, by their Placement's key
};

}  // namespace
}  // namespace placement

std::string placement_key_of(const Value& decision) {
  return fmt::format("{}/{}", namespace_of(decision), labels_of(decision)[placement_label].text());
}

std::vector<SettledPlacement> decide_placements(const HubObjects& hub, Time now) {
  return placement::Decider(hub, now).decide();
}

}  // namespace drover::fleet
