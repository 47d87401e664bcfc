#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "sync/hub_reader.hpp"
#include "value/yaml.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Installation : public ApiTest {
 protected:
  Completed install(const Cluster& cluster, const Arguments& more, std::string input = {}) const {
    Arguments arguments{"install", "--context", cluster.name(), "--image", "registry.example.test/drover:1"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return drover(arguments, std::move(input));
  }

  std::string as_account(const Cluster& cluster) const {
    files.write({{"kubeconfig", cluster.account_kubeconfig(ns, "drover")}});
    return files.path() / "kubeconfig";
  }

  /// The account's requests, as "verb resource": those that were refused, or the others.
  std::set<std::string> requests(const Cluster& cluster, bool refused) const {
    std::set<std::string> found;
    for (const Value& event : cluster.requests()) {
      if (event["user"]["username"] != fill("system:serviceaccount:$NS:drover")) continue;
      if ((event["responseStatus"]["code"] == 403) != refused) continue;
      found.insert(fmt::format("{} {}", event["verb"].text(),
                               (refused ? event["requestURI"] : event["objectRef"]["resource"]).text()));
    }
    return found;
  }
  /// Waits for the condition, but not past a refusal.
  testing::AssertionResult comes(const std::function<bool()>& condition) const {
    const bool ended = eventually([&] { return condition() || contains(controller_log(), "forbidden"); });
    const std::set<std::string> refusals = requests(hub, true);
    if (ended && refusals.empty()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "refused: " << testing::PrintToString(refusals);
  }

  Folder files;
};

// It makes a hub of a cluster that has never been one, so that the first start is part of it.
TEST_F(Installation, StartsOnAnEmptyClusterAndUpgrades) {
  const auto crd = [&](std::string_view name) {
    return large.get("CustomResourceDefinition.apiextensions.k8s.io", "", name);
  };
  ASSERT_TRUE(crd("applications.argoproj.io").is_null());
  large.kubectl({"delete", "secret", "drover-random-key", "-n", "kube-system", "--ignore-not-found"});
  large.apply(
      fill("{apiVersion: v1, kind: Namespace, metadata: {name: $NS, labels: "
           "{pod-security.kubernetes.io/enforce: restricted}}}"));
  large.apply(install(large, {}).output);
  {
    Process first(command({"serve", "--kubeconfig", as_account(large), "--listen", "127.0.0.1:0"}),
                  files.path() / "log");
    const auto serves = [&] { return contains(read_file(files.path() / "log"), "serving"); };
    ASSERT_TRUE(eventually([&] { return serves() || first.wait({}); }));
    EXPECT_TRUE(serves()) << read_file(files.path() / "log");
  }
  EXPECT_THAT(requests(large, true), IsEmpty());
  EXPECT_THAT(requests(large, false), testing::IsSupersetOf({"create customresourcedefinitions", "patch secrets"}));
  // A replica that comes second gets the first one's key.
  EXPECT_EQ(net::run(sync::offer_random_key(large.client, "late")).size(), 32);
  large.kubectl({"rollout", "status", "deployment/drover", "-n", ns, "--timeout=90s"});
  EXPECT_EQ(large.get("Deployment.apps", ns, "drover")["status"]["readyReplicas"], 2);
  const std::string rights =
      large.kubectl({"auth", "can-i", "--list", "-n", "kube-system", "--as", fill("system:serviceaccount:$NS:drover")});
  for (const std::string_view line : split(rights, '\n')) {
    if (line.starts_with("secrets")) EXPECT_THAT(std::string(line), HasSubstr("[drover-random-key]"));
  }

  // One CRD is as an older drover made it, and one is Argo CD's.
  for (const auto& [name, manager] :
       {std::pair("applicationsets.argoproj.io", "drover-controller"), std::pair("applications.argoproj.io", "helm")}) {
    large.kubectl({"patch", "crd", name, "--field-manager", manager, "--type=json", "-p",
                   R"([{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/title", "value": "old"}])"});
  }
  const Value argos = crd("applications.argoproj.io");
  const Arguments wide{"--apply", "--set", "deliverToHub=everything,ingress.host=drover.example.test"};
  size_t before = large.requests().size();
  EXPECT_TRUE(exits(install(large, wide, "no\n"), 1));
  EXPECT_THAT(large.writes(before), IsEmpty());
  const Completed upgraded = install(large, wide, "yes\n");
  ASSERT_TRUE(exits(upgraded, 0));
  EXPECT_THAT(upgraded.output, HasSubstr("did not install them: the CRDs applications.argoproj.io.\n"));
  EXPECT_EQ(crd("applications.argoproj.io"), argos);
  EXPECT_THAT(to_yaml(crd("applicationsets.argoproj.io")["spec"]), Not(HasSubstr("title: old")));
  const std::string binding = fill("drover-$NS:everything");
  EXPECT_TRUE(large.has("ClusterRoleBinding.rbac.authorization.k8s.io", "", binding));
  EXPECT_TRUE(large.has("Ingress.networking.k8s.io", ns, "drover"));

  before = large.requests().size();
  EXPECT_TRUE(exits(install(large, wide), 0));
  EXPECT_THAT(large.writes(before), IsEmpty());

  // The user's own, which has the installation's labels.
  large.apply(fill(R"({apiVersion: v1, kind: Service, spec: {clusterIP: None, ports: [{port: 8082}]}, metadata: {
    name: drover-metrics, namespace: $NS, labels: {app.kubernetes.io/name: drover, drover.io/installation: $NS}}})"));
  const Completed narrowed = install(large, {"--apply", "--yes"});
  ASSERT_TRUE(exits(narrowed, 0));
  EXPECT_THAT(narrowed.output, HasSubstr("0 to create, 0 to update, 2 to delete"));
  EXPECT_FALSE(large.has("ClusterRoleBinding.rbac.authorization.k8s.io", "", binding));
  EXPECT_FALSE(large.has("Ingress.networking.k8s.io", ns, "drover"));
  EXPECT_TRUE(large.has("Service", ns, "drover-metrics"));

  large.kubectl({"annotate", "service/drover", "-n", ns, "meta.helm.sh/release-name=drover"});
  EXPECT_THAT(install(large, {"--apply", "--yes"}).errors, HasSubstr("belongs to a Helm release"));
  large.kubectl({"delete", "-f", "-"}, drover({"install", "--crds"}).output + "---\n" + install(large, {}).output);
  large.kubectl({"delete", "secret", "drover-random-key", "-n", "kube-system"});
}

TEST_F(Installation, HasTheRightsThatTheControllerNeeds) {
  // Other tests' count too, as these kinds are followed in all namespaces.
  for (const char* kind : {"gitopsclusters.apps", "clusterinstances.siteconfig"}) {
    const std::string name = kind + std::string(".open-cluster-management.io");
    if (hub.has("CustomResourceDefinition.apiextensions.k8s.io", "", name))
      hub.kubectl({"delete", name, "--all", "-A", "--wait=false"});
  }
  const std::string values = fill("gitOpsClusters=true,applicationNamespaces={$NS-team}");
  const auto start = [&](const std::string& more) {
    ASSERT_TRUE(exits(install(hub, {"--apply", "--yes", "--set", more}), 0));
    const Value deployed = hub.get("Deployment.apps", ns, "drover");
    Arguments arguments{"--kubeconfig", as_account(hub)};
    // The first four are the command, the namespace and the addresses.
    for (const Value& word : deployed["spec"]["template"]["spec"]["containers"].items()[0]["args"].items().subspan(4))
      arguments.push_back(word.string());
    if (more != "readOnly=true") arguments.insert(arguments.end(), {"--lease", "6s"});
    serve(arguments);
  };
  commit({{"web/a.yaml", config_map("web")},
          {"own/a.yaml", config_map("own")},
          {"team/a.yaml", config_map("team")},
          {"child/a.yaml", config_map("child")},
          {"root/a.yaml", app("child", "child") + app_set("inner", "{list: {elements: []}}", "child")}});

  // The default rights: a Placement with its set, the hub's own status, and the API's writes.
  start("deliverToHub=nothing");
  hub.apply(fill(bound_cluster_set() + placed("web", by_size(1)) +
                 "{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, "
                 "metadata: {name: local-cluster}, spec: {hubAcceptsClient: false}}"));
  ASSERT_TRUE(comes([&] { return is_settled("web-cluster03"); }));
  hub.apply(fill(placed("web", by_size(-1))));
  ASSERT_TRUE(comes([&] { return is_settled("web-cluster01") && application("web-cluster03").is_null(); }));

  const ApiUser user = admin();
  const std::vector<std::pair<std::string, std::string>> calls{
      {"POST /api/v1/projects", "project: {metadata: {name: shop}}"},
      {"DELETE /api/v1/projects/shop", ""},
      {"POST /api/v1/repocreds", "{url: 'https://git.example.test/', username: a, password: b}"},
      {"DELETE /api/v1/repocreds/https%3A%2F%2Fgit.example.test%2F", ""},
      {"GET /api/v1/clusters", ""},
      {"PATCH /api/drover/v1/clusters/cluster02/labels", "labels: {tier: gold}"},
      {"POST /api/v1/applications/web-cluster01/sync", "{}"},
      {"GET /api/v1/applications/web-cluster01/events", ""},
      {"GET /api/v1/applications/web-cluster01/resource-tree", ""},
      {"GET /api/v1/applicationsets/web/events", ""},
      {"GET /api/drover/v1/fleet", ""},
      {"DELETE /api/v1/applicationsets/web", ""},
      {"DELETE /api/v1/session", ""}};
  for (const auto& [request, body] : calls)
    EXPECT_TRUE(answers(user.call(request, body.empty() ? Value() : yaml(body)), 200)) << request;
  EXPECT_TRUE(answers(admin().call("DELETE /api/v1/session"), 200));
  ASSERT_TRUE(comes([&] { return application("web-cluster01").is_null(); }));
  EXPECT_THAT(requests(hub, false),
              testing::IsSupersetOf({"create applications", "delete applications", "create events", "list nodes",
                                     "create placementdecisions", "patch managedclusters", "update secrets"}));
  stop_serving();

  // The rights that values add: app-of-apps, another namespace, and a GitOpsCluster.
  start(values + ",deliverToHub=fleet");
  hub.apply(fill(app("root", "root", "in-cluster") + R"(
{apiVersion: v1, kind: Namespace, metadata: {name: $NS-team}}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: team, namespace: $NS}
spec: {sourceNamespaces: [$NS-team], sourceRepos: ["*"], destinations: [{name: "*", namespace: "*"}]}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: team, namespace: $NS-team}
spec:
  project: team
  source: {repoURL: "$REPO", targetRevision: main, path: team}
  destination: {name: cluster01, namespace: $NS}
  syncPolicy: {automated: {}}
---
apiVersion: apps.open-cluster-management.io/v1beta1
kind: GitOpsCluster
metadata: {name: all, namespace: $NS}
spec: {argoServer: {argoNamespace: $NS}, placementRef: {kind: Placement, name: web}})"));
  ASSERT_TRUE(comes([&] {
    return is_settled("root") && is_settled("child") && small.has("ConfigMap", ns, "team") &&
           hub.get("GitOpsCluster.apps.open-cluster-management.io", ns, "all").contains("status");
  }));
  EXPECT_TRUE(answers(admin().call("GET /api/v1/applications/root/resource-tree"), 200));
  EXPECT_TRUE(answers(admin().call("DELETE /api/v1/applications/root"), 200));
  ASSERT_TRUE(comes([&] { return application("root").is_null() && !small.has("ConfigMap", ns, "child"); }));
  hub.kubectl({"delete", "gitopsclusters/all", "-n", ns});
  hub.kubectl({"delete", "applications/team", "-n", ns + "-team"});

  ASSERT_TRUE(exits(install(hub, {"--apply", "--yes", "--set", values + ",deliverToHub=everything"}), 0));
  hub.apply(fill(app("own", "own", "in-cluster")));
  ASSERT_TRUE(comes([&] { return is_settled("own"); }));
  hub.kubectl({"delete", "applications/own", "-n", ns});
  stop_serving();
  EXPECT_THAT(requests(hub, false), testing::IsSupersetOf({"create leases", "patch leases", "delete leases"}));

  hub.apply(fill(app("observed", "web")));
  start("readOnly=true");
  ASSERT_TRUE(comes([&] { return contains(controller_log(), "/observed: "); }));
  EXPECT_TRUE(answers(admin().call("GET /api/v1/applications"), 200));
  stop_serving();
  EXPECT_THAT(requests(hub, true), IsEmpty());
}

TEST_F(Installation, RunsFromTheUnpackedDebianPackage) {
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  GTEST_SKIP() << "only a release build is packaged";
#endif
  const fs::path settings = drover_program().parent_path() / "CPackConfig.cmake";
  ASSERT_TRUE(exits(run_command({{"cpack", "--config", settings, "-G", "DEB", "-B", files.path(), "-D",
                                  "CPACK_DEBIAN_FILE_NAME=drover.deb"}}),
                    0));
  const fs::path package = files.path() / "drover.deb";
  const fs::path root = files.path() / "root";
  ASSERT_TRUE(exits(run_command({{"dpkg-deb", "--extract", package, root}}), 0));
  EXPECT_THAT(run_command({{"dpkg-deb", "--field", package, "Depends"}}).output,
              AllOf(HasSubstr("libcurl4"), HasSubstr("libgit2-1."), HasSubstr("libjq1"), HasSubstr("libre2")));
  for (const char* name :
       {"man/man1/drover.1.gz", "bash-completion/completions/drover", "zsh/vendor-completions/_drover",
        "fish/vendor_completions.d/drover.fish", "doc/drover/notices/lua5.2"}) {
    EXPECT_GT(fs::file_size(root / "usr/share" / name), 100) << name;
  }

  commit({{"web/a.yaml", config_map("web", "packaged")}});
  declare({{"hub.yaml", app("web", "web")}});
  Command apply = command({"apply", ".", "--yes"});
  apply.arguments.front() = root / "usr/bin/drover";
  ASSERT_TRUE(exits(run_command(apply), 0));
  EXPECT_EQ(small.get("ConfigMap", ns, "web")["data"]["key"], "packaged");
}

}  // namespace
}  // namespace drover::test
