#include <cstdlib>

#include <fmt/format.h>

#include "argo_cd.hpp"
#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view server_side =
    "automated: {prune: true, selfHeal: true}, syncOptions: [CreateNamespace=true, ServerSideApply=true]";
/// Under Argo CD such a chart differs from itself at every render, so self-heal would never rest.
constexpr std::string_view unhealed = "automated: {prune: true}, syncOptions: [CreateNamespace=true]";

/// With a field that can leave Git without a new ReplicaSet.
std::string workload(std::string_view name, bool has_field = true) {
  return replace_all(deployment(name, 1), "replicas: 1",
                     has_field ? "replicas: 1\n  minReadySeconds: 1" : "replicas: 1");
}

std::string secret(std::string_view name, std::string_view password) {
  return fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: {}}}, stringData: {{password: {}}}}}\n---\n",
                     name, password);
}

constexpr std::string_view hook = R"(apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: registry.example.test/migrate:1}]}}}
---
)";

constexpr std::string_view definition = R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tills.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Till, plural: tills}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
)";

/// An RSA key would take most of the time of each render.
constexpr std::string_view chart_secret = R"({{- $live := lookup "v1" "Secret" .Release.Namespace "db" }}
{{- $tls := genSelfSignedCertWithKey "db" nil nil 365 (genPrivateKey "ecdsa") }}
apiVersion: v1
kind: Secret
metadata:
  name: db
  {{- if eq .Values.given "two" }}
  annotations: {argocd.argoproj.io/sync-options: Replace=true}
  {{- end }}
data:
  drawn: {{ randAlphaNum 16 | b64enc }}
  looked-up: {{ dig "data" "looked-up" (randAlphaNum 16 | b64enc) $live }}
  untraceable: {{ printf "db://%s@db" (randAlphaNum 16 | lower) | b64enc }}
  given: {{ b64enc .Values.given }}
  tls.crt: {{ b64enc $tls.Cert }}
  tls.key: {{ b64enc $tls.Key }}
)";

constexpr std::string_view chart_workload = R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  minReadySeconds: {{ .Values.seconds }}
  selector: {matchLabels: {app: db}}
  template:
    metadata:
      labels: {app: db}
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }}
        checksum/marked: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum | quote }}
    spec: {containers: [{name: main, image: registry.example.test/db:1}]}
)";

constexpr std::string_view argo_controller = R"(apiVersion: apps/v1
kind: StatefulSet
metadata: {name: team-controller, namespace: $NS}
spec:
  selector: {matchLabels: {app: argo}}
  template:
    metadata: {labels: {app: argo}}
    spec:
      containers: [{name: main, image: registry.example.test/argocd:3, args: [/usr/local/bin/argocd-application-controller]}]
)";

class Adopt : public ApiTest {
 protected:
  /// One application of each sort: `plain`, `applied` with server-side apply, the chart `db`, and a set's `shop-a`.
  void commit_fleet() {
    commit({{"plain/web.yaml", workload("web")},
            {"plain/rest.yaml", secret("web", "hunter2-web") + std::string(hook) + std::string(definition)},
            {"applied/api.yaml", workload("api")},
            {"db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"},
            {"db/values.yaml", "{given: one, seconds: 1}"},
            {"db/templates/secret.yaml", std::string(chart_secret)},
            {"db/templates/workload.yaml", std::string(chart_workload)},
            {"a/all.yaml", config_map("a")},
            {"b/all.yaml", config_map("b")}});
  }

  static std::string fleet() {
    return app("plain", "plain") + app("applied", "applied", "cluster01", server_side) +
           app("db", "db", "cluster01", unhealed);
  }

  static std::string shops(std::string_view elements) {
    return app_set("shop", fmt::format("{{list: {{elements: [{}]}}}}", elements), "{{name}}", "cluster01");
  }

  /// As Argo CD syncs: client-side with its annotation, or server-side with its label.
  void sync_as_argo(const std::string& name, const std::string& text, bool is_server_side = false) {
    std::string all;
    Value listed;
    for (Value object : manifests(fill(text))) {
      const bool is_definition = kind_of(object) == "CustomResourceDefinition";
      if (!is_definition && is_server_side)
        object.edit("metadata").edit("labels").set("app.kubernetes.io/instance", name);
      if (!is_definition && !is_server_side) {
        const std::string id =
            fmt::format("{}:{}/{}:{}/{}", name, group_of(object), kind_of(object), ns, name_of(object));
        object.edit("metadata").edit("annotations").set("argocd.argoproj.io/tracking-id", id);
      }
      listed.push_back(Value::map({{"group", group_of(object)},
                                   {"kind", kind_of(object)},
                                   {"name", name_of(object)},
                                   {"namespace", is_definition ? "" : ns}}));
      all += to_json(object) + "\n";
    }
    small.kubectl({"apply", "-n", ns, "--field-manager=argocd-controller", "-f", "-",
                   is_server_side ? "--server-side" : "--overwrite"},
                  all);
    hub.kubectl({"patch", "application", name, "-n", ns, "--type=merge",
                 "--field-manager=argocd-application-controller", "-p",
                 to_json(Value::map({{"status", Value::map({{"resources", listed}})}}))});
  }

  /// Makes them Applications of the set `shop`.
  void generate_as_argo(const std::string& applications) {
    const std::string owner = fmt::format(
        "ownerReferences: [{{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: shop, controller: true, "
        "blockOwnerDeletion: true, uid: \"{}\"}}], finalizers:",
        uid_of(hub.get("ApplicationSet.argoproj.io", ns, "shop")));
    hub.apply(fill(replace_all(applications, "finalizers:", owner)));
    const Value status = yaml(R"(status: {conditions: [{type: ParametersGenerated, status: "True",
        reason: ParametersGenerated, message: Successfully generated parameters for all Applications}]})");
    hub.kubectl(
        {"patch", "applicationset", "shop", "-n", ns, "--subresource=status", "--type=merge", "-p", to_json(status)});
  }

  void request(const std::string& name, const std::string& operation) {
    hub.kubectl({"patch", "application", name, "-n", ns, "--type=merge", "-p",
                 to_json(Value::map({{"operation", yaml(operation)}}))});
  }

  /// The message of the requested sync, once it has ended.
  std::string outcome(std::string_view name) {
    EXPECT_TRUE(eventually([&] { return application(name)["operation"].is_null(); })) << name;
    return application(name)["status"]["operationState"]["message"].string();
  }

  /// Leaves the hub with its CRDs, clusters and logins, and with an Argo CD that seems to run.
  void install_argo() {
    serve();
    stop_serving();
    hub.apply(fill(argo_controller));
    small.apply(fill(own_namespace()));
  }

  void stop_argo() {
    hub.kubectl({"scale", "-n", ns, "--replicas=0", "statefulset/team-controller"});
    ASSERT_TRUE(eventually([&] { return hub.kubectl({"get", "pods", "-n", ns, "-o", "name"}).empty(); }));
  }

  Value live(std::string_view name) { return small.get("Deployment.apps", ns, name); }
  bool has_field(std::string_view name) { return live(name)["spec"].contains("minReadySeconds"); }
  Value passwords() { return small.get("Secret", ns, "db")["data"]; }
  bool has_logged(const std::string& text) {
    return eventually([&] { return contains(controller_log(), fill(text)); });
  }

  /// The uids of all that a restart or a hook would make anew.
  std::string running() {
    return small.kubectl({"get", "replicasets,jobs,pods", "-n", ns, "-o", "jsonpath={.items[*].metadata.uid}"});
  }

  void await_workloads() {
    small.kubectl({"wait", "-n", ns, "deployments", "--all", "--for=condition=Available", "--timeout=90s"});
    ASSERT_TRUE(eventually([&] { return small.get("Job.batch", ns, "migrate")["status"]["succeeded"] == 1; }));
  }

  /// What must hold once `commit_fleet` has been adopted, whoever delivered it.
  void expect_smooth_takeover(const std::string& before, const Value& drawn) {
    serve();
    // Until drover has looked, the statuses are Argo CD's.
    hub.kubectl({"annotate", "applications", "plain", "applied", "db", "shop-a", "-n", ns,
                 "argocd.argoproj.io/refresh=normal"});
    for (const std::string_view name : {"plain", "applied", "db", "shop-a"}) {
      ASSERT_TRUE(eventually([&] {
        return !annotations_of(application(name)).contains("argocd.argoproj.io/refresh") && is_settled(name);
      })) << to_json(application(name)["status"]);
    }
    EXPECT_EQ(running(), before);
    EXPECT_EQ(passwords(), drawn);
    EXPECT_FALSE(
        annotations_of(small.get("Secret", ns, "web")).contains("kubectl.kubernetes.io/last-applied-configuration"));

    commit({{"applied/api.yaml", workload("api", false)}, {"db/values.yaml", "{given: one, seconds: 2}"}});
    ASSERT_TRUE(eventually([&] { return !has_field("api") && live("db")["spec"]["minReadySeconds"] == 2; }));
    ASSERT_TRUE(eventually([&] { return is_settled("applied") && is_settled("db"); }));
    EXPECT_EQ(running(), before);
    EXPECT_EQ(passwords(), drawn);

    const Value first_run = small.get("Job.batch", ns, "migrate");
    const Value web = live("web");
    const Value db = live("db");
    commit({{"plain/web.yaml", workload("web", false)}, {"db/values.yaml", "{given: two, seconds: 2}"}});
    ASSERT_TRUE(eventually([&] { return !has_field("web"); }));
    EXPECT_EQ(live("web")["spec"]["template"], web["spec"]["template"]);
    EXPECT_NE(uid_of(small.get("Job.batch", ns, "migrate")), uid_of(first_run));
    // The checksum still does its job.
    ASSERT_TRUE(eventually([&] { return live("db")["spec"]["template"] != db["spec"]["template"]; }));
    Value changed = drawn;
    changed.set("given", to_base64("two"));
    ASSERT_TRUE(eventually([&] { return is_settled("db"); }));
    EXPECT_EQ(passwords(), changed);
    EXPECT_TRUE(annotations_of(small.get("Secret", ns, "db")).contains("drover.io/kept-values"));
  }
};

TEST_F(Adopt, ReportsBesideArgoAndThenTakesOverWithoutARestart) {
  install_argo();
  commit_fleet();
  commit({{"manual/all.yaml", workload("manual", false) + secret("manual", "hunter2-new")}});
  hub.apply(fill(fleet() + app("manual", "manual", "cluster01", "") + app("broken", "nowhere", "cluster03") +
                 shops("{name: a}, {name: b}") + bound_cluster_set() + placed("chosen", by_size(1))));
  hub.kubectl({"delete", "applicationset", "chosen", "-n", ns});
  generate_as_argo(app("shop-a", "a") + app("shop-old", "b", "cluster02", ""));
  sync_as_argo("plain", workload("web") + secret("web", "hunter2-web") + std::string(hook) + std::string(definition));
  sync_as_argo("applied", workload("api"), true);
  sync_as_argo("db", run_command({{"helm", "template", "db", repository.path() / "db", "-n", ns}}).output);
  sync_as_argo("shop-a", config_map("a"));
  sync_as_argo("manual", workload("manual") + secret("manual", "hunter2-old") + config_map("left"));
  await_workloads();
  const std::string before = running();
  const Value drawn = passwords();
  const std::string generated(uid_of(application("shop-a")));

  const size_t hub_requests = hub.requests().size();
  const size_t cluster_requests = small.requests().size();
  serve({"--read-only"});
  for (const char* line :
       {"Application $NS/plain: same", "Application $NS/applied: same", "Application $NS/db: same",
        "Application $NS/manual: would change: update Deployment $NS/manual (spec.minReadySeconds), update Secret",
        "Application $NS/broken: cannot be taken: ", "ConfigMap $NS/left has left Git",
        "ApplicationSet $NS/shop: would change: create Application $NS/shop-b, delete Application $NS/shop-old",
        "Placement $NS/chosen: would change: update Placement $NS/chosen (decisions.cluster03)"}) {
    ASSERT_TRUE(has_logged(line)) << line;
  }
  const ApiUser user = admin();
  EXPECT_THAT(user.call("GET /api/v1/settings").json["uiBannerContent"].text(), HasSubstr("read-only"));
  EXPECT_EQ(user.call("GET /api/v1/applications/plain").json["status"]["sync"]["status"], "Synced");
  EXPECT_EQ(user.call("GET /api/v1/applications/manual").json["status"]["sync"]["status"], "OutOfSync");
  EXPECT_THAT(user.call("GET /metrics").text,
              HasSubstr(fill(R"(drover_adoption_changes{kind="Application",name="$NS/manual"} 2)")));
  hub.kubectl({"annotate", "-n", ns, "application/applied", "argocd.argoproj.io/refresh=normal"});
  ASSERT_TRUE(
      eventually([&] { return contains(user.call("GET /api/v1/applications/applied").text, "argoproj.io/refresh"); }));
  for (const char* change : {"GET /api/v1/applications/applied?refresh=normal", "POST /api/v1/applications/manual/sync",
                             "DELETE /api/v1/applications/plain", "GET /api/v1/applications/plain?refresh=normal"}) {
    const ApiReply reply = user.call(change, std::string_view(change).starts_with("POST") ? Value::map() : Value());
    EXPECT_TRUE(answers(reply, 400));
    EXPECT_THAT(reply.text, HasSubstr("--read-only"));
  }
  EXPECT_EQ(user.call("GET /api/v1/account/can-i/applications/get/default/plain").json["value"], "yes");
  EXPECT_THAT(user.call("GET /api/v1/account/can-i/applications/sync/default/plain").json["reason"].text(),
              HasSubstr("--read-only"));
  commit({{"a/more.yaml", config_map("more")}});
  ASSERT_TRUE(has_logged("Application $NS/shop-a: would change: create ConfigMap $NS/more"));
  commit({{"a/more.yaml", ""}});
  stop_serving();

  const Completed refused = drover({"adopt", "--yes"});
  EXPECT_TRUE(exits(refused, 1));
  EXPECT_THAT(refused.errors, HasSubstr(fill("kubectl scale -n $NS --replicas=0 statefulset/team-controller")));
  EXPECT_THAT(refused.output, AllOf(HasSubstr("Applications: 4 the same, 2 would change, 1 cannot be taken."),
                                    HasSubstr("data.password"), Not(HasSubstr("hunter2")), Not(HasSubstr("aHVudGVy"))));
  const Completed named = drover({"adopt", "manual", "-o", "json"});
  ASSERT_TRUE(exits(named, 0));
  const Value findings = parse_json(named.output)["findings"];
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings.items()[0]["changes"].items()[0]["fields"], yaml("[{path: spec.minReadySeconds, before: 1}]"));
  EXPECT_THAT(drover({"adopt", "nothing"}).errors, HasSubstr("has no Application"));
  stop_argo();
  EXPECT_THAT(drover({"adopt", "plain"}, "no\n").errors, HasSubstr("nothing was changed"));
  EXPECT_THAT(hub.writes(hub_requests), IsEmpty());
  EXPECT_THAT(small.writes(cluster_requests), IsEmpty());

  EXPECT_TRUE(exits(drover({"adopt", "plain", "db"}, "yes\n"), 0));
  // As if it had been interrupted before its last write.
  const std::string key = ns + "/db";
  small.kubectl({"delete", "secret", "-n", "kube-system",
                 fmt::format("drover-inventory-{:x}", static_cast<unsigned char>(sha256(key)[0]) % 16)});
  EXPECT_THAT(drover({"adopt", "--yes"}).output, HasSubstr("Applications: 4 the same, 2 would change"));
  EXPECT_THAT(drover({"adopt", "--yes"}).output, HasSubstr("Took over 0 Applications"));
  EXPECT_TRUE(has_field("manual"));

  expect_smooth_takeover(before, drawn);
  EXPECT_EQ(uid_of(application("shop-a")), generated);
  EXPECT_TRUE(has_field("manual"));
  request("manual", "{sync: {prune: true}}");
  EXPECT_TRUE(eventually([&] { return !has_field("manual") && !small.has("ConfigMap", ns, "left"); }));
}

TEST_F(Adopt, PlainServeTakesOnlyWhatIsTheSameAndUndoGivesItBack) {
  install_argo();
  commit_fleet();
  commit({{"applied/api.yaml", deployment("api", 1, "2")}});
  hub.apply(fill(app("plain", "plain") + app("applied", "applied", "cluster01", server_side)));
  const std::string rest = secret("web", "hunter2-web") + std::string(hook) + std::string(definition);
  sync_as_argo("plain", workload("web") + rest);
  sync_as_argo("applied", workload("api"), true);
  request("applied", "{sync: {}, initiatedBy: {automated: true}}");
  commit({{"manual/all.yaml", workload("manual", false)}, {"c/all.yaml", config_map("c", "two")}});
  const std::string staged = "\nspec:\n  strategy: {type: RollingSync, rollingSync: {steps: [{maxUpdate: 1}]}}\n";
  hub.apply(fill(app("manual", "manual", "cluster01", "") + app("db", "db", "cluster01", unhealed) +
                 replace_all(shops("{name: c}"), "\nspec:\n", staged)));
  generate_as_argo(app("shop-b", "b") + app("shop-c", "c"));
  sync_as_argo("manual", workload("manual") + config_map("left"));
  sync_as_argo("db", run_command({{"helm", "template", "db", repository.path() / "db", "-n", ns}}).output);
  sync_as_argo("shop-b", config_map("b"));
  sync_as_argo("shop-c", config_map("c"));
  await_workloads();
  const std::string before = running();
  const Value drawn = passwords();

  {
    const Folder folder;
    const Process early(command({"serve", "--listen", "none"}), folder.path() / "log");
    ASSERT_TRUE(eventually([&] { return contains(read_file(folder.path() / "log"), "so drover waits"); }));
  }
  stop_argo();
  serve();
  EXPECT_THAT(await_condition("applied", "AdoptionWarning"), HasSubstr("drover adopt applied"));
  EXPECT_THAT(outcome("applied"), HasSubstr("Argo CD left this automatic sync unfinished"));
  ASSERT_TRUE(eventually([&] { return is_settled("plain"); }));

  // A requested sync takes over first, unless it could rotate a password.
  request("db", "{sync: {}}");
  request("manual", "{sync: {prune: true}}");
  EXPECT_THAT(outcome("db"), HasSubstr("drover adopt db"));
  EXPECT_TRUE(eventually([&] { return !has_field("manual") && !small.has("ConfigMap", ns, "left"); }));

  // A set removes nothing of Argo CD's unasked, and a rollout delivers no release to what is not adopted.
  ASSERT_TRUE(has_logged("Argo CD generated what drover does not, so 1 of 2 stay: shop-b"));
  ASSERT_TRUE(has_logged("releases Application shop-c"));
  hub.kubectl({"patch", "applicationset", "shop", "-n", ns, "--type=json", "-p",
               R"([{"op":"add","path":"/spec/strategy/rollingSync/steps/0/maxUpdate","value":0}])"});
  commit({{"c/all.yaml", config_map("c", "three")}});
  hub.kubectl({"annotate", "application", "shop-c", "-n", ns, "argocd.argoproj.io/refresh=normal"});
  ASSERT_TRUE(
      eventually([&] { return !annotations_of(application("shop-c")).contains("argocd.argoproj.io/refresh"); }));
  EXPECT_FALSE(labels_of(small.get("ConfigMap", ns, "c")).contains("drover.io/managed"));
  ASSERT_TRUE(eventually([&] { return labels_of(small.get("ConfigMap", ns, "b")).contains("drover.io/managed"); }));
  ASSERT_TRUE(exits(drover({"approve", "shop"}), 0));
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", ns, "b"); }));
  EXPECT_EQ(running(), before);
  EXPECT_EQ(passwords(), drawn);

  ASSERT_TRUE(exits(drover({"adopt", "applied", "--yes"}), 0));
  ASSERT_TRUE(eventually([&] { return !has_field("api"); }));
  commit({{"applied/api.yaml", workload("api")}});
  ASSERT_TRUE(eventually([&] { return has_field("api") && is_settled("applied"); }));

  EXPECT_THAT(drover({"adopt", "--undo", "--yes"}).errors, HasSubstr("drover serve still runs"));
  stop_serving();
  ASSERT_TRUE(exits(drover({"adopt", "--undo", "--yes"}), 0));
  EXPECT_THAT(to_json(live("web")["metadata"]["labels"]), Not(HasSubstr("drover")));
  sync_as_argo("plain", workload("web", false));
  sync_as_argo("applied", workload("api", false), true);
  EXPECT_FALSE(has_field("web"));
  EXPECT_FALSE(has_field("api"));
}

TEST_F(Adopt, ServeStopsForAsLongAsArgoIsBack) {
  serve();
  commit({{"a/all.yaml", config_map("a")}});
  hub.apply(fill(app("shop", "a")));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));

  hub.apply(fill(argo_controller));
  ASSERT_TRUE(has_logged("so drover stops its work and waits (kubectl scale -n $NS --replicas=0"));
  ASSERT_TRUE(eventually([&] { return !hub.has("Lease.coordination.k8s.io", ns, "drover-replica-0"); }));
  commit({{"a/all.yaml", config_map("a", "two")}});
  const ApiUser user = admin();
  EXPECT_THAT(user.call("GET /api/v1/clusters").text, HasSubstr("cluster03"));
  hub.kubectl({"delete", "-n", ns, "secret,managedcluster", "--field-selector=metadata.name=cluster03"});
  EXPECT_TRUE(eventually([&] { return !contains(user.call("GET /api/v1/clusters").text, "cluster03"); }));

  stop_argo();
  ASSERT_TRUE(eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == "two"; }));
  ASSERT_TRUE(has_logged("updated ConfigMap"));
  EXPECT_LT(controller_log().find("so drover goes on"), controller_log().find("updated ConfigMap"));
}

TEST_F(Adopt, ServeStopsWhileArgoWritesStatusesFromElsewhere) {
  serve();
  commit({{"a/all.yaml", config_map("a")}});
  hub.apply(fill(app("shop", "a")));
  ASSERT_TRUE(eventually([&] { return is_settled("shop"); }));
  const auto reconcile_as = [&](const std::string& manager, int year) {
    hub.kubectl({"patch", "application", "shop", "-n", ns, "--type=merge", "--field-manager", manager, "-p",
                 fmt::format(R"({{"metadata": {{"annotations": {{"argocd.argoproj.io/refresh": null}}}},
                                  "status": {{"reconciledAt": "{}-01-01T00:00:00Z"}}}})",
                             year)});
  };
  const auto has_lease = [&] { return hub.has("Lease.coordination.k8s.io", ns, "drover-replica-0"); };
  const auto is_asked = [&] { return annotations_of(application("shop")).contains("argocd.argoproj.io/refresh"); };

  reconcile_as("backup", 2001);
  commit({{"a/all.yaml", config_map("a", "two")}});
  ASSERT_TRUE(
      eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == "two" && is_settled("shop"); }));
  EXPECT_THAT(controller_log(), Not(HasSubstr("stops its work")));

  reconcile_as("argocd-application-controller", 2002);
  ASSERT_TRUE(has_logged("has just reconciled Application shop, so drover stops its work"));
  ASSERT_TRUE(eventually(std::not_fn(has_lease)));
  commit({{"a/all.yaml", config_map("a", "three")}});
  ASSERT_TRUE(eventually(is_asked));
  reconcile_as("argocd-application-controller", 2003);
  ASSERT_TRUE(eventually(is_asked));
  EXPECT_FALSE(has_lease());
  EXPECT_EQ(small.get("ConfigMap", ns, "a")["data"]["key"], "two");

  // This time nobody answers.
  ASSERT_TRUE(eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == "three"; }));
}

/// DROVER_TEST_ARGOCD_CRDS may name the folder of Argo CD's own CRDs, to be used in place of drover's.
TEST_F(Adopt, TakesOverFromTheRealArgoCdAndGivesBack) {
  const char* program = secure_getenv("DROVER_TEST_ARGOCD");
  const char* crds = secure_getenv("DROVER_TEST_ARGOCD_CRDS");
  if (program == nullptr) GTEST_SKIP() << "DROVER_TEST_ARGOCD does not name the argocd program";
  if (secure_getenv("DROVER_TEST_ISOLATED") == nullptr) {
    // Argo CD needs a network of its own, and with that a sandbox of its own.
    const Completed done = run_command(
        {.arguments = {project_folder() / "bench/loopback-only", std::filesystem::read_symlink("/proc/self/exe"),
                       "--gtest_filter=Adopt.TakesOverFromTheRealArgoCdAndGivesBack"},
         .environment = {{"DROVER_TEST_ISOLATED", "1"}, {"GTEST_TOTAL_SHARDS", {}}, {"GTEST_SHARD_INDEX", {}}},
         .timeout = std::chrono::minutes(15)});
    ASSERT_TRUE(exits(done, 0));
    return;
  }
  ArgoCd argo(shared_sandbox(),
              {.program = program, .crds = crds == nullptr ? "" : crds, .ns = ns, .application_sets = true});
  commit_fleet();
  commit({{"root/child.yaml", app("child", "b")}});
  hub.kubectl({"apply", "-n", ns, "-f", shared_sandbox().cluster_secrets()});
  hub.apply(fill(fleet() + shops("{name: a}") + app("root", "root", "in-cluster")));
  argo.start();
  const auto is_synced_by_argo = [&](std::string_view name) {
    const auto has_succeeded = [&] { return application(name)["status"]["operationState"]["phase"] == "Succeeded"; };
    return eventually([&] { return has_succeeded() && application(name)["operation"].is_null(); });
  };
  for (const std::string_view name : {"plain", "applied", "db", "shop-a", "root", "child"})
    ASSERT_TRUE(is_synced_by_argo(name)) << to_json(application(name)["status"]) << argo.log();
  await_workloads();
  const std::string before = running();
  const Value drawn = passwords();

  const size_t hub_requests = hub.requests().size();
  const size_t cluster_requests = small.requests().size();
  serve({"--read-only"});
  for (const char* name : {"/plain", "/applied", "/db", "/shop-a", "/root", "/child", "/shop"})
    ASSERT_TRUE(has_logged(fmt::format("$NS{}: same", name))) << name;
  stop_serving();
  EXPECT_THAT(hub.writes(hub_requests), IsEmpty());
  EXPECT_THAT(small.writes(cluster_requests), IsEmpty());
  EXPECT_THAT(drover({"adopt", "--yes"}).errors, HasSubstr("Argo CD's controller still runs"));

  argo.stop();
  const Completed adopted = drover({"adopt", "--yes"});
  ASSERT_TRUE(exits(adopted, 0));
  EXPECT_THAT(adopted.output, AllOf(HasSubstr("6 the same, 0 would change"), HasSubstr("Took over 6 Applications")));
  expect_smooth_takeover(before, drawn);
  // Argo CD's finalizer deletes what Argo CD made.
  hub.kubectl({"delete", "application", "root", "-n", ns, "--timeout=90s"});
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", ns, "b"); }));
  commit({{"plain/web.yaml", workload("web")}, {"applied/api.yaml", workload("api") + config_map("new")}});
  ASSERT_TRUE(
      eventually([&] { return has_field("web") && has_field("api") && is_settled("plain") && is_settled("applied"); }));

  stop_serving();
  ASSERT_TRUE(exits(drover({"adopt", "--undo", "--yes"}), 0));
  const Value templates = Value::list({live("web")["spec"]["template"], live("api")["spec"]["template"]});
  commit({{"plain/web.yaml", workload("web", false)}, {"applied/api.yaml", workload("api", false)}});
  argo.start();
  hub.kubectl({"annotate", "applications", "--all", "-n", ns, "argocd.argoproj.io/refresh=normal"});
  EXPECT_TRUE(eventually([&] { return !has_field("web") && !has_field("api") && !small.has("ConfigMap", ns, "new"); }))
      << hub.kubectl({"get", "applications", "-n", ns, "-o", "yaml"}) << argo.log();
  EXPECT_EQ(Value::list({live("web")["spec"]["template"], live("api")["spec"]["template"]}), templates);
}

}  // namespace
}  // namespace drover::test
