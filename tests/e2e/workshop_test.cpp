// Red Hat's 2023 multicluster GitOps workshop, unchanged. Its files lie beside the checkout, if at all.
#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "e2e/terminal_user.hpp"
#include "object/manifest.hpp"
#include "value/yaml.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;

const std::string url = "https://github.com/xbryan1/rhte-2023-acm-apps.git";
const std::string applications = "rhte2023/04_deploy_applications/";

class Workshop : public ApiTest {
 protected:
  void SetUp() override {
    if (!fs::exists(shared_folder() / "public/workshop")) GTEST_SKIP() << "the workshop's files are not here";
    ns = "openshift-gitops";
    for (const auto& entry : fs::recursive_directory_iterator(shared_folder() / "public/workshop")) {
      if (entry.is_regular_file())
        repository.write({{entry.path().lexically_relative(shared_folder() / "public/workshop"), read_file(entry)}});
    }
    repository.commit();
    mapping = url + "=" + (repository.path() / ".git").string();
    for (Cluster* cluster : {&small, &medium, &large}) {
      cluster->kubectl(
          {"apply", "--server-side", "-f", shared_folder() / "conformance/crds/routes.route.openshift.io.yaml"});
      cluster->kubectl({"wait", "--for=condition=Established", "crd/routes.route.openshift.io"});
    }
    // Two clusters are on the fringe, and only one of them is in eu-west-2.
    std::vector<Value> managed = manifests(read_file(shared_sandbox().managed_clusters()));
    for (Value& cluster : managed) {
      Value& labels = cluster.edit("metadata").edit("labels");
      labels.set("cluster.open-cluster-management.io/clusterset", "rhte2023-gitops-clusters");
      if (name_of(cluster) != "cluster03") labels.set("area", "fringe");
    }
    declare({{"clusters.yaml", to_yaml_stream(managed)}});
  }

  fs::path bootstrap() const { return repository.path() / "rhte2023/02_bootstrap/base/gitops_acm/base"; }
  fs::path sets() const { return repository.path() / applications / "argocd"; }
  void edit(const std::string& file, std::string_view from, std::string_view to) const {
    const std::string text = read_file(repository.path() / applications / file);
    ASSERT_TRUE(contains(text, from));
    repository.commit({{applications + file, replace_all(text, from, to)}});
  }

  static Value workload(Cluster& cluster, const std::string& number) {
    return cluster.get("Deployment.apps", "rhte2023-application-" + number, "rhte2023-application-" + number);
  }
  /// The clusters that run the application, by their numbers.
  std::string placement_of(const std::string& number) {
    std::string found;
    for (Cluster* cluster : {&small, &medium, &large}) {
      if (workload(*cluster, number).is_map()) found += cluster->name().back();
    }
    return found;
  }

  std::string mapping;
};

TEST_F(Workshop, ThroughApply) {
  const auto run = [&](const std::string& command, const std::string& flag) {
    return drover({command, "clusters.yaml", bootstrap(), sets(), "--repo", mapping, flag});
  };
  ASSERT_TRUE(exits(run("apply", "--yes"), 0));
  EXPECT_EQ(placement_of("03"), "2");
  EXPECT_EQ(placement_of("04"), "3");
  ASSERT_TRUE(eventually([&] { return workload(medium, "03")["spec"]["replicas"] == 3; }));
  EXPECT_TRUE(exits(run("plan", "--detailed-exitcode"), 0));

  edit("argocd/placement_cpu.yaml", "weight: 10", "weight: -9");
  ASSERT_TRUE(exits(run("apply", "--yes"), 0));
  EXPECT_EQ(placement_of("04"), "1");
  EXPECT_TRUE(exits(run("plan", "--detailed-exitcode"), 0));

  // Leaves the clusters as they were.
  edit("argocd/placement_cpu.yaml", "numberOfClusters: 1", "numberOfClusters: 0");
  edit("argocd/placement_location.yaml", "fringe", "nowhere");
  ASSERT_TRUE(exits(run("apply", "--yes"), 0));
  EXPECT_EQ(placement_of("03") + placement_of("04"), "");
}

TEST_F(Workshop, ThroughServe) {
  serve({"--repo", mapping});
  hub.kubectl({"apply", "-f", hub_files.path() / "clusters.yaml"});
  hub.kubectl({"apply", "-k", bootstrap()});
  hub.kubectl({"apply", "-f", sets()});
  ASSERT_TRUE(eventually([&] {
    return is_synced("rhte2023-application-03-cluster02") && is_synced("rhte2023-application-04-cluster03");
  }));
  EXPECT_EQ(placement_of("03"), "2");
  EXPECT_EQ(placement_of("04"), "3");

  edit("argocd/placement_cpu.yaml", "weight: 10", "weight: -9");
  hub.kubectl({"apply", "-f", sets()});
  ASSERT_TRUE(eventually([&] {
    return is_synced("rhte2023-application-04-cluster01") && application("rhte2023-application-04-cluster03").is_null();
  }));
  EXPECT_EQ(placement_of("04"), "1");
  EXPECT_TRUE(eventually([&] { return workload(medium, "03")["spec"]["replicas"] == 3; }));
  EXPECT_TRUE(exits(drover({"plan", bootstrap(), sets(), "--repo", mapping, "--detailed-exitcode"}), 0));

  // Beside its autoscaler, application 03 needs neither of the usual fixes, and suffers from neither.
  const std::string scaled = "rhte2023-application-03-cluster02";
  const size_t before = medium.requests().size();
  const auto stays_at_three = [&](const std::function<bool(const Value&)>& is_current) {
    EXPECT_TRUE(eventually([&] { return is_current(application(scaled)); }));
    hub.kubectl({"annotate", "-n", ns, "application", scaled, "argocd.argoproj.io/refresh=normal"});
    EXPECT_TRUE(
        eventually([&] { return !annotations_of(application(scaled)).contains("argocd.argoproj.io/refresh"); }));
    EXPECT_TRUE(eventually([&] { return is_synced(scaled); }));
    EXPECT_EQ(workload(medium, "03")["spec"]["replicas"], 3);
  };
  const auto is_at_head = [&](const Value& one) {
    return one["status"]["sync"]["revision"] == repository.git({"rev-parse", "HEAD"});
  };
  stays_at_three([](const Value&) { return true; });
  EXPECT_TRUE(is_at_head(application(scaled)));
  EXPECT_THAT(medium.writes(before), testing::IsEmpty());
  edit("rhte2023-application-03/base/100-deployment.yaml", "  replicas: 1", "  # no replicas");
  stays_at_three(is_at_head);
  edit("rhte2023-application-03/base/100-deployment.yaml", "  # no replicas", "  replicas: 1");
  edit("argocd/rhte2023-application-03.yaml", "      project: default",
       "      project: default\n      ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: "
       "[/spec/replicas]}]");
  hub.kubectl({"apply", "-f", sets()});
  stays_at_three([&](const Value& one) { return one["spec"].contains("ignoreDifferences"); });
  EXPECT_THAT(medium.writes(before), testing::Each(testing::HasSubstr("/secrets/drover-inventory")));

  const auto own_set = [&](const std::string& number, const std::string& generator) {
    const std::string name = "rhte2023-application-" + number;
    hub.apply(fill(replace_all(app_set(name, generator, applications + name), "$REPO", url)));
  };
  own_set("01", "{clusters: {selector: {matchLabels: {area: fringe}}}}");
  own_set("02", R"({clusterDecisionResource: {configMapRef: acm-placement, labelSelector: {matchLabels: {
      cluster.open-cluster-management.io/placement: rhte2023-gitops-clusters-environment}}}})");
  ASSERT_TRUE(eventually([&] { return is_synced("rhte2023-application-01-cluster01"); }));
  EXPECT_EQ(placement_of("02"), "");
  hub.kubectl({"label", "managedcluster", "cluster03", "environment=development"});
  EXPECT_TRUE(eventually([&] { return placement_of("02") == "3"; }));

  small.kubectl({"scale", "-n", "rhte2023-application-01", "deployment/rhte2023-application-01", "--replicas=0"});
  EXPECT_TRUE(eventually([&] { return workload(small, "01")["spec"]["replicas"] == 5; }));
  edit("rhte2023-application-01/base/100-deployment.yaml", "replicas: 5", "replicas: 2");
  edit("rhte2023-application-01/base/100-deployment.yaml", "chatbot:latest", "chatbot:v2");
  EXPECT_TRUE(eventually([&] {
    const Value spec = workload(small, "01")["spec"];
    return spec["replicas"] == 2 && spec["template"]["spec"]["containers"].items()[0]["image"].text().ends_with(":v2");
  }));

  const auto has_route = [&] {
    return small.has("Route.route.openshift.io", "rhte2023-application-01", "rhte2023-application-01");
  };
  EXPECT_TRUE(has_route());
  fs::remove(repository.path() / applications / "rhte2023-application-01/base/300-route.yaml");
  edit("rhte2023-application-01/base/kustomization.yaml", "- 300-route.yaml", "");
  EXPECT_TRUE(eventually([&] { return !has_route(); }));
}

/// The parameter is the program that the person types.
class WorkshopByHand : public Workshop, public testing::WithParamInterface<std::string> {};

TEST_P(WorkshopByHand, FromLoginToDelete) {
  using testing::ContainsRegex;
  using testing::HasSubstr;
  TerminalUser user(GetParam());
  if (!user.has_program()) GTEST_SKIP() << "DROVER_TEST_ARGOCD does not name the argocd program";
  serve({"--repo", mapping, "--poll", "1h"});
  hub.kubectl({"apply", "-f", hub_files.path() / "clusters.yaml"});
  hub.kubectl({"apply", "-k", bootstrap()});

  if (GetParam() == "drover_without_login") {
    user.flags = {"--kubeconfig", shared_sandbox().kubeconfig(), "--hub-namespace", ns, "--repo", mapping};
  } else {
    user.output({"login", address(), "--username", "admin", "--password", admin_password(), "--insecure"});
  }
  EXPECT_THAT(user.output({"cluster", "list"}), ContainsRegex("https://127.0.0.1:[0-9]+ +cluster02 "));
  EXPECT_THAT(user.output({"app", "create", "workshop", "--project", "default", "--repo", url, "--path",
                           applications + "argocd", "--sync-policy", "automated", "--dest-namespace", ns,
                           "--dest-server", "https://kubernetes.default.svc"}),
              HasSubstr("application 'workshop' created"));
  user.output({"app", "wait", "workshop", "--timeout", "90"});
  EXPECT_THAT(user.output({"app", "list"}), ContainsRegex("openshift-gitops/workshop .* Synced +Healthy +Auto"));
  EXPECT_THAT(user.output({"app", "get", "workshop"}),
              ContainsRegex("ApplicationSet .* rhte2023-application-03 +Synced"));
  EXPECT_EQ(user.output({"app", "diff", "workshop"}), "");
  EXPECT_TRUE(eventually([&] { return placement_of("04") == "3"; }));

  const auto weight = [&] {
    const Value placement = hub.get("Placement.cluster.open-cluster-management.io", ns, "rhte2023-gitops-clusters-cpu");
    return placement["spec"]["prioritizerPolicy"]["configurations"].items()[0]["weight"];
  };
  const std::string first = std::to_string(application("workshop")["status"]["history"].items().back()["id"].integer());
  EXPECT_THAT(user.run({"app", "rollback", "workshop", first}).errors, HasSubstr("auto-sync is enabled"));
  user.output({"app", "set", "workshop", "--sync-policy", "none"});
  edit("argocd/placement_cpu.yaml", "weight: 10", "weight: 9");
  const Completed differs = user.run({"app", "diff", "workshop", "--refresh"});
  EXPECT_TRUE(exits(differs, 1));
  EXPECT_THAT(differs.output, ContainsRegex("[<-] +weight: 10\n(.*\n)*[>+] +weight: 9\n"));

  // Nothing polls, so the sync itself must find the commit.
  edit("argocd/placement_cpu.yaml", "weight: 9", "weight: 8");
  EXPECT_THAT(user.output({"app", "sync", "workshop", "--timeout", "90"}), ContainsRegex("Phase: +Succeeded"));
  user.output({"app", "wait", "workshop", "--timeout", "90"});
  EXPECT_EQ(weight(), 8);
  EXPECT_THAT(user.output({"app", "history", "workshop"}),
              HasSubstr(repository.git({"rev-parse", "--short=7", "HEAD"})));
  user.output({"app", "rollback", "workshop", first, "--timeout", "90"});
  EXPECT_EQ(weight(), 10);

  user.output({"app", "delete", "workshop", "--yes"});
  EXPECT_TRUE(eventually([&] { return application("workshop").is_null() && placement_of("04").empty(); }));
}

INSTANTIATE_TEST_SUITE_P(With, WorkshopByHand, testing::Values("argocd", "drover", "drover_without_login"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace drover::test
