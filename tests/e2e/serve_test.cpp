#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

/// A set with an Application for each folder under apps/.
std::string directories(std::string_view name) {
  const std::string generator = R"({git: {repoURL: "$REPO", revision: main, directories: [{path: "apps/*"}]}})";
  return replace_all(app_set(name, generator, "{{path}}", "cluster01"), "{{name}}", "{{path.basename}}");
}

class Serve : public FleetTest {
 protected:
  Serve() { serve(); }

  void store(const std::string& manifests) { hub.apply(fill(manifests)); }
  /// Commits the folder "shop", and waits until the small cluster runs it.
  [[nodiscard]] bool deliver(const Files& files, std::string_view policy = automatic) {
    const std::string revision = commit(files);
    if (application("shop").is_null()) store(app("shop", "shop", "cluster01", policy));
    return eventually(
        [&] { return application("shop")["status"]["sync"]["revision"] == revision && is_settled("shop"); });
  }
  Value web() { return small.get("Deployment.apps", ns, "web"); }
  Value value_of(std::string_view name) { return small.get("ConfigMap", ns, name)["data"]["key"]; }
  std::string set_condition(std::string_view name, std::string_view type) {
    const Value condition = condition_of(hub.get("ApplicationSet.argoproj.io", ns, name), type);
    return condition["status"] == "True" ? condition["message"].string() : "";
  }
};

TEST_F(Serve, ReportsStatusAsArgoCdDoes) {
  ASSERT_TRUE(deliver({{"shop/all.yaml", deployment("web", 2) + config_map("a")}}));
  const Value status = application("shop")["status"];
  const std::string revision = repository.git({"rev-parse", "HEAD"});
  EXPECT_EQ(status["resources"], yaml(fill(R"(
- {kind: ConfigMap, version: v1, namespace: $NS, name: a, status: Synced}
- {kind: Deployment, group: apps, version: v1, namespace: $NS, name: web, status: Synced, health: {status: Healthy}})")));
  EXPECT_EQ(status["operationState"]["phase"], "Succeeded");
  EXPECT_EQ(status["operationState"]["syncResult"]["revision"], revision);
  EXPECT_EQ(status["history"].items().back()["revision"], revision);
  EXPECT_EQ(status["summary"]["images"], yaml("[registry.example.test/web:1]"));
  EXPECT_EQ(status["sourceType"], "Directory");
  EXPECT_THAT(hub.kubectl({"get", "applications", "-n", ns}),
              testing::ContainsRegex("NAME +SYNC STATUS +HEALTH STATUS\nshop +Synced +Healthy"));
}

TEST_F(Serve, ALabelBringsAnApplicationAndItsRemovalTakesItAway) {
  commit({{"preview/web.yaml", deployment("web", 1)}});
  store(bound_cluster_set() +
        placed("preview",
               "predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {environment: development}}}}]"));
  hub.kubectl({"label", "managedcluster", "cluster02", "environment=development"});
  ASSERT_TRUE(eventually([&] { return is_settled("preview-cluster02"); }));
  EXPECT_TRUE(medium.has("Deployment.apps", ns, "web"));
  EXPECT_FALSE(small.has("Deployment.apps", ns, "web"));
  EXPECT_EQ(
      hub.get("PlacementDecision.cluster.open-cluster-management.io", ns, "preview-decision-1")["status"]["decisions"],
      yaml("[{clusterName: cluster02, reason: ''}]"));

  hub.kubectl({"label", "managedcluster", "cluster02", "environment-"});
  ASSERT_TRUE(eventually([&] { return application("preview-cluster02").is_null(); }));
  EXPECT_FALSE(medium.has("Deployment.apps", ns, "web"));
}

TEST_F(Serve, MovesFromTheLargestClusterToTheSmallest) {
  commit({{"big/all.yaml", own_namespace() + deployment("web", 1)}});
  store(bound_cluster_set() + placed("big", by_size(10)));
  ASSERT_TRUE(eventually([&] { return is_settled("big-cluster03"); }));
  store(placed("big", by_size(-9)));
  ASSERT_TRUE(eventually([&] { return is_settled("big-cluster01") && application("big-cluster03").is_null(); }));
  EXPECT_FALSE(large.has("Namespace", "", ns));
}

TEST_F(Serve, HealsDriftWithinAFewRoundTrips) {
  ASSERT_TRUE(deliver({{"shop/all.yaml", deployment("web", 2) + config_map("a")}}));
  const size_t before = small.requests().size();
  small.kubectl({"scale", "-n", ns, "deployment/web", "--replicas=0"});
  ASSERT_TRUE(eventually([&] { return web()["spec"]["replicas"] == 2 && !small.writes(before).empty(); }));
  std::vector<std::string> round_trips;
  const std::vector<Value> requests = small.requests();
  for (const Value& request : std::span(requests).subspan(before)) {
    const std::string path = request["requestURI"].string();
    // The cluster is asked how it is at times of its own.
    const auto asks = [&](const char* part) { return contains(path, part); };
    const bool is_checkup = std::ranges::any_of(std::array{"/version", "/readyz", "/clusterclaims", "/nodes"}, asks);
    if (request["user"]["username"] != "drover" || is_checkup) continue;
    round_trips.push_back(path);
    if (request["verb"] == "patch" && !contains(path, "dryRun")) break;
  }
  EXPECT_THAT(round_trips, testing::SizeIs(testing::Le(10)));

  small.kubectl({"delete", "-n", ns, "configmap", "a"});
  EXPECT_TRUE(eventually([&] { return small.has("ConfigMap", ns, "a"); }));
  const Value original = small.get("ConfigMap", ns, "a");
  small.kubectl({"label", "-n", ns, "configmap", "a", "drover.io/managed-"});
  EXPECT_TRUE(eventually([&] { return labels_of(small.get("ConfigMap", ns, "a")) == labels_of(original); }));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "a")), uid_of(original));
  EXPECT_EQ(application("shop")["status"]["history"].size(), 1);
}

TEST_F(Serve, RollsOutCommitsAndPrunesRemovedFiles) {
  const std::string kustomization =
      "resources: [web.yaml, a.yaml]\nimages: [{name: registry.example.test/web, newTag: '2'}]";
  ASSERT_TRUE(deliver(
      {{"shop/web.yaml", deployment("web", 1)}, {"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b")}}));
  ASSERT_TRUE(deliver({{"shop/web.yaml", deployment("web", 3)}, {"shop/b.yaml", ""}}));
  EXPECT_EQ(web()["status"]["availableReplicas"], 3);
  EXPECT_FALSE(small.has("ConfigMap", ns, "b"));
  ASSERT_TRUE(deliver({{"shop/kustomization.yaml", kustomization}}));
  EXPECT_EQ(web()["spec"]["template"]["spec"]["containers"].items()[0]["image"], "registry.example.test/web:2");
  EXPECT_EQ(web()["status"]["updatedReplicas"], 3);
}

TEST_F(Serve, WithoutSelfHealOrPruneItOnlyReports) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b")}},
                      "automated: {}, syncOptions: [CreateNamespace=true]"));
  small.kubectl({"patch", "-n", ns, "configmap", "a", "-p", R"({"data": {"key": "by hand"}})"});
  ASSERT_TRUE(eventually([&] { return !is_synced("shop"); }));
  EXPECT_EQ(value_of("a"), "by hand");

  commit({{"shop/b.yaml", ""}, {"shop/c.yaml", config_map("c")}});
  ASSERT_TRUE(eventually([&] { return application("shop")["status"]["resources"].size() == 3; }));
  EXPECT_EQ(application("shop")["status"]["resources"].items()[1]["requiresPruning"], true);
  EXPECT_EQ(value_of("a"), "one");
  EXPECT_TRUE(small.has("ConfigMap", ns, "b"));
}

TEST_F(Serve, AManualApplicationSyncsOnlyOnRequest) {
  commit({{"shop/a.yaml", config_map("a")}});
  store(app("shop", "shop", "cluster01", "syncOptions: [CreateNamespace=true]"));
  ASSERT_TRUE(eventually([&] { return application("shop")["status"]["health"]["status"] == "Missing"; }));
  EXPECT_FALSE(small.has("Namespace", "", ns));

  const auto request = [&](const std::string& sync) {
    hub.kubectl(
        {"patch", "-n", ns, "application", "shop", "--type=merge", "-p", R"({"operation": {"sync": )" + sync + "}}"});
    return eventually([&] { return !application("shop").contains("operation"); });
  };
  ASSERT_TRUE(request(R"({"dryRun": true})"));
  EXPECT_EQ(application("shop")["status"]["operationState"]["phase"], "Succeeded");
  EXPECT_FALSE(small.has("Namespace", "", ns));
  ASSERT_TRUE(request("{}"));
  EXPECT_TRUE(is_synced("shop"));
  EXPECT_EQ(value_of("a"), "one");
}

TEST_F(Serve, WritesNothingWhenIdleNorAfterARestart) {
  commit({{"all/all.yaml", deployment("web", 1) + config_map("a")}});
  store(bound_cluster_set() + placed("all", ""));
  ASSERT_TRUE(eventually(
      [&] { return is_settled("all-cluster01") && is_settled("all-cluster02") && is_settled("all-cluster03"); }));
  const auto is_listed_as_settled = [](const Value& one) {
    return one["status"] == "Synced" && one["health"]["status"] == "Healthy";
  };
  ASSERT_TRUE(eventually([&] {
    const Value status = hub.get("ApplicationSet.argoproj.io", ns, "all")["status"];
    return std::ranges::count_if(status["resources"].items(), is_listed_as_settled) == 3;
  }));
  // This label is the last that the controller adds to a new cluster.
  ASSERT_TRUE(
      eventually([&] { return hub.kubectl({"get", "managedclusters", "-l", "!vendor", "-o", "name"}).empty(); }));
  stop_serving();
  const size_t hub_before = hub.requests().size();
  const size_t before = small.requests().size();
  serve();

  // Each round makes it look at everything again, and ends when it has. Only the canary's own writes may show.
  const GitRepository other({{"canary/a.yaml", config_map("canary")}});
  hub.apply(fill(replace_all(app("canary", "canary", "cluster02"), "$REPO", other.path().string())));
  for (const std::string round : {"r1", "r2", "r3"}) {
    hub.kubectl({"annotate", "--overwrite", "managedcluster", "cluster01", "round=" + round});
    const std::string revision = other.commit({{"canary/a.yaml", config_map("canary", round)}});
    ASSERT_TRUE(eventually([&] { return application("canary")["status"]["sync"]["revision"] == revision; }));
  }
  EXPECT_THAT(small.writes(before), IsEmpty());
  EXPECT_THAT(hub.writes(hub_before),
              testing::Each(testing::AnyOf(testing::EndsWith("/canary"), testing::EndsWith("/events"))));
}

TEST_F(Serve, AProjectsChangeRendersOnlyItsOwnApplications) {
  const std::string project =
      R"({apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: team, namespace: $NS},
    spec: {sourceRepos: ["*"], destinations: [{name: "*", namespace: "*"}]}})";
  const std::string first = commit({{"shop/a.yaml", config_map("a")}, {"till/b.yaml", config_map("b")}});
  store(app("shop", "shop"));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));
  store(replace_all(app("till", "till"), "project: default", "project: team"));
  ASSERT_THAT(await_condition("till", "InvalidSpecError"), HasSubstr("no AppProject"));

  // A render would bring this commit into the status.
  commit({{"till/b.yaml", config_map("b", "two")}});
  store(project);
  ASSERT_TRUE(eventually([&] { return value_of("b") == "two" && is_settled("till"); }));
  store(replace_all(project, R"(namespace: "*")", "namespace: elsewhere"));
  EXPECT_THAT(await_condition("till", "InvalidSpecError"), HasSubstr("team"));
  EXPECT_EQ(application("shop")["status"]["sync"]["revision"], first);
}

TEST_F(Serve, RefusesACacheLimitThatIsNoNumber) {
  Command second = command({"serve", "--listen", "none"});
  second.environment["DROVER_CACHE_MIB"] = "2Gi";
  EXPECT_THAT(run_command(second).errors, HasSubstr(R"(must be a whole number of MiB, and is "2Gi")"));
}

TEST_F(Serve, CatchesUpOnWhatHappenedWhileItWasDown) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b")}}));
  stop_serving();
  small.kubectl({"delete", "-n", ns, "configmap", "a"});
  commit({{"shop/b.yaml", ""}});
  serve();
  EXPECT_TRUE(eventually([&] { return small.has("ConfigMap", ns, "a") && !small.has("ConfigMap", ns, "b"); }));
}

TEST_F(Serve, BadInputShowsInTheStatusAndDeletesNothing) {
  ASSERT_TRUE(
      deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b")}, {"other/c.yaml", config_map("c")}}));
  store(app("other", "other") + app("lost", "shop", "atlantis") + app("astray", "../etc") + app("void", "nowhere"));
  commit({{"shop/b.yaml", "kind: ConfigMap\n  oops: 1\n"}, {"other/c.yaml", config_map("c", "two")}});
  EXPECT_THAT(await_condition("shop", "ComparisonError"), HasSubstr("shop/b.yaml:2:7: invalid YAML"));
  EXPECT_EQ(application("shop")["status"]["sync"]["status"], "Unknown");
  // Its health stays true meanwhile.
  small.kubectl({"delete", "-n", ns, "configmap", "a"});
  EXPECT_TRUE(eventually(
      [&] { return application("shop")["status"]["resources"].items().front()["health"]["status"] == "Missing"; }));
  EXPECT_THAT(await_condition("lost", "InvalidSpecError"), HasSubstr("atlantis"));
  EXPECT_THAT(await_condition("astray", "ComparisonError"), HasSubstr("leaves the repository"));
  EXPECT_THAT(await_condition("void", "ComparisonError"), HasSubstr("nowhere"));
  EXPECT_TRUE(eventually([&] { return value_of("c") == "two"; }));
  EXPECT_EQ(application("shop")["status"]["health"]["status"], "Healthy");

  commit({{"shop/b.yaml", deployment("web", 1, "1\n        ports: [{containerPort: 1, hostPort: -1}]")}});
  EXPECT_THAT(await_condition("shop", "SyncError"), HasSubstr("shop/b.yaml:13:36: Deployment"));
  EXPECT_TRUE(small.has("ConfigMap", ns, "b"));
  ASSERT_TRUE(deliver({{"shop/b.yaml", config_map("b", "mended")}}));
  EXPECT_EQ(application("shop")["status"]["conditions"], Value());
}

TEST_F(Serve, AClusterThatIsDownCostsTheOthersNothingAndCatchesUp) {
  commit({{"all/a.yaml", config_map("a")}});
  store(bound_cluster_set() + placed("all", ""));
  ASSERT_TRUE(eventually([&] { return is_settled("all-cluster01") && is_settled("all-cluster02"); }));
  const Value before = medium.get("ConfigMap", ns, "a");
  {
    const Outage outage(medium);
    EXPECT_THAT(await_condition("all-cluster02", "ComparisonError"), HasSubstr("cluster cluster02 is unreachable"));
    commit({{"all/a.yaml", config_map("a", "two")}});
    EXPECT_TRUE(eventually([&] { return value_of("a") == "two"; }));
  }
  ASSERT_TRUE(eventually([&] { return is_settled("all-cluster02"); }));
  EXPECT_EQ(medium.get("ConfigMap", ns, "a")["data"]["key"], "two");
  EXPECT_EQ(uid_of(medium.get("ConfigMap", ns, "a")), uid_of(before));
}

TEST_F(Serve, AnAppOfAppsCreatesRenamesAndRemovesItsChildren) {
  commit({{"root/apps.yaml", app("root", "root", "in-cluster") + app("old", "shop") + app("other", "other")},
          {"shop/a.yaml", config_map("a")},
          {"other/b.yaml", config_map("b")}});
  store(app("root", "root", "in-cluster"));
  ASSERT_TRUE(eventually([&] { return is_settled("root") && is_settled("old") && is_settled("other"); }));
  const Value before = small.get("ConfigMap", ns, "a");

  commit({{"root/apps.yaml", app("root", "root", "in-cluster") + app("new", "shop")}});
  ASSERT_TRUE(
      eventually([&] { return application("old").is_null() && application("other").is_null() && is_settled("new"); }));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "a")), uid_of(before));
  EXPECT_FALSE(small.has("ConfigMap", ns, "b"));

  commit({{"shop/loop.yaml", app("root", "root", "in-cluster")},
          {"root/apps.yaml", app("root", "root", "in-cluster") + app("new", "shop", "in-cluster")}});
  EXPECT_TRUE(eventually(
      [&] { return await_condition("new", "ComparisonError").starts_with("shop/loop.yaml:1:1: this is a cycle"); }));
}

TEST_F(Serve, AnObjectThatMovesBetweenApplicationsIsNotDeleted) {
  commit({{"other/b.yaml", config_map("b")}});
  store(app("other", "other"));
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"shop/moving.yaml", config_map("moving")}}));
  const Value before = small.get("ConfigMap", ns, "moving");
  ASSERT_TRUE(deliver({{"shop/moving.yaml", ""}, {"other/moving.yaml", config_map("moving", "two")}}));
  ASSERT_TRUE(eventually([&] { return value_of("moving") == "two"; }));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "moving")), uid_of(before));
}

TEST_F(Serve, AnObjectThatMovesToAnApplicationYetToBeMadeIsNotDeleted) {
  commit({{"root/one.yaml", app("one", "one")},
          {"one/a.yaml", config_map("a")},
          {"one/m.yaml", config_map("to-child")},
          {"one/n.yaml", config_map("to-set")}});
  store(app("root", "root", "in-cluster") + directories("dir"));
  ASSERT_TRUE(eventually([&] { return is_settled("one"); }));
  const size_t before = small.requests().size();
  commit({{"root/two.yaml", app("two", "two")}, {"one/m.yaml", ""}, {"two/m.yaml", config_map("to-child")}});
  ASSERT_TRUE(eventually([&] { return is_settled("two"); }));
  commit({{"one/n.yaml", ""}, {"apps/three/n.yaml", config_map("to-set")}});
  ASSERT_TRUE(eventually([&] { return is_settled("dir-three"); }));
  EXPECT_THAT(small.writes(before), testing::Not(testing::Contains(testing::StartsWith("delete"))));
}

TEST_F(Serve, AParentCannotPruneASetOrManyChildrenUnasked) {
  Files files{{"root/keep.yaml", config_map("keep")}, {"root/set.yaml", directories("dir")}};
  for (const std::string name : {"pp", "qq", "rr", "ss"}) {
    files["apps/" + name + "/map.yaml"] = config_map(name);
    files["root/children.yaml"] += app(name, "none");
  }
  commit(files);
  store(app("root", "root", "in-cluster"));
  ASSERT_TRUE(eventually([&] { return is_settled("root") && is_settled("dir-pp") && is_settled("dir-ss"); }));
  commit({{"root/set.yaml", ""}, {"root/children.yaml", ""}});
  EXPECT_THAT(await_condition("root", "HeldWarning"), AllOf(HasSubstr("it would take along 4 Applications"),
                                                            HasSubstr("4 of 4 Applications would go at once")));
  EXPECT_TRUE(small.has("ConfigMap", ns, "pp"));
}

TEST_F(Serve, DeleteConfirmOnAnApplicationHoldsItsObjects) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}},
                      "automated: {}, syncOptions: [CreateNamespace=true, Delete=confirm]"));
  hub.kubectl({"delete", "-n", ns, "application", "shop", "--wait=false"});
  EXPECT_THAT(await_condition("shop", "HeldWarning"), HasSubstr("the sync option Delete"));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));
}

TEST_F(Serve, CredentialsThatCannotWatchAreReportedAndNewOnesAreUsedAtOnce) {
  small.kubectl(
      {"create", "clusterrole", ns, "--verb=get,list,create,update,patch", "--resource=configmaps,secrets,namespaces"});
  small.kubectl({"create", "-n", "default", "serviceaccount", ns});
  small.kubectl({"create", "clusterrolebinding", ns, "--clusterrole", ns, "--serviceaccount", "default:" + ns});
  const std::string token(trim(small.kubectl({"create", "-n", "default", "token", ns})));
  const Value config = yaml("{bearerToken: " + token + ", tlsClientConfig: {insecure: true}}");
  hub.kubectl({"patch", "-n", ns, "secret", "cluster01", "-p",
               to_json(Value::map({{"stringData", Value::map({{"config", to_json(config)}})}}))});
  commit({{"shop/a.yaml", config_map("a")}});
  store(app("shop", "shop"));
  EXPECT_THAT(await_condition("shop", "ComparisonError"), HasSubstr("cannot watch"));
  hub.kubectl({"apply", "-n", ns, "-f", shared_sandbox().cluster_secrets()});
  EXPECT_TRUE(eventually([&] { return is_settled("shop"); }));
}

TEST_F(Serve, DeletingAnApplicationWithoutTheFinalizerLeavesItsObjects) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}}));
  const Value before = small.get("ConfigMap", ns, "a");
  hub.kubectl(
      {"patch", "-n", ns, "application", "shop", "--type=merge", "-p", R"({"metadata": {"finalizers": null}})"});
  hub.kubectl({"delete", "-n", ns, "application", "shop"});
  store(app("heir", "shop"));
  ASSERT_TRUE(eventually([&] { return is_settled("heir"); }));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "a")), uid_of(before));
}

TEST_F(Serve, ARepositoryThatComesBackIntoUseIsAskedAgain) {
  stop_serving();
  serve({"--poll", "1h"});
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}}));
  hub.kubectl({"delete", "-n", ns, "application", "shop"});
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a", "two")}}));
  EXPECT_EQ(application("shop")["status"]["history"].size(), 1);

  commit({{"shop/a.yaml", config_map("a", "three")}});
  hub.kubectl({"annotate", "-n", ns, "application", "shop", "argocd.argoproj.io/refresh=normal"});
  EXPECT_TRUE(eventually([&] {
    return value_of("a") == "three" && !annotations_of(application("shop")).contains("argocd.argoproj.io/refresh");
  }));
}

TEST_F(Serve, GitDirectoriesComeAndGoAndAMassRemovalIsHeld) {
  Files added;
  Files removed;
  for (const std::string name : {"pp", "qq", "rr", "ss", "tt", "uu"}) {
    added[fmt::format("apps/{}/map.yaml", name)] = config_map(name);
    if (name != "uu") removed[fmt::format("apps/{}/map.yaml", name)] = "";
  }
  store(directories("dir"));
  commit(added);
  ASSERT_TRUE(eventually([&] { return is_settled("dir-pp") && is_settled("dir-qq") && is_settled("dir-uu"); }));
  commit({{"apps/pp/map.yaml", ""}});
  ASSERT_TRUE(eventually([&] { return application("dir-pp").is_null(); }));
  EXPECT_FALSE(small.has("ConfigMap", ns, "pp"));

  commit(removed);
  ASSERT_TRUE(eventually([&] { return contains(set_condition("dir", "HeldWarning"), "drover approve dir"); }));
  EXPECT_FALSE(is_terminating(application("dir-qq")));
  EXPECT_TRUE(exits(drover({"approve", "dir"}), 0));
  EXPECT_TRUE(
      eventually([&] { return !small.has("ConfigMap", ns, "qq") && set_condition("dir", "HeldWarning").empty(); }));
  EXPECT_TRUE(small.has("ConfigMap", ns, "uu"));
  EXPECT_TRUE(exits(drover({"approve", "dir"}), 1));
}

TEST_F(Serve, ANamespaceWithOthersObjectsWaitsForApproval) {
  ASSERT_TRUE(deliver({{"shop/all.yaml", own_namespace() + config_map("a")}}));
  small.kubectl({"create", "-n", ns, "configmap", "theirs"});
  hub.kubectl({"delete", "-n", ns, "application", "shop", "--wait=false"});
  EXPECT_THAT(await_condition("shop", "HeldWarning"), HasSubstr(fill("ConfigMap $NS/theirs")));
  EXPECT_FALSE(is_terminating(small.get("Namespace", "", ns)));
  EXPECT_TRUE(exits(drover({"approve", "shop"}), 0));
  EXPECT_TRUE(eventually([&] { return application("shop").is_null(); }));
  EXPECT_FALSE(small.has("Namespace", "", ns));
}

TEST_F(Serve, ANewCommitSupersedesAWaveThatIsStuck) {
  const std::string late = config_map("late", "one", "argocd.argoproj.io/sync-wave: '1'");
  commit(
      {{"shop/late.yaml", late},
       {"shop/door.yaml",
        "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}"}});
  store(app("shop", "shop"));
  ASSERT_TRUE(eventually([&] { return application("shop")["status"]["operationState"]["phase"] == "Running"; }));
  EXPECT_FALSE(small.has("ConfigMap", ns, "late"));
  ASSERT_TRUE(deliver({{"shop/door.yaml", deployment("web", 1)}}));
  EXPECT_TRUE(eventually([&] { return application("shop")["status"]["operationState"]["phase"] == "Succeeded"; }));
}

TEST_F(Serve, TheCommandLineAgreesWithItAndLeavesItsApplicationsAlone) {
  ASSERT_TRUE(deliver({{"shop/a.yaml", config_map("a")}, {"draft/a.yaml", config_map("a", "draft")}}));
  declare({{"app.yaml", app("shop", "shop")}});
  EXPECT_TRUE(exits(plan(), 0));
  declare({{"app.yaml", app("shop", "draft")}});
  EXPECT_TRUE(exits(plan(), 2));
  const size_t before = small.requests().size();
  EXPECT_THAT(apply().errors, HasSubstr("belongs to the hub's controller"));
  EXPECT_THAT(small.writes(before), IsEmpty());
}

TEST_F(Serve, AProjectLimitsWhatAnApplicationMayDeliver) {
  commit({{"shop/all.yaml", config_map("a") + own_namespace()}});
  store(replace_all(app("shop", "shop"), "project: default", "project: narrow"));
  EXPECT_THAT(await_condition("shop", "InvalidSpecError"), HasSubstr("narrow"));
  store(R"({apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: narrow, namespace: $NS},
            spec: {sourceRepos: ["*"], destinations: [{name: "*", namespace: $NS}]}})");
  EXPECT_THAT(await_condition("shop", "ComparisonError"), AllOf(HasSubstr("shop/all.yaml:6:"), HasSubstr("Namespace")));
  EXPECT_FALSE(small.has("Namespace", "", ns));
}

}  // namespace
}  // namespace drover::test
