#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "fleet/availability.hpp"
#include "object/secret.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Clusters : public FleetTest {
 protected:
  Clusters() {
    serve();
    commit({{"all/a.yaml", config_map("a")}});
  }

  void store(const std::string& text) { hub.apply(fill(text)); }
  void forget(const std::string& name) {
    hub.kubectl({"delete", "-n", ns, "secret/" + name, "managedcluster/" + name});
  }
  Value managed(std::string_view name) {
    return hub.get("ManagedCluster.cluster.open-cluster-management.io", "", name);
  }
  Value availability(std::string_view name) {
    return condition_of(managed(name), fleet::available_condition)["status"];
  }
  /// So that an outage counts after five seconds.
  void hasten(const std::string& name) {
    hub.kubectl({"patch", "managedcluster", name, "--type=merge", "-p", R"({"spec": {"leaseDurationSeconds": 1}})"});
  }
  std::string token_in(std::string_view secret) {
    return kube::cluster_secret_connection(hub.get("Secret", ns, secret)).token;
  }
  /// Waits until the controller has asked the cluster for its version this many times more.
  static bool is_probed(Cluster& cluster, size_t times) {
    const auto probes = [&] {
      return std::ranges::count(cluster.requests(), "/version",
                                [](const Value& one) { return one["requestURI"].text(); });
    };
    const size_t wanted = probes() + times;
    return eventually([&] { return std::cmp_greater_equal(probes(), wanted); });
  }
};

TEST_F(Clusters, AreAddedShownChangedAndRemoved) {
  forget("cluster01");
  EXPECT_THAT(drover({"cluster", "add", "cluster01"}, "no\n").errors, HasSubstr("nothing was changed"));
  EXPECT_FALSE(small.has("ServiceAccount", "kube-system", "drover-manager"));
  ASSERT_TRUE(exits(drover({"cluster", "add", "cluster01", "--name", "oslo", "--label", "env=dev", "--label",
                            "cluster.open-cluster-management.io/clusterset=sandbox"},
                           "yes\n"),
                    0));
  store(bound_cluster_set() + placed("all", ""));
  ASSERT_TRUE(eventually([&] { return is_settled("all-oslo") && availability("oslo") == "True"; }));
  const std::string token = token_in("cluster-oslo");
  EXPECT_NE(token, small.client.connection().token);

  const std::string& server = small.client.connection().server;
  EXPECT_THAT(drover({"cluster", "list"}).output,
              AllOf(ContainsRegex("^SERVER +NAME +VERSION +STATUS +MESSAGE +PROJECT\n"),
                    ContainsRegex(server + " +oslo +v1[.0-9]+[^ ]* +Successful\n")));
  EXPECT_EQ(drover({"cluster", "list", "-o", "name"}).output, "cluster02\ncluster03\nin-cluster\noslo\n");
  ASSERT_TRUE(
      exits(drover({"cluster", "set", "oslo", "--label", "env-", "--label", "tier=gold", "--project", "default"}), 0));
  const std::string shown = drover({"cluster", "get", server, "-o", "json"}).output;
  EXPECT_THAT(shown, Not(HasSubstr(token)));
  EXPECT_EQ(parse_json(shown)["project"], "default");
  EXPECT_EQ(labels_of(managed("oslo")),
            yaml("{cluster.open-cluster-management.io/clusterset: sandbox, tier: gold, vendor: Other}"));

  const std::vector<std::pair<Arguments, std::string>> refused{
      {{"cluster", "add", "cluster01", "-y", "--name", "oslo"}, "--upsert"},
      {{"cluster", "add", "cluster01", "-y"}, "is already there as oslo"},
      {{"cluster", "add", "cluster01", "-y", "--name", "A/B"}, "cannot be the name of a ManagedCluster"},
      {{"cluster", "add", "hub", "-y"}, "is the hub itself"},
      {{"cluster", "add", "cluster02", "--in-cluster", "--name", "home"}, "is not the hub"},
      {{"cluster", "add", "cluster02", "-y", "--upsert", "--name", "oslo"}, "the cluster oslo is at " + server},
      {{"cluster", "add", "nowhere", "-y"}, "no context \"nowhere\""},
      {{"cluster", "set", "oslo", "--label", "a=b c"}, "not a valid label value"},
      {{"cluster", "rm", "turin", "-y"}, "has the name \"turin\""},
      {{"cluster", "rm", "in-cluster", "-y"}, "the hub cannot be removed"}};
  for (const auto& [arguments, message] : refused) EXPECT_THAT(drover(arguments).errors, HasSubstr(message));

  ASSERT_TRUE(exits(drover({"cluster", "rm", "oslo", "-y"}), 0));
  ASSERT_TRUE(eventually([&] { return application("all-oslo").is_null(); }));
  EXPECT_TRUE(small.has("ConfigMap", ns, "a"));
  EXPECT_TRUE(managed("oslo").is_null());
  EXPECT_FALSE(small.has("ServiceAccount", "kube-system", "drover-manager"));
  EXPECT_THAT(small.kubectl({"get", "clusterrolebindings", "-o", "name"}), Not(HasSubstr("drover-manager")));
}

TEST_F(Clusters, ATokenIsRenewedAndDeliveryGoesOn) {
  hasten("cluster01");
  ASSERT_TRUE(exits(drover({"cluster", "add", "cluster01", "-y", "--upsert", "--renew-after", "1s"}), 0));
  store(app("shop", "all"));
  for (int renewals = 0; renewals < 2; ++renewals) {
    const std::string earlier = token_in("cluster01");
    ASSERT_TRUE(eventually([&] { return token_in("cluster01") != earlier; }));
  }
  commit({{"all/a.yaml", config_map("a", "two")}});
  EXPECT_TRUE(eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == "two"; }));
  EXPECT_TRUE(exits(drover({"cluster", "rm", "cluster01", "-y"}), 0));
}

TEST_F(Clusters, AddingOneAgainKeepsWhatIsUnsaidAndLeavesNoAccountBehind) {
  const auto add = [&](const Arguments& more) {
    Arguments arguments{"cluster", "add", "cluster01", "-y", "--upsert"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return exits(drover(arguments), 0);
  };
  small.kubectl({"create", "namespace", ns});
  ASSERT_TRUE(add({"--renew-after", "2h"}));
  ASSERT_TRUE(add({"--namespace", ns}));
  EXPECT_FALSE(small.has("ServiceAccount", "kube-system", "drover-manager"));
  EXPECT_THAT(small.kubectl({"get", "clusterrolebindings", "-o", "name"}), Not(HasSubstr("drover-manager")));

  small.kubectl({"create", "-n", ns, "serviceaccount", "robot"});
  small.kubectl(
      {"create", "-n", ns, "rolebinding", "robot", "--clusterrole=cluster-admin", "--serviceaccount=" + ns + ":robot"});
  ASSERT_TRUE(add({"--service-account", "robot"}));
  ASSERT_TRUE(add({}));
  EXPECT_FALSE(small.has("ServiceAccount", ns, "drover-manager"));
  EXPECT_EQ(annotations_of(hub.get("Secret", ns, "cluster01"))["drover.io/renew-token-after"], "2h");
}

TEST_F(Clusters, TheHubIsReachedWithItsSecretsTokenAndIsNotRemovedFromUnderASet) {
  ASSERT_TRUE(exits(drover({"cluster", "add", "hub", "--in-cluster", "--name", "home", "--label",
                            "cluster.open-cluster-management.io/clusterset=sandbox"}),
                    0));
  store(bound_cluster_set() + placed("all", ""));
  ASSERT_TRUE(eventually([&] { return is_settled("all-home"); }));
  EXPECT_THAT(drover({"cluster", "rm", "home", "-y"}).errors, HasSubstr("could uninstall the Application all-home"));

  hub.kubectl({"patch", "-n", ns, "secret", "cluster-home", "-p",
               R"({"stringData": {"config": "{\"bearerToken\": \"wrong\"}"}})"});
  EXPECT_THAT(await_condition("all-home", "ComparisonError"), HasSubstr("does not accept the credentials"));
  stop_serving();
  hub.kubectl({"delete", "managedcluster", "home"});
}

TEST_F(Clusters, OneThatIsLimitedToNamespacesNeedsNoRightsOutsideThem) {
  forget("cluster01");
  const std::string second = ns + "-b";
  for (const std::string& name : {ns, second}) small.kubectl({"create", "namespace", name});
  ASSERT_TRUE(exits(drover({"cluster", "add", "cluster01", "-y", "--namespace", ns, "--namespace", second}), 0));
  EXPECT_THAT(small.kubectl({"get", "clusterrolebindings", "-o", "name"}), Not(HasSubstr("drover-manager")));
  const auto map_in = [](std::string_view home, int number) {
    return fmt::format("--- {{apiVersion: v1, kind: ConfigMap, metadata: {{name: m{}, namespace: {}}}}}\n", number,
                       home);
  };
  std::string many;
  for (int number = 0; number < 12; ++number) many += map_in(number % 2 == 0 ? ns : second, number);
  commit({{"all/many.yaml", many}, {"all/web.yaml", deployment("web", 1)}});
  store(app("shop", "all"));
  ASSERT_TRUE(eventually([&] { return is_settled("shop") && availability("cluster01") == "True"; }));
  small.kubectl({"delete", "-n", second, "configmap", "m1"});
  EXPECT_TRUE(eventually([&] { return small.has("ConfigMap", second, "m1"); }));

  for (const auto& one : {std::pair(map_in("default", 0), "is in the namespace default"),
                          std::pair(own_namespace(), "is cluster-wide")}) {
    commit({{"all/outside.yaml", one.first}});
    EXPECT_TRUE(eventually([&] { return contains(to_json(application("shop")["status"]["conditions"]), one.second); }));
  }
  // The inventory is found again, whichever namespace now comes first.
  stop_serving();
  ASSERT_TRUE(exits(drover({"cluster", "set", "cluster01", "--namespace", second, "--namespace", ns}), 0));
  commit({{"all/outside.yaml", ""}, {"all/many.yaml", ""}});
  serve();
  EXPECT_TRUE(eventually([&] { return !small.has("ConfigMap", second, "m1"); }));
  EXPECT_TRUE(exits(drover({"cluster", "rm", "cluster01", "-y"}), 0));
}

TEST_F(Clusters, SecretsWorkInEveryForm) {
  const fs::path run = shared_sandbox().kubeconfig().parent_path() / "run";
  const kube::Connection& admin = small.client.connection();
  const Value tls = Value::map({{"caData", to_base64(admin.transport.authority)}});
  Value with_certificate = tls;
  with_certificate.set("certData", to_base64(read_file(run / "admin.crt")));
  with_certificate.set("keyData", to_base64(read_file(run / "admin.key")));
  Value plugin = yaml(R"({command: sh, apiVersion: client.authentication.k8s.io/v1,
      args: [-c, 'echo "{\"status\": {\"token\": \"$TOKEN\"}}"']})");
  plugin.edit("env").set("TOKEN", admin.token);
  const std::string port = std::to_string(12000 + std::hash<std::string>()(ns) % 2000);
  hub_files.write({{"proxy.conf", "Listen 127.0.0.1\nLogLevel Connect\nPort " + port + "\n"}});
  const Process proxy({{"tinyproxy", "-d", "-c", hub_files.path() / "proxy.conf"}}, hub_files.path() / "proxy.log");

  store(app("shop", "all"));
  const std::map<std::string, Value> forms{
      {"certificate", Value::map({{"tlsClientConfig", with_certificate}})},
      {"plugin", Value::map({{"tlsClientConfig", tls}, {"execProviderConfig", plugin}, {"bearerToken", "old"}})},
      {"proxy",
       Value::map({{"tlsClientConfig", tls}, {"bearerToken", admin.token}, {"proxyUrl", "http://127.0.0.1:" + port}})}};
  for (const auto& form : forms) {
    const Value data = Value::map({{"config", to_base64(to_json(form.second))}});
    stop_serving();
    hub.kubectl({"patch", "-n", ns, "secret", "cluster01", "-p", to_json(Value::map({{"data", data}}))});
    commit({{"all/a.yaml", config_map("a", form.first)}});
    serve();
    EXPECT_TRUE(eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == form.first; })) << form.first;

    const kube::Connection read = kube::cluster_secret_connection(hub.get("Secret", ns, "cluster01"));
    EXPECT_EQ(kube::cluster_secret_connection(kube::cluster_secret(read, "copy", ns)), read) << form.first;
  }
  EXPECT_THAT(read_file(hub_files.path() / "proxy.log"), HasSubstr("CONNECT " + admin.server.substr(8)));
}

TEST_F(Clusters, StatusFollowsTheClusterAndIsNotWrittenWhenIdle) {
  hasten("cluster01");
  const auto status = [&] { return managed("cluster01")["status"]; };
  ASSERT_TRUE(eventually([&] { return labels_of(managed("cluster01"))["vendor"] == "Other"; }));
  EXPECT_EQ(status()["version"]["kubernetes"], net::run(small.client.get("/version"))["gitVersion"]);
  EXPECT_EQ(status()["capacity"], yaml("{cpu: '12', memory: 48Gi, pods: 2k}"));

  small.kubectl({"cordon", "cluster01-simulated-1"});
  EXPECT_TRUE(eventually([&] { return status()["allocatable"] == yaml("{cpu: '8', memory: 32Gi, pods: 1k}"); }));
  small.kubectl({"uncordon", "cluster01-simulated-1"});
  small.apply(R"({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": "clusterclaims.cluster.open-cluster-management.io"},
    "spec": {"group": "cluster.open-cluster-management.io", "scope": "Cluster",
      "names": {"kind": "ClusterClaim", "plural": "clusterclaims"},
      "versions": [{"name": "v1alpha1", "served": true, "storage": true,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}})");
  small.kubectl({"wait", "--for=condition=Established", "crd/clusterclaims.cluster.open-cluster-management.io"});
  net::run(small.client.create("/apis/cluster.open-cluster-management.io/v1alpha1/clusterclaims", yaml(R"({
    apiVersion: cluster.open-cluster-management.io/v1alpha1, kind: ClusterClaim, metadata: {name: floor}, spec: {value: "2"}})")));
  const Value claims = yaml("[{name: floor, value: '2'}, {name: region.open-cluster-management.io, value: eu-west-1}]");
  EXPECT_TRUE(
      eventually([&] { return status()["clusterClaims"] == claims && status()["allocatable"]["cpu"] == "12"; }));

  ASSERT_TRUE(is_probed(small, 1));
  const size_t before = hub.requests().size();
  ASSERT_TRUE(is_probed(small, 3));
  EXPECT_THAT(hub.writes(before), IsEmpty());
  small.kubectl({"delete", "crd", "clusterclaims.cluster.open-cluster-management.io"});
}

TEST_F(Clusters, StatusIsLeftToOcmsAgent) {
  ASSERT_TRUE(eventually([&] { return labels_of(managed("cluster01")).contains("vendor"); }));
  hub.kubectl({"patch", "managedcluster", "cluster01", "--subresource=status", "--type=merge", "-p", R"({"status": {
    "capacity": {"cpu": "1"}, "conditions": [{"type": "ManagedClusterJoined", "status": "True", "reason": "Joined",
    "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}})"});
  hasten("cluster01");
  hasten("cluster02");
  ASSERT_TRUE(is_probed(medium, 3));
  EXPECT_EQ(managed("cluster01")["status"]["capacity"]["cpu"], "1");
  EXPECT_THAT(drover({"cluster", "rm", "cluster01", "-y"}).output, HasSubstr("OCM keeps its ManagedCluster"));
  EXPECT_TRUE(managed("cluster01").is_map());
}

TEST_F(Clusters, OneThatIsStoppedAndRestartedKeepsItsApplications) {
  hasten("cluster02");
  store(bound_cluster_set() + placed("all", ""));
  ASSERT_TRUE(eventually([&] { return is_settled("all-cluster02") && availability("cluster02") == "True"; }));
  const Value application_before = application("all-cluster02");
  const Value object_before = medium.get("ConfigMap", ns, "a");
  const auto selected = [&] {
    return hub.get("Placement.cluster.open-cluster-management.io", ns, "all")["status"]["numberOfSelectedClusters"];
  };
  {
    const Outage outage(medium);
    ASSERT_TRUE(eventually([&] { return selected() == 2; }));
    EXPECT_EQ(managed("cluster02")["spec"]["taints"].items()[0]["key"], fleet::unreachable_taint);
    EXPECT_THAT(drover({"cluster", "list"}).output,
                ContainsRegex("cluster02 .* Failed +cluster cluster02 is unreachable"));
    stop_serving();
    serve();
    commit({{"all/a.yaml", config_map("a", "two")}});
    EXPECT_TRUE(eventually([&] { return small.get("ConfigMap", ns, "a")["data"]["key"] == "two"; }));
  }
  ASSERT_TRUE(eventually([&] { return selected() == 3 && medium.get("ConfigMap", ns, "a")["data"]["key"] == "two"; }));
  EXPECT_FALSE(fleet::is_in_outage(managed("cluster02")));
  EXPECT_EQ(uid_of(application("all-cluster02")), uid_of(application_before));
  EXPECT_EQ(uid_of(medium.get("ConfigMap", ns, "a")), uid_of(object_before));
}

TEST_F(Clusters, AGitOpsClusterImportsThoseOfItsPlacementWithTheirManagedServiceAccounts) {
  hub.kubectl({"delete", "-n", ns, "secret", "cluster01"});
  hub.kubectl({"label", "managedcluster", "cluster01", "cluster02", "area=fringe"});
  const std::string fringe = "predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {area: fringe}}}}]";
  store(bound_cluster_set() + placed("all", fringe) + R"(apiVersion: apps.open-cluster-management.io/v1alpha1
kind: GitOpsCluster
metadata: {name: fleet, namespace: $NS}
spec: {argoServer: {argoNamespace: $NS}, placementRef: {kind: Placement, name: all}, managedServiceAccountRef: $NS})");
  const auto status = [&] { return hub.get("GitOpsCluster.apps.open-cluster-management.io", ns, "fleet")["status"]; };
  ASSERT_TRUE(eventually(
      [&] { return contains(status()["message"].text(), "no credentials for 1 cluster, such as cluster01"); }));
  EXPECT_TRUE(
      eventually([&] { return hub.get("ConfigMap", ns, "acm-placement")["data"]["kind"] == "placementdecisions"; }));

  const auto leave_token = [&](const std::string& token) {
    store(fmt::format(R"(apiVersion: v1
kind: Namespace
metadata: {{name: cluster01}}
---
apiVersion: v1
kind: Secret
metadata:
  name: $NS
  namespace: cluster01
  labels: {{authentication.open-cluster-management.io/is-managed-serviceaccount: "true"}}
data: {{token: {}, ca.crt: {}}})",
                      to_base64(token), to_base64(small.client.connection().transport.authority)));
  };
  leave_token("expired");
  ASSERT_TRUE(eventually(
      [&] { return status()["phase"] == "successful" && hub.has("Secret", ns, "cluster01-cluster-secret"); }));
  leave_token(small.client.connection().token);
  ASSERT_TRUE(eventually([&] { return is_settled("all-cluster01"); }));
  const Value labels = labels_of(hub.get("Secret", ns, "cluster01-cluster-secret"));
  EXPECT_EQ(labels["area"], "fringe");
  EXPECT_EQ(labels["apps.open-cluster-management.io/acm-cluster"], "true");
  EXPECT_FALSE(hub.has("Secret", ns, "cluster02-cluster-secret"));

  EXPECT_THAT(drover({"cluster", "rm", "cluster01", "-y"}).errors,
              HasSubstr("would import the cluster cluster01 again"));

  // Its credentials last until its Application has been uninstalled with them.
  hub.kubectl({"label", "managedcluster", "cluster01", "area-"});
  EXPECT_TRUE(eventually([&] { return !hub.has("Secret", ns, "cluster01-cluster-secret"); }));
  EXPECT_FALSE(small.has("ConfigMap", ns, "a"));
  hub.kubectl({"delete", "-n", ns, "gitopscluster", "fleet"});
}

TEST_F(Clusters, AnImportedSecretOutlivesItsGitOpsClusterButNotItsClusterAndNoOutageMakesOne) {
  const auto edge = [&](std::string_view name, std::string_view taints) {
    return fmt::format(R"(apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {{name: {}, labels: {{cluster.open-cluster-management.io/clusterset: sandbox, area: edge}}}}
spec: {{hubAcceptsClient: true, managedClusterClientConfigs: [{{url: "{}/{}"}}], taints: [{}]}}
---
)",
                       name, small.client.connection().server, name, taints);
  };
  store(edge("oslo", "") +
        edge("turin", fmt::format("{{key: {}, effect: NoSelect, timeAdded: '2020-01-01T00:00:00Z'}}",
                                  fleet::unreachable_taint)) +
        bound_cluster_set() + R"(apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: edge, namespace: $NS}
spec: {numberOfClusters: 1, predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {area: edge}}}}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: shop, namespace: $NS}
spec: {project: absent, source: {repoURL: "$REPO", path: all}, destination: {name: oslo, namespace: $NS}}
---
apiVersion: apps.open-cluster-management.io/v1beta1
kind: GitOpsCluster
metadata: {name: fleet, namespace: $NS}
spec: {argoServer: {argoNamespace: $NS}, placementRef: {kind: Placement, name: edge}, createBlankClusterSecrets: true})");
  ASSERT_TRUE(eventually([&] {
    const Value status = hub.get("GitOpsCluster.apps.open-cluster-management.io", ns, "fleet")["status"];
    return status["message"].text().starts_with("Imported 1 cluster") && hub.has("Secret", ns, "oslo-cluster-secret");
  }));
  EXPECT_FALSE(hub.has("Secret", ns, "turin-cluster-secret"));

  hub.kubectl({"delete", "-n", ns, "gitopscluster", "fleet"});
  const auto secret = [&] { return hub.get("Secret", ns, "oslo-cluster-secret"); };
  ASSERT_TRUE(eventually([&] { return !annotations_of(secret()).contains("drover.io/gitops-cluster"); }));
  EXPECT_EQ(labels_of(secret())["apps.open-cluster-management.io/acm-cluster"], "true");
  hub.kubectl({"delete", "managedcluster", "oslo", "turin"});
  EXPECT_TRUE(eventually([&] { return !hub.has("Secret", ns, "oslo-cluster-secret"); }));
}

}  // namespace
}  // namespace drover::test
