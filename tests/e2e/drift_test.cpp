// Drift, ownership, settings and health against real servers.
#include <fmt/format.h>

#include "base/digest.hpp"
#include "base/files.hpp"
#include "base/gzip.hpp"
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

const std::string shelves = R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shelves.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Shelf, plural: shelves}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
)";
const std::string shelf =
    "{apiVersion: $NS.example.test/v1, kind: Shelf, metadata: {name: front}, spec: {rows: 4}}\n---\n";
const std::string service =
    "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}\n---\n";
const std::string wave_one = "argocd.argoproj.io/sync-wave: '1'";

std::string settings(std::string_view data) {
  return fmt::format("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: argocd-cm, namespace: $NS}}\ndata:\n{}\n---\n",
                     data);
}

std::string ignoring(const std::string& application, std::string_view entries) {
  return replace_all(application, "  project:", fmt::format("  ignoreDifferences: [{}]\n  project:", entries));
}

class Drift : public FleetTest {
 protected:
  /// Commits the files, and applies the folder "shop" to the small cluster.
  Completed deliver(const Files& files, const std::string& application = app("shop", "shop")) {
    commit(files);
    declare({{"app.yaml", application}});
    return apply();
  }
  /// The same, through the controller.
  [[nodiscard]] bool push(const Files& files) {
    const std::string revision = commit(files);
    return eventually(
        [&] { return application("shop")["status"]["sync"]["revision"] == revision && is_synced("shop"); });
  }
  void store(const std::string& manifests) { hub.apply(fill(manifests)); }

  std::string kubectl(Arguments arguments, const std::string& input = {}) {
    arguments.insert(arguments.begin(), {"-n", ns});
    return small.kubectl(std::move(arguments), fill(input));
  }
  void patch(const std::string& object, const std::string& changes, const std::string& manager = "kubectl-patch") {
    kubectl({"patch", object, "-p", to_json(yaml(changes)), "--field-manager", manager});
  }
  Value web() { return small.get("Deployment.apps", ns, "web"); }
  Value container() { return web()["spec"]["template"]["spec"]["containers"].items().front(); }
  Value data_of(std::string_view name) { return small.get("ConfigMap", ns, name)["data"]; }
  Value health(std::string_view name = "shop") { return application(name)["status"]["health"]; }
  size_t count_requests(size_t since, std::string_view part) const {
    const std::vector<Value> requests = small.requests();
    return std::ranges::count_if(std::span(requests).subspan(since),
                                 [&](const Value& request) { return contains(request["requestURI"].text(), part); });
  }
};

TEST_F(Drift, WhatTheServerRewritesOrFillsInIsNone) {
  const std::string rewritten = R"(apiVersion: apps/v1
kind: StatefulSet
metadata: {name: till}
spec:
  serviceName: till
  selector: {matchLabels: {app: till}}
  template:
    metadata: {labels: {app: till}}
    spec:
      hostNetwork: false
      tolerations: []
      containers:
      - name: till
        image: registry.example.test/till:1
        workingDir: ""
        resources: {requests: {cpu: 0.25, memory: 2048Mi}, limits: {cpu: 2000m, memory: 4000M}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [],
 aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}}
)";
  commit({{"shop/shelf.yaml", replace_all(shelf, "front", "front, namespace: $NS") + shelves}});
  small.apply(fill(own_namespace()));
  declare({{"app.yaml", app("shop", "shop")}});
  EXPECT_THAT(plan().output, HasSubstr("2 to create, 0 to update"));
  const std::string big = config_map("big", std::string(300'000, 'x'));
  ASSERT_TRUE(exits(deliver({{"shop/till.yaml", rewritten}, {"shop/big.yaml", big}}), 0));
  EXPECT_EQ(small.get(fill("Shelf.$NS.example.test"), ns, "front")["spec"]["rows"], 4);
  // Neither a copy nor a hash is kept on an object.
  EXPECT_EQ(annotations_of(small.get("ConfigMap", ns, "big")).size(), 1);
  const auto role = [&] { return small.get("ClusterRole.rbac.authorization.k8s.io", "", ns); };
  ASSERT_TRUE(eventually([&] { return !role()["rules"].empty(); }));

  size_t before = small.requests().size();
  const Completed idle = plan();
  EXPECT_TRUE(exits(idle, 0));
  EXPECT_THAT(idle.errors, IsEmpty());
  EXPECT_EQ(count_requests(before, "dryRun"), 0);

  // Another spelling costs one dry run, whose verdict is kept. A forced change never empties the role.
  const std::string respelt =
      replace_all(replace_all(rewritten, "2000m", "2"), "{name: $NS}", "{name: $NS, labels: {a: b}}");
  commit({{"shop/till.yaml", respelt}});
  EXPECT_THAT(plan().output, AllOf(HasSubstr("1 to update"), Not(HasSubstr("rules"))));
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_FALSE(role()["rules"].empty());
  EXPECT_EQ(small.get("StatefulSet.apps", ns, "till")["metadata"]["generation"], 1);
  before = small.requests().size();
  EXPECT_TRUE(exits(plan(), 0));
  EXPECT_EQ(count_requests(before, "dryRun"), 0);
}

TEST_F(Drift, AFieldThatWasAddedIsReportedAndWithSelfHealRemovedIfByHand) {
  const std::string manual = app("shop", "shop", "cluster01", "syncOptions: [CreateNamespace=true]");
  ASSERT_TRUE(exits(deliver({{"shop/all.yaml", deployment("web", 1) + config_map("a")}}, manual), 0));
  patch("deploy/web", "spec: {template: {spec: {containers: [{name: main, command: [sleep]}]}}}");
  patch("deploy/web", "spec: {minReadySeconds: 1}", "tuner");
  patch("cm/a", "data: {theirs: x}");
  kubectl({"rollout", "restart", "deploy/web"});
  const std::string command = "spec.template.spec.containers[name=main].command";
  const Completed reported = plan();
  EXPECT_TRUE(exits(reported, 0));
  EXPECT_THAT(reported.errors,
              AllOf(HasSubstr(command + " (by kubectl-patch)"), HasSubstr("spec.minReadySeconds (by tuner)"),
                    HasSubstr("data.theirs (by kubectl-patch)"), Not(HasSubstr("restartedAt"))));

  declare({{"app.yaml", app("shop", "shop")}});
  EXPECT_THAT(drover({"plan", ".", "--out", repository.path() / ".git/plan"}).output, HasSubstr("- " + command));
  ASSERT_TRUE(exits(drover({"apply", repository.path() / ".git/plan", "--yes"}), 0));
  EXPECT_FALSE(container().contains("command"));
  EXPECT_TRUE(exits(plan(), 0));

  // What was there before drover is not a late addition, whatever the same tool does next.
  kubectl({"apply", "-f", "-"}, service);
  patch("service/web", "spec: {externalIPs: [192.0.2.1]}");
  ASSERT_TRUE(exits(deliver({{"shop/service.yaml", service}}), 0));
  patch("service/web", "spec: {publishNotReadyAddresses: true}");
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_THAT(to_json(small.get("Service", ns, "web")["spec"]),
              AllOf(HasSubstr("192.0.2.1"), Not(HasSubstr("NotReady"))));

  serve();
  store(app("shop", "shop"));
  EXPECT_THAT(await_condition("shop", "AddedFieldWarning"), HasSubstr("spec.minReadySeconds (by tuner)"));
  kubectl({"set", "env", "deploy/web", "DEBUG=1"});
  EXPECT_TRUE(eventually([&] { return !container().contains("env") && is_synced("shop"); }));
  EXPECT_THAT(to_json(web()["spec"]), AllOf(HasSubstr("restartedAt"), HasSubstr("minReadySeconds")));
  EXPECT_EQ(data_of("a")["theirs"], "x");
}

TEST_F(Drift, WhatAnEarlierReleaseStoredWorksAndItsObjectsKeepTheirEdits) {
  const auto unpacked = [](std::string_view bytes) { return gunzip(bytes, size_t{1} << 24).value_or(""); };
  const auto unmarked = [](const std::string& text) { return replace_all(text, to_hex("vet1"), "00000000"); };
  const std::string trusting =
      ignoring(app("shop", "shop"), "{group: apps, kind: Deployment, managedFieldsManagers: [kubectl-edit]}");
  commit({{"shop/all.yaml", deployment("web", 1) + service}});
  declare({{"app.yaml", trusting}});
  const std::string file = repository.path() / ".git/plan";
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", file}), 0));

  // A plan in format 1, which has none of these keys.
  const std::string saved = read_file(file);
  const std::string_view size = split(saved, '\n').at(2);
  const size_t start = size.data() - saved.data();
  const size_t head = size.size() + 1 + std::stoul(std::string(size));
  Value work = parse_json(unpacked(saved.substr(start + head)));
  for (const char* key : {"hubNamespace", "restraints"}) work.erase(key);
  for (Value& application : work.edit("clusters").edit("cluster01").edit_items()) {
    application.erase("hooksAreDue");
    for (Value& step : application.edit("steps").edit_items()) {
      for (const char* key : {"isHook", "patch", "removed", "whole"}) step.erase(key);
    }
  }
  const std::string body = saved.substr(start, head) + gzip(to_json(work));
  write_file(file, fmt::format("drover-plan 1\nsha256 {}\n{}", to_hex(sha256(body)), body));
  ASSERT_TRUE(exits(drover({"apply", file, "--yes"}), 0));

  // Its inventory does not say which edits were there first.
  patch("service/web", "spec: {externalIPs: [192.0.2.1]}");
  patch("deploy/web", "spec: {template: {spec: {containers: [{name: main, image: pinned}]}}}", "kubectl-edit");
  const Value shards =
      parse_json(small.kubectl({"get", "secrets", "-n", "kube-system", "-l", "drover.io/inventory", "-o", "json"}));
  for (Value shard : shards["items"].items()) {
    const std::string records = unpacked(from_base64(shard["data"]["records.json.gz"].text()).value_or(""));
    if (!contains(records, fill("$NS/shop"))) continue;
    shard.edit("data").set("records.json.gz", to_base64(gzip(unmarked(records))));
    small.kubectl({"replace", "-f", "-"}, to_json(shard));
  }
  EXPECT_TRUE(exits(plan(), 0));
  ASSERT_TRUE(
      exits(deliver({{"shop/all.yaml", deployment("web", 2) + replace_all(service, "80", "81")}}, trusting), 0));
  patch("service/web", "spec: {publishNotReadyAddresses: true}");
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_THAT(to_json(small.get("Service", ns, "web")["spec"]),
              AllOf(HasSubstr("192.0.2.1"), Not(HasSubstr("NotReady"))));
  EXPECT_EQ(container()["image"], "pinned") << "a manager is still trusted once its edits are set aside";
}

TEST_F(Drift, FieldsThatLeaveGitGoUnlessSomebodyKeepsThem) {
  const auto map = [](const std::string& data) {
    return "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: " + data + "}";
  };
  ASSERT_TRUE(exits(
      deliver({{"shop/a.yaml", map("{ours: a, shared: b, stale: c}")}, {"shop/web.yaml", deployment("web", 5)}}), 0));
  kubectl({"apply", "--server-side", "--field-manager=other", "-f", "-"}, map("{shared: b}"));
  const Completed dropped =
      deliver({{"shop/a.yaml", map("{ours: a, stale: c}")}, {"shop/web.yaml", deployment("web", -1, "2")}});
  EXPECT_THAT(dropped.output, HasSubstr("what leaves Git stays on the cluster: other keeps data.shared"));
  EXPECT_EQ(data_of("a")["shared"], "b");
  EXPECT_EQ(web()["spec"]["replicas"], 5);

  kubectl({"patch", "cm/a", "--type=merge", "-p", R"({"metadata": {"managedFields": [{}]}})"});
  EXPECT_THAT(apply().output, HasSubstr("takes over from before-first-apply"));
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", map("{ours: a}")}}), 0));
  EXPECT_EQ(data_of("a"), yaml("{ours: a, shared: b}"));
}

TEST_F(Drift, ASecretsEditsAreSeenAndNoCopyOrDigestOfItIsLeftToRead) {
  const std::string login = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: hunter2}}";
  kubectl({"apply", "-f", "-"}, own_namespace() + login);
  const Completed first = deliver({{"shop/login.yaml", login}});
  ASSERT_TRUE(exits(first, 0));
  EXPECT_THAT(first.output + first.errors, Not(HasSubstr("hunter2")));
  EXPECT_EQ(annotations_of(small.get("Secret", ns, "login")),
            yaml(fill("drover.io/tracking-id: $NS/shop:/Secret:$NS/login")));
  EXPECT_THAT(small.kubectl({"get", "-n", "kube-system", "configmaps,secrets", "-o", "name"}),
              AllOf(HasSubstr("secret/drover-inventory"), Not(HasSubstr("configmap/drover"))));
  patch("secret/login", "data: {word: eA==}");
  EXPECT_THAT(apply().output, HasSubstr("undoes drift"));
  commit({{"shop/login.yaml", replace_all(login, "login}", "login, annotations: {api-key: hunter3}}")}});
  EXPECT_THAT(plan().output, AllOf(HasSubstr("api-key"), Not(HasSubstr("hunter3"))));
  EXPECT_EQ(small.get("Secret", ns, "login")["data"]["word"], to_base64("hunter2"));
}

TEST_F(Drift, PruningGoesByTheInventoryAndForgetsNothing) {
  const std::string scaler = replace_all(autoscaler("none", 1), "/v2", "/v1");
  ASSERT_TRUE(exits(deliver({{"shop/web.yaml", deployment("web", 1) + service},
                             {"shop/hpa.yaml", scaler},
                             {"shop/old.yaml", config_map("bare") + config_map("stuck")}}),
                    0));
  // Controllers have copied the marks by now.
  ASSERT_TRUE(eventually([&] { return labels_of(small.get("Endpoints", ns, "web")).contains("drover.io/managed"); }));
  ASSERT_TRUE(
      eventually([&] { return contains(kubectl({"get", "replicasets", "-o", "json"}), "drover.io/tracking-id"); }));
  const Value first = small.get("HorizontalPodAutoscaler.autoscaling", ns, "none");
  kubectl({"label", "cm/bare", "drover.io/managed-"});
  patch("cm/stuck", "metadata: {finalizers: [example.test/slow]}");

  // An object that changes its API version stays the same, and a deletion that does not end stays listed.
  const size_t before = small.requests().size();
  commit({{"shop/old.yaml", config_map("new")}, {"shop/hpa.yaml", autoscaler("none", 1)}});
  EXPECT_THAT(apply({"--timeout", "100ms"}).errors, HasSubstr(fill("ConfigMap $NS/stuck to be deleted")));
  std::vector<std::string> writes = small.writes(before);
  std::erase_if(writes, [](const std::string& write) { return contains(write, "/leases"); });
  ASSERT_FALSE(writes.empty());
  EXPECT_THAT(writes.front(), HasSubstr("/secrets/drover-inventory"));
  std::erase_if(writes, [](const std::string& write) { return !write.starts_with("delete"); });
  EXPECT_THAT(writes, testing::UnorderedElementsAre(testing::EndsWith("/bare"), testing::EndsWith("/stuck")));
  EXPECT_EQ(uid_of(small.get("HorizontalPodAutoscaler.autoscaling", ns, "none")), uid_of(first));
  EXPECT_THAT(apply({"--timeout", "100ms"}).errors, HasSubstr(fill("ConfigMap $NS/stuck to be deleted")));

  kubectl({"patch", "cm/stuck", "--type=merge", "-p", R"({"metadata": {"finalizers": null}})"});
  EXPECT_TRUE(exits(apply(), 0));
  const std::string path = kube::config_maps().path(ns, "new");
  EXPECT_FALSE(net::run(small.client.remove(path, std::string(uid_of(first)))));
  EXPECT_TRUE(small.has("ConfigMap", ns, "new"));
}

TEST_F(Drift, IsIgnoredByExpressionManagerAndSettings) {
  const std::string application = ignoring(app("shop", "shop"), R"(
    {group: 'app*', kind: Deployment, jqPathExpressions: ['.spec.template.spec.containers[] | select(.name | test("^ma")) | .image']},
    {kind: ConfigMap, managedFieldsManagers: [tuner]})");
  const std::string ignored = "  resource.customizations.ignoreDifferences.Service: 'jsonPointers: [/spec/selector]'";
  declare({{"namespace.yaml", own_namespace()}, {"settings.yaml", settings(ignored)}});
  ASSERT_TRUE(exits(
      deliver({{"shop/all.yaml", deployment("web", 1) + config_map("a") + config_map("b") + service}}, application),
      0));
  patch("deploy/web",
        "spec: {template: {spec: {containers: [{name: injected, image: x}, {name: main, image: pinned}]}}}",
        "injector");
  patch("cm/a", "data: {key: tuned}", "tuner");
  patch("service/web", "spec: {selector: {app: blue}}");
  EXPECT_TRUE(exits(plan(), 0));

  patch("cm/b", "data: {key: by hand}");
  const std::string changed = deployment("web", 2) + config_map("a", "one", "v: '2'") + config_map("b");
  ASSERT_TRUE(exits(deliver({{"shop/all.yaml", changed + replace_all(service, "80", "81")}}, application), 0));
  EXPECT_THAT(to_json(web()["spec"]), AllOf(HasSubstr("pinned"), HasSubstr("injected"), HasSubstr(R"("replicas":2)")));
  EXPECT_EQ(data_of("a")["key"], "tuned");
  EXPECT_EQ(data_of("b")["key"], "one");
  EXPECT_EQ(small.get("Service", ns, "web")["spec"]["selector"]["app"], "blue");

  // Without respect, an ignored field is still no drift, and is overwritten along with any other change.
  const std::string disrespectful =
      replace_all(application, "syncOptions: [", "syncOptions: [RespectIgnoreDifferences=false, ");
  ASSERT_TRUE(
      exits(deliver({{"shop/all.yaml", replace_all(changed, "v: '2'", "v: '3'") + service}}, disrespectful), 0));
  EXPECT_EQ(data_of("a")["key"], "one");
  EXPECT_THAT(to_json(web()), HasSubstr("pinned"));

  declare({{"settings.yaml", settings("  resource.exclusions: |\n    - kinds: [Service]\n      apiGroup: ['']")}});
  EXPECT_THAT(drover({"check", "."}).output, HasSubstr("settings.yaml:7:7: error: unknown field \"apiGroup\""));
  EXPECT_TRUE(exits(deliver({{"shop/all.yaml", config_map("a", "two")}}), 1));
  EXPECT_EQ(data_of("a")["key"], "one");
  EXPECT_TRUE(small.has("Service", ns, "web"));
}

TEST_F(Drift, TheControllerFollowsItsSettingsAndWritesNothingUnderBrokenOnes) {
  serve();
  store(app("shop", "shop", "cluster01", "automated: {selfHeal: true}, syncOptions: [CreateNamespace=true]"));
  const std::string extra = config_map("extra", "one", "argocd.argoproj.io/compare-options: 'Other, IgnoreExtraneous'");
  ASSERT_TRUE(push({{"shop/a.yaml", config_map("a")}, {"shop/web.yaml", service}, {"shop/extra.yaml", extra}}));
  ASSERT_TRUE(push({{"shop/extra.yaml", ""}}));

  store(settings(R"(  resource.exclusions: "[{kinds: [Service]}]"
  resource.customizations.health.ConfigMap: 'return {status = "Degraded", message = "its key is " .. obj.data.key}')"));
  EXPECT_THAT(await_condition("shop", "ExcludedResourceWarning"), HasSubstr("Service web is left out"));
  EXPECT_TRUE(eventually([&] { return health()["message"] == "ConfigMap: its key is one"; }));

  store(settings("  resource.exclusions: '[{kinds: [Service]'"));
  store(app("shop", "shop"));
  EXPECT_THAT(await_condition("shop", "ComparisonError"), HasSubstr("argocd-cm[resource.exclusions]:"));
  const size_t before = small.requests().size();
  commit({{"shop/a.yaml", config_map("a", "two")}, {"shop/web.yaml", ""}});
  hub.kubectl({"annotate", "-n", ns, "application/shop", "argocd.argoproj.io/refresh=normal"});
  ASSERT_TRUE(eventually([&] { return !annotations_of(application("shop")).contains("argocd.argoproj.io/refresh"); }));
  EXPECT_THAT(small.writes(before), IsEmpty());

  store(settings("  resource.exclusions: '[{kinds: [Service]}]'"));
  EXPECT_TRUE(eventually([&] { return data_of("a")["key"] == "two" && is_settled("shop"); }));
  EXPECT_TRUE(small.has("Service", ns, "web"));

  // An Application cannot deliver settings that would stop it from delivering their repair.
  commit({{"own/settings.yaml", settings("  resource.inclusions: nonsense")}});
  store(app("own", "own", "in-cluster"));
  EXPECT_THAT(await_condition("own", "ComparisonError"),
              HasSubstr("own/settings.yaml:5:3: resource.inclusions must be a list"));
}

TEST_F(Drift, TheControllerLeavesReplicasToAutoscalersAndBacksOffFromOtherFights) {
  std::string definition = replace_all(replace_all(shelves, "$NS.example.test", "keda.sh"), "shelves", "scaledobjects");
  small.apply(replace_all(replace_all(definition, "Shelf", "ScaledObject"), "name: v1", "name: v1alpha1"));
  serve();
  store(app("shop", "shop"));
  ASSERT_TRUE(push({{"shop/web.yaml", deployment("web", 3) + autoscaler("web", 3)},
                    {"shop/rest.yaml", deployment("queue", 2) + config_map("a") + config_map("b")}}));
  kubectl(
      {"apply", "-f", "-"},
      "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: q}, spec: {scaleTargetRef: {name: queue}}}");
  kubectl({"scale", "deploy/queue", "--replicas=0"});
  kubectl({"scale", "deploy/web", "--replicas=7"});
  ASSERT_TRUE(push({{"shop/web.yaml", deployment("web", -1) + autoscaler("web", 3)}}));

  for (int round = 0; round < 3; ++round) {
    patch("cm/a", "data: {key: tuned}", "tuner");
    ASSERT_TRUE(eventually([&] { return data_of("a")["key"] == "one"; }));
  }
  patch("cm/a", "data: {key: tuned}", "tuner");
  EXPECT_THAT(await_condition("shop", "ContestedFieldWarning"),
              HasSubstr(fill("ConfigMap $NS/a: tuner keeps changing data.key")));
  patch("cm/b", "data: {key: by hand}");
  EXPECT_TRUE(eventually([&] { return data_of("b")["key"] == "one"; }));
  EXPECT_EQ(data_of("a")["key"], "tuned");
  EXPECT_FALSE(is_synced("shop"));
  hub.kubectl({"patch", "-n", ns, "application/shop", "--type=merge", "-p", R"({"operation": {"sync": {}}})"});
  ASSERT_TRUE(eventually([&] { return !application("shop").contains("operation"); }));
  EXPECT_EQ(data_of("a")["key"], "one");

  ASSERT_TRUE(push({{"shop/rest.yaml", deployment("queue", 2, "2") + config_map("a", "two")}}));
  EXPECT_EQ(data_of("a")["key"], "two");
  EXPECT_EQ(web()["spec"]["replicas"], 7);
  EXPECT_EQ(small.get("Deployment.apps", ns, "queue")["spec"]["replicas"], 0);
  small.kubectl({"delete", "crd/scaledobjects.keda.sh", "--wait=false"});
}

TEST_F(Drift, AWaveWaitsForACustomResourceByItsConditionsOrItsScript) {
  const auto report = [&](const std::string& status) {
    kubectl({"patch", fill("shelves.$NS.example.test/front"), "--subresource=status", "--type=merge", "-p",
             to_json(yaml(status))});
  };
  ASSERT_TRUE(exits(deliver({{"shop/shelf.yaml", shelves + shelf}}), 0));
  report("status: {conditions: [{type: Ready, status: 'False', message: it is being filled}]}");
  commit({{"shop/late.yaml", config_map("late", "one", wave_one)}});
  EXPECT_THAT(apply({"--timeout", "100ms"}).errors,
              HasSubstr(fill("Shelf $NS/front to become healthy: it is being filled")));

  // A saved plan takes the script along.
  hub.apply(fill(own_namespace()));
  declare({{"settings.yaml", settings(R"(  resource.customizations: |
    "*.example.test/*":
      health.lua: return {status = obj.status.full and "Healthy" or "Degraded", message = obj.spec.rows .. " rows are empty"})")}});
  const std::string saved = repository.path() / ".git/plan";
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", saved}), 0));
  EXPECT_THAT(drover({"apply", saved, "--yes"}).errors, HasSubstr("4 rows are empty"));
  report("status: {full: true}");
  EXPECT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(small.has("ConfigMap", ns, "late"));
}

TEST_F(Drift, AnUnhealthyApplicationAndItsParentSayWhyInTheSameWordsEverywhere) {
  serve();
  commit({{"shop/web.yaml", deployment("web", 2)},
          {"root/apps.yaml", app("shop", "shop") + app("other", "shop", "cluster02")}});
  store(app("root", "root", "in-cluster"));
  ASSERT_TRUE(eventually([&] { return is_settled("root") && is_settled("shop") && is_settled("other"); }));
  for (Cluster* cluster : {&small, &medium}) {
    const Value pod = parse_json(cluster->kubectl({"get", "-n", ns, "pods", "-o", "json"}))["items"].items().front();
    cluster->apply(
        fill(fmt::format(R"({{apiVersion: v1, kind: Event, metadata: {{name: pull, namespace: $NS}}, type: Warning,
        involvedObject: {{kind: Pod, namespace: $NS, name: {}, uid: {}}}, reason: Failed,
        message: 'Failed to pull image "registry.example.test/web:1": manifest unknown'}})",
                         name_of(pod), uid_of(pod))));
    cluster->kubectl({"patch", "-n", ns, "pod", std::string(name_of(pod)), "--subresource=status", "--type=merge", "-p",
                      to_json(yaml(R"(status: {conditions: [{type: Ready, status: 'False'}], containerStatuses: [
        {name: main, image: "registry.example.test/web:1", imageID: x, ready: false, restartCount: 0,
         state: {waiting: {reason: ImagePullBackOff}}}]})"))});
  }
  for (const char* name : {"shop", "other", "root"}) {
    EXPECT_TRUE(eventually([&] { return health(name)["message"] == "image not found: registry.example.test/web:1"; }))
        << to_json(health(name));
  }
  for (Cluster* cluster : {&small, &medium}) cluster->kubectl({"delete", "-n", ns, "pods", "--all", "--wait=false"});
  EXPECT_TRUE(eventually([&] { return is_settled("root") && !health("root").contains("message"); }));
}

}  // namespace
}  // namespace drover::test
