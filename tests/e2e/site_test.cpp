#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "schema/schema.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::HasSubstr;

constexpr std::string_view host_type = "BareMetalHost.metal3.io";
constexpr std::string_view deployment_type = "ClusterDeployment.hive.openshift.io";
constexpr std::string_view removal_annotation = "bmac.agent-install.openshift.io/remove-agent-and-node-on-delete";

/// Stands in for the installers' CRDs where the real ones are not at hand.
Value loose_definition(const std::string& kind, const std::string& group, const std::string& version) {
  return yaml(fmt::format(
      R"({{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {0}s.{2}}},
  spec: {{group: {2}, scope: {4}, names: {{kind: {1}, plural: {0}s}}, versions: [{{name: {3}, served: true, storage: true,
    subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}]}}}})",
      to_lower(kind), kind, group, version, kind == "ClusterImageSet" ? "Cluster" : "Namespaced"));
}

/// The example site, on a hub where the test plays the installers' part. The parameter asks for the real CRDs.
class Site : public ApiTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !exists(real_definitions())) GTEST_SKIP() << "there is no " << real_definitions();
    define_kinds(GetParam());
    const std::filesystem::path example = project_folder() / "examples/sites";
    for (const auto& entry : std::filesystem::recursive_directory_iterator(example)) {
      const std::string name = "sites" / entry.path().lexically_relative(example);
      if (entry.is_regular_file()) files[name] = replace_all(read_file(entry), "harbor", site);
    }
    files["sites/kustomization.yaml"] = "resources: [releases.yaml, harbor]";
    // The image set is cluster-wide, so each test has its own.
    for (auto& [name, text] : files) text = replace_all(text, "release-4.19", site);
  }

  void TearDown() override {
    if (IsSkipped()) return;
    FleetTest::TearDown();
    if (instance().is_map()) {
      patch("clusterinstance", site, "{metadata: {finalizers: null}}");
      hub.kubectl({"delete", "-n", site, "clusterinstance", site, "--ignore-not-found"});
    }
    hub.kubectl({"delete", "managedcluster", site, "--ignore-not-found"});
    // The next test has the same machines.
    hub.kubectl({"delete", "-n", "kube-system", "secret", "drover-site-" + site + "." + site, "--ignore-not-found"});
    if (GetParam()) define_kinds(false);
  }

  static std::filesystem::path real_definitions() { return shared_folder() / "conformance/crds"; }

  void define_kinds(bool real) {
    std::vector<Value> definitions{loose_definition("AgentClusterInstall", "extensions.hive.openshift.io", "v1beta1"),
                                   loose_definition("BareMetalHost", "metal3.io", "v1alpha1"),
                                   loose_definition("ClusterDeployment", "hive.openshift.io", "v1"),
                                   loose_definition("ClusterImageSet", "hive.openshift.io", "v1"),
                                   loose_definition("InfraEnv", "agent-install.openshift.io", "v1beta1"),
                                   loose_definition("KlusterletAddonConfig", "agent.open-cluster-management.io", "v1"),
                                   loose_definition("NMStateConfig", "agent-install.openshift.io", "v1beta1")};
    for (const Value& own : schema::hub_crds()) {
      const Value& kind = own["spec"]["names"]["kind"];
      if (kind == "ClusterInstance" || kind == "ManagedCluster") definitions.push_back(own);
    }
    std::string text;
    for (const Value& one : definitions) {
      text += "\n---\n" + (real ? read_file(real_definitions() / fmt::format("{}.yaml", name_of(one))) : to_json(one));
    }
    hub.kubectl({"apply", "--server-side", "--force-conflicts", "-f", "-"}, text);
    hub.kubectl({"wait", "--for=condition=Established", "crd", "--all"});
  }

  void patch(const std::string& type, const std::string& name, const std::string& changes,
             const std::string& subresource = "") {
    hub.kubectl({"patch", "-n", site, type, name, "--type=merge", "--subresource=" + subresource, "-p",
                 to_json(yaml(changes))});
  }
  void edit(const std::string& from, const std::string& to, const std::string& file = "site.yaml") {
    std::string& text = files.at("sites/harbor/" + file);
    ASSERT_THAT(text, HasSubstr(from));
    text = replace_all(text, from, to);
  }
  void cut_from(const std::string& from, const std::string& file = "site.yaml") {
    std::string& text = files.at("sites/harbor/" + file);
    text.erase(text.rfind(from));
  }
  void remove_worker_entry() { cut_from("  - hostName: crane"); }
  void ask_for_worker_removal() {
    remove_worker_entry();
    edit("metadata:\n", "metadata:\n  annotations: {drover.io/remove-nodes: " + worker + "}\n");
  }

  Value instance() { return hub.get("ClusterInstance.siteconfig.open-cluster-management.io", site, site); }
  testing::AssertionResult says(std::string_view type, std::string_view text) {
    if (eventually([&] { return contains(condition_of(instance(), type)["message"].text(), text); })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << to_json(instance()["status"]["conditions"], " ");
  }

  Value from_api(std::string_view collection) {
    return admin().call(fmt::format("GET /api/drover/v1/{0}/{1}/{1}", collection, site)).json;
  }

  void deliver_site() {
    serve(serve_options);
    commit(files);
    hub.apply(fill(sites_application));
    ASSERT_TRUE(says("Provisioned", "Waiting for provisioning to start"));
  }

  // The installers' part.
  void start_installation() {
    patch("clusterdeployment", site, R"({status: {conditions: [{type: ClusterInstallStopped, status: "False"},
      {type: ClusterInstallFailed, status: "False"},
      {type: ClusterInstallCompleted, status: "False", message: Writing the image}]}})",
          "status");
    for (const std::string& name : {master, worker}) {
      patch("baremetalhost", name, "{metadata: {finalizers: [baremetalhost.metal3.io]}}");
    }
  }
  void finish_installation() {
    const std::string kubeconfig = large.kubectl({"config", "view", "--minify", "--flatten"});
    hub.apply(
        fmt::format(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: admin, namespace: {}}}, data: {{kubeconfig: {}}}}}",
            site, to_base64(kubeconfig))
            .insert(0, "---\n"));
    patch("clusterdeployment", site,
          "{spec: {installed: true, clusterMetadata: {clusterID: a, infraID: a, adminKubeconfigSecretRef: {name: "
          "admin}}}}");
  }
  void install_site() {
    deliver_site();
    start_installation();
    finish_installation();
    ASSERT_TRUE(says("Provisioned", "completed"));
  }
  void answer_removal_annotation() {
    ASSERT_TRUE(
        eventually([&] { return annotations_of(hub.get(host_type, site, worker)).contains(removal_annotation); }));
    EXPECT_FALSE(is_terminating(hub.get(host_type, site, worker)));
    patch("baremetalhost", worker, "{metadata: {finalizers: [bmac.agent-install.openshift.io/deprovision]}}");
  }
  void deprovision(const std::string& name) {
    ASSERT_TRUE(eventually([&] { return is_terminating(hub.get(host_type, site, name)); }));
    patch("baremetalhost", name, "{metadata: {finalizers: null}}");
  }

  const std::string site = ns + "-site";
  const std::string master = "main." + site + ".example.com";
  const std::string worker = "crane." + site + ".example.com";
  const std::string sites_application = app("sites", "sites", "in-cluster");
  Files files;
  Arguments serve_options;
};

TEST_P(Site, GoesFromACommitToRunningItsApplications) {
  files["shop/web.yaml"] = deployment("web", 1);
  edit("production", "production\n      cluster.open-cluster-management.io/clusterset: sandbox\n      place: quay");
  deliver_site();
  hub.apply(
      fill(bound_cluster_set() +
           placed("shop", "predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {place: quay}}}}]")));
  EXPECT_EQ(instance()["status"]["manifestsRendered"].size(), 9);
  EXPECT_EQ(instance()["status"]["observedGeneration"], 1);

  start_installation();
  ASSERT_TRUE(says("Provisioned", "Provisioning cluster"));
  EXPECT_THAT(to_json(instance()["status"]["deploymentConditions"]), HasSubstr("Writing the image"));
  const Value shown = from_api("sites");
  EXPECT_EQ(shown["phase"], "Installing");
  EXPECT_EQ(shown["message"], "Writing the image");
  EXPECT_EQ(shown["objects"].size(), 9);
  EXPECT_THAT(to_json(shown), testing::Not(HasSubstr("198.51.100")));
  edit("environment: production", "environment: staging");
  commit(files);
  ASSERT_TRUE(says("ClusterInstanceValidated", "extraLabels cannot change until the site is installed"));
  const auto environment = [&] {
    return labels_of(hub.get("ManagedCluster.cluster.open-cluster-management.io", "", site))["environment"];
  };
  EXPECT_EQ(environment(), "production");

  finish_installation();
  ASSERT_TRUE(eventually([&] { return is_settled("shop-" + site); }));
  EXPECT_TRUE(large.has("Deployment.apps", ns, "web"));
  EXPECT_EQ(environment(), "staging");

  // What the installers change stays changed, also when the host is written again.
  patch("baremetalhost", master, "{spec: {online: false}}");
  patch("baremetalhost", worker, "{spec: {bootMode: legacy}}");
  edit("role: master", "role: master\n    extraLabels: {BareMetalHost: {rack: a}}");
  commit(files);
  ASSERT_TRUE(eventually([&] { return labels_of(hub.get(host_type, site, master)).contains("rack"); }));
  EXPECT_EQ(hub.get(host_type, site, master)["spec"]["online"], false);
  EXPECT_EQ(hub.get(host_type, site, worker)["spec"]["bootMode"], "legacy");

  // Before a merge, plan says what the controller would refuse.
  edit("baseDomain: example.com", "baseDomain: example.org");
  declare(files);
  const Completed planned = drover({"plan", "sites"});
  EXPECT_TRUE(exits(planned, 1));
  EXPECT_THAT(planned.errors, HasSubstr("site.yaml:9:3: error: baseDomain cannot change once the site is installed"));
}

TEST_P(Site, LosesAWorkerAsDocumented) {
  install_site();
  edit("role: worker",
       fmt::format("role: worker\n    extraAnnotations: {{BareMetalHost: {{{}: 'true'}}}}", removal_annotation));
  commit(files);
  answer_removal_annotation();
  edit("role: worker", "role: worker\n    pruneManifests: [{apiVersion: metal3.io/v1alpha1, kind: BareMetalHost}]");
  commit(files);
  ASSERT_TRUE(says("NodesRemoved", "waiting while its host deprovisions"));
  cut_from("---", "secrets.yaml");
  commit(files);
  deprovision(worker);
  ASSERT_TRUE(eventually([&] { return !hub.has("Secret", site, "bmc-crane"); }));
  ASSERT_TRUE(says("NodesRemoved", "removed"));
  remove_worker_entry();
  commit(files);
  ASSERT_TRUE(says("ClusterInstanceValidated", "left behind: InfraEnv"));
  EXPECT_FALSE(hub.has(host_type, site, worker));
  EXPECT_FALSE(is_terminating(hub.get(host_type, site, master)));
}

TEST_P(Site, LosesAWorkerInOneCommit) {
  install_site();
  ask_for_worker_removal();
  cut_from("---", "secrets.yaml");
  commit(files);
  answer_removal_annotation();
  ASSERT_TRUE(says("NodesRemoved", "waiting while its host deprovisions"));
  EXPECT_THAT(await_condition("sites", "HeldWarning"), HasSubstr("needs it until it is gone"));
  const Value listed = admin().call("GET /api/drover/v1/sites?phase=Installed&search=" + site).json;
  ASSERT_EQ(listed["total"], 1);
  EXPECT_EQ(listed["items"].items()[0]["removals"],
            Value::list({Value::map({{"node", worker}, {"phase", "AwaitHost"}})}));
  stop_serving();
  serve();
  EXPECT_TRUE(hub.has("Secret", site, "bmc-crane"));
  EXPECT_TRUE(hub.has("InfraEnv.agent-install.openshift.io", site, worker));
  deprovision(worker);
  ASSERT_TRUE(says("NodesRemoved", "removed"));
  EXPECT_FALSE(hub.has("InfraEnv.agent-install.openshift.io", site, worker));
  EXPECT_TRUE(eventually([&] { return !hub.has("Secret", site, "bmc-crane"); }));
}

/// With the token of the installed account, which for sites is cluster-admin.
TEST_P(Site, IsReinstalledAndTornDownOnlyWithApproval) {
  ASSERT_TRUE(exits(drover({"install", "--image", "registry.example.test/drover:1", "--apply", "--yes", "--set",
                            "deliverToHub=everything"}),
                    0));
  hub_files.write({{"account.kubeconfig", hub.account_kubeconfig(ns, "drover")}});
  serve_options = {"--kubeconfig", hub_files.path() / "account.kubeconfig"};
  install_site();
  ASSERT_TRUE(eventually([&] { return hub.has("Secret", ns, "site-" + site); }));
  edit("clusterType: SNO", "clusterType: SNO\n  reinstall: {generation: second, preservationMode: None}");
  edit("198.51.100.10", "198.51.100.20");
  commit(files);
  ASSERT_TRUE(says("HeldWarning", "a reinstall erases the cluster"));
  EXPECT_FALSE(is_terminating(hub.get(host_type, site, master)));
  EXPECT_EQ(from_api("sites")["phase"], "Reinstalling");
  EXPECT_THAT(to_json(from_api("approvals/ClusterInstance")["items"]),
              testing::AllOf(HasSubstr(master), HasSubstr(worker)));
  ASSERT_TRUE(exits(drover({"approve", site + "/" + site}), 0));
  deprovision(master);
  deprovision(worker);
  ASSERT_TRUE(eventually([&] { return instance()["status"]["reinstall"]["observedGeneration"] == "second"; }));
  EXPECT_THAT(hub.get(host_type, site, master)["spec"]["bmc"]["address"].string(), HasSubstr("100.20"));
  EXPECT_FALSE(hub.has("Secret", ns, "site-" + site));

  start_installation();
  cut_from("- site.yaml", "kustomization.yaml");
  commit(files);
  EXPECT_THAT(await_condition("sites", "HeldWarning"), HasSubstr("ClusterInstance"));
  ASSERT_TRUE(exits(drover({"approve", "sites"}), 0));
  ASSERT_TRUE(says("RenderedTemplatesDeleted", "Waiting for BareMetalHost"));
  EXPECT_TRUE(hub.has(deployment_type, site, site));
  deprovision(master);
  deprovision(worker);
  ASSERT_TRUE(eventually([&] { return instance().is_null(); }));
  EXPECT_FALSE(hub.has(deployment_type, site, site));
}

TEST_P(Site, DeletionsByHandWaitForApproval) {
  serve();
  declare(files);
  hub.kubectl({"apply", "-k", hub_files.path() / "sites"});
  ASSERT_TRUE(says("RenderedTemplatesApplied", "applied"));
  hub.kubectl({"delete", "-n", site, "baremetalhost", worker});
  ASSERT_TRUE(says("HeldWarning", "somebody deleted it"));
  hub.kubectl({"delete", "-n", site, "clusterinstance", site, "--wait=false"});
  ASSERT_TRUE(says("HeldWarning", "tears its cluster down"));
  EXPECT_TRUE(hub.has(host_type, site, master));
  ASSERT_TRUE(exits(drover({"approve", site}), 0));
  ASSERT_TRUE(eventually([&] { return instance().is_null(); }));
  EXPECT_FALSE(hub.has(host_type, site, master));
}

TEST_P(Site, AnEarlierApprovalOfItsApplicationTearsNothingDown) {
  deliver_site();
  hub.kubectl({"annotate", "-n", ns, "application", "sites", "drover.io/approved=0123456789ab"});
  cut_from("- site.yaml", "kustomization.yaml");
  commit(files);
  EXPECT_THAT(await_condition("sites", "HeldWarning"), HasSubstr("tear the site's cluster down"));
  hub.kubectl({"delete", "-n", site, "clusterinstance", site, "--wait=false"});
  ASSERT_TRUE(says("HeldWarning", "tears its cluster down"));
  EXPECT_TRUE(hub.has(host_type, site, master));
}

TEST_P(Site, GivesNoMachineANewHostWithoutApproval) {
  install_site();
  edit("hostName: crane", "hostName: hoist");
  commit(files);
  ASSERT_TRUE(says("HeldWarning", "the host " + worker + " still has that machine"));
  EXPECT_FALSE(hub.has(host_type, site, replace_all(worker, "crane", "hoist")));

  patch("baremetalhost", master, "{metadata: {finalizers: null}}");
  hub.kubectl({"delete", "-n", site, "baremetalhost", master});
  edit("role: master", "role: master\n    extraLabels: {BareMetalHost: {rack: a}}");
  edit("environment: production", "environment: staging");
  commit(files);
  ASSERT_TRUE(eventually([&] {
    return labels_of(hub.get("ManagedCluster.cluster.open-cluster-management.io", "", site))["environment"] ==
           "staging";
  }));
  ASSERT_TRUE(says("HeldWarning", "somebody deleted it"));
  EXPECT_FALSE(hub.has(host_type, site, master));
}

TEST_P(Site, PrunesWhatOnlyTheOperatorApplied) {
  edit("clusterType: SNO", "clusterType: SNO\n  suppressedManifests: [InfraEnv]");
  install_site();
  hub.apply(fmt::format(R"(---
{{apiVersion: agent-install.openshift.io/v1beta1, kind: InfraEnv, spec: {{pullSecretRef: {{name: pull-secret}}}},
  metadata: {{name: {1}, namespace: {0}, labels: {{siteconfig.open-cluster-management.io/owned-by: {0}_{0}}}}}}})",
                        site, worker));
  edit("role: worker",
       "role: worker\n    pruneManifests: [{apiVersion: agent-install.openshift.io/v1beta1, kind: InfraEnv}]");
  commit(files);
  EXPECT_TRUE(eventually([&] { return !hub.has("InfraEnv.agent-install.openshift.io", site, worker); }));
}

TEST_P(Site, KeepsTheSealedSecretOfAHostThatIsGoing) {
  hub.apply("---\n" + to_json(loose_definition("SealedSecret", "bitnami.com", "v1alpha1")));
  hub.kubectl({"wait", "--for=condition=Established", "crd/sealedsecrets.bitnami.com"});
  cut_from("---", "secrets.yaml");
  files["sites/harbor/secrets.yaml"] +=
      "---\n{apiVersion: bitnami.com/v1alpha1, kind: SealedSecret, metadata: {name: bmc-crane}}\n";
  serve();
  commit(files);
  hub.apply(fill(sites_application));
  ASSERT_TRUE(eventually([&] { return hub.has("SealedSecret.bitnami.com", site, "bmc-crane"); }));
  hub.kubectl({"create", "-n", site, "secret", "generic", "bmc-crane"});
  ASSERT_TRUE(says("Provisioned", "Waiting for provisioning to start"));
  start_installation();
  finish_installation();
  ask_for_worker_removal();
  cut_from("---", "secrets.yaml");
  commit(files);
  answer_removal_annotation();
  ASSERT_TRUE(says("NodesRemoved", "waiting while its host deprovisions"));
  EXPECT_THAT(await_condition("sites", "HeldWarning"), HasSubstr("needs it until it is gone"));
  EXPECT_TRUE(hub.has("SealedSecret.bitnami.com", site, "bmc-crane"));
}

TEST_P(Site, IsAppliedFromTheCommandLine) {
  files["shop/web.yaml"] = deployment("web", 1);
  const auto apply_files = [&](const Arguments& more = {}) {
    commit(files);
    declare({{"hub/all.yaml", sites_application + app("shop", "shop", site)}});
    Arguments arguments{"apply", "hub", "--yes"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return drover(arguments);
  };
  ASSERT_TRUE(exits(apply_files(), 0));
  EXPECT_TRUE(hub.has(host_type, site, worker));
  EXPECT_TRUE(exits(drover({"plan", "hub", "--detailed-exitcode"}), 0));
  declare({{"copy/site.yaml", replace_all(files.at("sites/harbor/site.yaml"), site, "copy")}});
  EXPECT_THAT(drover({"plan", "copy"}).errors, HasSubstr(fmt::format("is used twice: by {0}/{0} and", site)));
  finish_installation();
  ASSERT_TRUE(exits(apply_files(), 0));
  ASSERT_TRUE(exits(apply_files(), 0));
  EXPECT_TRUE(large.has("Deployment.apps", ns, "web"));

  ask_for_worker_removal();
  EXPECT_THAT(apply_files().errors, HasSubstr("annotating its host"));
  answer_removal_annotation();
  patch("baremetalhost", worker, "{metadata: {finalizers: [bmac.agent-install.openshift.io/deprovision]}}");
  EXPECT_THAT(apply_files({"--timeout", "1ms"}).errors, HasSubstr("deleting its host"));
  deprovision(worker);
  ASSERT_TRUE(exits(apply_files(), 0));
  EXPECT_FALSE(hub.has("InfraEnv.agent-install.openshift.io", site, worker));

  cut_from("- site.yaml", "kustomization.yaml");
  EXPECT_THAT(apply_files().output, HasSubstr("tears its cluster down"));
  EXPECT_TRUE(hub.has(host_type, site, master));
  apply_files({"--approve"});
  EXPECT_FALSE(hub.has(deployment_type, site, site));
}

TEST_P(Site, RefusedChangesShowAgainstTheBaseAndSavedPlansApply) {
  commit(files);
  const std::string sites = repository.path() / "sites";
  const std::string saved = hub_files.path() / "site.plan";
  ASSERT_TRUE(exits(drover({"plan", sites, "--out", saved}), 0));
  ASSERT_TRUE(exits(drover({"apply", saved, "--yes"}), 0));
  EXPECT_TRUE(hub.has(host_type, site, worker));

  ask_for_worker_removal();
  commit(files);
  const Completed removal = drover({"plan", sites, "--base", "HEAD~1"});
  EXPECT_TRUE(exits(removal, 0));
  EXPECT_THAT(removal.output, HasSubstr("2 to delete"));
  edit("baseDomain: example.com", "baseDomain: example.org");
  commit(files);
  const Completed refused = drover({"plan", sites, "--base", "HEAD~1"});
  EXPECT_TRUE(exits(refused, 1));
  EXPECT_THAT(refused.errors, HasSubstr("site.yaml:10:3: error: baseDomain cannot change"));
}

TEST_P(Site, IsNotTouchedIfOneObjectFailsItsDryRun) {
  edit("templateRefs: [{name: ai-cluster", "templateRefs: [{name: late, namespace: " + site + "}, {name: ai-cluster");
  files["sites/harbor/secrets.yaml"] += R"(---
apiVersion: v1
kind: ConfigMap
metadata: {name: late}
data:
  Late: |
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: Not_A_Name
      namespace: {{ .Spec.ClusterName }}
      annotations: {siteconfig.open-cluster-management.io/sync-wave: "9"}
)";
  serve();
  commit(files);
  hub.apply(fill(sites_application));
  ASSERT_TRUE(says("RenderedTemplatesValidated", "Not_A_Name"));
  EXPECT_FALSE(hub.has(deployment_type, site, site));
  edit("Not_A_Name", "a-name", "secrets.yaml");
  commit(files);
  EXPECT_TRUE(says("RenderedTemplatesApplied", "applied"));
}

TEST_P(Site, IsLeftToTheOperatorWhileThatIsInstalled) {
  hub.apply(R"(---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
  metadata: {name: siteconfig}, webhooks: [{name: clusterinstances.siteconfig.open-cluster-management.io, rules: [],
    admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: none, namespace: default}}}]})");
  serve();
  commit(files);
  hub.apply(fill(sites_application));
  EXPECT_TRUE(eventually([&] { return is_synced("sites") && contains(controller_log(), "left to it"); }));
  EXPECT_TRUE(instance()["status"].empty());
  hub.kubectl({"delete", "validatingwebhookconfiguration", "siteconfig"});
  EXPECT_TRUE(says("RenderedTemplatesApplied", "applied"));
}

INSTANTIATE_TEST_SUITE_P(Hub, Site, testing::Bool(),
                         [](const auto& one) { return one.param ? "RealCrds" : "StandIns"; });

}  // namespace
}  // namespace drover::test
