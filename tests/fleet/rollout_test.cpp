#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "fleet/hub_fixtures.hpp"
#include "fleet/settle.hpp"

namespace drover::fleet {
namespace {

using namespace std::chrono_literals;
using test::yaml;
using testing::HasSubstr;
using Phase = Verdict::Phase;
using State = Standing::State;

/// One letter for each member, in the order of State, and a slash between steps. `h` became healthy just now, `u`
/// has been updating for an hour, and `d` waits while disturbed. Members are named by their place.
Verdict decide_on(std::string_view letters, Rollout rollout = {}, size_t max_update = 9, size_t max_failures = 0) {
  size_t place = 0;
  for (const std::string_view step : split(letters, '/')) {
    rollout.steps.push_back({.max_update = max_update, .max_failures = max_failures});
    for (size_t i = 0; i < step.size(); ++i) rollout.steps.back().members.push_back(std::to_string(place++));
  }
  const std::string all = replace_all(letters, "/", "");
  const auto standing_of = [&](const std::string& name) -> Standing {
    const char letter = all.at(std::stoul(name));
    if (letter == 'h') return {State::Healthy, noon};
    if (letter == 'u') return {State::Updating, noon - 1h};
    if (letter == 'd') return {.state = State::Waiting, .is_disturbed = true};
    return {static_cast<State>(std::string_view("?WUHFOA").find(letter)), letter == 'H' ? noon - 1h : noon};
  };
  return decide(rollout, standing_of, noon);
}

TEST(Rollouts, ReleaseOnlyTheFirstStepThatHasNotPassed) {
  const Rollout skipping{.offline = Rollout::Offline::Skip};
  const std::vector<std::tuple<Verdict, Phase, std::string>> cases{
      {decide_on("WW/W"), Phase::Progressing, "01"},
      {decide_on("HU/W"), Phase::Progressing, ""},
      {decide_on("HH//WW"), Phase::Progressing, "23"},
      {decide_on("H/H"), Phase::Complete, ""},
      {decide_on("H?/W"), Phase::Judging, ""},
      {decide_on("W?"), Phase::Judging, ""},
      {decide_on("W/?"), Phase::Progressing, "0"},
      {decide_on("UWWW", {}, 2), Phase::Progressing, "1"},
      {decide_on("WWd", {}, 1), Phase::Progressing, "2"},
      {decide_on("H/W/W", {}, 0), Phase::Manual, ""},
      {decide_on("FW/W"), Phase::Halted, ""},
      {decide_on("FWW/W", {}, 1, 1), Phase::Progressing, "1"},
      {decide_on("FH/W", {}, 9, 1), Phase::Progressing, "2"},
      {decide_on("FFH/W", {}, 9, 1), Phase::Halted, ""},
      {decide_on("F/W", {}, 9, 5), Phase::Halted, ""},
      {decide_on("OW/W"), Phase::Progressing, "1"},
      {decide_on("OH/W"), Phase::Offline, ""},
      {decide_on("OH/W", skipping), Phase::Progressing, "2"},
      {decide_on("O/W", skipping), Phase::Offline, ""},
      {decide_on("H/O/W", skipping), Phase::Progressing, "2"},
      {decide_on("OH/W", {.offline = Rollout::Offline::Fail}), Phase::Halted, ""},
      {decide_on("H/W", {.absent = {"0"}}), Phase::Offline, ""},
      {decide_on("h/W", {.soak = 10min}), Phase::Progressing, ""},
      {decide_on("H/W", {.soak = 10min}), Phase::Progressing, "1"},
      {decide_on("hW", {.soak = 10min}, 1), Phase::Progressing, ""},
      {decide_on("U/W", {.timeout = 10min}), Phase::Progressing, ""},
      {decide_on("u/W", {.timeout = 10min}), Phase::Halted, ""},
      {decide_on("H/W", {.paused = true}), Phase::Paused, ""},
      {decide_on("AW/W"), Phase::Aborted, ""},
  };
  size_t index = 0;
  for (const auto& [verdict, phase, released] : cases) {
    EXPECT_EQ(verdict.phase, phase) << index << ": " << verdict.message;
    EXPECT_EQ(fmt::format("{}", fmt::join(verdict.release, "")), released) << index;
    ++index;
  }
  EXPECT_EQ(decide_on("h/W", {.soak = 10min}).again, noon + 10min + 1s);
  EXPECT_EQ(decide_on("H/FF/W").message, "step 2 of 3 has failed: 1 (and 1 more)");
}

RC_GTEST_PROP(Rollouts, NeverPassAnUnhealthyStepNorExceedMaxUpdate, ()) {
  const auto letters = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("HHHHHHWWWUFO?A///")));
  const auto max_update = *rc::gen::inRange<size_t>(0, 4);
  const Verdict verdict = decide_on(letters, {}, max_update);
  const std::vector<std::string_view> steps = split(letters, '/');
  for (size_t step = 0; step < verdict.step; ++step) RC_ASSERT(trim(steps[step], "H").empty());
  if (verdict.release.empty()) return;
  RC_ASSERT(verdict.release.size() + std::ranges::count(steps[verdict.step], 'U') <= max_update);
  for (const std::string& name : verdict.release) RC_ASSERT(replace_all(letters, "/", "")[std::stoul(name)] == 'W');
}

/// Each step as "name:members:maxUpdate:budget", or else the diagnostics. The annotations are on the first line, and
/// the strategy on the second.
std::string steps_of(const std::string& annotations, const std::string& strategy, const std::string& others = "") {
  std::string clusters;
  for (const std::string name : {"a", "b", "c", "d"}) clusters += document(HubKind::ManagedCluster, name);
  const HubObjects hub = hub_of(
      document(HubKind::ApplicationSet, "tills, annotations: {" + annotations + "}",
               "spec: {\n strategy: {" + strategy + R"(},
 generators: [{clusterDecisionResource: {configMapRef: acm-placement, labelSelector: {matchLabels: {
   cluster.open-cluster-management.io/placement: web}}}}],
 template: {metadata: {name: '{{name}}', labels: {site: '{{name}}'}}, spec: {project: default, destination: {}}}})") +
      document(HubKind::Placement, "web", R"(spec: {decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 3,
 decisionGroups: [{groupName: canary, groupClusterSelector: {labelSelector: {matchLabels: {canary: 'yes'}}}}]}}})") +
      all_clusters_bound() + clusters + others);
  source::Repositories repositories({});
  const SettledSet set = settle(hub, Clusters(hub, "argocd"), repositories, decide_placements(hub, noon)).sets.at(0);
  std::string text = summary_of(set.applications.diagnostics);
  for (const Rollout::Step& step : set.rollout.value_or(Rollout()).steps) {
    text += fmt::format("{}:{}:{}:{} ", step.name, fmt::join(step.members, ""), step.max_update, step.max_failures);
  }
  return text;
}

TEST(Strategies, PutApplicationsInSteps) {
  const auto rolling = [](const std::string& steps) {
    return "type: RollingSync, rollingSync: {steps: [" + steps + "]}";
  };
  const std::string only_c = "{matchExpressions: [{key: site, operator: In, values: [c]}]}";
  const std::string groups = "drover.io/rollout: decision-groups";
  EXPECT_EQ(steps_of("", "type: AllAtOnce"), "");
  EXPECT_EQ(steps_of("drover.io/rollout-max-failures: 50%", rolling(only_c + ", {maxUpdate: 10%}, {maxUpdate: 0}")),
            ":c:1:0 :abd:1:1 ::0:0 ");
  EXPECT_EQ(steps_of("", rolling("{matchExpressions: [{key: none, operator: NotIn, values: [a]}], maxUpdate: 75%}")),
            ":abcd:3:0 ");
  EXPECT_EQ(steps_of("", rolling(only_c)),
            "2: no step selects 3 Applications, such as a: only a person syncs those\n:c:1:0 ");
  const std::string canary = "z, labels: {canary: 'yes'}";
  EXPECT_EQ(steps_of(groups + ", drover.io/rollout-max-update: '2'", "", document(HubKind::ManagedCluster, canary)),
            "canary:z:2:0 :abc:2:0 :d:2:0 ");
  // A cluster that an outage took out of the Placement keeps its place.
  EXPECT_EQ(steps_of(groups, "", unreachable_cluster(canary) + unreachable_cluster("x")),
            "canary:z:1:0 :abc:3:0 :dx:2:0 ");
  EXPECT_EQ(steps_of(groups, "", unreachable_cluster("a2")), ":aa2b:3:0 :cd:2:0 ");
  EXPECT_EQ(steps_of("", rolling(replace_all(only_c, "[c]", "[z]") + ", {}"), unreachable_cluster("z")),
            ":z:1:0 :abcd:4:0 ");

  const std::vector<std::array<std::string, 3>> faults{
      {"", "type: Rolling", "2: the strategy's type must be AllAtOnce or RollingSync"},
      {"", "deletionOrder: Reverse", "2: a reverse deletionOrder needs RollingSync"},
      {"", rolling("{maxUpdate: -1}"), "2: maxUpdate must be a count or a percentage"},
      {"", rolling("{matchExpressions: [{key: a, operator: Exists}]}"), "2: a step's operator must be In or NotIn"},
      {groups, rolling("{}"), "1: a set goes by decision groups or by RollingSync, not both"},
      {"drover.io/rollout-soak: 1m", "", "1: drover.io/rollout-soak needs RollingSync"},
      {"drover.io/rollout-soak: soon", rolling("{}"), "1: drover.io/rollout-soak must be a duration"},
      {"drover.io/rollout-offline: ignore", rolling("{}"), "1: drover.io/rollout-offline must be wait or skip or fail"},
      {"drover.io/rollout-sook: 1m", rolling("{}"), "1: drover.io/rollout-sook is not one of drover's annotations"},
  };
  for (const auto& [annotations, strategy, expected] : faults)
    EXPECT_THAT(steps_of(annotations, strategy), HasSubstr(expected));
}

TEST(IgnoredDifferences, LeaveFieldsAsTheyAreStored) {
  const std::string one = R"(jqPathExpressions: ['.s[] | select(.u == "one" or .u == "x" and .r != null).r'])";
  const std::string tag = R"(jqPathExpressions: ['.p[]? | select(.name == "tag")'])";
  // The rule, then what is generated, what is stored, and what is to be written.
  const std::vector<std::array<std::string, 4>> cases{
      {"jsonPointers: [/a/b]", "a: {b: 1, c: 1}", "a: {b: 2, c: 2}", "a: {b: 2, c: 1}"},
      {"jsonPointers: [/a/b]", "a: {b: 1}", "", "a: {}"},
      {"jsonPointers: [/a/b~1c]", "", "a: {b/c: 2}", "a: {b/c: 2}"},
      {"jsonPointers: [/s/1/r]", "s: [{r: 1}, {r: 1}]", "s: [{r: 2}, {r: 2}]", "s: [{r: 1}, {r: 2}]"},
      {"jsonPointers: [/s/1/r]", "s: [{r: 1}]", "s: [{r: 2}, {r: 2}]", "s: [{r: 1}]"},
      {"name: other, jsonPointers: [/a]", "a: 1", "a: 2", "a: 1"},
      {R"(name: till, jqPathExpressions: ['.a."b.c"', '.d["e"][0]'])", "a: {b.c: 1}, d: {e: [1, 1]}",
       "a: {b.c: 2}, d: {e: [2, 2]}", "a: {b.c: 2}, d: {e: [2, 1]}"},
      {one, "s: [{u: two, r: 1}, {u: one, r: 1}]", "s: [{u: one, r: 2}, {u: two, r: 2}]",
       "s: [{u: two, r: 1}, {u: one, r: 2}]"},
      {"jqPathExpressions: ['.s[].r']", "s: [{r: 1}, {r: 1}]", "s: [{r: 2}]", "s: [{r: 2}, {r: 1}]"},
      {tag, "p: [{name: a, v: 1}]", "p: [{name: a, v: 2}, {name: tag}]", "p: [{name: a, v: 1}, {name: tag}]"},
      {R"(jqPathExpressions: ['.s.[] | select(.u | test("^o.[n]?")).r'])", "s: [{u: one, r: 1}, {u: two, r: 1}]",
       "s: [{u: one, r: 2}, {u: two, r: 2}]", "s: [{u: one, r: 2}, {u: two, r: 1}]"},
      {"jqPathExpressions: ['.m[]']", "m: {a: 1, b: 1}", "m: {b: 2, c: 2}", "m: {b: 2, c: 2}"},
      {tag, "", "p: [{name: tag}]", "p: [{name: tag}]"},
      {tag, "p: [{name: tag}, {name: a}]", "p: []", "p: [{name: a}]"},
  };
  const auto application = [](const std::string& fields) { return yaml("{metadata: {name: till}, " + fields + "}"); };
  for (const auto& [rule, generated, stored, expected] : cases) {
    const IgnoredDifferences ignored(yaml("[{" + rule + "}]"));
    EXPECT_EQ(ignored.keep(application(generated), application(stored)), application(expected)) << rule;
    EXPECT_EQ(ignored.keep(application(generated), application(expected)), application(expected)) << rule;
  }
  EXPECT_THAT(test::failure_of([] { IgnoredDifferences(yaml("[{jsonPointers: [spec]}]")); }),
              HasSubstr("must start with /"));
}

}  // namespace
}  // namespace drover::fleet
