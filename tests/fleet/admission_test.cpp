#include "fleet/argo_extras.hpp"
#include "fleet/holds.hpp"
#include "fleet/hub_fixtures.hpp"
#include "fleet/project.hpp"
#include "fleet/settings.hpp"

namespace drover::fleet {
namespace {

using test::failure_of;
using test::yaml;
using testing::ElementsAre;
using testing::HasSubstr;

std::string three_clusters() {
  return cluster_secret("oslo", "server: 'https://oslo.test/'", "tier: secret, region: north") +
         document(HubKind::ManagedCluster, "oslo, labels: {tier: gold}") + document(HubKind::ManagedCluster, "turin") +
         document(HubKind::ManagedCluster, "local-cluster",
                  "spec: {managedClusterClientConfigs: [{url: 'https://hub.test'}]}");
}

struct Draft {
  std::string metadata = "till";
  std::string project = "default";
  std::string url = repository_url;
  std::string destination = "name: oslo, namespace: shop";
  std::string more;
};

Outcome<Target> admitted(const Draft& draft, const std::string& others = "", AdmitOptions options = {}) {
  const HubObjects hub =
      hub_of(document(HubKind::Application, draft.metadata,
                      fmt::format("spec: {{\n project: {},\n source: {{repoURL: '{}'}},\n destination: {{{}}},\n {}}}",
                                  draft.project, draft.url, draft.destination, draft.more)) +
             three_clusters() + others);
  return admit(hub.all(HubKind::Application).front(), hub, Clusters(hub, "argocd"), options);
}

std::string project(const std::string& spec) {
  return document(HubKind::AppProject, "default", "spec: {" + spec + "}");
}

TEST(HubObjects, KeepsOnlyHubKindsAndRefusesTwoDefinitions) {
  Diagnostics diagnostics;
  HubObjects hub = HubObjects::from(
      test::manifests(document(HubKind::Secret, "plain") + document(HubKind::ManagedCluster, "oslo, namespace: x") +
                      document(HubKind::Placement, "web") + document(HubKind::Placement, "web, namespace: argocd-2") +
                      document(HubKind::Placement, "web", "spec: {}")),
      "argocd", diagnostics);
  EXPECT_EQ(summary_of(diagnostics), "5: Placement \"web\" is defined twice\n");
  EXPECT_THAT(hub.all(HubKind::Secret), ElementsAre());
  EXPECT_NE(hub.find(HubKind::ManagedCluster, "", "oslo"), nullptr);
  EXPECT_EQ(hub.all(HubKind::Placement, "argocd").size(), 1);
  EXPECT_TRUE(hub.erase(HubKind::Placement, "argocd", "web"));
  EXPECT_EQ(hub.all(HubKind::Placement).size(), 1);
}

TEST(Clusters, JoinsSecretsAndManagedClusters) {
  const Clusters clusters(hub_of(three_clusters()), "argocd");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"name: oslo", "oslo https://oslo.test oslo"},
      {"server: https://oslo.test/", "oslo https://oslo.test oslo"},
      {"server: https://turin-control-plane", "turin https://turin-control-plane turin"},
      {"name: in-cluster", "in-cluster https://kubernetes.default.svc in-cluster"},
      {"server: https://kubernetes.default.svc", "in-cluster https://kubernetes.default.svc in-cluster"},
      {"server: https://hub.test", "local-cluster https://hub.test in-cluster"},
  };
  for (const auto& [destination, expected] : cases) {
    const Cluster cluster = clusters.resolve(yaml(destination));
    EXPECT_EQ(fmt::format("{} {} {}", cluster.name, cluster.server, cluster.id()), expected);
  }
  EXPECT_EQ(clusters.named("oslo")->labels["tier"], "gold");
  EXPECT_EQ(clusters.named("oslo")->labels["region"], "north");
  EXPECT_TRUE(Clusters().resolve(yaml("name: local-cluster")).is_hub);
  EXPECT_TRUE(Clusters(hub_of(cluster_secret("main", "server: 'https://kubernetes.default.svc'")), "argocd")
                  .resolve(yaml("name: in-cluster"))
                  .is_declared());
}

TEST(Clusters, AnUndeclaredOneIsRefusedUnlessAccepted) {
  const Value by_server = yaml("namespace: a\nserver: https://me:hunter2@far.test:6443");
  EXPECT_EQ(failure_of([&] { Clusters().resolve(by_server); }),
            "test.yaml:2:9: no ManagedCluster or cluster Secret has the server \"far.test-6443\"");
  EXPECT_THAT(failure_of([] { Clusters().resolve(yaml("{name: a, server: b}")); }), HasSubstr("not both"));
  const Clusters accepting({}, "argocd", Undeclared::Accept);
  EXPECT_EQ(accepting.resolve(by_server).name, "far.test-6443");
  EXPECT_FALSE(accepting.resolve(yaml("name: far")).is_declared());
}

TEST(Application, ReadsItsSyncPolicy) {
  const Application full =
      admitted({.metadata = "till, finalizers: [resources-finalizer.argocd.argoproj.io/background]",
                .more = R"(syncPolicy: {automated: {prune: true}, syncOptions:
  [CreateNamespace=true, Delete=false, PrunePropagationPolicy=orphan, ServerSideApply=true, Replace=false]},
  ignoreDifferences: [{group: apps, kind: '*', jsonPointers: [/spec/replicas]}])"})
          .value.value()
          .application;
  EXPECT_EQ(full.key, "argocd/till");
  EXPECT_TRUE(full.automated && full.prune && !full.self_heal && full.cascades);
  EXPECT_TRUE(full.options.create_namespace && full.options.never_delete && !full.options.never_prune);
  EXPECT_EQ(full.options.propagation, Propagation::Orphan);
  EXPECT_TRUE(full.ignored.at(0).applies_to(yaml("{apiVersion: apps/v1, kind: Deployment}")));
  EXPECT_FALSE(full.ignored.at(0).applies_to(yaml("{apiVersion: v1, kind: Service}")));

  const Application off =
      admitted({.more = "syncPolicy: {automated: {enabled: false, prune: true}}"}).value.value().application;
  EXPECT_FALSE(off.automated || off.prune || off.cascades);
}

TEST(Admit, RefusesWhatItCannotDoByName) {
  const std::vector<std::pair<Draft, std::string>> cases{
      {{.more = "syncPolicy: {syncOptions: [Replace=yes]}"}, "5: the sync option Replace=yes is not implemented"},
      {{.more = "syncPolicy: {syncOptions: [Prune=maybe]}"}, "5: the sync option Prune=maybe is not implemented"},
      {{.more = "syncPolicy: {retry: {backoff: {duration: soon}}}"},
       "5: \"soon\" is not a duration, such as 30s or 5m"},
      {{.more = "ignoreDifferences: [{kind: A, jqPathExpressions: [nope]}]"},
       "5: the jq expression is not valid: nope/0 is not defined"},
      {{.more = "syncPolcy: {}"}, "5: Application \"till\" has no field spec.syncPolcy"},
      {{.destination = "name: rome"}, "4: no ManagedCluster or cluster Secret has the name \"rome\""},
      {{.project = "shops"}, "2: there is no AppProject \"shops\" in the namespace argocd"},
      {{.metadata = "till, namespace: team"},
       "1: the project default does not allow Applications in the namespace \"team\""},
  };
  for (const auto& [draft, expected] : cases) {
    const Outcome<Target> outcome = admitted(draft);
    EXPECT_FALSE(outcome.value);
    EXPECT_EQ(summary_of(outcome.diagnostics), expected + "\n");
  }
  EXPECT_TRUE(admitted({.project = "shops"}, "", {.allow_missing_project = true}).value);
  EXPECT_THAT(summary_of(admitted({}, project("signatureKeys: [{keyID: a}]")).diagnostics),
              HasSubstr("signatureKeys is not implemented"));
}

TEST(Project, LimitsSources) {
  const std::vector<std::tuple<std::string, std::string, bool>> cases{
      {"", "https://git.test/a/b", false},
      {"'*'", "git@git.test:a/b.git", true},
      {"'https://git.test/a/b.git'", "https://GIT.test/a/b", true},
      {"'https://git.test/a/*'", "https://git.test/a/b.git", true},
      {"'https://git.test/*'", "https://git.test/a/b", false},
      {"'https://git.test/**'", "https://git.test/a/b", true},
      {"'https://git.test/a/**'", "https://git.test/a/../b", false},
      {"'git@git.test:a/*'", "git@git.test:a/b.git", true},
      {"'*', '!https://git.test/a/*'", "https://git.test/a/b", false},
  };
  for (const auto& [patterns, url, allowed] : cases) {
    const std::string rules = "destinations: [{server: '*', namespace: '*'}], sourceRepos: [" + patterns + "]";
    EXPECT_EQ(admitted({.url = url}, project(rules)).value.has_value(), allowed) << patterns << " " << url;
  }
}

TEST(Compatibility, NothingOfArgoCdsIsIgnoredInSilence) {
  const auto application = [](const std::string& annotations) {
    return admitted({.metadata = "till, annotations: {" + annotations + "}"}).diagnostics;
  };
  const auto object = [](const std::string& kind, const std::string& metadata) {
    return check_argo_metadata(yaml("{kind: " + kind + ", metadata: {" + metadata + "}}"));
  };
  const auto annotated = [&](const std::string& entry) { return object("Job", "annotations: {" + entry + "}"); };
  const auto setting = [](const std::string& entry) { return Settings(yaml("{" + entry + "}")).diagnostics(); };
  const auto parameter = [](const std::string& entry) {
    return check_argo_parameters(
        yaml("{kind: ConfigMap, metadata: {name: argocd-cmd-params-cm}, data: {" + entry + "}}"));
  };
  const std::vector<std::pair<Diagnostics, std::string>> cases{
      {admitted({.more = "syncPolicy: {syncOptions: [Odd=true]}"}).diagnostics,
       "error: the sync option Odd=true is not implemented"},
      {admitted({}, project("sourceRepos: ['*'], destinations: [{name: '*', namespace: '*'}], orphanedResources: {}"))
           .diagnostics,
       "orphanedResources is not implemented, so none are listed or warned of"},
      {application("notifications.argoproj.io/subscribe.slack: ops"),
       "notifications.argoproj.io/subscribe.slack is not implemented"},
      {application("notice.argocd.argoproj.io/content: a"), "notice.argocd.argoproj.io/content is not implemented"},
      {application("argocd.argoproj.io/manifest-generate-paths: ."), ""},
      {application("drover.io/depend-on: a"), "the annotation drover.io/depend-on has no effect"},
      {annotated("argocd.argoproj.io/syncwave: '1'"), "the annotation argocd.argoproj.io/syncwave has no effect"},
      {annotated("argocd.argoproj.io/sync-wave: '1', drover.io/locked: 'true'"), ""},
      {object("Rollout", "annotations: {notifications.argoproj.io/subscribe.slack: ops}"), ""},
      {object("Secret", "labels: {argocd.argoproj.io/auto-label-cluster-info: 'true'}"),
       "argocd.argoproj.io/auto-label-cluster-info is not implemented"},
      {annotated("link.argocd.argoproj.io/logs: a"), "link.argocd.argoproj.io/logs is not implemented"},
      {annotated("argocd.argoproj.io/sync-options: 'Prune=false, Replace=true'"), ""},
      {annotated("argocd.argoproj.io/sync-options: Prune=False"), "the sync option Prune=False has no effect here"},
      {annotated("argocd.argoproj.io/sync-options: CreateNamespace=true"),
       "the sync option CreateNamespace=true has no effect here"},
      {annotated("argocd.argoproj.io/hook-delete-policy: 'HookFailed,HookSucceded'"),
       "the delete policy HookSucceded has no effect here"},
      {annotated("argocd.argoproj.io/compare-options: Odd"), "the compare option Odd is not supported"},
      {setting("globalProjects: '- projectName: base'"), "error: the setting globalProjects is not supported"},
      {setting("helm.valuesFileSchemes: ''"), "the setting helm.valuesFileSchemes is not supported"},
      {setting("server.rbac.rollback.enforce.enable: 'true', server.maxPodLogsToRender: '5'"), ""},
      {parameter("applicationsetcontroller.policy: create-only"),
       "the parameter applicationsetcontroller.policy is not supported"},
      {parameter("controller.sync.timeout.seconds: '60'"), ""},
  };
  for (const auto& [diagnostics, expected] : cases) {
    std::string said;
    for (const Diagnostic& one : diagnostics) said += (one.severity == Severity::Error ? "error: " : "") + one.message;
    EXPECT_EQ(said, expected);
  }
}

TEST(Compatibility, SkipReconcileIsAHold) {
  for (const auto& [value, count] : {std::pair("true", 2), std::pair("True", 2), std::pair("false", 0)}) {
    const std::string annotations = fmt::format("annotations: {{{}: '{}'}}", skip_reconcile_annotation, value);
    const HubObjects hub = hub_of(
        document(HubKind::Application, "till, " + annotations) +
        document(HubKind::Secret, fmt::format("oslo, labels: {{{}: cluster}}, {}", secret_type_label, annotations),
                 "stringData: {server: 'https://oslo.test'}"));
    const Clusters clusters(hub, "argocd");
    EXPECT_EQ(holds_over(hub.all(HubKind::Application).front(), clusters.named("oslo"), hub, "argocd", noon).size(),
              count);
  }
}

TEST(Project, LimitsDestinations) {
  const std::string anywhere = "{server: '*', namespace: '*'}, ";
  const std::vector<std::tuple<std::string, std::string, bool>> cases{
      {"{name: 'o*', namespace: shop}", "name: oslo, namespace: shop", true},
      {"{server: 'https://oslo.test', namespace: 'sh*'}", "name: oslo, namespace: shop", true},
      {"{name: oslo, namespace: shop}", "name: oslo, namespace: bank", false},
      {"{name: oslo, namespace: shop}", "name: turin, namespace: shop", false},
      {anywhere + "{server: '*', namespace: '!kube-*'}", "name: oslo, namespace: kube-system", false},
      {anywhere + "{server: '*', namespace: '!kube-*'}", "name: oslo, namespace: shop", true},
      {anywhere + "{server: '!https://kubernetes.default.svc', namespace: '*'}", "name: local-cluster", false},
      {anywhere + "{name: '!local-cluster', namespace: '*'}", "name: in-cluster", false},
  };
  for (const auto& [rules, destination, allowed] : cases) {
    const std::string object = project("sourceRepos: ['*'], destinations: [" + rules + "]");
    EXPECT_EQ(admitted({.destination = destination}, object).value.has_value(), allowed) << rules << " " << destination;
  }
}

TEST(Project, TakesItsOwnClustersRepositoriesAndNamespaces) {
  const std::string others =
      project("permitOnlyProjectScopedClusters: true, sourceNamespaces: ['/^team-[0-9]$/']") +
      cluster_secret("rome", "server: 'https://rome.test', project: default") +
      document(HubKind::Secret, fmt::format("git, labels: {{{}: repository}}", secret_type_label),
               fmt::format("stringData: {{url: '{}', project: default}}", repository_url));
  EXPECT_TRUE(admitted({.metadata = "till, namespace: team-1", .destination = "name: rome"}, others).value);
  EXPECT_FALSE(admitted({.metadata = "till, namespace: team-x", .destination = "name: rome"}, others).value);
  EXPECT_FALSE(admitted({}, others).value);
}

TEST(Project, ChecksFinalObjects) {
  const Target target = admitted({}, project(R"(sourceRepos: ['*'], destinations: [{name: oslo, namespace: shop}],
  clusterResourceWhitelist: [{group: '', kind: Namespace, name: 'shop*'}],
  namespaceResourceBlacklist: [{group: 'rbac.*', kind: '*'}])"))
                            .value.value();
  const std::vector<std::pair<std::string, std::string>> cases{
      {"apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}", ""},
      {"apiVersion: v1, kind: Namespace, metadata: {name: shop}", ""},
      {"apiVersion: v1, kind: Namespace, metadata: {generateName: shop-}", ""},
      {"apiVersion: v1, kind: Namespace, metadata: {name: bank}", "Namespace \"bank\""},
      {"apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a, namespace: shop}", "Role \"a\""},
      {"apiVersion: v1, kind: Pod, metadata: {name: a, namespace: bank}",
       "the namespace \"bank\" of the cluster \"oslo\""},
  };
  for (const auto& [fields, refused] : cases) {
    const Value object = yaml("{" + fields + "}");
    const std::string failure =
        failure_of([&] { target.project.check_object(object, !namespace_of(object).empty(), target.cluster); });
    EXPECT_EQ(failure.empty(), refused.empty()) << fields;
    EXPECT_THAT(failure, testing::EndsWith(refused));
  }
}

}  // namespace
}  // namespace drover::fleet
