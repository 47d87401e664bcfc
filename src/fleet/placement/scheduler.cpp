#include "fleet/placement/scheduler.hpp"

#include <algorithm>
#include <limits>

namespace drover::fleet::placement {
namespace {

constexpr int64_t best_score = 100;
/// Rounds in which choices may react to each other, before those that still move count as restless.
constexpr int patience = 8;

// The arithmetic, with its truncation, is OCM's: a rounding that differs would choose another cluster.
void add_resource_scores(Contest& contest, const Candidates& candidates, Resource resource, int64_t weight) {
  const auto amount_of = [&](ClusterIndex index) {
    return candidates[index].allocatable.at(static_cast<size_t>(resource));
  };
  double least = std::numeric_limits<double>::max();
  double most = std::numeric_limits<double>::lowest();
  for (const ClusterIndex index : contest.eligible) {
    least = std::min(least, amount_of(index).value_or(least));
    most = std::max(most, amount_of(index).value_or(most));
  }
  for (size_t i = 0; i < contest.eligible.size(); ++i) {
    const std::optional<double> amount = amount_of(contest.eligible[i]);
    if (!amount) continue;
    const double ratio = most == least ? 1 : (*amount - least) / (most - least);
    if (ratio >= 0 && ratio <= 1) contest.scores[i] += weight * static_cast<int64_t>((ratio - 0.5) * 2 * best_score);
  }
}

int64_t balance_score(int64_t uses, int64_t most_uses) {
  if (uses == 0) return best_score;
  return 2 * static_cast<int64_t>(best_score * (0.5 - static_cast<double>(uses) / static_cast<double>(most_uses)));
}

bool has_losers(const Contest& contest) {
  return contest.wanted < contest.eligible.size();
}

/// `uses` counts everyone else's decisions.
ClusterList choose(const Contest& contest, const ClusterList& current, const std::vector<int64_t>& uses) {
  constexpr int64_t decisive = int64_t{1} << 40;
  const int64_t most_uses = std::ranges::max(uses);
  const int64_t for_staying = contest.restless ? decisive : contest.steady_weight * best_score;

  // Negated, so that the best comes first, and then the smaller name.
  std::vector<std::pair<int64_t, ClusterIndex>> ranking;
  ranking.reserve(contest.eligible.size());
  auto held = current.begin();
  for (size_t i = 0; i < contest.eligible.size(); ++i) {
    const ClusterIndex index = contest.eligible[i];
    while (held != current.end() && *held < index) ++held;
    int64_t score = contest.scores[i] + contest.balance_weight * balance_score(uses[index], most_uses);
    if (held != current.end() && *held == index) score += for_staying;
    ranking.emplace_back(-score, index);
  }
  std::ranges::nth_element(ranking, ranking.begin() + static_cast<ptrdiff_t>(contest.wanted));
  ClusterList chosen;
  for (const auto& [score, index] : std::span(ranking).first(contest.wanted)) chosen.push_back(index);
  std::ranges::sort(chosen);
  return chosen;
}

void count(std::vector<int64_t>& uses, const ClusterList& chosen, int64_t change) {
  for (const ClusterIndex index : chosen) uses[index] += change;
}

/// Lets each choose in turn until nothing moves. If that does not happen, it changes no choice, marks those that
/// kept moving as restless, and answers false.
bool take_turns(std::span<Contest* const> contests, std::vector<int64_t> uses) {
  std::vector<ClusterList> choices;
  for (const Contest* contest : contests) count(uses, choices.emplace_back(contest->chosen), 1);
  std::vector<Contest*> late_movers;
  for (int round = 0; round < 2 * patience; ++round) {
    bool moved = false;
    for (size_t i = 0; i < contests.size(); ++i) {
      count(uses, choices[i], -1);
      ClusterList next = choose(*contests[i], choices[i], uses);
      if (next != choices[i]) {
        moved = true;
        if (round >= patience) late_movers.push_back(contests[i]);
      }
      choices[i] = std::move(next);
      count(uses, choices[i], 1);
    }
    if (moved) continue;
    for (size_t i = 0; i < contests.size(); ++i) contests[i]->chosen = std::move(choices[i]);
    return true;
  }
  for (Contest* contest : late_movers) contest->restless = true;
  return false;
}

/// Brings the contests to rest, and answers their choices.
std::vector<ClusterList> bring_to_rest(std::span<Contest* const> contests, const std::vector<int64_t>& uses) {
  for (Contest* contest : contests) contest->restless = false;
  // This ends, because a restless contest moves only in the first round.
  while (!take_turns(contests, uses)) {
  }
  std::vector<ClusterList> choices;
  for (const Contest* contest : contests) choices.push_back(contest->chosen);
  return choices;
}

}  // namespace

Time add_scores(Contest& contest, std::span<const Prioritizer> prioritizers, Candidates& candidates, Time now) {
  Time again = Time::max();
  if (!has_losers(contest)) return again;
  contest.scores.resize(contest.eligible.size());
  for (const auto& [kind, weight, resource, score_name] : prioritizers) {
    if (kind == Prioritizer::Kind::Steady) {
      contest.steady_weight = weight;
    } else if (kind == Prioritizer::Kind::Balance) {
      contest.balance_weight = weight;
    } else if (kind != Prioritizer::Kind::AddOn) {
      add_resource_scores(contest, candidates, kind == Prioritizer::Kind::Cpu ? Resource::Cpu : Resource::Memory,
                          weight);
    } else {
      const std::vector<AddOnScore>& scores = candidates.scores(resource, score_name);
      for (size_t i = 0; i < contest.eligible.size(); ++i) {
        const AddOnScore& score = scores[contest.eligible[i]];
        if (score.expires && *score.expires <= now) continue;
        contest.scores[i] += weight * score.value;
        again = std::min(again, score.expires.value_or(again));
      }
    }
  }
  return again;
}

void schedule(std::span<Contest> contests, const std::vector<int64_t>& other_uses) {
  std::vector<int64_t> uses = other_uses;
  std::vector<Contest*> ranked;
  for (Contest& contest : contests) {
    if (has_losers(contest)) {
      ranked.push_back(&contest);
    } else {
      contest.chosen = contest.eligible;
      count(uses, contest.chosen, 1);
    }
  }
  // Who is restless depends on where all started, so the next run could move again. Do those runs now.
  std::vector<ClusterList> choices = bring_to_rest(ranked, uses);
  for (int run = 0; run < patience && std::ranges::any_of(ranked, &Contest::restless); ++run) {
    std::vector<ClusterList> next = bring_to_rest(ranked, uses);
    if (next == choices) break;
    choices = std::move(next);
  }
}

}  // namespace drover::fleet::placement
