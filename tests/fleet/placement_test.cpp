#include "fleet/placement/placement.hpp"

#include <rapidcheck.h>

#include "fleet/hub_fixtures.hpp"

namespace drover::fleet {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

Strings chosen(const SettledPlacement& settled) {
  Strings names;
  for (const Value& decision : settled.decisions) {
    for (const Value& entry : decision["status"]["decisions"].items()) names.push_back(entry["clusterName"].string());
  }
  return names;
}

/// Decides and stores the result, as the controller does. Answers the Placements and their decisions.
std::vector<Value> decide_and_store(HubObjects& hub, Time now) {
  std::vector<Value> written;
  for (const SettledPlacement& settled : decide_placements(hub, now)) {
    for (const Value& old : hub.all(HubKind::PlacementDecision)) {
      if (placement_key_of(old) != key_of(settled.placement)) continue;
      hub.erase(HubKind::PlacementDecision, namespace_of(old), name_of(old));
    }
    written.push_back(settled.placement);
    written.insert(written.end(), settled.decisions.begin(), settled.decisions.end());
  }
  for (const Value& object : written) hub.put(object);
  return written;
}

std::string sized_cluster(const std::string& name, int cpu) {
  return document(HubKind::ManagedCluster, name,
                  fmt::format("status: {{allocatable: {{cpu: {0}}}, capacity: {{cpu: {0}}}}}", cpu));
}

std::string weight(std::string_view prioritizer, int value) {
  return fmt::format("{{scoreCoordinate: {{builtIn: {}}}, weight: {}}}, ", prioritizer, value);
}

std::string ranked(const std::string& name, int count, const std::string& weights) {
  return document(
      HubKind::Placement, name,
      fmt::format("spec: {{numberOfClusters: {}, prioritizerPolicy: {{configurations: [{}]}}}}", count, weights));
}

TEST(Placement, DecidesAsOcmWasRecordedToAndThenRests) {
  size_t count = 0;
  for (const auto& folder : std::filesystem::directory_iterator(cases_folder() / "placement")) {
    SCOPED_TRACE(folder.path().filename());
    HubObjects hub = hub_of(read_file(folder.path() / "input.yaml"));
    const std::vector<Value> first = decide_and_store(hub, noon);
    expect_case(folder, first);
    EXPECT_EQ(decide_and_store(hub, noon + 1min), first);
    ++count;
  }
  EXPECT_EQ(count, 40);
}

TEST(Placement, RestsWhateverTheWeights) {
  EXPECT_TRUE(rc::check([] {
    const auto between = [](int least, int most) { return *rc::gen::resize(100, rc::gen::inRange(least, most + 1)); };
    std::string text = all_clusters_bound();
    for (int i = between(2, 7); i > 0; --i) text += sized_cluster(fmt::format("c{}", i), between(1, 4));
    for (int i = between(1, 6); i > 0; --i) {
      text += ranked(fmt::format("p{}", i), between(1, 4),
                     weight("Steady", between(-2, 2)) + weight("Balance", between(-3, 3)) +
                         weight("ResourceAllocatableCPU", between(-2, 2)));
    }
    HubObjects hub = hub_of(text);
    const std::vector<Value> first = decide_and_store(hub, noon);
    RC_ASSERT(decide_and_store(hub, noon) == first);
  }));
}

TEST(Placement, FollowsNewWeightsBesideOneThatNeverSettles) {
  HubObjects hub =
      hub_of(all_clusters_bound() + sized_cluster("large", 64) + sized_cluster("small", 4) +
             ranked("by-size", 1, weight("ResourceAllocatableCPU", 10)) + ranked("restless", 1, weight("Steady", -10)));
  decide_and_store(hub, noon);
  EXPECT_THAT(chosen(decide_placements(hub, noon)[0]), ElementsAre("large"));
  hub.put(hub_of(ranked("by-size", 1, weight("ResourceAllocatableCPU", -9))).all(HubKind::Placement).front());
  const std::vector<SettledPlacement> settled = decide_placements(hub, noon);
  EXPECT_THAT(chosen(settled[0]), ElementsAre("small"));
  EXPECT_THAT(summary_of(settled[1].diagnostics), HasSubstr("these weights never settle"));
}

TEST(Placement, MisconfigurationIsAnErrorAtItsLineAndChoosesNothing) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"numberOfClusters: -1", "numberOfClusters cannot be negative"},
      {"predicates: [{requiredClusterSelector: {celSelector: {celExpressions: ['true']}}}]",
       "celSelector is not implemented"},
      {"predicate: []", "Placement \"web\" has no field spec.predicate"},
      {"prioritizerPolicy: {configurations: [{weight: 2}]}", "the prioritizer \"\" is not one of"},
      {"decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: '3'}}", "clustersPerDecisionGroup needs"},
  };
  for (const auto& [spec, message] : cases) {
    const HubObjects hub = hub_of(all_clusters_bound() + sized_cluster("oslo", 1) +
                                  document(HubKind::Placement, "web", "spec: {\n " + spec + "}"));
    const SettledPlacement settled = decide_placements(hub, noon).front();
    EXPECT_THAT(summary_of(settled.diagnostics), testing::StartsWith("5: " + message));
    EXPECT_THAT(chosen(settled), ElementsAre());
    EXPECT_EQ(condition_of(settled.placement, "PlacementMisconfigured")["status"], "True");
  }
}

TEST(Placement, WritesNoDecisionThatTheServerWouldRefuse) {
  const HubObjects hub = hub_of(all_clusters_bound() + sized_cluster("a", 1) + ranked(std::string(64, 'p'), 1, ""));
  const SettledPlacement settled = decide_placements(hub, noon).front();
  EXPECT_THAT(summary_of(settled.diagnostics), HasSubstr("must fit a label"));
  EXPECT_THAT(settled.decisions, ElementsAre());
}

TEST(Placement, ReadsTheOlderSpellingOfAPrioritizer) {
  const HubObjects hub = hub_of(all_clusters_bound() + sized_cluster("a", 4) + sized_cluster("b", 8) +
                                ranked("web", 1, "{name: ResourceAllocatableCPU}"));
  EXPECT_THAT(chosen(decide_placements(hub, noon).front()), ElementsAre("b"));
}

TEST(Placement, SaysWhenATolerationRunsOutAndWhatTheOutageTook) {
  const HubObjects hub =
      hub_of(all_clusters_bound() + unreachable_cluster("oslo") + unreachable_cluster("turin, labels: {old: 'yes'}") +
             document(HubKind::Placement, "web", R"(spec: {tolerations: [{operator: Exists, tolerationSeconds: 300}],
  predicates: [{requiredClusterSelector: {labelSelector: {matchExpressions: [{key: old, operator: DoesNotExist}]}}}]})"));
  const SettledPlacement before = decide_placements(hub, noon).front();
  EXPECT_THAT(chosen(before), ElementsAre("oslo"));
  EXPECT_THAT(before.lost_to_outage, ElementsAre());
  ASSERT_EQ(before.again, noon + 4min);

  const SettledPlacement after = decide_placements(hub, *before.again).front();
  EXPECT_THAT(chosen(after), ElementsAre());
  EXPECT_THAT(after.lost_to_outage, ElementsAre("oslo"));
  EXPECT_EQ(after.again, std::nullopt);
}

TEST(Placement, SaysWhenAScoreRunsOut) {
  const HubObjects hub =
      hub_of(all_clusters_bound() + sized_cluster("a", 1) + sized_cluster("b", 1) +
             document(HubKind::AddOnPlacementScore, "load, namespace: b",
                      "status: {scores: [{name: idle, value: 9}], validUntil: '2030-01-01T12:00:30Z'}") +
             ranked("web", 1, "{scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: idle}}}"));
  const SettledPlacement before = decide_placements(hub, noon).front();
  EXPECT_THAT(chosen(before), ElementsAre("b"));
  ASSERT_EQ(before.again, noon + 31s);
  EXPECT_THAT(chosen(decide_placements(hub, *before.again).front()), ElementsAre("a"));
}

}  // namespace
}  // namespace drover::fleet
