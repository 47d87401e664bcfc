#include "fleet/placement/scheduler.hpp"

#include <algorithm>
#include <limits>

namespace drover::fleet::placement {
namespace {

constexpr int64_t best_score = 100;
/// Rounds in which choices may react to each other, before those that still move count as restless.
constexpr int patience = 8;

// The arithmetic, with its truncation, is OCM's: a rounding that differs would choose another cluster.
std::vector<int64_t> resource_scores(const ClusterList& eligible, const Candidates& candidates, Resource resource) {
  const auto amount_of = [&](ClusterIndex index) {
    return candidates[index].allocatable.at(static_cast<size_t>(resource));
  };
  double least = std::numeric_limits<double>::max();
  double most = std::numeric_limits<double>::lowest();
  for (const ClusterIndex index : eligible) {
    least = std::min(least, amount_of(index).value_or(least));
    most = std::max(most, amount_of(index).value_or(most));
  }
  std::vector<int64_t> scores(eligible.size());
  for (size_t i = 0; i < eligible.size(); ++i) {
    const std::optional<double> amount = amount_of(eligible[i]);
    if (!amount) continue;
    const double ratio = most == least ? 1 : (*amount - least) / (most - least);
    if (ratio >= 0 && ratio <= 1) scores[i] = static_cast<int64_t>((ratio - 0.5) * 2 * best_score);
  }
  return scores;
}

int64_t balance_score(int64_t uses, int64_t most_uses) {
  if (uses == 0) return best_score;
  return 2 * static_cast<int64_t>(best_score * (0.5 - static_cast<double>(uses) / static_cast<double>(most_uses)));
}

/// Lets each choose in turn until nothing moves. If that does not happen, it changes no choice, marks those that
/// kept moving as restless, and answers false.
bool take_turns(std::span<Contest* const> contests, std::vector<int64_t> uses) {
  std::vector<ClusterList> choices;
  for (const Contest* contest : contests) count_uses(uses, choices.emplace_back(contest->chosen), 1);
  std::vector<Contest*> late_movers;
  for (int round = 0; round < 2 * patience; ++round) {
    bool moved = false;
    for (size_t i = 0; i < contests.size(); ++i) {
      count_uses(uses, choices[i], -1);
      ClusterList next = choose(*contests[i], choices[i], uses);
      if (next != choices[i]) {
        moved = true;
        if (round >= patience) late_movers.push_back(contests[i]);
      }
      choices[i] = std::move(next);
      count_uses(uses, choices[i], 1);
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

FixedScores fixed_scores(const Prioritizer& prioritizer, const ClusterList& eligible, const Candidates& candidates,
                         Time now) {
  if (prioritizer.kind != Prioritizer::Kind::AddOn) {
    const Resource resource = prioritizer.kind == Prioritizer::Kind::Cpu ? Resource::Cpu : Resource::Memory;
    return {resource_scores(eligible, candidates, resource)};
  }
  FixedScores scores{std::vector<int64_t>(eligible.size())};
  for (size_t i = 0; i < eligible.size(); ++i) {
    const Value& status = candidates[eligible[i]].scores[prioritizer.resource];
    if (const std::optional<Time> until = parse_time(status["validUntil"].text())) {
      if (*until < now) continue;
      scores.expire = std::min(scores.expire, *until + std::chrono::seconds(1));
    }
    for (const Value& entry : status["scores"].items()) {
      if (entry["name"].text() != prioritizer.score) continue;
      scores.values[i] = std::clamp(entry["value"].integer(), -best_score, best_score);
    }
  }
  return scores;
}

std::vector<int64_t> moving_scores(Prioritizer::Kind kind, const ClusterList& eligible, const ClusterList& current,
                                   const std::vector<int64_t>& uses) {
  std::vector<int64_t> scores(eligible.size());
  if (kind == Prioritizer::Kind::Balance) {
    const int64_t most_uses = std::ranges::max(uses);
    for (size_t i = 0; i < eligible.size(); ++i) scores[i] = balance_score(uses[eligible[i]], most_uses);
    return scores;
  }
  for (const ClusterIndex index : current) {
    const auto found = std::ranges::lower_bound(eligible, index);
    if (found != eligible.end() && *found == index) scores[found - eligible.begin()] = best_score;
  }
  return scores;
}

Time add_scores(Contest& contest, std::span<const Prioritizer> prioritizers, const Candidates& candidates, Time now) {
  Time again = Time::max();
  if (!contest.has_losers()) return again;
  contest.scores.resize(contest.eligible.size());
  for (const Prioritizer& prioritizer : prioritizers) {
    if (!prioritizer.is_fixed()) {
      const bool is_steady = prioritizer.kind == Prioritizer::Kind::Steady;
      (is_steady ? contest.steady_weight : contest.balance_weight) = prioritizer.weight;
      continue;
    }
    const FixedScores scores = fixed_scores(prioritizer, contest.eligible, candidates, now);
    for (size_t i = 0; i < scores.values.size(); ++i) contest.scores[i] += prioritizer.weight * scores.values[i];
    again = std::min(again, scores.expire);
  }
  return again;
}

Ranking ranking_of(const Contest& contest, const ClusterList& current, const std::vector<int64_t>& uses) {
  constexpr int64_t decisive = int64_t{1} << 40;
  const int64_t steady_weight = contest.restless ? decisive : contest.steady_weight;
  const std::vector<int64_t> steady = moving_scores(Prioritizer::Kind::Steady, contest.eligible, current, uses);
  const std::vector<int64_t> balance = moving_scores(Prioritizer::Kind::Balance, contest.eligible, current, uses);
  Ranking ranking(contest.eligible.size());
  for (size_t i = 0; i < ranking.size(); ++i) {
    ranking[i] = {-(contest.scores[i] + steady_weight * steady[i] + contest.balance_weight * balance[i]),
                  contest.eligible[i]};
  }
  return ranking;
}

ClusterList choose(const Contest& contest, const ClusterList& current, const std::vector<int64_t>& uses) {
  Ranking ranking = ranking_of(contest, current, uses);
  std::ranges::nth_element(ranking, ranking.begin() + static_cast<ptrdiff_t>(contest.wanted));
  ClusterList chosen;
  for (const auto& [score, index] : std::span(ranking).first(contest.wanted)) chosen.push_back(index);
  std::ranges::sort(chosen);
  return chosen;
}

void count_uses(std::vector<int64_t>& uses, const ClusterList& chosen, int64_t change) {
  for (const ClusterIndex index : chosen) uses[index] += change;
}

void schedule(std::span<Contest* const> contests, const std::vector<int64_t>& uses) {
  // Who is restless depends on where all started, so the next run could move again. Do those runs now.
  std::vector<ClusterList> choices = bring_to_rest(contests, uses);
  for (int run = 0; run < patience && std::ranges::any_of(contests, &Contest::restless); ++run) {
    std::vector<ClusterList> next = bring_to_rest(contests, uses);
    if (next == choices) break;
    choices = std::move(next);
  }
}

}  // namespace drover::fleet::placement
