#include "fleet/placement/placement.hpp"

#include <rapidcheck.h>

#include "fleet/hub_fixtures.hpp"
#include "fleet/placement/board.hpp"
#include "fleet/placement/explain.hpp"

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

/// Stores the result, as the controller does. Answers the Placements and their decisions.
std::vector<Value> store(HubObjects& hub, const std::vector<SettledPlacement>& placements) {
  std::vector<Value> written;
  for (const SettledPlacement& settled : placements) {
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

std::vector<Value> decide_and_store(HubObjects& hub, Time now) {
  return store(hub, decide_placements(hub, now));
}

void put(HubObjects& hub, const std::string& text) {
  for (const Value& object : test::manifests(text)) hub.put(with_default_namespace(object, "argocd"));
}

std::string labelled(const std::string& name, const std::string& labels, const std::string& rest = "") {
  return document(HubKind::ManagedCluster, fmt::format("{}, labels: {{{}}}", name, labels), rest);
}

std::string selecting(const std::string& name, const std::string& selector, const std::string& more = "") {
  return document(HubKind::Placement, name,
                  fmt::format("spec: {{predicates: [{{requiredClusterSelector: {{{}}}}}], {}}}", selector, more));
}

std::string with_labels(const std::string& labels) {
  return fmt::format("labelSelector: {{matchLabels: {{{}}}}}", labels);
}

std::string with_cel(const std::string& expression) {
  return fmt::format("celSelector: {{celExpressions: ['{}']}}", expression);
}

int between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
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
  EXPECT_EQ(count, 45);
}

TEST(Placement, RestsWhateverTheWeights) {
  EXPECT_TRUE(rc::check([] {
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
      {"predicates: [{requiredClusterSelector: {celSelector: {celExpressions: ['true', 'url(1)']}}}]",
       "in the CEL expression, at character 1: url is not implemented (in spec.predicates[0])"},
      {"tolerations: [{operator: Exists}, {value: a}]",
       "a toleration with no key needs the operator Exists (in spec.tolerations[1])"},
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

TEST(Placement, WarnsWhereAndWhyItSelectsNothing) {
  const std::string clusters = labelled("oslo", "env: dev, size: s") + labelled("turin", "env: prod, size: s");
  const std::string tainted = labelled("oslo", "", "spec: {taints: [{key: full, effect: NoSelect}]}");
  const std::vector<std::array<std::string, 3>> cases{
      {all_clusters_bound() + clusters + selecting("web", with_labels("env: prod,\n size: l")), "empty-placement",
       "6: Placement \"web\" selects nothing: no cluster also meets label size=l (on turin, it is \"s\")\n"},
      {all_clusters_bound() + clusters + selecting("web", with_cel("managedCluster.metadata.labels.zone == \"a\"")),
       "empty-placement", "(on oslo, there is no key \"zone\")"},
      {all_clusters_bound() + tainted + selecting("web", ""), "empty-placement", "a taint that it does not tolerate"},
      {all_clusters_bound() + clusters + selecting("web", "", "clusterSets: [all,\n edge]"), "unbound-set",
       "6: the set \"edge\" is not bound to the namespace argocd\n"},
      {clusters + selecting("web", ""), "unbound-set", "3: Placement \"web\" selects nothing: no set is bound"},
      {all_clusters_bound() + selecting("web", with_labels("env: prod")), "", ""},
      {all_clusters_bound() + clusters + selecting("web", "", "numberOfClusters: 0"), "", ""},
  };
  for (const auto& [text, rule, message] : cases) {
    const Diagnostics diagnostics = decide_placements(hub_of(text), noon).front().diagnostics;
    ASSERT_EQ(diagnostics.size(), rule.empty() ? 0 : 1) << text;
    EXPECT_THAT(summary_of(diagnostics), HasSubstr(message));
    for (const Diagnostic& warning : diagnostics) EXPECT_EQ(warning.rule, rule);
  }
}

TEST(Placement, AnOutageIsNoReasonToGiveUpAClusterHoweverItIsLeftOut) {
  const std::string unknown = "status: {conditions: [{type: ManagedClusterConditionAvailable, status: Unknown}]}";
  const std::string closed = R"(spec: {taints: [{key: closed, effect: NoSelectIfNew},
      {key: cluster.open-cluster-management.io/unreachable, effect: NoSelect}]})";
  const std::string only_well = with_cel(R"(managedCluster.status.conditions.exists(c, c.status == "True"))");
  for (const auto& [cluster, selector] : {std::pair(unknown, only_well), std::pair(closed, std::string())}) {
    const HubObjects hub = hub_of(all_clusters_bound() + labelled("oslo", "", cluster) + selecting("web", selector));
    const SettledPlacement settled = decide_placements(hub, noon).front();
    EXPECT_THAT(chosen(settled), ElementsAre());
    EXPECT_THAT(settled.lost_to_outage, ElementsAre("oslo"));
  }
}

TEST(Placement, AnExpressionThatCostsTooMuchMakesItUnknownUntilTheClusterChanges) {
  const std::string cubed = R"(managedCluster.metadata.labels.all(k, [managedCluster.metadata.labels[k].split("")]
      .all(s, s.all(a, s.all(b, s.all(c, true))))))";
  HubObjects hub = hub_of(all_clusters_bound() + labelled("oslo", "id: a") + selecting("web", with_cel(cubed)));
  placement::Board board;
  EXPECT_THAT(chosen(board.decide(hub, noon).front()), ElementsAre("oslo"));
  put(hub, labelled("turin", "id: " + std::string(60, 'a')));
  EXPECT_THAT(describe_errors(board.decide(hub, noon).front().diagnostics), HasSubstr("steps on the cluster turin"));
  put(hub, labelled("turin", "id: b"));
  EXPECT_THAT(chosen(board.decide(hub, noon).front()), ElementsAre("oslo", "turin"));
}

TEST(Board, GoesBackToItsClustersAfterAMisconfigurationOrAnOutageEvenAcrossARestart) {
  const auto closed = [](const std::string& more) {
    return labelled("oslo", "", fmt::format("spec: {{taints: [{{key: closed, effect: NoSelectIfNew}}, {}]}}", more));
  };
  const std::string outage = "{key: cluster.open-cluster-management.io/unreachable, effect: NoSelect}";
  const std::vector<Strings> stories{{labelled("bergen", ""), ranked("web", -1, ""), ranked("web", 1, "")},
                                     {closed(""), ranked("web", -1, ""), ranked("web", 1, "")},
                                     {closed(""), closed(outage), closed("")}};
  for (const Strings& story : stories) {
    for (const bool restarts : {false, true}) {
      HubObjects hub = hub_of(all_clusters_bound() + labelled("oslo", "") + ranked("web", 1, ""));
      placement::Board board;
      store(hub, board.decide(hub, noon));
      std::vector<Strings> choices;
      for (const std::string& change : story) {
        put(hub, change);
        if (restarts) board = placement::Board();
        store(hub, board.decide(hub, noon));
        choices.push_back(chosen(board.decide(hub, noon).front()));
      }
      EXPECT_THAT(choices, ElementsAre(Strings{"oslo"}, Strings{}, Strings{"oslo"})) << story[1];
      EXPECT_TRUE(annotations_of(hub.all(HubKind::PlacementDecision).front()).empty());
    }
  }
}

TEST(Board, KeepsAClusterThatAnotherSchedulerLeavesOutInAnOutage) {
  const HubObjects hub = hub_of(
      unreachable_cluster("oslo") + labelled("turin", "") +
      selecting("web, annotations: {cluster.open-cluster-management.io/experimental-scheduling-disable: 'true'}", ""));
  EXPECT_THAT(decide_placements(hub, noon).front().lost_to_outage, ElementsAre("oslo"));
}

TEST(Board, RecomputesOnlyThePlacementsThatAChangeCanAffect) {
  const std::string by_cpu = "numberOfClusters: 1, prioritizerPolicy: {mode: Exact, configurations: [" +
                             weight("ResourceAllocatableCPU", 1) + "]}";
  HubObjects hub = hub_of(all_clusters_bound() + labelled("a", "env: dev") + labelled("b", "env: prod") +
                          labelled("c", "env: stage") + selecting("all", "") + selecting("largest", "", by_cpu) +
                          selecting("balanced", "", "numberOfClusters: 1") + selecting("dev", with_labels("env: dev")) +
                          selecting("prod", with_cel(R"(managedCluster.metadata.labels.env == "prod")")) +
                          selecting("stage", with_labels("env: stage")));
  placement::Board board;
  const auto recomputed_after = [&](const std::string& change) {
    put(hub, change);
    store(hub, board.decide(hub, noon));
    return board.recomputed();
  };
  EXPECT_EQ(recomputed_after("").size(), 6);
  EXPECT_THAT(recomputed_after(""), ElementsAre());
  EXPECT_THAT(recomputed_after(labelled("a", "env: dev, owner: kim")), ElementsAre());
  EXPECT_THAT(recomputed_after(labelled("a", "env: prod")),
              ElementsAre("argocd/balanced", "argocd/dev", "argocd/prod"));
  EXPECT_THAT(recomputed_after(labelled("c", "env: stage", "status: {allocatable: {cpu: 2}, capacity: {cpu: 2}}")),
              ElementsAre("argocd/balanced", "argocd/largest"));
}

std::string any_change() {
  const std::string cluster = fmt::format("c{}", between(0, 5));
  const std::string name = fmt::format("p{}", between(0, 3));
  const std::string zone = fmt::format("zone: z{}", between(0, 2));
  const Strings taints{"", "", "{key: a, effect: NoSelectIfNew}",
                       "{key: cluster.open-cluster-management.io/unreachable, effect: NoSelect}",
                       "{key: b, effect: NoSelect, timeAdded: '2030-01-01T12:00:00Z'}"};
  const Strings selectors{"", with_labels(zone), with_cel(R"(managedCluster.scores("load")[0].value > 1)")};
  const std::string add_on = "{scoreCoordinate: {type: AddOn, addOn: {resourceName: load, scoreName: idle}}}";
  const Strings specs{
      "tolerations: [{key: b, operator: Exists, tolerationSeconds: 10}]",
      fmt::format("numberOfClusters: {}", between(-1, 3)),
      fmt::format("numberOfClusters: 2, prioritizerPolicy: {{mode: {}, configurations: [{}{}]}}",
                  between(0, 1) == 0 ? "Exact" : "Additive", weight("ResourceAllocatableCPU", between(0, 3)), add_on),
      fmt::format(
          "decisionStrategy: {{groupStrategy: {{decisionGroups: [{{groupName: g, groupClusterSelector: {{{}}}}}]}}}}",
          with_labels(zone))};
  const Strings changes{
      labelled(cluster, zone,
               fmt::format("spec: {{taints: [{0}]}}, status: {{allocatable: {{cpu: {1}}}, capacity: {{cpu: {1}}}}}",
                           taints[between(0, 4)], between(1, 2))),
      labelled(cluster, zone),
      document(HubKind::ManagedCluster, cluster + ", deletionTimestamp: '2030-01-01T12:00:00Z'"),
      document(HubKind::AddOnPlacementScore, "load, namespace: " + cluster,
               fmt::format("status: {{scores: [{{name: idle, value: {}}}], validUntil: '2030-01-01T12:00:20Z'}}",
                           between(0, 3))),
      selecting(name, selectors[between(0, 2)], specs[between(0, 3)])};
  return changes[between(0, 4)];
}

TEST(Board, AlwaysAgreesWithDecidingFromScratch) {
  const auto essence = [](const std::vector<SettledPlacement>& placements) {
    std::vector<Value> values;
    for (const SettledPlacement& one : placements) {
      Value status = one.placement["status"];
      for (Value& condition : status.edit("conditions").edit_items()) condition.erase("lastTransitionTime");
      values.push_back(Value::list({status, to_list(chosen(one)), to_list(one.lost_to_outage)}));
    }
    return values;
  };
  EXPECT_TRUE(rc::check([&] {
    HubObjects hub = hub_of(all_clusters_bound());
    placement::Board board;
    for (Time now = noon; now < noon + 40s; now += 1s) {
      put(hub, any_change());
      const std::vector<SettledPlacement> settled = board.decide(hub, now);
      RC_ASSERT(essence(settled) == essence(decide_placements(hub, now)));
      store(hub, settled);
    }
  }));
}

TEST(Board, ReadsOcmsDecisionsOnlyOnceTheyAreWhole) {
  std::string text =
      all_clusters_bound() + selecting("web", "", "numberOfClusters: 101, prioritizerPolicy: {mode: Exact}");
  for (int i = 100; i < 201; ++i) text += labelled(fmt::format("c{}", i), "");
  HubObjects hub = hub_of(text);
  const SettledPlacement first = decide_placements(hub, noon).front();
  placement::Board board(placement::Decider::Ocm);
  EXPECT_THAT(board.decide(hub, noon).front().decisions, ElementsAre());
  hub.put(first.decisions[0]);
  EXPECT_THAT(chosen(board.decide(hub, noon).front()), ElementsAre());
  EXPECT_TRUE(has_errors(placement::Board(placement::Decider::Ocm).decide(hub, noon).front().diagnostics));
  store(hub, {first});
  EXPECT_EQ(board.decide(hub, noon).front().decisions, first.decisions);

  // The newcomer pushes c199 into the second decision, and c200 out.
  put(hub, labelled("a", ""));
  const SettledPlacement second = decide_placements(hub, noon).front();
  hub.put(second.decisions[0]);
  EXPECT_EQ(board.decide(hub, noon).front().decisions, first.decisions);
  store(hub, {second});
  const std::optional<Time> again = board.decide(hub, noon).front().again;
  ASSERT_EQ(again, noon + 10s);
  EXPECT_EQ(board.decide(hub, *again).front().decisions, second.decisions);
}

TEST(Board, KeepsAClusterThatOcmHasYetToChooseAgain) {
  HubObjects hub = hub_of(all_clusters_bound() + unreachable_cluster("oslo") + selecting("web", ""));
  decide_and_store(hub, noon);
  put(hub, labelled("oslo", ""));
  const SettledPlacement settled = placement::Board(placement::Decider::Ocm).decide(hub, noon).front();
  EXPECT_THAT(chosen(settled), ElementsAre());
  EXPECT_THAT(settled.lost_to_outage, ElementsAre("oslo"));
}

TEST(Explain, GivesEachClusterItsReason) {
  const auto sized = [](int cpu) {
    return fmt::format("status: {{allocatable: {{cpu: {0}}}, capacity: {{cpu: {0}}}}}", cpu);
  };
  const std::string member = "cluster.open-cluster-management.io/clusterset: shops, env: ";
  const HubObjects hub =
      hub_of(document(HubKind::ManagedClusterSet, "shops") + document(HubKind::ManagedClusterSet, "labs") +
             document(HubKind::ManagedClusterSetBinding, "shops", "spec: {clusterSet: shops}") +
             labelled("a", "cluster.open-cluster-management.io/clusterset: labs") + labelled("b", member + "dev") +
             labelled("c", member + "prod", "spec: {taints: [{key: full, effect: NoSelect}]}") +
             labelled("d", member + "prod", sized(2)) + labelled("e", member + "prod", sized(8)) +
             selecting("web", with_labels("\n env: prod"),
                       "\n numberOfClusters: 1, prioritizerPolicy: {configurations: [" +
                           weight("ResourceAllocatableCPU", 3) + "]}"));
  const PlacementExplanation explanation = explain_placement(hub, "argocd", "web", noon);
  Strings lines;
  for (const ClusterVerdict& one : explanation.clusters) {
    lines.push_back(fmt::format("{} {} {}: {}", one.cluster, one.chosen(), locate(one.position).line, one.summary));
  }
  EXPECT_THAT(lines, ElementsAre("a false 9: its set labs is not bound to the namespace argocd",
                                 "b false 10: it does not meet label env=prod: it is \"dev\"",
                                 "c false 9: its taint full is not tolerated",
                                 "d false 11: it ranks 2 of 2 with a score of -200, and numberOfClusters is 1",
                                 "e true 11: it ranks 1 of 2 with a score of 400, and numberOfClusters is 1"));
  EXPECT_THAT(explanation.clusters.back().scores,
              ElementsAre(testing::FieldsAre("Steady", 0, 1), testing::FieldsAre("Balance", 100, 1),
                          testing::FieldsAre("ResourceAllocatableCPU", 100, 3)));
}

TEST(Explain, AgreesWithTheDecisionsOfEveryRecordedCase) {
  for (const auto& folder : std::filesystem::directory_iterator(cases_folder() / "placement")) {
    const HubObjects hub = hub_of(read_file(folder.path() / "input.yaml"));
    for (const SettledPlacement& settled : decide_placements(hub, noon)) {
      if (has_errors(settled.diagnostics)) continue;
      SCOPED_TRACE(folder.path() / name_of(settled.placement));
      const auto explanation =
          explain_placement(hub, namespace_of(settled.placement), name_of(settled.placement), noon);
      Strings names;
      for (const ClusterVerdict& one : explanation.clusters) {
        if (one.chosen()) names.push_back(one.cluster);
        EXPECT_TRUE(!one.rank || one.chosen() == (one.rank <= explanation.wanted)) << one.cluster;
      }
      EXPECT_THAT(names, testing::UnorderedElementsAreArray(chosen(settled)));
    }
  }
}

}  // namespace
}  // namespace drover::fleet
