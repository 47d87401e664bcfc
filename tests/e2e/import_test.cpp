#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "value/yaml.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// As a person would write them, and in the order of their identities.
constexpr std::string_view written_by_hand = R"(
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS, labels: {tier: front}},
 data: {mode: fast, retired: soon}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: $NS}, data: {password: b3BlbnNlc2FtZQ==}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: $NS}, spec: {clusterIP: None, ports: [{port: 5432}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS},
 spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80, targetPort: 8080}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: $NS}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, image: "registry.example.test:5000/agent"}]
      volumes:
      - {name: host, hostPath: {path: /var/log}}
      - {name: scratch, emptyDir: {}}
      - {name: facts, projected: {sources: [{downwardAPI: {items: [{path: me, fieldRef: {fieldPath: metadata.name}}]}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $NS, labels: {tier: front}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  strategy: {rollingUpdate: {maxSurge: 1}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: default
      containers:
      - name: main
        image: registry.example.test/web:1
        imagePullPolicy: Always
        ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]
        env: [{name: Z, value: z}, {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
        readinessProbe: {tcpSocket: {port: 53}, periodSeconds: 3}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: $NS}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: main, image: "registry.example.test/db:1"}]}}
  volumeClaimTemplates:
  - {metadata: {name: disk}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: $NS}, spec: {schedule: 0 0 29 2 *,
 jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "report:1"}]}}}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: $NS},
 spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "report:1"}]}}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed, namespace: $NS},
 spec: {podSelector: {}, policyTypes: [Ingress], ingress: [{ports: [{port: 80}]}]}}
---
{apiVersion: $NS.example.test/v1, kind: Widget, metadata: {name: one, namespace: $NS}, spec: {colour: red}}
)";

constexpr std::string_view widget_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.$NS.example.test}
spec:
  group: $NS.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {
      type: object, properties: {colour: {type: string, default: blue}, size: {type: integer, default: 3}}}}}}}
)";

class Import : public FleetTest {
 protected:
  Completed import(Arguments arguments, std::string input = {}) const {
    arguments.insert(arguments.begin(), {"import", "--cluster", "cluster01"});
    return drover(arguments, std::move(input));
  }

  fs::path folder() const { return repository.path() / "shop"; }
  fs::path file(std::string_view name) const { return folder() / fmt::format("{}_{}.yaml", ns, name); }
  Value manifest(std::string_view name) const { return yaml(read_file(file(name))); }

  void edit(std::string_view name, const std::function<void(Value&)>& change) const {
    Value object = manifest(name);
    change(object);
    write_file(file(name), to_yaml(object));
  }

  Completed commit_and_apply() {
    repository.commit();
    declare({{"app.yaml", app("shop", "shop")}});
    return apply();
  }

  /// What the imported objects hold on the cluster, but for their annotations and drover's label.
  std::vector<Value> live_content() const {
    std::vector<Value> objects = manifests(small.kubectl({"get", "-f", folder(), "-o", "yaml"}));
    for (Value& object : objects) {
      Value labels = Value::map();
      for (const Entry& label : labels_of(object).entries()) {
        if (label.key != "drover.io/managed") labels.set(label);
      }
      object.erase("status");
      object.set("metadata", Value::map({{"uid", uid_of(object)}, {"labels", labels}}));
    }
    return objects;
  }

  void expect_takeover_without_change() {
    const std::vector<Value> before = live_content();
    const Completed done = commit_and_apply();
    ASSERT_TRUE(exits(done, 0));
    EXPECT_THAT(done.output, HasSubstr("takes over from"));
    EXPECT_EQ(live_content(), before);
    EXPECT_TRUE(exits(plan(), 0));
  }

  Value web() { return small.get("Deployment.apps", ns, "web"); }
};

TEST_F(Import, TakesOverWhatOpenTofuMade) {
  const Folder work;
  fs::copy(project_folder() / "tests/e2e/terraform", work.path(), fs::copy_options::recursive);
  const auto tofu = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), "tofu");
    return run_command({.arguments = arguments,
                        .environment = {{"KUBE_CONFIG_PATH", shared_sandbox().kubeconfig()},
                                        {"KUBE_CTX", small.name()},
                                        {"TF_VAR_namespace", ns}},
                        .folder = work.path()});
  };
  ASSERT_FALSE(environment("TF_CLI_CONFIG_FILE").empty()) << "scripts/test sets OpenTofu up";
  ASSERT_TRUE(exits(tofu({"init"}), 0));
  ASSERT_TRUE(exits(tofu({"apply", "-auto-approve"}), 0));
  const std::string state = tofu({"show", "-json"}).output;
  small.kubectl({"-n", ns, "create", "configmap", "not-in-the-state"});

  const size_t before = small.requests().size();
  const Completed done = import({"--terraform", "-", "--out", folder()}, state);
  ASSERT_TRUE(exits(done, 0));
  EXPECT_THAT(small.writes(before), IsEmpty());
  EXPECT_THAT(done.errors, AllOf(HasSubstr("Imported 7 objects"), HasSubstr(fill("Left out Secret $NS/login")),
                                 HasSubstr("Left out kubernetes_labels.account: it manages only part")));
  EXPECT_EQ(manifest("service_web"), yaml(fill(R"({apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS},
    spec: {type: NodePort, selector: {app: web}, ports: [{port: 8080}]}})")));
  EXPECT_EQ(manifest("deployment_web")["spec"], yaml(R"(
replicas: 2
selector: {matchLabels: {app: web}}
template:
  metadata: {labels: {app: web}}
  spec:
    automountServiceAccountToken: true
    containers:
    - name: main
      image: registry.example.test/web:1
      env: [{name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mode, optional: false}}}]
      livenessProbe: {httpGet: {port: 8080}}
      ports: [{containerPort: 8080}]
      volumeMounts: [{name: login, mountPath: /login}]
    volumes: [{name: login, secret: {secretName: login}}]
)"));

  expect_takeover_without_change();
  EXPECT_EQ(annotations_of(web())["deployment.kubernetes.io/revision"], "1");

  for (const char* name : {"configmap_settings", "configmap_flags-a"}) {
    edit(name, [](Value& object) { object.edit("data").erase("retired"); });
  }
  edit("deployment_web", [](Value& object) {
    object.edit("metadata").erase("labels");
    object.edit("spec").edit("template").edit("spec").edit("containers").edit_items()[0].erase("livenessProbe");
  });
  ASSERT_TRUE(exits(commit_and_apply(), 0));
  EXPECT_EQ(small.get("ConfigMap", ns, "settings")["data"], yaml("{mode: fast}"));
  EXPECT_EQ(small.get("ConfigMap", ns, "flags-a")["data"], yaml("{kept: 'yes'}"));
  EXPECT_FALSE(labels_of(web()).contains("retired"));
  EXPECT_FALSE(web()["spec"]["template"]["spec"]["containers"].items()[0].contains("livenessProbe"));
  EXPECT_EQ(small.get("Secret", ns, "login")["data"], yaml("{password: b3BlbnNlc2FtZQ==}"));

  // Once they are locked, a Terraform that has not been told to forget them cannot destroy them.
  declare({{"app.yaml", app("shop", "shop", "cluster01", "syncOptions: [Locked=true]")}});
  ASSERT_TRUE(exits(apply(), 0));
  ASSERT_TRUE(eventually([&] {
    const Arguments deletion{"-n", ns, "delete", "service", "web", "--dry-run=server"};
    return contains(failure_of([&] { small.kubectl(deletion); }), "it is locked");
  }));
  EXPECT_THAT(tofu({"destroy", "-auto-approve", "-refresh=false"}).errors, HasSubstr("drover-locks"));
  EXPECT_FALSE(is_terminating(web()));
  EXPECT_TRUE(exits(plan(), 0));

  // Another cluster has a namespace of that name, and it is not the one in the state.
  medium.kubectl({"create", "namespace", ns});
  const Completed elsewhere = drover({"import", "--cluster", "cluster02", "--terraform", "-"}, state);
  EXPECT_TRUE(exits(elsewhere, 1));
  EXPECT_THAT(elsewhere.errors, AllOf(HasSubstr("is not the one that Terraform made"), HasSubstr("nothing to import")));
}

class ImportFromKubectl : public Import, public testing::WithParamInterface<Arguments> {};

TEST_P(ImportFromKubectl, GivesBackWhatWasWrittenAndTakesItOver) {
  small.apply(fill(own_namespace() + std::string(widget_definition)));
  small.kubectl({"wait", "--for=condition=Established", fill("crd/widgets.$NS.example.test")});
  Arguments creation = GetParam();
  creation.insert(creation.end(), {"-f", "-"});
  small.kubectl(creation, fill(written_by_hand));
  small.kubectl({"-n", ns, "rollout", "restart", "deployment/web"});
  ASSERT_TRUE(eventually([&] { return small.has("PersistentVolumeClaim", ns, "disk-db-0"); }));

  ASSERT_TRUE(exits(import({"-n", ns, "--with-secrets", "--out", folder()}), 0));
  std::vector<Value> imported;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder())) imported.push_back(yaml(read_file(entry)));
  std::vector<Value> expected = manifests(fill(own_namespace() + std::string(written_by_hand)));
  for (std::vector<Value>* objects : {&imported, &expected}) std::ranges::sort(*objects, {}, ObjectId::of);
  EXPECT_EQ(to_yaml_stream(imported), to_yaml_stream(expected));

  expect_takeover_without_change();
  edit("configmap_settings", [](Value& object) { object.edit("data").erase("retired"); });
  edit("secret_login", [](Value& object) { object.set("data", yaml("{token: YQ==}")); });
  ASSERT_TRUE(exits(commit_and_apply(), 0));
  EXPECT_EQ(small.get("ConfigMap", ns, "settings")["data"], yaml("{mode: fast}"));
  EXPECT_THAT(to_yaml(small.get("Secret", ns, "login")), Not(HasSubstr("password")));
  EXPECT_THAT(import({"-n", ns}).errors, HasSubstr(fill("it belongs to Application $NS/shop")));
}

INSTANTIATE_TEST_SUITE_P(Commands, ImportFromKubectl,
                         testing::Values(Arguments{"create"}, Arguments{"apply"}, Arguments{"apply", "--server-side"}));

TEST_F(Import, FinishesATakeoverThatWasCutShort) {
  small.apply(fill(own_namespace()));
  const Arguments as_terraform{"-n", ns, "apply", "--server-side", "--field-manager=Terraform", "-f", "-"};
  small.kubectl(as_terraform, config_map("settings"));
  ASSERT_TRUE(exits(import({"-n", ns, "--kind", "configmaps", "--out", folder()}), 0));
  repository.commit();
  declare({{"app.yaml", app("shop", "shop")}});
  const Folder plans;
  ASSERT_TRUE(exits(drover({"plan", ".", "--out", plans.path() / "plan"}), 0));
  const auto managers = [&] { return small.get("ConfigMap", ns, "settings")["metadata"]["managedFields"].size(); };
  ASSERT_TRUE(exits(drover({"apply", plans.path() / "plan", "--yes"}), 0));
  EXPECT_EQ(managers(), 1);

  // This leaves the object as it is between drover's two writes.
  small.kubectl(as_terraform, config_map("settings"));
  ASSERT_EQ(managers(), 2);
  ASSERT_TRUE(exits(drover({"apply", plans.path() / "plan", "--yes"}), 0));
  EXPECT_EQ(managers(), 1);
}

TEST_F(Import, SelectsByKindNamespaceAndLabel) {
  small.apply(fill(own_namespace()));
  small.kubectl({"-n", ns, "apply", "-f", "-"}, config_map("first") + config_map("second") + deployment("web", 1));
  small.kubectl({"-n", ns, "create", "secret", "generic", "login", "--from-literal=password=opensesame"});
  small.kubectl({"-n", ns, "label", "configmap/first", "deployment/web", "secret/login", "owner=" + ns});
  const auto names = [&](const Arguments& arguments) {
    std::vector<std::string> found;
    for (const Value& object : manifests(import(arguments).output)) found.emplace_back(name_of(object));
    return found;
  };
  EXPECT_THAT(names({"-l", "owner=" + ns}), ElementsAre("first", "web"));
  EXPECT_THAT(names({"-n", ns, "--kind", "configmaps"}), ElementsAre("first", "second"));
  EXPECT_THAT(names({"-n", ns, "--kind", "ConfigMap,deployments.apps,Pod", "-l", "!owner"}), ElementsAre("second"));
  EXPECT_THAT(names({"-n", ns}), ElementsAre("first", "second", ns, "web"));
  EXPECT_THAT(names({"-n", "kube-public,kube-node-lease"}), IsEmpty());
  ASSERT_TRUE(eventually([&] { return small.has("ServiceAccount", ns, "default"); }));
  small.kubectl({"-n", ns, "patch", "sa/default", "-p", R"({"imagePullSecrets": [{"name": "registry"}]})"});
  EXPECT_THAT(names({"-n", ns, "--kind", "sa,deploy"}), ElementsAre("default", "web"));

  const std::vector<std::pair<Arguments, std::string>> mistakes{
      {{"--kind", "deploymnts"}, "did you mean deployments?"},
      {{"-n", ns + "-absent"}, "has no namespace"},
      {{"-n", "../secrets"}, "cannot be a namespace's name"},
      {{"-l", "a in (b"}, "selector"},
      {{}, "either --terraform"},
      {{"-n", ns, "--terraform", "-"}, "either --terraform"},
  };
  for (const auto& [arguments, message] : mistakes) {
    const Completed done = import(arguments);
    EXPECT_TRUE(exits(done, 1));
    EXPECT_THAT(done.errors, HasSubstr(message));
  }
}

}  // namespace
}  // namespace drover::test
