#include "fleet/appset/rollout.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace drover::fleet {
namespace {

using namespace std::chrono_literals;
using Phase = Verdict::Phase;
using State = Standing::State;

/// Some of a step's members, with what is to be said about the first.
struct Group {
  size_t size = 0;
  std::string example;

  void add(std::string_view name, std::string_view reason) {
    if (size++ == 0) example = fmt::format("{}{}{}", name, reason.empty() ? "" : ": ", reason);
  }
  std::string describe() const { return size > 1 ? fmt::format("{} (and {} more)", example, size - 1) : example; }
};

struct Tally {
  Group unknown, busy, failed, offline, aborted;
  size_t healthy = 0;
  std::vector<std::string> waiting;
  std::optional<Time> again;

  /// Times are whole seconds, so a period has surely passed only one second after its end.
  bool has_passed(Time since, std::chrono::seconds period, Time now) {
    const Time end = since + period + 1s;
    if (now < end) again = std::min(again.value_or(end), end);
    return now >= end;
  }
};

void count(Tally& tally, const Rollout& rollout, const std::string& name, const Standing& standing, Time now) {
  switch (standing.state) {
    case State::Unknown:
      return tally.unknown.add(name, "");
    case State::Waiting:
      // One that is unwell already goes first, so that a fix disturbs no others before it.
      tally.waiting.insert(standing.is_disturbed ? tally.waiting.begin() : tally.waiting.end(), name);
      return;
    case State::Updating:
      if (rollout.timeout > 0s && tally.has_passed(standing.since, rollout.timeout, now)) {
        return tally.failed.add(name,
                                fmt::format("not healthy within {} s: {}", rollout.timeout.count(), standing.reason));
      }
      return tally.busy.add(name, standing.reason);
    case State::Healthy:
      if (rollout.soak > 0s && !tally.has_passed(standing.since, rollout.soak, now)) {
        return tally.busy.add(name, "it soaks until " + format_time(standing.since + rollout.soak));
      }
      ++tally.healthy;
      return;
    case State::Failed:
      return tally.failed.add(name, standing.reason);
    case State::Offline:
      return (rollout.offline == Rollout::Offline::Fail ? tally.failed : tally.offline).add(name, standing.reason);
    case State::Aborted:
      return tally.aborted.add(name, "");
  }
}

/// Complete if the step has passed. `is_proven` says whether an earlier step had a healthy member.
std::pair<Phase, std::string> judge(const Rollout& rollout, const Rollout::Step& step, const Tally& tally,
                                    bool is_proven) {
  if (tally.unknown.size > 0) return {Phase::Judging, "is being compared: " + tally.unknown.describe()};
  if (tally.aborted.size > 0) return {Phase::Aborted, "was aborted: " + tally.aborted.describe()};
  const bool is_over = tally.waiting.empty() && tally.busy.size == 0;
  // No budget lets a step pass in which nothing succeeded.
  if (tally.failed.size > step.max_failures || (is_over && tally.failed.size > 0 && tally.healthy == 0)) {
    return {Phase::Halted, "has failed: " + tally.failed.describe()};
  }
  if (!tally.waiting.empty() && rollout.paused) return {Phase::Paused, "is paused"};
  if (!tally.waiting.empty() && step.max_update == 0 && tally.busy.size == 0) {
    return {Phase::Manual, fmt::format("has maxUpdate 0, so a person must sync {}",
                                       Group{tally.waiting.size(), tally.waiting.front()}.describe())};
  }
  if (!is_over) {
    return {Phase::Progressing, fmt::format("has {} of {} done{}{}", tally.healthy, step.members.size(),
                                            tally.busy.size > 0 ? ", and waits for " : "", tally.busy.describe())};
  }
  if (tally.offline.size > 0 && (rollout.offline == Rollout::Offline::Wait || (tally.healthy == 0 && !is_proven))) {
    return {Phase::Offline, "waits for a cluster that is offline: " + tally.offline.describe()};
  }
  return {Phase::Complete, ""};
}

}  // namespace

std::string Rollout::describe(size_t step) const {
  const std::string& name = steps.at(step).name;
  return fmt::format("step {} of {}{}", step + 1, steps.size(), name.empty() ? "" : " (" + name + ")");
}

Verdict decide(const Rollout& rollout, const std::function<Standing(const std::string&)>& standing_of, Time now) {
  const Standing absent{.state = State::Offline, .reason = "an outage took its cluster out of the Placement"};
  size_t healthy = 0;
  size_t passed_over = 0;
  for (size_t index = 0; index < rollout.steps.size(); ++index) {
    const Rollout::Step& step = rollout.steps[index];
    Tally tally;
    for (const std::string& name : step.members) {
      count(tally, rollout, name, rollout.absent.contains(name) ? absent : standing_of(name), now);
    }
    const auto [phase, message] = judge(rollout, step, tally, healthy > 0);
    healthy += tally.healthy;
    passed_over += tally.failed.size + tally.offline.size;
    if (phase == Phase::Complete) continue;

    const bool has_room = phase == Phase::Progressing && step.max_update > tally.busy.size;
    tally.waiting.resize(has_room ? std::min(tally.waiting.size(), step.max_update - tally.busy.size) : 0);
    return {phase, index, std::move(tally.waiting), rollout.describe(index) + " " + message, tally.again};
  }
  std::string message = "every step has passed";
  if (passed_over > 0) message += fmt::format(", with {} failed or offline", count_of(passed_over, "Application"));
  return {.step = rollout.steps.size(), .message = message};
}

}  // namespace drover::fleet
