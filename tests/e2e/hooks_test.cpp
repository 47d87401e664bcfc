// Hooks, operations and sync options, under the commands and under the controller.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::Not;

constexpr std::string_view manual = "syncOptions: [CreateNamespace=true]";

/// A name that ends in a dash is generated. `outcome` is for the sandbox.
std::string pod(std::string_view name, std::string_view annotations, std::string_view outcome = "succeed") {
  return fmt::format(R"(apiVersion: v1
kind: Pod
metadata: {{{}: {}, annotations: {{sandbox.drover.io/outcome: {}, {}}}}}
spec: {{restartPolicy: Never, containers: [{{name: main, image: registry.example.test/task}}]}}
---
)",
                     name.ends_with('-') ? "generateName" : "name", name, outcome, annotations);
}

std::string job(std::string_view name, std::string_view annotations, std::string_view outcome = "succeed",
                std::string_view more = "") {
  return fmt::format(R"(apiVersion: batch/v1
kind: Job
metadata: {{name: {}, annotations: {{{}}}}}
spec:
  backoffLimit: 0
  {}
  template:
    metadata: {{annotations: {{sandbox.drover.io/outcome: {}}}}}
    spec: {{restartPolicy: Never, containers: [{{name: main, image: registry.example.test/task}}]}}
---
)",
                     name, annotations, more, outcome);
}

std::string hook(std::string_view phase, std::string_view policy = "") {
  return fmt::format("argocd.argoproj.io/hook: '{}', argocd.argoproj.io/hook-delete-policy: '{}'", phase, policy);
}

std::string options(std::string_view list) {
  return fmt::format("argocd.argoproj.io/sync-options: '{}'", list);
}

class Syncs : public FleetTest {
 protected:
  Completed deliver(const Files& files, std::string_view policy = automatic) {
    commit(files);
    declare({{"app.yaml", app("shop", "shop", "cluster01", policy)}});
    return apply();
  }
  void store(std::string_view policy = automatic) { hub.apply(fill(app("shop", "shop", "cluster01", policy))); }
  void kubectl(Arguments arguments) const {
    arguments.insert(arguments.end(), {"-n", ns});
    small.kubectl(std::move(arguments));
  }
  void finish(const std::string& name) const {
    kubectl({"annotate", "--overwrite", "pod", name, "sandbox.drover.io/outcome=succeed"});
  }
  Value value_of(std::string_view name) { return small.get("ConfigMap", ns, name)["data"]["key"]; }

  /// What drover wrote in the test's namespace since the last call: "+name" for an apply, "-name" for a deletion.
  std::vector<std::string> writes() {
    std::vector<std::string> found;
    const std::vector<Value> requests = small.requests();
    for (const Value& request : std::span(requests).subspan(std::exchange(seen_, requests.size()))) {
      const std::string_view uri = request["requestURI"].text();
      const std::string_view path = uri.substr(0, uri.find('?'));
      const bool applies = contains(uri, "force=true") && !contains(uri, "dryRun");
      if (contains(path, fmt::format("/namespaces/{}/", ns)) && (applies || request["verb"] == "delete"))
        found.push_back(fmt::format("{}{}", applies ? '+' : '-', path.substr(path.rfind('/') + 1)));
    }
    return found;
  }

  Value state() { return application("shop")["status"]["operationState"]; }
  [[nodiscard]] bool reaches(std::string_view phase, std::string_view message = "") {
    return eventually([&] {
      const Value now = state();
      return now["phase"] == phase && contains(now["message"].text(), message);
    });
  }
  void patch(const std::string& changes) {
    hub.kubectl({"patch", "-n", ns, "application", "shop", "--type=merge", "-p", to_json(yaml(fill(changes)))});
  }
  /// Answers the state that it ends in.
  Value sync(const std::string& fields, const std::string& more = "") {
    patch(fmt::format("operation: {{sync: {{{}}}, {}}}", fields, more));
    EXPECT_TRUE(eventually([&] { return !application("shop").contains("operation"); })) << fields;
    return state();
  }
  /// Each result as "name status hookPhase".
  static std::vector<std::string> results_of(const Value& state) {
    std::vector<std::string> lines;
    for (const Value& one : state["syncResult"]["resources"].items()) {
      if (one["kind"] == "Namespace") continue;
      lines.push_back(fmt::format("{} {} {}", one["name"].text(), one["status"].text(), one["hookPhase"].text()));
    }
    return lines;
  }

 private:
  size_t seen_ = small.requests().size();
};

TEST_F(Syncs, ApplyRunsHooksInOrderAndOnceForEachChange) {
  const std::string hooks =
      job("migrate", "helm.sh/hook: 'pre-install,pre-upgrade'", "succeed", "ttlSecondsAfterFinished: 999") +
      config_map("early", "one", "helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'") +
      pod("smoke-", hook("PostSync", "HookSucceeded")) + pod("alarm", hook("SyncFail"));
  commit({{"shop/hooks.yaml", hooks},
          {"shop/a.yaml", own_namespace() + config_map("a")},
          {"shop/b.yaml", config_map("b", "one", "argocd.argoproj.io/sync-wave: '1'")}});
  declare({{"app.yaml", app("shop", "shop")}});
  EXPECT_THAT(plan().output, AllOf(HasSubstr("4 hooks to run"), HasSubstr("/migrate  (runs; PreSync hook)"),
                                   HasSubstr("/smoke-*  (runs; PostSync hook)"), HasSubstr("only if the sync fails")));
  ASSERT_TRUE(exits(apply(), 0));
  const auto smoke = [](std::string_view sign, int run) {
    return MatchesRegex(fmt::format("[{}]smoke-.....-postsync-{}", sign, run));
  };
  EXPECT_THAT(writes(), ElementsAre("+early", "+migrate", "+a", "+b", smoke("+", 1), smoke("-", 1)));
  EXPECT_EQ(small.get("Job.batch", ns, "migrate")["spec"]["ttlSecondsAfterFinished"], 999);
  EXPECT_TRUE(exits(plan(), 0));

  kubectl({"delete", "configmap", "a"});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_THAT(writes(), ElementsAre("+a")) << "undoing drift runs no hook";

  commit({{"shop/b.yaml", ""}});
  const Folder saved;
  const std::string file = saved.path() / "plan";
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", file}), 0));
  ASSERT_TRUE(exits(drover({"apply", file, "--yes"}), 0));
  EXPECT_THAT(writes(), ElementsAre("-early", "+early", "-migrate", "+migrate", smoke("+", 2), "-b", smoke("-", 2)));
  EXPECT_TRUE(exits(drover({"apply", file, "--yes"}), 0));
  EXPECT_THAT(writes(), IsEmpty());
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Syncs, AFailedHookStopsAnApplyAndOneThatTimedOutIsTakenUpAgain) {
  ASSERT_TRUE(exits(deliver({{"shop/a.yaml", config_map("a")}, {"shop/old.yaml", config_map("old")}}), 0));
  writes();
  const std::string alarm = config_map("alarm", "one", hook("SyncFail"));
  const Completed failed =
      deliver({{"shop/a.yaml", config_map("a", "two")},
               {"shop/old.yaml", ""},
               {"shop/hooks.yaml", job("migrate", hook("PreSync", "HookFailed"), "fail") + alarm}});
  EXPECT_TRUE(exits(failed, 1));
  EXPECT_THAT(failed.errors,
              HasSubstr(fill("shop/hooks.yaml:1:1: error: the PreSync hook Job $NS/migrate failed: Job has reached")));
  EXPECT_THAT(writes(), ElementsAre("+migrate", "+alarm", "-migrate"));

  const std::string smoke = pod("smoke", hook("PostSync") + ", argocd.argoproj.io/ignore-healthcheck: 'true'", "hang");
  commit({{"shop/hooks.yaml", config_map("first", "one", hook("PreSync")) + smoke}});
  EXPECT_THAT(apply({"--timeout", "300ms"}).errors, HasSubstr("still waiting for the PostSync hook Pod"));
  EXPECT_THAT(writes(), ElementsAre("+first", "+a", "+smoke"));
  EXPECT_THAT(plan().output, AllOf(HasSubstr("PostSync hook, under way"), Not(HasSubstr("PreSync"))));
  finish("smoke");
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_THAT(writes(), ElementsAre("-old"));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Syncs, DeleteHooksRunWhenTheSourceIsGoneButNotForARenaming) {
  const auto set_of = [](std::string_view name) {
    return app_set("shop", fmt::format("{{list: {{elements: [{}]}}}}", name), "shop", "cluster01");
  };
  commit({{"shop/all.yaml", own_namespace() + config_map("a") + config_map("setup", "one", hook("PreSync")) +
                                pod("drain", "helm.sh/hook: pre-delete") + pod("sweep", hook("PostDelete"))}});
  declare({{"clusters.yaml", read_file(shared_sandbox().managed_clusters())}, {"set.yaml", set_of("{name: one}")}});
  ASSERT_TRUE(exits(apply(), 0));
  declare({{"set.yaml", set_of("{name: two}")}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_THAT(writes(), ElementsAre("+setup", "+a", "-setup", "+setup", "+a"));

  commit({{"shop/all.yaml", ""}});
  declare({{"set.yaml", set_of("")}});
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_THAT(writes(), ElementsAre("+drain", "-a", "+sweep", "-drain", "-sweep", "-setup"));
  EXPECT_FALSE(small.has("Namespace", "", ns));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Syncs, ChildApplicationsGoWaveByWaveUnderBothDrivers) {
  const std::string second =
      replace_all(app("second", "second", "cluster02"), "namespace: $NS, finalizers",
                  "namespace: $NS, annotations: {argocd.argoproj.io/sync-wave: '1'}, finalizers");
  commit({{"root/apps.yaml", app("first", "first") + second},
          {"first/a.yaml", pod("one", "", "hang")},
          {"second/a.yaml", config_map("a")}});
  declare({{"app.yaml", app("shop", "root", "in-cluster")}});
  EXPECT_THAT(apply({"--timeout", "1s"}).errors, HasSubstr(fill("the waves of Application $NS/shop: step 1 of 2")));
  EXPECT_FALSE(medium.has("ConfigMap", ns, "a"));
  finish("one");
  ASSERT_TRUE(exits(apply(), 0));
  EXPECT_TRUE(medium.has("ConfigMap", ns, "a"));

  commit({{"first/a.yaml", pod("two", "", "hang")}});
  serve();
  hub.apply(fill(app("shop", "root", "in-cluster")));
  ASSERT_TRUE(eventually([&] { return application("first")["status"]["health"]["status"] == "Progressing"; }));
  ASSERT_TRUE(reaches("Running", fill("Application $NS/first to become healthy")));
  EXPECT_TRUE(application("second").is_null());
  finish("two");
  EXPECT_TRUE(eventually([&] { return is_settled("second"); }));
}

TEST_F(Syncs, ForceReplaceAndNamespaceMetadata) {
  const auto policy = [](std::string_view labels) {
    return fmt::format("syncOptions: [CreateNamespace=true, Prune=false], managedNamespaceMetadata: {{labels: {{{}}}}}",
                       labels);
  };
  const auto frozen = [](std::string_view value) {
    return replace_all(config_map("frozen", value, options("Force=true")), "\ndata:", "\nimmutable: true\ndata:");
  };
  const auto all = [&](std::string_view value) {
    return frozen(value) + config_map("whole", value, options("Replace=true")) +
           job("each", options("Force=true,Replace=true"));
  };
  ASSERT_TRUE(exits(deliver({{"shop/all.yaml", all("one")},
                             {"shop/old.yaml", config_map("stays") + config_map("goes", "one", options("Prune=true"))}},
                            policy("team: a, tier: b")),
                    0));
  EXPECT_TRUE(exits(plan(), 0));
  const Value first_run = small.get("Job.batch", ns, "each");
  kubectl({"patch", "configmap", "whole", "--field-manager=theirs", "-p", R"({"data": {"added": "x"}})"});
  small.kubectl({"label", "namespace", ns, "theirs=x"});

  ASSERT_TRUE(exits(deliver({{"shop/all.yaml", all("two")}, {"shop/old.yaml", ""}}, policy("team: c")), 0));
  EXPECT_EQ(value_of("frozen"), "two");
  EXPECT_EQ(small.get("ConfigMap", ns, "whole")["data"], yaml("key: two"));
  EXPECT_NE(uid_of(small.get("Job.batch", ns, "each")), uid_of(first_run));
  EXPECT_TRUE(small.has("ConfigMap", ns, "stays"));
  EXPECT_FALSE(small.has("ConfigMap", ns, "goes"));
  EXPECT_EQ(labels_of(small.get("Namespace", "", ns)),
            yaml(fill("{kubernetes.io/metadata.name: $NS, team: c, theirs: x}")));
  EXPECT_TRUE(exits(plan(), 0));
}

TEST_F(Syncs, WhereServerSideApplyIsNotEnough) {
  const auto things = [](std::string_view versions, std::string_view version, int size) {
    return fmt::format(R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: things.$NS.test}}
spec: {{group: $NS.test, scope: Namespaced, names: {{kind: Thing, plural: things}}, versions: [{}]}}
---
{{apiVersion: $NS.test/{}, kind: Thing, metadata: {{name: a}}, spec: {{size: {}}}}}
)",
                       versions, version, size);
  };
  const auto version = [](std::string_view name, bool stored) {
    return fmt::format(
        "{{name: {}, served: true, storage: {}, schema: {{openAPIV3Schema: {{type: object, "
        "x-kubernetes-preserve-unknown-fields: true}}}}}},",
        name, stored);
  };
  const std::string web = deployment("web", 0);
  const auto strategy = [&] { return small.get("Deployment.apps", ns, "web")["spec"]["strategy"]["type"]; };
  ASSERT_TRUE(exits(deliver({{"shop/web.yaml", web},
                             {"shop/things.yaml", things(version("v1", false) + version("v2", true), "v1", 1)}}),
                    0));
  const Value before = small.get("Deployment.apps", ns, "web");
  kubectl({"label", fill("things.v1.$NS.test"), "a", "theirs=x", "--field-manager=theirs"});

  commit({{"shop/web.yaml", replace_all(web, "replicas: 0", "replicas: 0\n  strategy: {type: Recreate}")},
          {"shop/things.yaml", things(version("v2", true), "v2", 2)}});
  const Folder saved;
  const std::string file = saved.path() / "plan";
  EXPECT_THAT(drover({"plan", ".", "--out", file}).output, HasSubstr(R"(type: "RollingUpdate" -> "Recreate")"));
  ASSERT_TRUE(exits(drover({"apply", file, "--yes"}), 0));
  EXPECT_EQ(strategy(), "Recreate");
  EXPECT_TRUE(exits(plan(), 0));

  ASSERT_TRUE(exits(deliver({{"shop/web.yaml", web}, {"shop/things.yaml", things(version("v2", true), "v2", 3)}}), 0));
  EXPECT_EQ(strategy(), "RollingUpdate");
  EXPECT_EQ(uid_of(small.get("Deployment.apps", ns, "web")), uid_of(before));
  EXPECT_EQ(small.get(fill("Thing.$NS.test"), ns, "a")["spec"]["size"], 3);
  EXPECT_TRUE(exits(plan(), 0));

  // The server calls these its own failures. They are the object's, so nothing is written.
  writes();
  for (const std::string fault : {"env: [{name: A, value: x}, {name: A, value: z}]\n        image:", "imago:"}) {
    const Completed done =
        deliver({{"shop/web.yaml", replace_all(web, "image:", fault)}}, "syncOptions: [Validate=false]");
    EXPECT_TRUE(exits(done, 1));
    EXPECT_THAT(done.errors, AllOf(HasSubstr("shop/web.yaml:12:"), HasSubstr("was refused")));
  }
  EXPECT_THAT(writes(), IsEmpty());
  small.kubectl({"delete", "crd", fill("things.$NS.test"), "--wait=false"});
}

TEST_F(Syncs, TheControllerRunsHooksOnceAcrossRestartsAndLetsARunningOneFinish) {
  serve();
  const auto hooks = [](std::string_view outcome) {
    return pod("migrate", hook("PreSync"), outcome) + config_map("after", "one", hook("PostSync"));
  };
  commit({{"shop/a.yaml", config_map("a")}, {"shop/hooks.yaml", hooks("hang")}});
  store();
  ASSERT_TRUE(reaches("Running", "the PreSync hook Pod"));
  EXPECT_THAT(results_of(state()), ElementsAre("migrate Synced Running"));
  stop_serving();
  finish("migrate");
  serve();
  ASSERT_TRUE(reaches("Succeeded"));
  EXPECT_THAT(results_of(state()),
              ElementsAre("migrate Synced Succeeded", "a Synced Succeeded", "after Synced Succeeded"));
  kubectl({"delete", "configmap", "a"});
  ASSERT_TRUE(eventually([&] { return state()["operation"]["sync"].contains("autoHealAttemptsCount"); }));
  EXPECT_THAT(writes(), ElementsAre("+migrate", "+a", "+after", "+a"));

  commit({{"shop/a.yaml", config_map("a", "two")}});
  ASSERT_TRUE(reaches("Running", "the PreSync hook Pod"));
  commit({{"shop/a.yaml", config_map("a", "three")}, {"shop/hooks.yaml", hooks("no-image")}});
  ASSERT_TRUE(reaches("Running", "of an earlier sync to finish"));
  finish("migrate");
  ASSERT_TRUE(eventually([&] { return contains(to_json(small.get("Pod", ns, "migrate")["status"]), "ErrImagePull"); }));
  commit({{"shop/hooks.yaml", hooks("succeed")}});
  ASSERT_TRUE(reaches("Succeeded"));
  EXPECT_EQ(value_of("a"), "three");
  EXPECT_EQ(application("shop")["status"]["history"].size(), 2);
  EXPECT_THAT(hub.kubectl({"get", "events", "-n", ns}),
              AllOf(HasSubstr("OperationStarted"), HasSubstr("OperationCompleted")));
}

TEST_F(Syncs, TheControllerRetriesGivesUpEndsOnRequestAndRunsDeleteHooks) {
  serve();
  commit({{"shop/a.yaml", config_map("a")}, {"shop/hooks.yaml", pod("check-", hook("PostSync"), "fail")}});
  store(std::string(automatic) + ", retry: {limit: 1, backoff: {duration: 1s}}");
  ASSERT_TRUE(reaches("Failed", "(retried 1 times)"));
  EXPECT_THAT(await_condition("shop", "SyncError"), HasSubstr("shop/hooks.yaml:1:1: the PostSync hook Pod"));
  EXPECT_THAT(writes(), ElementsAre("+a", testing::EndsWith("-1"), testing::EndsWith("-2")));

  commit({{"shop/a.yaml", config_map("a", "two")}, {"shop/hooks.yaml", pod("slow", hook("PreSync"), "hang")}});
  ASSERT_TRUE(reaches("Running", "the PreSync hook Pod"));
  patch("status: {operationState: {phase: Terminating}}");
  ASSERT_TRUE(reaches("Failed", "Operation terminated"));
  patch("metadata: {annotations: {argocd.argoproj.io/refresh: hard, drover.io/sync-timeout: 1s}}");
  ASSERT_TRUE(eventually([&] { return annotations_of(application("shop"))["argocd.argoproj.io/refresh"].is_null(); }));
  for (const char* aside : {"dryRun: true", "resources: [{kind: ConfigMap, name: none}]"})
    EXPECT_THAT(sync(aside)["message"].string(), HasSubstr("automatic syncs have given up on"));
  EXPECT_THAT(writes(), ElementsAre("+slow", "-slow"));
  EXPECT_THAT(sync("")["message"].string(), HasSubstr("longer than its timeout"));
  EXPECT_EQ(value_of("a"), "one");

  patch("metadata: {annotations: {drover.io/sync-timeout: null}}");
  commit({{"shop/hooks.yaml", pod("drain", hook("PreDelete"), "fail")}});
  ASSERT_TRUE(reaches("Succeeded"));
  hub.kubectl({"delete", "-n", ns, "application", "shop", "--wait=false"});
  EXPECT_THAT(await_condition("shop", "DeletionError"), HasSubstr("the PreDelete hook Pod"));
  EXPECT_EQ(value_of("a"), "two");
  commit({{"shop/hooks.yaml", pod("drain", hook("PreDelete"))}});
  ASSERT_TRUE(eventually([&] { return application("shop").is_null(); }));
  EXPECT_TRUE(eventually([&] { return small.kubectl({"get", "pods", "-n", ns, "-o", "name"}).empty(); }));
  EXPECT_FALSE(small.has("ConfigMap", ns, "a"));
}

TEST_F(Syncs, OperationsSyncPartsOtherRevisionsAndLocalManifests) {
  serve();
  const std::string before = config_map("before", "one", hook("PreSync"));
  const std::string first =
      commit({{"shop/a.yaml", config_map("a") + config_map("b") + before}, {"draft/a.yaml", config_map("a", "draft")}});
  store(manual);
  EXPECT_THAT(results_of(sync("dryRun: true")),
              ElementsAre("before Synced Succeeded", "a Synced Succeeded", "b Synced Succeeded"));
  EXPECT_FALSE(small.has("Namespace", "", ns));
  EXPECT_EQ(sync("", "initiatedBy: {username: ada}")["syncResult"]["revision"], first);
  EXPECT_THAT(results_of(sync("")), ElementsAre("before Synced Succeeded", "a Synced Succeeded", "b Synced Succeeded"));
  EXPECT_EQ(std::ranges::count(writes(), "+before"), 2);
  const Value status = application("shop")["status"];
  EXPECT_GE(status["reconciledAt"].text(), status["operationState"]["finishedAt"].text());
  EXPECT_EQ(status["history"].items()[0]["initiatedBy"], yaml("username: ada"));

  commit({{"shop/a.yaml", config_map("a", "two") + config_map("c", "one", options("Prune=confirm")) + before}});
  EXPECT_THAT(results_of(sync("prune: true, resources: [{kind: ConfigMap, name: a}]")),
              ElementsAre("a Synced Succeeded"));
  EXPECT_THAT(writes(), ElementsAre("+a"));
  EXPECT_THAT(results_of(sync("syncStrategy: {apply: {}}")),
              ElementsAre("a Synced Succeeded", "c Synced Succeeded", "b PruneSkipped Succeeded"));
  EXPECT_THAT(writes(), ElementsAre("+c"));
  EXPECT_EQ(application("shop")["status"]["history"].size(), 3);

  // A rollback works while the newest commit is broken.
  commit({{"shop/a.yaml", "kind: [\n"}});
  EXPECT_EQ(sync("")["phase"], "Error");
  patch("operation: {sync: {prune: true, revision: '" + first +
        "', source: {repoURL: '$REPO', path: shop, targetRevision: main}}}");
  ASSERT_TRUE(reaches("Running", "waiting for approval"));
  patch("metadata: {annotations: {argocd.argoproj.io/deletion-approved: '" + format_time(current_time()) + "'}}");
  ASSERT_TRUE(reaches("Succeeded"));
  EXPECT_EQ(value_of("a"), "one");
  EXPECT_FALSE(small.has("ConfigMap", ns, "c"));
  EXPECT_EQ(std::ranges::count(writes(), "+before"), 1);
  EXPECT_EQ(application("shop")["status"]["history"].items().back()["revision"], first);

  EXPECT_EQ(sync("source: {repoURL: '$REPO', path: draft}")["phase"], "Succeeded");
  EXPECT_EQ(value_of("a"), "draft");
  const std::string local =
      R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"key": "local"}})";
  EXPECT_FALSE(sync("manifests: ['" + local + "']")["operation"]["sync"].contains("manifests"));
  EXPECT_EQ(value_of("a"), "local");
  EXPECT_THAT(sync("revision: nowhere")["message"].string(), HasSubstr("nowhere"));
  EXPECT_THAT(sync("syncOptions: [Frobnicate=true]")["message"].string(), HasSubstr("Frobnicate"));
}

TEST_F(Syncs, APartialSyncTakesNothingAlongAndLocalManifestsLeaveTheDeleteHooks) {
  serve();
  const std::string rest = pod("drain", hook("PreDelete")) + config_map("a");
  const std::string side = R"({apiVersion: v1, kind: Namespace, metadata: {name: $NS-side}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: $NS-side}}
)";
  commit({{"shop/rest.yaml", rest}, {"shop/side.yaml", side}});
  store(manual);
  ASSERT_EQ(sync("")["phase"], "Succeeded");
  commit({{"shop/side.yaml", ""}});
  patch("operation: {sync: {prune: true, resources: [{kind: Namespace, name: $NS-side}]}}");
  ASSERT_TRUE(reaches("Running", "waiting for approval"));
  EXPECT_TRUE(small.has("ConfigMap", ns + "-side", "inside"));
  patch("operation: null");
  ASSERT_TRUE(reaches("Failed"));
  small.kubectl({"annotate", "namespace", ns + "-side", "argocd.argoproj.io/sync-options=Delete=false"});

  EXPECT_EQ(sync(R"(manifests: ['{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}'])")["phase"],
            "Succeeded");
  writes();
  hub.kubectl({"delete", "-n", ns, "application", "shop", "--wait=false"});
  ASSERT_TRUE(eventually([&] { return application("shop").is_null(); }));
  EXPECT_THAT(writes(), testing::IsSupersetOf({"+drain", "-a"}));
  small.kubectl({"delete", "namespace", ns + "-side", "--wait=false"});
}

TEST_F(Syncs, WhatIsHeldStopsWhatFollowsAndOneApprovalReleasesItAll) {
  const auto database = [](std::string_view annotations) {
    return replace_all(replace_all(deployment("db", 0), "kind: Deployment", "kind: StatefulSet"), "metadata: {name: db",
                       fmt::format("metadata: {{annotations: {{{}}}, name: db", annotations));
  };
  const auto later = [](std::string_view value) {
    return config_map("later", value, "argocd.argoproj.io/sync-wave: '1'");
  };
  const std::string web = deployment("web", 0);
  serve();
  commit({{"shop/db.yaml", database("")},
          {"shop/web.yaml", web + later("one")},
          {"shop/old.yaml", config_map("old") + config_map("typo", "one", options("Prune=flase"))}});
  store();
  ASSERT_TRUE(reaches("Succeeded"));
  const Value before = small.get("StatefulSet.apps", ns, "db");
  small.apply(fill(fmt::format(R"(apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: data, namespace: $NS, ownerReferences: [{{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: {}}}]}}
spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}})",
                               uid_of(before))));

  commit({{"shop/db.yaml", database(hook("PreSync"))},
          {"shop/web.yaml", replace_all(web, "app: web", "app: shop") + later("two")},
          {"shop/old.yaml", ""}});
  ASSERT_TRUE(reaches("Running", "approval to replace Deployment"));
  const Value after = small.get("StatefulSet.apps", ns, "db");
  EXPECT_TRUE(annotations_of(after).contains("argocd.argoproj.io/hook"));
  EXPECT_EQ(uid_of(after), uid_of(before)) << "no hook takes a claim along";
  EXPECT_EQ(value_of("later"), "one");
  EXPECT_TRUE(small.has("ConfigMap", ns, "old"));
  EXPECT_THAT(await_condition("shop", "HeldWarning"), HasSubstr("sync-options may be meant to keep it"));
  ASSERT_TRUE(exits(drover({"approve", "shop"}), 0));
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", ns, "typo") && !small.has("ConfigMap", ns, "old"); }));
  EXPECT_EQ(value_of("later"), "two");
  EXPECT_TRUE(eventually([&] { return !annotations_of(application("shop")).contains("drover.io/approved"); }));
}

TEST_F(Syncs, ABrokenWebhookFailsTheSyncUntilItIsMended) {
  serve();
  commit({{"shop/old.yaml", config_map("old")}});
  store();
  ASSERT_TRUE(reaches("Succeeded"));
  small.apply(fill(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: broken.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: absent, namespace: $NS}}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}])"));
  ASSERT_TRUE(eventually(
      [&] { return !failure_of([&] { kubectl({"create", "configmap", "probe", "--dry-run=server"}); }).empty(); }));
  commit(
      {{"shop/old.yaml", ""}, {"shop/new.yaml", config_map("new") + pod("late", "argocd.argoproj.io/sync-wave: '1'")}});
  EXPECT_THAT(await_condition("shop", "SyncError"),
              AllOf(HasSubstr("shop/new.yaml:1:1"), HasSubstr("broken.example.test")));
  EXPECT_THAT(results_of(state()), ElementsAre("new SyncFailed Failed"));
  EXPECT_TRUE(small.has("ConfigMap", ns, "old"));
  EXPECT_FALSE(small.has("Pod", ns, "late"));
  small.kubectl({"delete", "validatingwebhookconfiguration", ns});
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", ns, "old"); }));
}

}  // namespace
}  // namespace drover::test
