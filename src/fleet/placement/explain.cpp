#include "fleet/placement/explain.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "fleet/placement/board.hpp"
#include "fleet/placement/decisions.hpp"
#include "object/identity.hpp"

namespace drover::fleet {
namespace placement {
namespace {

using Reason = ClusterVerdict::Reason;

void rule(ClusterVerdict& verdict, Reason reason, Position position, std::string summary) {
  verdict.reason = reason;
  verdict.position = position;
  verdict.summary = std::move(summary);
}

class Explainer {
 public:
  Explainer(const HubObjects& hub, const Board& board, const Entrant& entrant, Time now)
      : hub_(hub), candidates_(board.candidates()), entrant_(entrant), spec_(entrant.placement["spec"]), now_(now) {
    for (const Value& set : hub.all(HubKind::ManagedClusterSet)) {
      auto read = attempt({}, [&](Diagnostics&) { return ClusterSet::parse(set); });
      if (read.value) sets_.emplace_back(std::move(*read.value), position_of_name(set));
    }
    if (entrant.contest.has_losers()) rank(board.uses_apart_from(entrant));
  }

  ClusterVerdict explain(ClusterIndex index) const {
    const Candidate& cluster = candidates_[index];
    ClusterVerdict verdict{.cluster = cluster.name.string()};
    if (is_offered(verdict, index) && matches(verdict, cluster) && is_tolerated(verdict, index)) place(verdict, index);
    return verdict;
  }

 private:
  void rank(std::vector<int64_t> uses) {
    const Contest& contest = entrant_.contest;
    uses_ = std::move(uses);
    // Steady should show who was there before. Only where Placements moved each other is that not the whole story.
    held_ = choose(contest, entrant_.chosen_before, uses_) == contest.chosen ? entrant_.chosen_before : contest.chosen;
    ranking_ = ranking_of(contest, held_, uses_);
    std::ranges::sort(ranking_);
    for (const Prioritizer& prioritizer : entrant_.rules->prioritizers) {
      scores_.push_back(prioritizer.is_fixed() ? fixed_scores(prioritizer, contest.eligible, candidates_, now_).values
                                               : moving_scores(prioritizer.kind, contest.eligible, held_, uses_));
    }
    ranks_.resize(candidates_.size());
    for (size_t place = 0; place < ranking_.size(); ++place) ranks_[ranking_[place].second] = place + 1;
  }

  bool is_offered(ClusterVerdict& verdict, ClusterIndex index) const {
    const std::string_view ns = namespace_of(entrant_.placement);
    for (const auto& [set, position] : sets_) {
      if (!set.holds(candidates_[index])) continue;
      verdict.sets.push_back({.name = set.name,
                              .position = position,
                              .bound = hub_.find(HubKind::ManagedClusterSetBinding, ns, set.name) != nullptr,
                              .named = names_set(spec_, set.name)});
    }
    if (entrant_.fits[index] != Fit::Outside) return true;
    const auto named = std::ranges::find_if(verdict.sets, &ClusterVerdict::Set::named);
    std::string summary = "it is in no ManagedClusterSet";
    if (named != verdict.sets.end()) {
      summary = fmt::format("its set {} is not bound to the namespace {}", named->name, ns);
    } else if (!verdict.sets.empty()) {
      summary = fmt::format("its set {} is not among the clusterSets", verdict.sets.front().name);
    }
    rule(verdict, Reason::OutsideSets, position_or_name("clusterSets"), summary);
    return false;
  }

  bool matches(ClusterVerdict& verdict, const Candidate& cluster) const {
    const std::vector<ClusterSelector>& predicates = entrant_.rules->predicates;
    for (size_t i = 0; i < predicates.size(); ++i) {
      const Requirement* unmet = predicates[i].first_unmet(cluster);
      if (unmet == nullptr) {
        verdict.matched_predicate = i;
        return true;
      }
      verdict.unmet.push_back({i, unmet->text(), unmet->found_in(cluster), unmet->position()});
    }
    if (verdict.unmet.empty()) return true;
    const ClusterVerdict::Unmet& first = verdict.unmet.front();
    rule(verdict, Reason::NoPredicateMatches, first.position,
         fmt::format("it does not meet {}: {}{}", first.requirement, first.found,
                     predicates.size() > 1 ? "; no other predicate matches either" : ""));
    return false;
  }

  bool is_tolerated(ClusterVerdict& verdict, ClusterIndex index) const {
    const bool was_chosen = std::ranges::binary_search(entrant_.chosen_before, index);
    for (const Value& taint : candidates_[index].taints.items()) {
      const Time from = entrant_.rules->bars_from(taint, was_chosen);
      const bool timed = from != Time::min() && from != Time::max();
      verdict.taints.push_back({taint, from <= now_, timed ? std::optional(from) : std::nullopt});
    }
    const auto barring = std::ranges::find_if(verdict.taints, &ClusterVerdict::Taint::bars);
    if (barring == verdict.taints.end()) return true;
    const std::optional<Time>& until = barring->tolerated_until;
    rule(verdict, Reason::Tainted, position_or_name("tolerations"),
         fmt::format("its taint {} {}", barring->taint["key"].text(),
                     until ? "was tolerated only until " + format_time(*until) : "is not tolerated"));
    return false;
  }

  void place(ClusterVerdict& verdict, ClusterIndex index) const {
    const Contest& contest = entrant_.contest;
    if (!contest.has_losers()) {
      const std::optional<size_t> predicate = verdict.matched_predicate;
      rule(verdict, Reason::Chosen,
           predicate ? spec_["predicates"].items()[*predicate].position() : position_or_name("clusterSets"),
           predicate ? "it is in a bound set and matches a predicate" : "it is in a bound set");
      return;
    }
    const auto column = std::ranges::lower_bound(contest.eligible, index) - contest.eligible.begin();
    const std::vector<Prioritizer>& prioritizers = entrant_.rules->prioritizers;
    for (size_t i = 0; i < prioritizers.size(); ++i) {
      verdict.scores.push_back({prioritizers[i].name(), scores_[i][column], prioritizers[i].weight});
      verdict.total += scores_[i][column] * prioritizers[i].weight;
    }
    verdict.rank = ranks_[index];
    rule(verdict, std::ranges::binary_search(contest.chosen, index) ? Reason::Chosen : Reason::Outranked,
         spec_.position_of("numberOfClusters"),
         fmt::format("it ranks {} of {} with a score of {}, and numberOfClusters is {}", ranks_[index],
                     contest.eligible.size(), verdict.total, contest.wanted));
  }

  Position position_or_name(std::string_view key) const {
    return spec_.contains(key) ? spec_.position_of(key) : position_of_name(entrant_.placement);
  }

  const HubObjects& hub_;
  const Candidates& candidates_;
  const Entrant& entrant_;
  const Value& spec_;
  Time now_;
  std::vector<std::pair<ClusterSet, Position>> sets_;
  std::vector<int64_t> uses_;
  ClusterList held_;
  Ranking ranking_;
  std::vector<size_t> ranks_;                 ///< by ClusterIndex
  std::vector<std::vector<int64_t>> scores_;  ///< by prioritizer and eligible cluster
};

PlacementExplanation explain(const HubObjects& hub, const Value& placement, Time now) {
  Board board;
  const std::vector<SettledPlacement> all = board.decide(hub, now);
  const auto settled =
      std::ranges::find(all, key_of(placement), [](const SettledPlacement& one) { return key_of(one.placement); });
  const Position at_name = position_of_name(placement);
  if (settled == all.end()) throw Error(at_name, "the Placement \"{}\" is being deleted", name_of(placement));

  PlacementExplanation explanation{.diagnostics = settled->diagnostics};
  const Entrant* entrant = board.entrant(key_of(placement));
  std::optional<Explainer> explainer;
  if (entrant != nullptr && !has_errors(settled->diagnostics)) {
    explainer.emplace(hub, board, *entrant, now);
    explanation.wanted = entrant->rules->wanted;
    explanation.eligible = entrant->contest.eligible.size();
  }
  const ClusterList decided = clusters_in(settled->decisions, board.candidates());
  for (const Value& cluster : hub.all(HubKind::ManagedCluster)) {
    ClusterVerdict& verdict = explanation.clusters.emplace_back(ClusterVerdict{std::string(name_of(cluster))});
    const std::optional<ClusterIndex> index = board.candidates().find(name_of(cluster));
    if (!index) {
      rule(verdict, Reason::BeingDeleted, position_of_name(cluster), "it is being deleted");
    } else if (explainer) {
      verdict = explainer->explain(*index);
    } else if (entrant != nullptr) {
      rule(verdict, Reason::Misconfigured, at_name, "the Placement is misconfigured");
    } else if (std::ranges::binary_search(decided, *index)) {
      rule(verdict, Reason::Chosen, at_name, "scheduling is switched off, and the stored decisions name it");
    } else {
      rule(verdict, Reason::DecidedElsewhere, at_name, "scheduling is switched off, and no stored decision names it");
    }
  }
  return explanation;
}

}  // namespace
}  // namespace placement

PlacementExplanation explain_placement(const HubObjects& hub, std::string_view ns, std::string_view name, Time now) {
  const Value* found = hub.find(HubKind::Placement, ns, name);
  if (found == nullptr) throw Error({}, "there is no Placement \"{}\" in the namespace {}", name, ns);
  return placement::explain(hub, *found, now);
}

}  // namespace drover::fleet
