#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Apply : public FleetTest {
 protected:
  Apply() {
    declare({{"clusters.yaml", read_file(shared_sandbox().managed_clusters())}, {"set.yaml", bound_cluster_set()}});
  }

  /// Commits the folder "shop", and applies it to the small cluster.
  Completed deliver(const Files& files, const Arguments& more = {}) {
    commit(files);
    declare({{"app.yaml", app("shop", "shop")}});
    return apply(more);
  }
  int64_t replicas() { return small.get("Deployment.apps", ns, "web")["spec"]["replicas"].integer(); }
};

TEST_F(Apply, LandsWhereLabelAndClaimBothMatch) {
  std::string clusters = read_file(shared_sandbox().managed_clusters());
  for (const std::string name : {"cluster01", "cluster02"}) {
    clusters =
        replace_all(clusters, fmt::format("\n  name: {}", name), fmt::format("\n    area: edge\n  name: {}", name));
  }
  commit({{"edge/web.yaml", deployment("web", 1)}});
  declare({{"clusters.yaml", clusters}, {"edge.yaml", placed("edge", R"(predicates: [{requiredClusterSelector: {
    labelSelector: {matchLabels: {area: edge}},
    claimSelector: {matchExpressions: [{key: region.open-cluster-management.io, operator: In, values: [eu-west-2, us-east-1]}]}}}])")}});

  const size_t before = medium.requests().size();
  ASSERT_TRUE(exits(plan(), 2));
  EXPECT_THAT(medium.writes(before), IsEmpty());
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_FALSE(small.has("Deployment.apps", ns, "web"));
  EXPECT_TRUE(medium.has("Deployment.apps", ns, "web"));
  EXPECT_FALSE(large.has("Deployment.apps", ns, "web"));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, MovesFromTheLargestClusterToTheSmallest) {
  commit({{"big/all.yaml", own_namespace() + deployment("web", 2)}});
  declare({{"big.yaml", placed("big", by_size(10))}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(large.has("Deployment.apps", ns, "web"));
  EXPECT_FALSE(small.has("Namespace", "", ns));

  declare({{"big.yaml", placed("big", by_size(-9))}});
  const Completed moved = apply();
  ASSERT_TRUE(exits(moved, 0));
  EXPECT_THAT(moved.output, HasSubstr("Plan: 2 to create, 0 to update, 2 to delete, on 2 clusters."));
  EXPECT_TRUE(small.has("Deployment.apps", ns, "web"));
  EXPECT_FALSE(large.has("Namespace", "", ns));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, AnEmptyPlanSendsNoDryRunsAndAnEmptyApplyNoWrites) {
  ASSERT_TRUE(exits(deliver({{"shop/all.yaml", deployment("web", 1) + config_map("a")}}), 0));
  const size_t before = small.requests().size();
  EXPECT_THAT(apply().output, HasSubstr("No changes."));
  const std::vector<Value> requests = small.requests();
  for (const Value& request : std::span(requests).subspan(before)) {
    EXPECT_THAT(request["verb"].string(), testing::AnyOf("get", "list", "watch")) << request["requestURI"].text();
  }
}

TEST_F(Apply, ShowsFieldsThatChangeAndTellsDriftFromGit) {
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", config_map("a")}, {"shop/web.yaml", deployment("web", 1)}}), 0));
  small.kubectl({"patch", "-n", ns, "configmap", "a", "-p", R"({"data": {"key": "by hand"}})"});
  commit({{"shop/web.yaml", deployment("web", 4, "2")}});
  EXPECT_EQ(plan().output, fill(R"(Plan: 0 to create, 2 to update, 0 to delete, on 1 cluster.
1 change would undo drift.

Cluster cluster01
  Application $NS/shop
    ~ ConfigMap $NS/a  (undoes drift)
        ~ data.key: "by hand" -> "one"  (set by kubectl-patch)
    ~ Deployment $NS/web
        ~ spec.replicas: 1 -> 4
        ~ spec.template.spec.containers[name=main].image: "registry.example.test/web:1" -> "registry.example.test/web:2"
)"));
  const Value json = parse_json(drover({"plan", ".", "-o", "json"}).output);
  EXPECT_EQ(json["summary"], yaml("{create: 0, update: 2, delete: 0, held: 0}"));
  EXPECT_EQ(json["changes"].items()[0]["fields"], yaml("[{path: data.key, before: by hand, after: one}]"));
}

TEST_F(Apply, SeesDriftInAFieldThatSomebodyChangedAndChangedBack) {
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", config_map("a")}}), 0));
  const auto set = [&](const std::string& value) {
    small.kubectl({"patch", "-n", ns, "configmap", "a", "-p", R"({"data": {"key": ")" + value + "\"}}"});
  };
  set("two");
  set("one");
  EXPECT_THAT(apply().output, HasSubstr("takes over from kubectl-patch"));
  EXPECT_TRUE(exits(plan(), 0));
  set("three");
  EXPECT_TRUE(exits(plan(), 2));
}

TEST_F(Apply, TellsWhatExistsFromWhatIsNewAmongManyObjects) {
  small.apply(fill(own_namespace()));
  small.kubectl({"create", "-n", ns, "configmap", "map-7", "--from-literal=key=old"});
  std::string maps;
  for (int number = 0; number < 30; ++number) maps += config_map("map-" + std::to_string(number));
  const size_t before = small.requests().size();
  EXPECT_THAT(deliver({{"shop/all.yaml", maps}}).output, HasSubstr("29 to create, 1 to update"));
  EXPECT_LT(small.requests().size() - before, 30 + 20);
}

TEST_F(Apply, AsksFirst) {
  commit({{"shop/a.yaml", config_map("a")}});
  declare({{"app.yaml", app("shop", "shop")}});
  EXPECT_TRUE(exits(drover({"apply", "."}, "no\n"), 1));
  EXPECT_TRUE(exits(drover({"apply", "."}), 1));
  EXPECT_FALSE(small.has("Namespace", "", ns));
  EXPECT_TRUE(exits(drover({"apply", "."}, "yes\n"), 0));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));
}

TEST_F(Apply, NeverShowsASecretAndRemovesItsOldKeys) {
  const std::string head = "apiVersion: v1\nkind: Secret\nmetadata: {name: login, namespace: $NS}\n";
  small.apply(fill(own_namespace() + head + "stringData: {theirs: swordfish}"));
  const Completed first = deliver({{"shop/s.yaml", head + "stringData: {a: hunter2, b: opensesame}"}});
  commit({{"shop/s.yaml", head + "stringData: {a: tr0ub4dor}"}});
  const std::string shown = first.output + plan().output + drover({"plan", ".", "-o", "json"}).output;
  EXPECT_THAT(shown, HasSubstr(R"x(~ data.a: "(sensitive)" -> "(sensitive, changed)")x"));
  for (const std::string value : {"swordfish", "hunter2", "opensesame", "tr0ub4dor"}) {
    EXPECT_THAT(shown, Not(testing::AnyOf(HasSubstr(value), HasSubstr(to_base64(value)))));
  }
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_EQ(small.get("Secret", ns, "login")["data"],
            Value::map({{"a", to_base64("tr0ub4dor")}, {"theirs", to_base64("swordfish")}}));

  const Completed broken = deliver({{"shop/s.yaml", head + "stringData: {a: 8675309}"}});
  EXPECT_THAT(broken.errors, AllOf(HasSubstr("s.yaml:4:17: error"), Not(HasSubstr("8675309"))));
}

TEST_F(Apply, PrunesOnlyWhatItDeliveredAndStillOwns) {
  const std::string kept = config_map("kept", "one", "argocd.argoproj.io/sync-options: Prune=false");
  ASSERT_TRUE(exits(
      deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b") + config_map("replaced") + kept}}),
      0));
  small.kubectl({"delete", "-n", ns, "configmap", "replaced"});
  small.kubectl({"create", "-n", ns, "configmap", "replaced"});
  Value copy = small.get("ConfigMap", ns, "b");
  copy.set(
      "metadata",
      Value::map(
          {{"name", "copy"}, {"namespace", ns}, {"labels", labels_of(copy)}, {"annotations", annotations_of(copy)}}));
  small.apply(to_json(copy));

  ASSERT_TRUE(exits(deliver({{"shop/b.yaml", ""}}), 0));
  EXPECT_FALSE(small.has("ConfigMap", ns, "b"));
  for (const char* name : {"a", "kept", "replaced", "copy"}) EXPECT_TRUE(small.has("ConfigMap", ns, name)) << name;
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, OneFileNeverUndoesAnother) {
  commit({{"a/a.yaml", config_map("a")}, {"b/b.yaml", config_map("b")}});
  declare({{"a.yaml", app_set("a", "{list: {elements: [{name: cluster01}]}}", "a")},
           {"b.yaml", app_set("b", "{list: {elements: [{name: cluster01}]}}", "b")}});
  ASSERT_TRUE(exits(drover({"apply", "a.yaml", "--yes"}), 0));
  ASSERT_TRUE(exits(drover({"apply", "b.yaml", "--yes"}), 0));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));

  commit({{"b/a.yaml", config_map("a", "two")}});
  const Completed clash = drover({"apply", "b.yaml", "--yes"});
  EXPECT_TRUE(exits(clash, 1));
  EXPECT_THAT(clash.output, HasSubstr(fill("it belongs to Application $NS/a-cluster01")));
  EXPECT_THAT(apply().errors,
              HasSubstr(fill("b/a.yaml:1:1: error: ConfigMap $NS/a is also declared by Application $NS/a-cluster01")));
  EXPECT_EQ(small.get("ConfigMap", ns, "a")["data"]["key"], "one");
}

TEST_F(Apply, FollowsAnAppOfAppsAndHandsObjectsOver) {
  commit({{"root/apps.yaml", app("old", "old") + app("other", "other", "cluster02")},
          {"old/a.yaml", config_map("a") + config_map("b")},
          {"other/c.yaml", config_map("c")}});
  declare({{"root.yaml", app("root", "root", "in-cluster")}});
  ASSERT_TRUE(exits(apply(), 0));
  const Value before = small.get("ConfigMap", ns, "a");
  EXPECT_TRUE(medium.has("ConfigMap", ns, "c"));

  commit({{"root/apps.yaml", app("new", "new")}, {"new/a.yaml", config_map("a")}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "a")), uid_of(before));
  EXPECT_FALSE(small.has("ConfigMap", ns, "b"));
  EXPECT_FALSE(medium.has("ConfigMap", ns, "c"));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, AnObjectThatMayHaveMovedToABrokenApplicationStays) {
  const std::string far = "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS, namespace: default}}";
  commit({{"heir/b.yaml", config_map("b")}});
  declare({{"heir.yaml", app("heir", "heir")}});
  ASSERT_TRUE(exits(
      deliver({{"shop/a.yaml", config_map("a")}, {"shop/m.yaml", config_map("moving")}, {"shop/far.yaml", far}}), 0));
  const Value before = small.get("ConfigMap", ns, "moving");

  const Completed held =
      deliver({{"shop/m.yaml", ""}, {"shop/far.yaml", ""}, {"heir/m.yaml", config_map("moving") + "oops: ["}});
  EXPECT_THAT(held.output, HasSubstr(fill("it may have moved to Application $NS/heir")));
  EXPECT_FALSE(small.has("ConfigMap", "default", ns)) << "the broken application has nothing in that namespace";
  ASSERT_TRUE(exits(deliver({{"heir/m.yaml", config_map("moving")}}), 0));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "moving")), uid_of(before));
}

TEST_F(Apply, AnObjectThatIsSkippedOrChangesItsGroupIsNotPruned) {
  const std::string event =
      "{kind: Event, metadata: {name: note}, eventTime: '2026-01-01T00:00:00.000000Z', type: Normal, "
      "action: A, reason: R, reportingInstance: i, ";
  ASSERT_TRUE(exits(
      deliver(
          {{"shop/a.yaml", config_map("a")},
           {"shop/e.yaml", event + "apiVersion: v1, reportingComponent: a.test/c, involvedObject: {namespace: $NS}}"}}),
      0));
  ASSERT_TRUE(exits(
      deliver({{"shop/a.yaml", config_map("a", "two", "argocd.argoproj.io/hook: Skip")},
               {"shop/e.yaml",
                event + "apiVersion: events.k8s.io/v1, reportingController: a.test/c, regarding: {namespace: $NS}}"}}),
      0));
  EXPECT_EQ(small.get("ConfigMap", ns, "a")["data"]["key"], "one");
  EXPECT_TRUE(small.has("Event", ns, "note"));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, CreateNamespaceNeverOverwritesOneThatIsDeclared) {
  commit({{"base/ns.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: {tier: strict}}}"}});
  declare({{"base.yaml", app("base", "base")}});
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", config_map("a")}}), 0));
  EXPECT_EQ(labels_of(small.get("Namespace", "", ns))["tier"], "strict");
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, ARemovedChildKeepsItsProtections) {
  const auto annotated = [](const std::string& application) {
    return replace_all(application,
                       "finalizers:", "annotations: {argocd.argoproj.io/sync-options: Prune=false}, finalizers:");
  };
  commit({{"root/apps.yaml",
           annotated(app("kept", "kept")) + app("asks", "asks", "cluster01", "syncOptions: [Delete=confirm]")},
          {"root/README", "-"},
          {"kept/a.yaml", config_map("a")},
          {"asks/b.yaml", config_map("b")}});
  declare({{"root.yaml", app("root", "root", "in-cluster")}});
  ASSERT_TRUE(exits(apply(), 0));
  commit({{"root/apps.yaml", ""}});
  EXPECT_THAT(apply().output, HasSubstr("0 to delete, 1 held"));
  EXPECT_TRUE(exits(apply({"--approve"}), 0));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));
  EXPECT_FALSE(small.has("ConfigMap", ns, "b"));
}

TEST_F(Apply, AChartThatAsksAboutAMissingClusterFailsAlone) {
  commit({{"chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"},
          {"chart/templates/a.yaml", config_map("a", "'{{ .Capabilities.KubeVersion.Version }}'")}});
  declare({{"chart.yaml", app("chart", "chart", "atlantis")}});
  EXPECT_THAT(deliver({{"shop/a.yaml", config_map("a")}}).errors, HasSubstr("atlantis"));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));
}

TEST_F(Apply, TwoNamesForOneClusterDoNotPruneEachOther) {
  commit({{"shop/a.yaml", config_map("a")}});
  declare({{"shop.yaml", app_set("shop", "{list: {elements: [{name: cluster01}]}}", "shop")},
           {"alias.yaml", R"(apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: alias}
spec: {hubAcceptsClient: true, managedClusterClientConfigs: [{url: ")" +
                              small.client.connection().server + "\"}]}"}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(exits(plan(), 0));
  EXPECT_TRUE(exits(drover({"plan", ".", "--cluster", "alias", "--detailed-exitcode"}), 0));
}

TEST_F(Apply, BadInputNamesItsLineDeletesNothingAndStopsNobodyElse) {
  const std::string good = app("shop", "shop");
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", config_map("a")}, {"shop/b.yaml", config_map("b")}}), 0));
  struct Case {
    std::string application;
    Files files;
    std::string error;
  };
  const Case cases[] = {
      {good, {{"shop/b.yaml", "kind: ConfigMap\n  oops: 1\n"}}, "shop/b.yaml:2:7: error: invalid YAML"},
      {good,
       {{"shop/b.yaml", "metadata: {name: b}\ndata: {}\n"}},
       "shop/b.yaml:1:1: error: this object has no apiVersion"},
      {app("shop", "nowhere"), {}, "app.yaml:6:"},
      {replace_all(good, "main", "no-such-branch"), {}, "app.yaml:6:"},
      {app("shop", "../outside"), {}, "leaves the repository"},
      {app("shop", "shop", "atlantis"),
       {},
       "app.yaml:7:3: error: Application " + ns + "/shop goes to cluster atlantis"},
      {replace_all(good, "project:", "projekt:"), {}, "app.yaml:5:3: error"},
      {good,
       {{"shop/b.yaml", "{apiVersion: no.example.test/v1, kind: Thing, metadata: {name: b}}"}},
       "shop/b.yaml:1:34: error: cluster cluster01 does not serve Thing"},
      {good,
       {{"shop/b.yaml", replace_all(deployment("web", 1), "image:", "imago:")}},
       "shop/b.yaml:12:9: error: Deployment"},
      {good,
       {{"shop/b.yaml", config_map("b", "one", "argocd.argoproj.io/hook: Presync")}},
       "there is no hook \"Presync\""},
  };
  for (int round = 0; const Case& bad : cases) {
    const std::string value = "round" + std::to_string(++round);
    commit(bad.files);
    commit({{"other/c.yaml", config_map("c", value)}});
    declare({{"app.yaml", bad.application}, {"other.yaml", app("other", "other")}});
    const Completed done = apply();
    EXPECT_TRUE(exits(done, 1));
    EXPECT_THAT(done.errors, HasSubstr(bad.error));
    EXPECT_TRUE(small.has("ConfigMap", ns, "b")) << bad.error;
    EXPECT_EQ(small.get("ConfigMap", ns, "c")["data"]["key"], value) << bad.error;
    commit({{"shop/b.yaml", config_map("b")}});
  }
}

TEST_F(Apply, RefusesALinkThatLeavesTheRepositoryAndACycle) {
  commit({{"shop/a.yaml", config_map("a")},
          {"one/app.yaml", app("two", "two", "in-cluster")},
          {"two/app.yaml", app("one", "one", "in-cluster")}});
  std::filesystem::create_symlink(hub_files.path() / "set.yaml", repository.path() / "shop/link.yaml");
  declare({{"cycle.yaml", app("one", "one", "in-cluster")}});
  const Completed done = deliver({});
  EXPECT_TRUE(exits(done, 1));
  EXPECT_THAT(done.errors,
              AllOf(HasSubstr("link.yaml leaves the repository"), HasSubstr("two/app.yaml:"), HasSubstr("cycle")));
}

TEST_F(Apply, ASetWhoseInputsAreBrokenKeepsItsApplications) {
  commit({{"all/a.yaml", config_map("a")}});
  declare({{"all.yaml", placed("all", "")}});
  ASSERT_TRUE(exits(apply(), 0));
  declare(
      {{"all.yaml", placed("all", "prioritizerPolicy: {configurations: [{scoreCoordinate: {builtIn: Fastest}}]}")}});
  EXPECT_TRUE(exits(apply(), 1));

  declare({{"all.yaml", placed("all", "")}, {"set.yaml", "oops: [\n"}});
  EXPECT_TRUE(exits(drover({"apply", "all.yaml", "clusters.yaml", "set.yaml", "--yes"}), 1));
  for (Cluster* cluster : {&small, &medium, &large}) EXPECT_TRUE(cluster->has("ConfigMap", ns, "a"));
}

TEST_F(Apply, ForgettingTheClustersFileRemovesNothing) {
  commit({{"all/a.yaml", config_map("a")}, {"labelled/l.yaml", config_map("l")}});
  const std::string by_label =
      "{clusters: {selector: {matchLabels: {cluster.open-cluster-management.io/clusterset: sandbox}}}}";
  declare({{"all.yaml", placed("all", "") + app_set("labelled", by_label, "labelled")}});
  ASSERT_TRUE(exits(deliver({{"shop/b.yaml", config_map("b")}}), 0));
  EXPECT_TRUE(exits(drover({"plan", "all.yaml", "set.yaml", "app.yaml", "--detailed-exitcode"}), 0));
}

TEST_F(Apply, AnUnreachableClusterFailsAloneAndNeverLooksEmpty) {
  commit({{"all/a.yaml", config_map("a")}});
  declare({{"all.yaml", placed("all", "")}});
  ASSERT_TRUE(exits(apply(), 0));
  commit({{"all/a.yaml", config_map("a", "two")}});
  {
    const Outage outage(medium);
    const Completed done = apply();
    EXPECT_TRUE(exits(done, 1));
    EXPECT_THAT(done.errors, HasSubstr("error: cluster cluster02 is unreachable"));
    EXPECT_EQ(large.get("ConfigMap", ns, "a")["data"]["key"], "two");
    EXPECT_TRUE(exits(plan(), 1));
  }
  EXPECT_EQ(medium.get("ConfigMap", ns, "a")["data"]["key"], "one");
}

TEST_F(Apply, HoldsDeletionsThatWouldTakeDataAlong) {
  const std::string claim = R"({apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}})";
  const std::string elsewhere = "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS, namespace: default}}";
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", own_namespace() + claim}, {"shop/b.yaml", elsewhere}}), 0));
  small.kubectl({"create", "-n", ns, "configmap", "theirs"});

  const Completed held = deliver({{"shop/a.yaml", ""}});
  EXPECT_TRUE(exits(held, 1));
  EXPECT_THAT(held.output,
              HasSubstr(fill("it would take along 2 objects: ConfigMap $NS/theirs, PersistentVolumeClaim $NS/data")));
  EXPECT_FALSE(is_terminating(small.get("PersistentVolumeClaim", ns, "data")));
  EXPECT_FALSE(is_terminating(small.get("Namespace", "", ns)));
  EXPECT_TRUE(exits(apply({"--approve"}), 0));
  EXPECT_FALSE(small.has("Namespace", "", ns));
}

TEST_F(Apply, HoldsAMassRemovalAndAnEmptyRender) {
  Files files{{"shop/a.yaml", config_map("a")}, {"shop/README", "-"}};
  for (const std::string name : {"p", "q", "r", "s"}) files[name + "/map.yaml"] = config_map(name + name);
  commit(files);
  const auto declare_set = [&](const std::string& elements) {
    declare({{"many.yaml", app_set("many", "{list: {elements: [" + elements + "]}}", "{{name}}", "cluster01")}});
  };
  declare_set("{name: p}, {name: q}, {name: r}, {name: s}");
  ASSERT_TRUE(exits(deliver({}), 0));
  declare_set("");
  const Completed held = deliver({{"shop/a.yaml", ""}});
  EXPECT_THAT(held.output, AllOf(HasSubstr("4 of the 4 Applications"), HasSubstr("renders nothing"),
                                 HasSubstr("0 to delete, 5 held")));
  EXPECT_TRUE(small.has("ConfigMap", ns, "pp"));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));
}

TEST_F(Apply, BringsADefinitionAndItsObjectsInOnePlan) {
  const std::string definition = R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shelves.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Shelf, plural: shelves}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
)";
  const std::string shelf = "{apiVersion: $NS.example.test/v1, kind: Shelf, metadata: {name: front, namespace: $NS}}";
  commit({{"shop/a.yaml", shelf},
          {"shop/z.yaml", definition},
          {"shop/big.yaml", config_map("big", std::string(300'000, 'x'))}});
  declare({{"app.yaml", app("shop", "shop")}});
  EXPECT_TRUE(exits(plan(), 2));
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(small.has(fill("Shelf.$NS.example.test"), ns, "front"));
  EXPECT_TRUE(exits(plan(), 0));

  small.apply(fill(replace_all(shelf, "front", "theirs")));
  commit({{"shop/a.yaml", ""}, {"shop/z.yaml", ""}});
  EXPECT_THAT(plan().output, HasSubstr(fill("it would take along 1 object: Shelf $NS/theirs")));
}

TEST_F(Apply, ALaterWaveWaitsForHealthAndPruneLastForAllOfIt) {
  const std::string unreachable =
      "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}";
  const std::string late = config_map("late", "one", "argocd.argoproj.io/sync-wave: '1'");
  ASSERT_TRUE(exits(deliver({{"shop/old.yaml", config_map("old")}}), 0));
  const Completed stuck = deliver({{"shop/door.yaml", unreachable}, {"shop/late.yaml", late}}, {"--timeout", "100ms"});
  EXPECT_THAT(stuck.errors, HasSubstr(fill("still waiting for Service $NS/door to become healthy")));
  EXPECT_FALSE(small.has("ConfigMap", ns, "late"));

  commit({{"shop/old.yaml", ""}, {"shop/late.yaml", ""}});
  declare({{"app.yaml", app("shop", "shop", "cluster01", "syncOptions: [PruneLast=true]")}});
  EXPECT_TRUE(exits(apply({"--timeout", "100ms"}), 1));
  EXPECT_TRUE(small.has("ConfigMap", ns, "old"));

  commit({{"shop/door.yaml", deployment("web", 2)}, {"shop/late.yaml", late}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_EQ(small.get("Deployment.apps", ns, "web")["status"]["availableReplicas"], 2);
  EXPECT_TRUE(small.has("ConfigMap", ns, "late"));
  EXPECT_FALSE(small.has("ConfigMap", ns, "old"));
}

TEST_F(Apply, LeavesReplicasToAnAutoscaler) {
  ASSERT_TRUE(exits(deliver({{"shop/web.yaml", deployment("web", 3)}, {"shop/hpa.yaml", autoscaler("web", 3)}}), 0));
  ASSERT_TRUE(exits(deliver({{"shop/web.yaml", deployment("web", -1)}}), 0));
  EXPECT_EQ(replicas(), 3);
  small.kubectl({"scale", "-n", ns, "deployment/web", "--replicas=7"});
  EXPECT_TRUE(exits(plan(), 0));
  ASSERT_TRUE(exits(deliver({{"shop/web.yaml", deployment("web", 1, "2")}}), 0));
  EXPECT_EQ(replicas(), 7);

  ASSERT_TRUE(exits(deliver({{"shop/hpa.yaml", ""}}), 0));
  EXPECT_EQ(replicas(), 1);
  small.kubectl({"apply", "-n", ns, "-f", "-"}, autoscaler("web", 4));
  ASSERT_TRUE(eventually([&] { return replicas() == 4; }));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, LeavesIgnoredFieldsAsTheyAre) {
  commit({{"shop/web.yaml", deployment("web", 1)}});
  const std::string ignore = "  ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]\n";
  declare({{"app.yaml", replace_all(app("shop", "shop"), "  project:", ignore + "  project:")}});
  ASSERT_TRUE(exits(apply(), 0));
  small.kubectl({"scale", "-n", ns, "deployment/web", "--replicas=2"});
  commit({{"shop/web.yaml", deployment("web", 1, "2")}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_EQ(replicas(), 2);
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Apply, PutsOtherKindsOnTheHubAndHonoursTheClusterFilter) {
  commit({{"all/a.yaml", config_map("a")}});
  declare({{"all.yaml", placed("all", "")}, {"extra.yaml", own_namespace() + config_map("extra")}});
  EXPECT_TRUE(exits(apply({"--cluster", "cluster9"}), 1));
  ASSERT_TRUE(exits(apply({"--cluster", "cluster02", "--cluster", "in-cluster"}), 0));
  EXPECT_TRUE(hub.has("ConfigMap", ns, "extra"));
  EXPECT_TRUE(medium.has("ConfigMap", ns, "a"));
  EXPECT_FALSE(small.has("ConfigMap", ns, "a"));
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(exits(plan(), 0));
}

}  // namespace
}  // namespace drover::test
