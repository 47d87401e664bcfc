#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "fleet/mock_server.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::ElementsAre;

constexpr std::string_view three_clusters =
    "{list: {elements: [{name: cluster01}, {name: cluster02}, {name: cluster03}]}}";
constexpr std::string_view canary_first =
    "strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: site, operator: In, values: "
    "[cluster01]}]}, {maxUpdate: 1}]}}";
constexpr std::string_view preserving = "syncPolicy: {preserveResourcesOnDeletion: true}";

/// The set "shop", which delivers the folder of that name. Its Applications have the label `site`.
std::string shop(std::string_view more, std::string_view annotations = "",
                 std::string_view generator = three_clusters) {
  std::string text = app_set("shop", generator, "shop");
  text =
      replace_all(text, "$NS}\nspec:\n", fmt::format("$NS, annotations: {{{}}}}}\nspec:\n  {}\n", annotations, more));
  return replace_all(text, "-{{name}}\"}", "-{{name}}\", labels: {site: \"{{name}}\"}}");
}

/// It gets no address, so its Application never becomes healthy.
constexpr const char* stuck_service =
    "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}\n---\n";

/// The server accepts it, and then its new Pod can never be made.
std::string doomed_deployment() {
  const std::string text =
      replace_all(deployment("web", 1, "2"), "replicas: 1", "replicas: 1\n  progressDeadlineSeconds: 1");
  return replace_all(text, "      containers:", "      priorityClassName: none\n      containers:");
}

class Sets : public FleetTest {
 protected:
  void store(const std::string& manifests) { hub.apply(fill(manifests)); }
  Value set() { return hub.get("ApplicationSet.argoproj.io", ns, "shop"); }
  [[nodiscard]] bool set_says(std::string_view type, std::string_view text) {
    return eventually([&] { return contains(condition_of(set(), type)["message"].text(), text); });
  }
  [[nodiscard]] bool rollout_says(std::string_view text) { return set_says("RolloutProgressing", text); }

  std::string version_on(Cluster& cluster) { return cluster.get("ConfigMap", ns, "a")["data"]["key"].string(); }
  std::string versions() { return fmt::format("{} {} {}", version_on(small), version_on(medium), version_on(large)); }
  [[nodiscard]] bool reaches(std::string_view wanted) {
    return eventually([&] { return versions() == wanted; });
  }
  void publish(std::string_view version, const std::string& more = "") {
    commit({{"shop/all.yaml", config_map("a", version) + more}});
  }
  [[nodiscard]] bool start(const std::string& manifests, const std::string& more = "") {
    serve();
    publish("v1", more);
    store(manifests);
    return reaches("v1 v1 v1") && rollout_says("every step has passed");
  }
  [[nodiscard]] bool is_healed(Cluster& cluster, std::string_view version) {
    cluster.kubectl({"patch", "configmap", "a", "-n", ns, "-p", R"({"data": {"key": "edited"}})"});
    return eventually([&] { return version_on(cluster) != "edited"; }) && version_on(cluster) == version;
  }
  /// The Applications that the controller has logged this about, in order.
  std::vector<std::string> logged(std::string_view verb) {
    std::vector<std::string> names;
    const std::string log = controller_log();
    for (std::string_view line : split(log, '\n')) {
      if (!contains(line, fmt::format(" {} Application ", verb))) continue;
      line.remove_prefix(line.find("shop-"));
      names.emplace_back(line.substr(0, line.find(' ')));
    }
    return names;
  }
};

TEST_F(Sets, ABadCommitStopsAtTheFirstStepAndTheRestIsHealedToWhatItHad) {
  ASSERT_TRUE(start(shop(canary_first), deployment("web", 1)));
  EXPECT_THAT(logged("releases"), ElementsAre("shop-cluster01", "shop-cluster02", "shop-cluster03"));

  // The canary is healthy when this commit arrives.
  publish("v2", doomed_deployment());
  ASSERT_TRUE(rollout_says("step 1 of 2 has failed: shop-cluster01: Deployment web is Degraded"));
  EXPECT_EQ(versions(), "v2 v1 v1");
  EXPECT_EQ(set()["status"]["health"]["status"], "Degraded");
  EXPECT_TRUE(eventually([&] { return application("shop-cluster02")["status"]["sync"]["status"] == "OutOfSync"; }));
  EXPECT_THAT(drover({"rollout", "status", "shop"}).output,
              testing::ContainsRegex("2 +shop-cluster03 +Waiting +it waits for its turn"));
  EXPECT_TRUE(is_healed(medium, "v1"));

  stop_serving();
  large.kubectl({"delete", "configmap", "a", "-n", ns});
  serve();
  EXPECT_TRUE(reaches("v2 v1 v1"));
  EXPECT_TRUE(is_healed(medium, "v1"));
  EXPECT_THAT(logged("releases"), ElementsAre());

  commit({{"shop/all.yaml", "not: [yaml"}});
  ASSERT_TRUE(rollout_says("all.yaml"));
  EXPECT_TRUE(is_healed(large, "v1"));

  publish("v3", deployment("web", 1, "3"));
  EXPECT_TRUE(reaches("v3 v3 v3") && rollout_says("every step has passed"));
  EXPECT_THAT(logged("releases"), ElementsAre("shop-cluster01", "shop-cluster02", "shop-cluster03"));
}

TEST_F(Sets, ARolloutIsPausedAbortedAndResumed) {
  ASSERT_TRUE(start(shop(canary_first)));
  EXPECT_TRUE(exits(drover({"rollout", "abort", "shop"}), 1));
  EXPECT_TRUE(exits(drover({"rollout", "pause", "shop"}), 0));
  publish("v2", stuck_service);
  ASSERT_TRUE(rollout_says("step 1 of 2 is paused"));
  EXPECT_EQ(versions(), "v1 v1 v1");

  EXPECT_TRUE(exits(drover({"rollout", "resume", "shop"}), 0));
  ASSERT_TRUE(reaches("v2 v1 v1") && rollout_says("Service door is Progressing"));
  EXPECT_TRUE(exits(drover({"rollout", "abort", "shop"}), 0));
  ASSERT_TRUE(reaches("v1 v1 v1") && rollout_says("was aborted"));
  EXPECT_TRUE(eventually([&] { return !small.has("Service", ns, "door"); }));
  EXPECT_EQ(parse_json(drover({"rollout", "status", "shop", "-o", "json"}).output)["reason"], "Aborted");

  EXPECT_TRUE(exits(drover({"rollout", "resume", "shop"}), 0));
  ASSERT_TRUE(reaches("v2 v1 v1"));
  // Content that follows an abort starts afresh.
  EXPECT_TRUE(exits(drover({"rollout", "abort", "shop"}), 0));
  publish("v3");
  EXPECT_TRUE(reaches("v3 v3 v3"));
}

TEST_F(Sets, ATemplateChangeGoesInStepsTooAndAPersonReleasesAManualStep) {
  serve();
  commit({{"shop/a.yaml", config_map("a", "v1")}, {"next/a.yaml", config_map("a", "v2")}});
  store(shop(""));
  ASSERT_TRUE(reaches("v1 v1 v1"));
  const std::string manual = shop(replace_all(canary_first, "maxUpdate: 1", "maxUpdate: 0"));
  store(manual);
  ASSERT_TRUE(rollout_says("every step has passed"));

  store(replace_all(manual, "path: \"shop\"", "path: next"));
  ASSERT_TRUE(rollout_says("step 2 of 2 has maxUpdate 0"));
  EXPECT_EQ(versions(), "v2 v1 v1");
  EXPECT_TRUE(is_healed(large, "v1"));
  const auto sync = [&](const std::string& fields) {
    hub.kubectl({"patch", "application", "shop-cluster03", "-n", ns, "--type=merge", "-p",
                 R"({"operation": {"sync": {)" + fields + "}}}"});
    return eventually([&] { return !application("shop-cluster03").contains("operation"); });
  };
  // These Applications follow `main`, which HEAD need not be.
  ASSERT_TRUE(sync(R"("revision": "HEAD")"));
  EXPECT_EQ(application("shop-cluster03")["status"]["operationState"]["phase"], "Failed");
  EXPECT_EQ(versions(), "v2 v1 v1");
  ASSERT_TRUE(sync(R"("revision": "main")"));
  EXPECT_EQ(versions(), "v2 v1 v2");

  store(replace_all(shop(""), "path: \"shop\"", "path: next"));
  EXPECT_TRUE(reaches("v2 v2 v2"));
  EXPECT_TRUE(eventually([&] { return annotations_of(application("shop-cluster02")).empty(); }));
}

TEST_F(Sets, DecisionGroupsSoakAndAStoppedClusterKeepsItsApplications) {
  const auto grouped = [](std::string_view annotations) {
    return bound_cluster_set() +
           replace_all(
               placed("shop", "decisionStrategy: {groupStrategy: {clustersPerDecisionGroup: 2}}"),
               "kind: ApplicationSet\nmetadata: {",
               fmt::format(
                   "kind: ApplicationSet\nmetadata: {{annotations: {{drover.io/rollout: decision-groups, {}}}, ",
                   annotations));
  };
  ASSERT_TRUE(start(grouped("")));
  store(grouped("drover.io/rollout-soak: 1h"));
  ASSERT_TRUE(rollout_says("it soaks until"));
  publish("v2");
  ASSERT_TRUE(reaches("v2 v2 v1") &&
              eventually([&] { return is_settled("shop-cluster01") && is_settled("shop-cluster02"); }));
  EXPECT_TRUE(rollout_says("step 1 of 2 has 0 of 2 done") && is_healed(large, "v1"));
  store(grouped("drover.io/rollout-soak: 1s"));
  ASSERT_TRUE(reaches("v2 v2 v2") && rollout_says("every step has passed"));

  const std::string uid(uid_of(medium.get("ConfigMap", ns, "a")));
  {
    const Outage outage(medium);
    ASSERT_TRUE(rollout_says("waits for a cluster that is offline: shop-cluster02"));
    publish("v3");
    ASSERT_TRUE(eventually([&] { return version_on(small) == "v3" && is_settled("shop-cluster01"); }));
    ASSERT_TRUE(rollout_says("waits for a cluster that is offline"));
    EXPECT_EQ(version_on(large), "v2");
    store(grouped("drover.io/rollout-offline: skip"));
    EXPECT_TRUE(eventually([&] { return version_on(large) == "v3"; }));
    EXPECT_FALSE(is_terminating(application("shop-cluster02")));
  }
  EXPECT_TRUE(reaches("v3 v3 v3"));
  EXPECT_EQ(uid_of(medium.get("ConfigMap", ns, "a")), uid);
}

TEST_F(Sets, ApplyHonoursTheSameSteps) {
  declare({{"set.yaml", shop(canary_first, "drover.io/rollout-soak: 1s")}});
  publish("v1", deployment("web", 1));
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_EQ(versions(), "v1 v1 v1");

  publish("v2", doomed_deployment());
  const Folder saved;
  const std::string file = saved.path() / "plan";
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", file}), 0));
  // The second run has nothing left to change in the first step, and must still not pass it.
  for (const Completed& done : {drover({"apply", file, "--yes"}), apply({"--approve"})}) {
    EXPECT_TRUE(exits(done, 1));
    EXPECT_THAT(done.errors, testing::ContainsRegex("step 1 of 2 has failed: .*web is Degraded.* 2 Applications left"));
    EXPECT_EQ(versions(), "v2 v1 v1");
  }

  publish("v3", deployment("web", 1, "3"));
  EXPECT_THAT(apply({"--cluster", "cluster03"}).errors,
              testing::HasSubstr("the run leaves out clusters of step 1 of 2"));
  EXPECT_EQ(versions(), "v2 v1 v1");
  EXPECT_TRUE(exits(apply({"--cluster", "cluster03", "--approve"}), 0));
  EXPECT_TRUE(exits(apply({"--cluster", "cluster01"}), 0));
  EXPECT_EQ(versions(), "v3 v1 v3");
  EXPECT_TRUE(exits(apply(), 0));
  EXPECT_EQ(versions(), "v3 v3 v3");

  publish("v4", stuck_service);
  EXPECT_THAT(apply({"--timeout", "1s"}).errors, testing::HasSubstr("not healthy within 1 s"));
  EXPECT_EQ(versions(), "v4 v3 v3");
}

TEST_F(Sets, ARenameDeletesNothingBeforeItsTurnAndAHeldChangeStopsAStep) {
  ASSERT_TRUE(start(shop(canary_first), config_map("old")));
  const auto renamed = [](std::string_view annotations) {
    return replace_all(shop(canary_first, annotations), "shop-{{name}}", "shop-new-{{name}}");
  };
  store(shop(canary_first, "drover.io/rollout-paused: 'true'"));
  publish("v2");
  ASSERT_TRUE(rollout_says("is paused"));
  store(renamed("drover.io/rollout-paused: 'true'"));
  ASSERT_TRUE(eventually([&] { return condition_of(application("shop-cluster03"), "ReleaseWarning").is_map(); }));
  EXPECT_TRUE(small.has("ConfigMap", ns, "old") && large.has("ConfigMap", ns, "old"));
  store(renamed(""));
  ASSERT_TRUE(reaches("v2 v2 v2") && eventually([&] { return !large.has("ConfigMap", ns, "old"); }));

  commit({{"shop/all.yaml", "# moved"}});
  ASSERT_TRUE(rollout_says("step 1 of 2 has failed") && rollout_says("drover approve shop-new-cluster01"));
  EXPECT_TRUE(exits(drover({"approve", "shop-new-cluster01"}), 0));
  EXPECT_TRUE(reaches(" v2 v2") && rollout_says("drover approve shop-new-cluster02"));
  EXPECT_TRUE(
      eventually([&] { return !annotations_of(application("shop-new-cluster01")).contains("drover.io/approved"); }));

  store(replace_all(replace_all(renamed(""), "values: [cluster01]", "values: [typo]"), ", {maxUpdate: 1}", ""));
  EXPECT_TRUE(rollout_says("No step selects 3 Applications, such as shop-new-cluster01, and step 1 is empty"));
}

TEST_F(Sets, ApplyDeletesNothingOfARenamedApplicationBeforeItsTurn) {
  declare({{"set.yaml", shop(canary_first)}});
  publish("v1", config_map("old"));
  ASSERT_TRUE(exits(apply(), 0));
  publish("v2", stuck_service);
  declare({{"set.yaml", replace_all(shop(canary_first), "shop-{{name}}", "shop-new-{{name}}")}});
  EXPECT_THAT(apply({"--timeout", "1s"}).errors, testing::HasSubstr("2 Applications left unchanged"));
  EXPECT_EQ(versions(), "v2 v1 v1");
  EXPECT_FALSE(small.has("ConfigMap", ns, "old"));
  EXPECT_TRUE(medium.has("ConfigMap", ns, "old") && large.has("ConfigMap", ns, "old"));
}

TEST_F(Sets, DeleteInReverseOrder) {
  ASSERT_TRUE(start(shop(replace_all(canary_first, "type:", "deletionOrder: Reverse, type:"))));
  medium.kubectl({"patch", "configmap", "a", "-n", ns, "-p", R"({"metadata": {"finalizers": ["example.test/wait"]}})"});
  hub.kubectl({"delete", "applicationset", "shop", "-n", ns, "--wait=false"});
  ASSERT_TRUE(eventually([&] { return application("shop-cluster03").is_null(); }));
  EXPECT_FALSE(is_terminating(application("shop-cluster01")));
  medium.kubectl({"patch", "configmap", "a", "-n", ns, "--type=merge", "-p", R"({"metadata": {"finalizers": null}})"});
  EXPECT_TRUE(eventually([&] { return set().is_null(); }));
  EXPECT_EQ(versions(), "  ");
}

TEST_F(Sets, ApplyRemovesInReverseOrderToo) {
  const std::string reverse = replace_all(canary_first, "type:", "deletionOrder: Reverse, type:");
  const auto keep = [&](std::string_view elements) {
    declare({{"set.yaml", shop(reverse, "", fmt::format("{{list: {{elements: [{}]}}}}", elements))},
             {"clusters.yaml",
              R"({apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: cluster01}}
--- {apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: cluster02}})"}});
  };
  publish("v1");
  keep("{name: cluster01}, {name: cluster02}");
  ASSERT_TRUE(exits(apply(), 0));
  keep("");
  medium.kubectl({"patch", "configmap", "a", "-n", ns, "-p", R"({"metadata": {"finalizers": ["example.test/wait"]}})"});
  const Folder saved;
  const std::string file = saved.path() / "plan";
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", file}), 0));
  EXPECT_THAT(apply().errors, testing::HasSubstr("2 changes held"));
  for (const Completed& done :
       {drover({"apply", file, "--yes", "--approve", "--timeout", "1s"}), apply({"--approve", "--timeout", "1s"})}) {
    EXPECT_THAT(done.errors, testing::HasSubstr("a later step is not gone. 1 Application left unchanged"));
    EXPECT_EQ(versions(), "v1 v1 ");
  }
  medium.kubectl({"patch", "configmap", "a", "-n", ns, "--type=merge", "-p", R"({"metadata": {"finalizers": null}})"});
  EXPECT_TRUE(exits(apply({"--approve"}), 0));
  EXPECT_EQ(versions(), "  ");

  keep("{name: cluster01}");
  ASSERT_TRUE(exits(apply(), 0));
  declare({{"set.yaml", shop(preserving, "", "{list: {elements: []}}")}});
  EXPECT_TRUE(exits(apply(), 0));
  EXPECT_EQ(versions(), "v1  ");
}

TEST_F(Sets, PreserveObjectsFromTheVeryChangeThatAsksForIt) {
  ASSERT_TRUE(start(shop(canary_first)));
  store(shop(preserving, "", "{list: {elements: [{name: cluster01}]}}"));
  ASSERT_TRUE(
      eventually([&] { return application("shop-cluster02").is_null() && application("shop-cluster03").is_null(); }));
  EXPECT_EQ(versions(), "v1 v1 v1");
}

TEST_F(Sets, AGeneratorThatFailsOrTurnsEmptyDeletesNothingUntilApproved) {
  MockServer plugin;
  const auto answer = [&](int status, const std::string& names) {
    Value body;
    body.edit("output").set("parameters", Value::list());
    for (const char name : names)
      body.edit("output").edit("parameters").push_back(Value::map({{"name", std::string(2, name)}}));
    plugin.answer([=](const MockServer::Request&) { return net::Response{status, {}, to_json(body)}; });
    hub.kubectl({"annotate", "--overwrite", "applicationset", "shop", "-n", ns,
                 "argocd.argoproj.io/application-set-refresh=true"});
  };
  const auto count = [&] {
    return split(hub.kubectl({"get", "applications", "-n", ns, "-o", "name"}), '\n').size() - 1;
  };
  serve();
  Files files;
  for (const std::string name : {"aa", "bb", "cc", "dd", "ee", "ff"}) files[name + "/a.yaml"] = config_map(name);
  commit(files);
  store(fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: plugin, namespace: $NS}}, "
                    "data: {{baseUrl: '{}', token: '$tokens:plugin'}}}}\n---\n",
                    plugin.url()) +
        app_set("shop", "{plugin: {configMapRef: {name: plugin}}}", "{{name}}", "cluster01"));
  ASSERT_TRUE(set_says("ErrorOccurred", "spec.generators[0].plugin: there is no Secret \"tokens\""));
  answer(200, "abcdef");
  hub.kubectl({"create", "secret", "generic", "tokens", "-n", ns, "--from-literal=plugin=hush"});
  ASSERT_TRUE(eventually([&] { return set()["status"]["resourcesCount"] == 6 && is_settled("shop-aa"); }));

  answer(503, "");
  ASSERT_TRUE(set_says("ErrorOccurred", "answered 503"));
  EXPECT_EQ(count(), 6);
  answer(200, "abc");
  ASSERT_TRUE(eventually([&] { return count() == 3; }));

  // Three more are too many only together with those, which a restart must not forget.
  stop_serving();
  answer(200, "");
  serve();
  ASSERT_TRUE(set_says("HeldWarning", "3 of 3 stay"));
  answer(503, "");
  ASSERT_TRUE(set_says("ErrorOccurred", "answered 503"));
  EXPECT_EQ(condition_of(set(), "HeldWarning")["status"], "True");
  answer(200, "");
  ASSERT_TRUE(set_says("ErrorOccurred", "none"));
  EXPECT_EQ(count(), 3);
  EXPECT_TRUE(small.has("ConfigMap", ns, "aa"));

  // An approval that found nothing to release is not kept for the next time.
  answer(503, "");
  ASSERT_TRUE(set_says("ErrorOccurred", "answered 503"));
  EXPECT_TRUE(exits(drover({"approve", "shop"}), 0));
  answer(200, "abc");
  ASSERT_TRUE(eventually([&] { return !annotations_of(set()).contains("drover.io/approved"); }));
  ASSERT_TRUE(eventually([&] { return condition_of(set(), "HeldWarning").is_null(); }));
  answer(200, "");
  ASSERT_TRUE(set_says("HeldWarning", "the set generates no Application, so 3 of 3 stay"));
  EXPECT_TRUE(exits(drover({"approve", "shop"}), 0));
  EXPECT_TRUE(eventually([&] { return count() == 0 && !small.has("ConfigMap", ns, "aa"); }));
}

TEST_F(Sets, FollowAnyDecisionResourceAndKeepIgnoredFields) {
  serve();
  publish("v1");
  store(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ducks.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Duck, plural: ducks}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: ducks, namespace: $NS}, data: {apiVersion: $NS.example.test/v1, kind: ducks, matchKey: site}}
)");
  hub.kubectl({"wait", "--for=condition=Established", fill("crd/ducks.$NS.example.test")});
  const auto decide = [&](std::string_view site) {
    store(
        fmt::format("{{apiVersion: $NS.example.test/v1, kind: Duck, metadata: {{name: pond, namespace: $NS}}, "
                    "status: {{clusters: [{{site: {}}}]}}}}",
                    site));
  };
  const std::string text =
      shop("ignoreApplicationDifferences: [{jsonPointers: [/spec/syncPolicy]}]\n  preservedFields: {labels: [team]}",
           "", "{clusterDecisionResource: {configMapRef: ducks, name: pond}}");
  store(text);
  ASSERT_TRUE(set_says("ErrorOccurred", "this matches none of the ducks"));
  decide("cluster01");
  ASSERT_TRUE(reaches("v1  "));
  declare({{"set.yaml", text}});
  EXPECT_TRUE(exits(plan(), 0));
  decide("cluster02");
  ASSERT_TRUE(reaches(" v1 "));

  hub.kubectl({"patch", "application", "shop-cluster02", "-n", ns, "--type=merge", "-p",
               R"({"metadata": {"labels": {"team": "a", "stray": "b"}}, "spec": {"syncPolicy": null, "info": []}})"});
  ASSERT_TRUE(eventually([&] { return !application("shop-cluster02")["spec"].contains("info"); }));
  EXPECT_EQ(labels_of(application("shop-cluster02")), yaml("{site: cluster02, team: a}"));
  EXPECT_FALSE(application("shop-cluster02")["spec"].contains("syncPolicy"));
}

TEST_F(Sets, AGitGeneratorMayAskSoonerThanThePoll) {
  serve({"--poll", "1h"});
  commit({{"aa/a.yaml", config_map("aa")}});
  const std::string generator =
      R"({git: {repoURL: "$REPO", revision: main, directories: [{path: "*"}], requeueAfterSeconds: 1}})";
  store(replace_all(app_set("shop", generator, "{{path}}", "cluster01"), "{{name}}", "{{path}}"));
  ASSERT_TRUE(eventually([&] { return is_settled("shop-aa"); }));
  commit({{"bb/a.yaml", config_map("bb")}});
  EXPECT_TRUE(eventually([&] { return is_settled("shop-bb"); }));
}

TEST_F(Sets, WhatAnOutageKeptGoesWhenOnlyTheClustersStatusSaysThatItIsOver) {
  serve();
  store(
      "{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: far, labels: {tier: "
      "far}}, "
      "spec: {hubAcceptsClient: true}}\n---\n" +
      shop("", "", "{clusters: {selector: {matchLabels: {tier: far}}}}"));
  const auto report_available = [&](std::string_view status) {
    const std::string patch =
        R"({"status": {"conditions": [{"type": "ManagedClusterConditionAvailable", "status": "$IS",
      "reason": "Probed", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}})";
    hub.kubectl({"patch", "managedcluster", "far", "--subresource=status", "--type=merge", "-p",
                 replace_all(patch, "$IS", status)});
  };
  ASSERT_TRUE(eventually([&] { return application("shop-far").is_map(); }));
  report_available("Unknown");
  hub.kubectl({"label", "managedcluster", "far", "tier-"});
  ASSERT_TRUE(set_says("ResourcesUpToDate", "1 kept through an outage"));
  report_available("True");
  EXPECT_TRUE(eventually([&] { return application("shop-far").is_null(); }));
}

TEST_F(Sets, TwoThatYieldOneNameLeaveItToItsOwner) {
  serve();
  publish("v1");
  store(replace_all(shop(""), "{name: shop,", "{name: first,"));
  ASSERT_TRUE(reaches("v1 v1 v1"));
  store(shop(""));
  ASSERT_TRUE(
      set_says("ErrorOccurred", R"(the ApplicationSet "first" also generates the Application "shop-cluster01")"));
  EXPECT_EQ(application("shop-cluster01")["metadata"]["ownerReferences"].items()[0]["name"], "first");
  EXPECT_EQ(versions(), "v1 v1 v1");
}

}  // namespace
}  // namespace drover::test
