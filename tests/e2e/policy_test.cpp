#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "sync/self_guard.hpp"
#include "value/json.hpp"

// Projects, holds, dependencies, values from Secrets and the guards, under the controller and in the commands.
namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string annotated(const std::string& manifest, std::string_view annotations) {
  return replace_all(manifest, "namespace: $NS, finalizers",
                     fmt::format("namespace: $NS, annotations: {{{}}}, finalizers", annotations));
}

std::string in_project(const std::string& manifest, std::string_view name) {
  return replace_all(manifest, "project: default", fmt::format("project: {}", name));
}

/// Allows the test's namespace on any cluster.
std::string project(std::string_view name, std::string_view more = "", std::string_view annotations = "") {
  return fmt::format(
      "{{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {{name: {}, namespace: $NS, annotations: "
      "{{{}}}}}, "
      "spec: {{sourceRepos: ['*'], destinations: [{{server: '*', namespace: $NS}}], {}}}}}\n---\n",
      name, annotations, more);
}

std::string always_denied(bool manual_sync) {
  return fmt::format(
      "syncWindows: [{{kind: deny, schedule: '0 0 * * *', duration: 25h, clusters: [cluster01], manualSync: {}}}]",
      manual_sync);
}

std::string listed(std::string_view name, std::string_view elements) {
  const std::string set = app_set(name, fmt::format("{{list: {{elements: [{}]}}}}", elements), "{{name}}", "cluster01");
  return replace_all(set, fmt::format("{}-{{{{name}}}}", name), "app-{{name}}");
}

/// It is Suspended, and so never healthy.
constexpr std::string_view paused_database =
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: db}, spec: {paused: true, selector: {matchLabels: {app: "
    "db}}, "
    "template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "
    "'registry.example.test/db:1'}]}}}}\n";

constexpr std::string_view values_chart = R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: main
        image: registry.example.test/web:{{ required "a tag is needed" .Values.tag }}
        env: [{name: URL, value: "db://{{ .Values.db.password | upper }}"}]
{{ if hasPrefix "bad" .Values.db.password }}{{ fail .Values.db.password }}{{ end }}
)";

class Policy : public ApiTest {
 protected:
  Policy() { small.apply(fill(own_namespace())); }

  void store(const std::string& manifests) { hub.apply(fill(manifests)); }
  Value value_of(std::string_view name) { return small.get("ConfigMap", ns, name)["data"]["key"]; }
  [[nodiscard]] bool becomes(std::string_view name, const Value& value) {
    return eventually([&] { return value_of(name) == value; });
  }
  [[nodiscard]] bool defers(std::string_view name, std::string_view reason) {
    return eventually(
        [&] { return contains(condition_of(application(name), "DeferredWarning")["message"].text(), reason); });
  }
  void request_sync(const std::string& name) {
    hub.kubectl({"patch", "-n", ns, "application", name, "--type=merge", "-p", R"({"operation": {"sync": {}}})"});
  }
  void set_password(std::string_view password) {
    small.apply(
        fill(fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: db, namespace: $NS}}, "
                         "stringData: {{values.yaml: 'db: {{password: {}}}'}}}}",
                         password)));
  }
  std::string prepare_values() {
    commit({{"shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"},
            {"shop/templates/web.yaml", std::string(values_chart)}});
    set_password("first-pass");
    small.apply(fill(replace_all(config_map("tag", "blue"), "name: tag", "name: tag, namespace: $NS")));
    return annotated(app("shop", "shop"),
                     "drover.io/values-from: '[{kind: Secret, name: db}, {kind: ConfigMap, name: tag, valuesKey: key, "
                     "targetPath: tag}]'");
  }
  Value container() {
    const Value containers = small.get("Deployment.apps", ns, "web")["spec"]["template"]["spec"]["containers"];
    return containers.empty() ? Value() : containers.items()[0];
  }
};

TEST_F(Policy, AHoldKeepsAnEmergencyEditUntilItIsReleasedOrExpires) {
  serve();
  commit({{"a/all.yaml", config_map("a")}, {"b/all.yaml", config_map("b")}});
  store(listed("shop", "{name: a}, {name: b}"));
  ASSERT_TRUE(becomes("a", "one") && becomes("b", "one"));

  // The set must leave the annotation on its Application.
  EXPECT_TRUE(exits(drover({"hold", "app-a"}), 1));
  ASSERT_TRUE(exits(drover({"hold", "app-a", "--reason", "bad release"}), 0));
  small.kubectl({"patch", "-n", ns, "configmap", "a", "-p", R"({"data": {"key": "fixed"}})"});
  ASSERT_TRUE(defers("app-a", "Application app-a is on hold: bad release"));
  commit({{"a/all.yaml", config_map("a", "two")}, {"b/all.yaml", config_map("b", "two")}});
  ASSERT_TRUE(becomes("b", "two"));
  EXPECT_EQ(value_of("a"), "fixed");
  EXPECT_EQ(drover({"hold"}).output, "Application app-a is on hold: bad release\n");
  const Value first = application("app-a")["status"]["history"].items().front()["id"];
  ASSERT_TRUE(answers(admin().call("POST /api/v1/applications/app-a/rollback", Value::map({{"id", first}})), 200));
  ASSERT_TRUE(becomes("a", "one") && eventually([&] { return !application("app-a").contains("operation"); }));
  ASSERT_TRUE(defers("app-a", "bad release"));
  EXPECT_EQ(value_of("a"), "one");
  ASSERT_TRUE(exits(drover({"release", "app-a"}), 0));

  ASSERT_TRUE(exits(drover({"hold", "--cluster", "cluster01", "--reason", "moving racks"}), 0));
  commit({{"a/all.yaml", config_map("a", "three")}});
  store(listed("shop", "{name: a}"));
  ASSERT_TRUE(defers("app-a", "cluster cluster01 is on hold") && defers("app-b", "moving racks"));
  EXPECT_EQ(value_of("b"), "two");
  ASSERT_TRUE(exits(drover({"hold", "--fleet", "--reason", "freeze", "--for", "2s"}), 0));
  ASSERT_TRUE(exits(drover({"release", "--cluster", "cluster01"}), 0));
  EXPECT_TRUE(becomes("a", "three") && becomes("b", {}));
  EXPECT_EQ(drover({"hold"}).output, "Nothing is on hold.\n");
}

TEST_F(Policy, TheControllerWaitsForWindowsAndDependencies) {
  serve();
  commit({{"a/all.yaml", config_map("a")},
          {"db/all.yaml", std::string(paused_database)},
          {"web/all.yaml", config_map("web")}});
  store(project("night", always_denied(false)) + in_project(app("a", "a"), "night") +
        annotated(app("web", "web"), "drover.io/depends-on: db"));
  ASSERT_TRUE(defers("a", "deny window \"0 0 * * *\" for 25h is active") && defers("web", "which does not exist"));
  request_sync("a");
  store(annotated(app("db", "db"), "drover.io/depends-on: web"));
  ASSERT_TRUE(defers("db", "in a circle: db -> web -> db"));
  store(app("db", "db"));
  ASSERT_TRUE(defers("web", "which is Suspended"));
  EXPECT_EQ(value_of("a"), Value());
  EXPECT_EQ(value_of("web"), Value());

  store(project("night", always_denied(true)));
  commit({{"db/all.yaml", deployment("db", 1)}});
  ASSERT_TRUE(becomes("a", "one") && becomes("web", "one"));
  // The dependency's status is still about the commit before.
  commit({{"db/all.yaml", std::string(paused_database)}, {"web/all.yaml", config_map("web", "two")}});
  ASSERT_TRUE(defers("web", "which is Suspended"));
  EXPECT_EQ(value_of("web"), "one");
}

TEST_F(Policy, ApplyObeysThemTooAlsoFromASavedPlan) {
  hub.apply(fill(own_namespace()));
  commit({{"a/all.yaml", config_map("a")},
          {"db/all.yaml", std::string(paused_database)},
          {"web/all.yaml", config_map("web")}});
  declare({{"hub.yaml", project("night", always_denied(true)) + in_project(app("a", "a"), "night") + app("db", "db") +
                            annotated(app("web", "web"), "drover.io/depends-on: db")}});
  EXPECT_THAT(plan().errors, HasSubstr("must wait: the project's deny window"));
  const Completed first = apply({"--timeout", "500ms"});
  EXPECT_TRUE(exits(first, 1));
  EXPECT_THAT(first.errors, AllOf(HasSubstr("deny window"), HasSubstr("/db, which is Suspended")));
  EXPECT_EQ(value_of("a"), Value());
  EXPECT_EQ(value_of("web"), Value());

  commit({{"db/all.yaml", deployment("db", 1)}});
  const Folder plans;
  const std::string file = plans.path() / "fleet.plan";
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", file}), 0));
  ASSERT_TRUE(exits(drover({"hold", "--fleet", "--reason", "freeze"}), 0));
  EXPECT_THAT(drover({"apply", file, "--yes"}).errors, HasSubstr("the fleet is on hold: freeze"));
  EXPECT_EQ(small.get("Deployment.apps", ns, "db")["spec"]["paused"], true);
  ASSERT_TRUE(exits(drover({"release", "--fleet"}), 0));
  EXPECT_THAT(drover({"apply", file, "--yes"}).errors, HasSubstr("deny window"));
  EXPECT_EQ(value_of("web"), "one");
  EXPECT_EQ(value_of("a"), Value());
  EXPECT_TRUE(exits(apply({"--manual"}), 0));
  EXPECT_EQ(value_of("a"), "one");
}

TEST_F(Policy, ValuesFromASecretReachTheClusterAndNoPlan) {
  declare({{"hub.yaml", prepare_values()}});
  const Completed offline = drover({"check", "."});
  EXPECT_TRUE(exits(offline, 0));
  EXPECT_THAT(offline.output, HasSubstr("without the values from its cluster"));
  const auto shown = [](const Completed& done) { return to_lower(done.output + done.errors); };
  EXPECT_THAT(shown(apply()), AllOf(HasSubstr("web:blue"), HasSubstr("(sensitive)"), Not(HasSubstr("-pass"))));
  EXPECT_EQ(container()["env"].items()[0]["value"], "db://FIRST-PASS");
  EXPECT_TRUE(exits(plan(), 0));
  set_password("second-pass");
  EXPECT_THAT(shown(plan()), AllOf(HasSubstr("(sensitive, changed)"), Not(HasSubstr("-pass"))));
  set_password("bad-pass");
  EXPECT_THAT(shown(plan()), AllOf(HasSubstr("web.yaml:13"), Not(HasSubstr("-pass"))));

  const std::string elsewhere = "drover.io/values-from: '[{kind: Secret, name: db, namespace: kube-system}]'";
  declare({{"hub.yaml", project("team") + in_project(annotated(app("shop", "shop"), elsewhere), "team")}});
  EXPECT_THAT(plan().errors, HasSubstr("does not allow the namespace \"kube-system\""));
}

TEST_F(Policy, TheControllerRendersAgainWhenTheValuesChange) {
  serve();
  store(prepare_values());
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));
  set_password("second-pass");
  ASSERT_TRUE(eventually([&] { return contains(to_json(container()), "db://SECOND-PASS"); }));
  const ApiUser user = admin();
  const std::string live = fill("resource?group=apps&version=v1&kind=Deployment&namespace=$NS&resourceName=web");
  for (const std::string& route : {live, std::string("manifests"), std::string("managed-resources")}) {
    EXPECT_THAT(to_lower(user.call("GET /api/v1/applications/shop/" + route).text),
                AllOf(HasSubstr("(sensitive"), Not(HasSubstr("-pass"))));
  }
  set_password("bad-pass");
  EXPECT_THAT(await_condition("shop", "ComparisonError"), HasSubstr("its reason is not shown"));
  EXPECT_THAT(to_lower(to_json(application("shop")) + controller_log()), Not(HasSubstr("-pass")));
}

TEST_F(Policy, AChildTakesNoWiderProjectAndOtherNamespacesNeedTheProjectsLeave) {
  serve({"--application-namespaces", ns + "-*"});
  commit({{"root/child.yaml", app("child", "a")}, {"a/all.yaml", config_map("a")}, {"b/all.yaml", config_map("b")}});
  store(project("team") + in_project(app("root", "root", "in-cluster"), "team"));
  EXPECT_THAT(await_condition("root", "ComparisonError"),
              HasSubstr("child.yaml:5:3: the project default has wider destinations"));
  EXPECT_TRUE(application("child").is_null());
  store(project("team", "", "drover.io/child-projects: default"));
  ASSERT_TRUE(becomes("a", "one"));
  store(project("team"));
  EXPECT_THAT(await_condition("child", "InvalidSpecError"), HasSubstr("than the parent's project team"));

  store(replace_all(own_namespace(), "$NS", "$NS-team") +
        replace_all(in_project(app("tenant", "b"), "team"), "namespace: $NS, fin", "namespace: $NS-team, fin"));
  ASSERT_TRUE(eventually([&] {
    return contains(to_json(hub.get("Application.argoproj.io", ns + "-team", "tenant")["status"]),
                    "does not allow Applications in");
  }));
  store(project("team", "sourceNamespaces: ['*-team']"));
  ASSERT_TRUE(becomes("b", "one"));

  // Its name alone would stand for another Application.
  commit({{"b/all.yaml", "# nothing\n"}});
  ASSERT_TRUE(eventually([&] {
    const Value tenant = hub.get("Application.argoproj.io", ns + "-team", "tenant");
    return contains(condition_of(tenant, "HeldWarning")["message"].text(), fill("drover approve $NS-team/tenant"));
  }));
  const ApiUser user = admin();
  EXPECT_EQ(user.call(fill("GET /api/drover/v1/approvals/Application/$NS-team/tenant")).json["approving"]["object"],
            fill("team/$NS-team/tenant"));
  for (const std::string route : {"approvals", "diagnostics"})
    EXPECT_THAT(user.call("GET /api/drover/v1/" + route).text, HasSubstr("tenant"));
  for (const std::string route : {"fleet", "clusters/cluster01/applications"})
    EXPECT_THAT(user.call("GET /api/drover/v1/" + route).text, HasSubstr(fill("\"$NS-team/tenant\"")));
  // A right to PROJECT/NAME is no right to an Application of that name in another namespace.
  hub.kubectl({"create", "-n", ns, "configmap", "argocd-rbac-cm",
               "--from-literal=policy.csv=p, sam, applications, *, team/tenant, allow"});
  hub.kubectl({"create", "-n", ns, "configmap", "argocd-cm", "--from-literal=accounts.sam=apiKey"});
  ApiUser sam = anonymous();
  ASSERT_TRUE(eventually([&] {
    sam.token = user.call("POST /api/v1/account/sam/token", Value::map()).json["token"].string();
    return !sam.token.empty();
  }));
  for (const std::string route : {"plan", "diagnostics", "hold"}) {
    const std::string request = fill("GET /api/drover/v1/applications/tenant/" + route + "?namespace=$NS-team");
    EXPECT_TRUE(answers(user.call(request), 200));
    EXPECT_TRUE(answers(sam.call(request), 403));
  }
  for (const std::string route : {"approvals", "diagnostics", "fleet"})
    EXPECT_THAT(sam.call("GET /api/drover/v1/" + route).text, Not(HasSubstr("tenant")));
  store(app("tenant", "a", "cluster01", ""));
  const auto project_at = [&](std::string_view route) {
    return user.call(fill(fmt::format("GET /api/v1/applications{}", route))).text;
  };
  ASSERT_TRUE(eventually([&] { return contains(project_at("/tenant"), R"("project":"default")"); }));
  EXPECT_THAT(project_at("/tenant?appNamespace=$NS-team"), HasSubstr(R"("project":"team")"));
  EXPECT_THAT(project_at("?name=tenant"), Not(HasSubstr(R"("project":"team")")));
  EXPECT_EQ(parse_json(project_at("?search=tenant"))["items"].size(), 2);
  const Value patch = Value::map(
      {{"appNamespace", ns + "-team"}, {"patch", R"({"metadata": {"labels": {"a": "b"}}})"}, {"patchType", "merge"}});
  ASSERT_TRUE(answers(user.call("PATCH /api/v1/applications/tenant", patch), 200));
  EXPECT_EQ(labels_of(hub.get("Application.argoproj.io", ns + "-team", "tenant"))["a"], "b");
  EXPECT_FALSE(labels_of(application("tenant")).contains("a"));
  EXPECT_THAT(controller_log(), HasSubstr(fill("team/$NS-team/tenant")));
  EXPECT_THAT(hub.kubectl({"get", "configmaps", "-n", ns + "-team"}), Not(HasSubstr("drover-held")));
  hub.kubectl({"delete", "-n", ns, "appproject", "team"});
  EXPECT_TRUE(
      eventually([&] { return contains(to_json(application("child")["status"]), "is missing or has an error"); }));
}

TEST_F(Policy, AHoldOnAChildOutlastsItsParentsSyncsAndADeleteHookNeedsTheProjectsLeave) {
  serve();
  const std::string child =
      annotated(in_project(app("child", "a"), "team"), "argocd.argoproj.io/sync-options: Replace=true");
  commit({{"root/child.yaml", child},
          {"a/all.yaml", config_map("a") + config_map("farewell", "one", "argocd.argoproj.io/hook: PreDelete")}});
  store(project("team") + app("root", "root", "in-cluster"));
  ASSERT_TRUE(becomes("a", "one") && eventually([&] { return is_synced("child") && is_synced("root"); }));
  hub.kubectl({"annotate", "-n", ns, "application", "child", "drover.io/hold=incident"});
  hub.kubectl({"patch", "-n", ns, "application", "child", "--type=merge", "-p",
               R"({"spec": {"source": {"path": "b"}, "revisionHistoryLimit": 1}})"});
  ASSERT_TRUE(eventually([&] {
    const Value spec = application("child")["spec"];
    return spec["source"]["path"] == "a" && !spec.contains("revisionHistoryLimit") && is_synced("root");
  }));
  EXPECT_EQ(annotations_of(application("child"))["drover.io/hold"], "incident");

  // It also wins over one that the parent declares, which takes its place at the release.
  const std::string declared = "drover.io/hold: freeze, drover.io/hold-until: '2099-01-01T00:00:00Z'";
  commit({{"root/child.yaml", annotated(in_project(app("child", "a"), "team"), declared + ", round: two")}});
  ASSERT_TRUE(eventually([&] { return annotations_of(application("child"))["round"] == "two" && is_synced("root"); }));
  EXPECT_EQ(annotations_of(application("child"))["drover.io/hold"], "incident");
  EXPECT_FALSE(annotations_of(application("child")).contains("drover.io/hold-until"));
  ASSERT_TRUE(exits(drover({"release", "child"}), 0));
  ASSERT_TRUE(eventually([&] { return annotations_of(application("child"))["drover.io/hold"] == "freeze"; }));
  ASSERT_TRUE(exits(drover({"hold", "child", "--reason", "again"}), 0));
  commit({{"root/child.yaml", annotated(in_project(app("child", "a"), "team"), declared + ", round: three")}});
  ASSERT_TRUE(eventually([&] { return annotations_of(application("child"))["round"] == "three"; }));
  EXPECT_EQ(annotations_of(application("child"))["drover.io/hold"], "again");
  commit({{"root/child.yaml", annotated(in_project(app("child", "a"), "team"), "drover.io/approved: a")}});
  EXPECT_THAT(await_condition("root", "ComparisonError"), HasSubstr("may not declare the annotation"));

  ASSERT_TRUE(exits(drover({"release", "child"}), 0));
  store(project("team", "namespaceResourceBlacklist: [{group: '', kind: ConfigMap}]"));
  ASSERT_TRUE(eventually([&] { return contains(to_json(application("child")["status"]), "not allow ConfigMap"); }));
  hub.kubectl({"delete", "-n", ns, "application", "child", "--wait=false"});
  EXPECT_THAT(await_condition("child", "DeletionError"), HasSubstr("does not allow ConfigMap \"farewell\""));
  EXPECT_EQ(value_of("farewell"), Value());
}

TEST_F(Policy, WhatAChartLooksUpInASecretShowsInNoPlanAndNoAnswer) {
  set_password("first-pass");
  const std::string read = R"((index (lookup "v1" "Secret" "$NS" "db").data "values.yaml" | b64dec | fromYaml).db)";
  commit({{"shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"},
          {"shop/values.yaml", "tag: blue"},
          {"shop/templates/web.yaml", replace_all(values_chart, ".Values.db.password",
                                                  "(toJson " + read + " | trimAll \"{}\" | replace \"\\\"\" \"\")")}});
  declare({{"hub.yaml", app("shop", "shop")}});
  EXPECT_THAT(to_lower(plan().output), AllOf(HasSubstr("web:blue"), HasSubstr("(sensitive)"), Not(HasSubstr("-pass"))));
  serve();
  store(app("shop", "shop"));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));
  EXPECT_EQ(container()["env"].items()[0]["value"], "db://PASSWORD:FIRST-PASS");
  const std::string pod = small.kubectl({"get", "pods", "-n", ns, "-o", "jsonpath={.items[0].metadata.name}"});
  const ApiUser user = admin();
  for (const std::string& route : std::vector<std::string>{
           "manifests", "managed-resources", "resource?kind=Pod&namespace=" + ns + "&resourceName=" + pod}) {
    EXPECT_THAT(to_lower(user.call("GET /api/v1/applications/shop/" + route).text),
                AllOf(HasSubstr("(sensitive)"), Not(HasSubstr("-pass"))))
        << route;
  }
}

TEST_F(Policy, AChartListsOnlyWhatItsProjectAllows) {
  const auto looking = [&](const std::string& question) {
    const std::string namespaces =
        R"('{{ range (lookup "v1" "Secret" )" + question +
        R"().items }}{{ if eq .metadata.name "$NS" }}<{{ .metadata.namespace }}>{{ end }}{{ end }}')";
    commit({{"shop/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"},
            {"shop/templates/all.yaml", config_map("seen", namespaces)}});
    const Completed done = plan();
    return done.output + done.errors;
  };
  small.kubectl({"create", "secret", "generic", "-n", ns, ns});
  small.kubectl({"create", "secret", "generic", "-n", "kube-public", ns});
  declare({{"hub.yaml", replace_all(project("team"), "namespace: $NS}]", "namespace: '!kube-*'}]") +
                            in_project(app("shop", "shop"), "team")}});
  EXPECT_THAT(looking(R"("" "")"), AllOf(HasSubstr("<" + ns + ">"), Not(HasSubstr("kube-public"))));
  EXPECT_THAT(looking(R"(".." ".")"), HasSubstr("can have the name"));
  small.kubectl({"delete", "secret", "-n", "kube-public", ns});
}

TEST_F(Policy, AnApplicationThatMovesToASetWithAnErrorStays) {
  commit({{"a/all.yaml", config_map("a")}, {"b/all.yaml", config_map("b")}, {"c/all.yaml", config_map("c")}});
  const std::string broken = listed("old", "{name: b}") + listed("new", "{name: a}, {nom: c}");
  declare({{"hub.yaml", listed("old", "{name: a}, {name: b}")}});
  ASSERT_TRUE(exits(apply(), 0));
  const std::string uid(uid_of(small.get("ConfigMap", ns, "a")));
  declare({{"hub.yaml", broken}});
  EXPECT_THAT(apply().output, HasSubstr("may have moved to ApplicationSet new"));

  serve();
  commit({{"root/all.yaml", listed("old", "{name: a}, {name: b}") + app("app-c", "c")}});
  store(app("root", "root", "in-cluster"));
  ASSERT_TRUE(eventually([&] { return is_settled("app-a") && is_settled("app-c"); }));
  const std::string other_uid(uid_of(small.get("ConfigMap", ns, "c")));
  commit({{"root/all.yaml", broken}});
  EXPECT_THAT(await_condition("root", "HeldWarning"), HasSubstr("may have moved to ApplicationSet new"));
  ASSERT_TRUE(eventually(
      [&] { return contains(to_json(hub.get("ApplicationSet.argoproj.io", ns, "old")["status"]), "app-a stays"); }));
  commit({{"root/all.yaml", replace_all(broken, "nom:", "name:")}});
  const auto has_moved = [&](std::string_view name) {
    return contains(to_json(application(name)["metadata"]["ownerReferences"]), "\"new\"");
  };
  ASSERT_TRUE(eventually([&] { return has_moved("app-a") && has_moved("app-c") && is_synced("root"); }));
  commit({{"root/all.yaml", listed("old", "{name: b}") + listed("new", "{name: a}") + app("app-c", "c")}});
  ASSERT_TRUE(eventually([&] { return !has_moved("app-c") && is_synced("app-c"); }));
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "a")), uid);
  EXPECT_EQ(uid_of(small.get("ConfigMap", ns, "c")), other_uid);
}

TEST_F(Policy, AnApplicationStaysWhileItsNewOwnerIsOnItsWay) {
  serve();
  const std::string unready =
      config_map("anchor") +
      "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}\n---\n";
  const auto late = [](const std::string& set) {
    return replace_all(set, "namespace: $NS}\nspec",
                       "namespace: $NS, annotations: {argocd.argoproj.io/sync-wave: '1'}}\nspec");
  };
  const auto set_says = [&](std::string_view words) {
    return eventually(
        [&] { return contains(to_json(hub.get("ApplicationSet.argoproj.io", ns, "old")["status"]), words); });
  };
  commit({{"a/all.yaml", config_map("a")},
          {"b/all.yaml", config_map("b")},
          {"c/all.yaml", config_map("c")},
          {"d/all.yaml", config_map("d")},
          {"one/all.yaml", listed("old", "{name: a}, {name: b}, {name: d}") + app("app-c", "c")},
          {"two/all.yaml", config_map("anchor")}});
  store(app("one", "one", "in-cluster") + app("two", "two", "in-cluster"));
  const auto uids = [&] {
    std::string all;
    for (const std::string name : {"app-a", "app-b", "app-c"}) all += uid_of(application(name));
    return all;
  };
  ASSERT_TRUE(becomes("a", "one") && becomes("b", "one") && becomes("c", "one") && becomes("d", "one"));
  const std::string before = uids();

  commit({{"one/all.yaml", listed("old", "{name: b}, {name: d}") + app("app-c", "c")},
          {"two/all.yaml", config_map("anchor") + app("app-a", "a") + "kind: [\n"}});
  ASSERT_TRUE(set_says("/two, which has yet to be rendered"));
  commit({{"two/all.yaml", config_map("anchor") + app("app-a", "a")}});
  ASSERT_TRUE(eventually([&] { return application("app-a")["metadata"]["ownerReferences"].empty(); }));

  const std::string moved = app("app-a", "a") + late(listed("new", "{name: b}, {name: c}"));
  commit({{"one/all.yaml", listed("old", "")}, {"two/all.yaml", unready + moved}});
  ASSERT_TRUE(set_says("may have moved to ApplicationSet new, which Application"));
  ASSERT_TRUE(
      eventually([&] { return contains(to_json(application("one")["status"]), "moved to ApplicationSet new"); }));
  commit({{"two/all.yaml", config_map("anchor") + moved}});
  // What has not moved goes once that is known.
  ASSERT_TRUE(becomes("d", {}) && eventually([&] { return is_synced("one"); }));
  EXPECT_EQ(uids(), before);
}

TEST_F(Policy, DeletingWhatOwnsAClaimIsHeld) {
  const std::string database = replace_all(deployment("db", 0), "kind: Deployment", "kind: StatefulSet");
  commit({{"shop/db.yaml", database}, {"shop/rest.yaml", config_map("rest")}});
  declare({{"hub.yaml", app("shop", "shop")}});
  ASSERT_TRUE(exits(apply(), 0));
  small.apply(fill(fmt::format(R"(apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: data, namespace: $NS, ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: {}}}]}}
spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}})",
                               uid_of(small.get("StatefulSet.apps", ns, "db")))));
  commit({{"shop/db.yaml", ""}});
  EXPECT_THAT(apply().output, HasSubstr("it would take along 1 object: PersistentVolumeClaim"));
  EXPECT_TRUE(small.has("StatefulSet.apps", ns, "db"));

  const std::string uid(uid_of(small.get("StatefulSet.apps", ns, "db")));
  const std::string as_hook =
      "{name: db, annotations: {argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/ignore-healthcheck: 'true'}}";
  commit(
      {{"shop/db.yaml", replace_all(database, "{name: db}", as_hook)}, {"shop/rest.yaml", config_map("rest", "two")}});
  EXPECT_TRUE(exits(apply(), 0));
  EXPECT_EQ(uid_of(small.get("StatefulSet.apps", ns, "db")), uid);
}

TEST_F(Policy, OneApprovalCoversDeletionsThatTakeTurns) {
  serve();
  const std::string confirm = "argocd.argoproj.io/sync-options: Prune=confirm";
  commit({{"shop/rest.yaml", config_map("rest")},
          {"shop/going.yaml", config_map("last", "one", confirm) +
                                  config_map("first", "one", confirm + ", argocd.argoproj.io/sync-wave: '1'")}});
  store(app("shop", "shop"));
  ASSERT_TRUE(becomes("first", "one"));
  const auto set_finalizers = [&](std::string_view list) {
    small.kubectl({"patch", "-n", ns, "configmap", "first", "--type=merge", "-p",
                   fmt::format(R"({{"metadata": {{"finalizers": {}}}}})", list)});
  };
  set_finalizers(R"(["example.test/wait"])");
  commit({{"shop/going.yaml", ""}});
  EXPECT_THAT(await_condition("shop", "HeldWarning"), HasSubstr("last is held"));
  ASSERT_TRUE(exits(drover({"approve", "shop"}), 0));
  ASSERT_TRUE(eventually([&] { return is_terminating(small.get("ConfigMap", ns, "first")); }));
  set_finalizers("null");
  EXPECT_TRUE(becomes("last", {}));
}

TEST_F(Policy, DroverNeverPrunesItselfEvenIfApproved) {
  const std::string own = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}
subjects: [{kind: ServiceAccount, name: robot, namespace: $NS}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gitops}
spec:
  replicas: 0
  selector: {matchLabels: {app: gitops}}
  template:
    metadata: {labels: {app: gitops}}
    spec: {serviceAccountName: robot, containers: [{name: main, image: "registry.example.test/drover:1", args: [serve]}]}
---
)";
  commit({{"self/own.yaml", own + "{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}\n"},
          {"self/rest.yaml", config_map("rest")}});
  declare({{"hub.yaml", app("self", "self", "in-cluster")}});
  ASSERT_TRUE(exits(apply(), 0));
  commit({{"self/own.yaml", ""}});
  const Completed done = apply({"--approve"});
  EXPECT_THAT(done.output, HasSubstr("0 created, 0 updated, 1 deleted")) << done.errors;
  EXPECT_FALSE(hub.has("ServiceAccount", ns, "other"));
  EXPECT_TRUE(hub.has("ServiceAccount", ns, "robot"));

  // Other tests share these, so the guard is only asked about them.
  hub.kubectl({"create", "serviceaccount", "-n", ns, "login"});
  kube::Connection connection = hub.client.connection();
  connection.token = trim(hub.kubectl({"create", "token", "-n", ns, "login"}));
  sync::Session session(connection);
  session.hub_namespace = ns;
  const auto role_of = [&](std::string_view type, std::string_view metadata) {
    const std::string text = fill(fmt::format(R"({{"apiVersion": {}, "metadata": {{"name": {}}}}})", type, metadata));
    return net::run(sync::part_of_drover(session, parse_json(text)));
  };
  constexpr std::string_view definition = R"("apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition")";
  constexpr std::string_view secret = R"("v1", "kind": "Secret")";
  constexpr std::string_view account = R"("v1", "kind": "ServiceAccount")";
  EXPECT_EQ(role_of(definition, R"("applications.argoproj.io")"), "it defines one of drover's kinds");
  EXPECT_EQ(role_of(definition, R"("rollouts.argoproj.io")"), "");
  EXPECT_EQ(role_of(secret, R"("drover-inventory-0", "namespace": "kube-system")"), "it holds drover's state");
  EXPECT_EQ(role_of(R"("v1", "kind": "Namespace")", R"("kube-system")"), "it holds drover's inventory");
  EXPECT_EQ(role_of(account, R"("login", "namespace": "$NS")"), "drover logs in with it");
  EXPECT_EQ(role_of(account, R"("other", "namespace": "$NS")"), "");
  EXPECT_EQ(
      role_of(secret, R"("key", "namespace": "$NS", "annotations": {"kubernetes.io/service-account.name": "login"})"),
      "drover logs in with it");
}

}  // namespace
}  // namespace drover::test
