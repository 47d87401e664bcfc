#include "fleet/placement/entrant.hpp"

#include <algorithm>

#include "fleet/availability.hpp"
#include "fleet/placement/decisions.hpp"
#include "schema/schema.hpp"

namespace drover::fleet::placement {
namespace {

std::vector<ClusterSet> usable_sets(const Value& spec, const Offer& offer) {
  std::vector<ClusterSet> sets;
  for (const auto& [binding, set] : offer) {
    if (const Diagnostics errors = schema::validate(binding); !errors.empty()) throw Error(errors.front());
    if (set.is_map() && names_set(spec, name_of(set))) sets.push_back(ClusterSet::parse(set));
  }
  return sets;
}

}  // namespace

Offer offer_in(const HubObjects& hub, std::string_view ns) {
  Offer offer;
  for (const Value& binding : hub.all(HubKind::ManagedClusterSetBinding, ns)) {
    const Value* set = hub.find(HubKind::ManagedClusterSet, "", name_of(binding));
    offer.emplace_back(binding, set == nullptr ? Value() : *set);
  }
  return offer;
}

bool names_set(const Value& spec, std::string_view name) {
  return spec["clusterSets"].empty() || lists(spec["clusterSets"], name);
}

bool asks_the_same(const Value& one, const Value& other) {
  return one["spec"] == other["spec"] && uid_of(one) == uid_of(other) && labels_of(one) == labels_of(other) &&
         annotations_of(one) == annotations_of(other);
}

Entrant::Entrant(Value given, Offer offered, ClusterList chosen, const Candidates& candidates)
    : placement(std::move(given)), offer(std::move(offered)), contest{.chosen = std::move(chosen)} {
  read(candidates);
}

bool Entrant::is_for(const Value& given, const Offer& offered) const {
  return asks_the_same(given, placement) && offered == offer;
}

void Entrant::read(const Candidates& candidates) {
  const auto fit_all = [&] {
    fits.resize(candidates.size());
    for (ClusterIndex index = 0; index < fits.size(); ++index) fits[index] = fit_of(candidates[index]);
  };
  stale = true;
  too_costly_ = false;
  faults = schema::validate(placement);
  try {
    if (!has_errors(faults)) {
      sets = usable_sets(placement["spec"], offer);
      rules = Rules::parse(placement["spec"]);
    }
    fit_all();
  } catch (const Error& error) {
    faults.push_back(diagnose(error, position_of_name(placement)));
    too_costly_ = std::exchange(rules, std::nullopt).has_value();
    fit_all();
  }
}

Fit Entrant::fit_of(const Candidate& cluster) const {
  if (!sets || std::ranges::none_of(*sets, [&](const ClusterSet& set) { return set.holds(cluster); })) {
    return Fit::Outside;
  }
  if (!rules) return Fit::Unmatched;
  Fit fit = rules->predicates.empty() ? Fit::Matched : Fit::Unmatched;
  for (const ClusterSelector& predicate : rules->predicates) {
    const Requirement* unmet = predicate.first_unmet(cluster);
    if (unmet == nullptr) return Fit::Matched;
    if (cluster.in_outage && unmet->reads_health()) fit = Fit::Unwell;
  }
  return fit;
}

void Entrant::renumber(const Delta& delta, size_t count) {
  const std::vector<Fit> earlier = std::exchange(fits, std::vector(count, Fit::Outside));
  for (ClusterIndex index = 0; index < earlier.size(); ++index) {
    if (delta.places[index]) fits[*delta.places[index]] = earlier[index];
  }
  for (ClusterList* list : {&set_aside, &chosen_before, &contest.eligible, &contest.chosen, &spared, &in_outage}) {
    *list = delta.follow(*list);
  }
}

void Entrant::notice(const Delta& delta, const Candidates& candidates) {
  // While nothing is eligible, the status tells sets with no members from members that do not match.
  const Fit least_of_note = contest.eligible.empty() ? Fit::Unmatched : Fit::Unwell;
  const bool is_ranked = contest.has_losers();
  for (const Delta::Change& change : delta.changes) {
    if (!change.after && fits[*change.before] >= least_of_note) stale = true;
  }
  if (delta.renumbered) renumber(delta, candidates.size());
  if (too_costly_ && !delta.changes.empty()) return read(candidates);

  const bool has_groups = !placement["spec"]["decisionStrategy"]["groupStrategy"]["decisionGroups"].empty();
  try {
    for (const Delta::Change& change : delta.changes) {
      if (!change.after) continue;
      const Fit fit = fit_of(candidates[*change.after]);
      const Fit earlier = std::exchange(fits[*change.after], fit);
      const bool matters = change.health || (change.merits && is_ranked) || (change.traits && has_groups);
      if (fit == earlier ? fit >= Fit::Unwell && matters : std::max(fit, earlier) >= least_of_note) stale = true;
    }
  } catch (const Error&) {
    read(candidates);
  }
}

void Entrant::admit(ClusterIndex index, const Candidate& cluster, Time now) {
  bool barred = fits[index] != Fit::Matched;
  bool barred_when_well = false;
  for (const Value& taint : cluster.taints.items()) {
    const bool only_if_new = taint["effect"].text() == "NoSelectIfNew";
    const bool was_chosen = std::ranges::binary_search(chosen_before, index);
    if (only_if_new && was_chosen) spared.push_back(index);
    if (const Time from = rules->bars_from(taint, was_chosen); now < from) {
      again = std::min(again, from);
      continue;
    }
    barred = true;
    // The outage itself may be why it counts as new.
    if (!is_outage(taint) && !only_if_new) barred_when_well = true;
  }
  if (!barred) contest.eligible.push_back(index);
  if (cluster.in_outage && !barred_when_well && rules->wanted != 0) in_outage.push_back(index);
}

void Entrant::enter(const Candidates& candidates, Time now) {
  stale = false;
  again = Time::max();
  spared.clear();
  in_outage.clear();
  chosen_before.clear();
  std::ranges::set_union(std::exchange(contest, {}).chosen, set_aside, std::back_inserter(chosen_before));
  contest.chosen = chosen_before;
  if (!rules) return;
  for (ClusterIndex index = 0; index < fits.size(); ++index) {
    if (fits[index] >= Fit::Unwell) admit(index, candidates[index], now);
  }
  contest.wanted = rules->wanted.value_or(contest.eligible.size());
  again = std::min(again, add_scores(contest, rules->prioritizers, candidates, now));
}

void Entrant::remember(const Candidates& candidates) {
  const bool is_misconfigured = has_errors(result.diagnostics);
  const ClusterList decided = is_misconfigured ? clusters_in(result.decisions, candidates) : contest.chosen;
  set_aside.clear();
  for (const ClusterIndex index : chosen_before) {
    if (std::ranges::binary_search(decided, index)) continue;
    const bool was_spared = std::ranges::binary_search(spared, index);
    if (is_misconfigured || (was_spared && std::ranges::binary_search(in_outage, index))) {
      set_aside.push_back(index);
    } else if (was_spared) {
      stale = true;  // it is spared no longer, so it must leave the contest
    }
  }
  write_set_aside(result.decisions, set_aside, candidates);
}

}  // namespace drover::fleet::placement
