#include "fleet/expand.hpp"

#include "fleet/hub_fixtures.hpp"
#include "object/manifest.hpp"

namespace drover::fleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* marker = "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: marker}}\n";

std::string spec(const std::string& path, const std::string& cluster, const std::string& project = "default") {
  return fmt::format(
      "spec: {{project: {}, source: {{repoURL: '{}', path: {}}}, destination: {{name: '{}', namespace: argocd}}}}",
      project, repository_url, path, cluster);
}

std::string application(const std::string& name, const std::string& path, const std::string& cluster = "in-cluster") {
  return document(HubKind::Application, name, spec(path, cluster));
}

/// The set `tills`, with one Application for each cluster that the Placement `web` chooses.
std::string tills(const std::string& path = "base") {
  return document(
      HubKind::ApplicationSet, "tills",
      "spec: {generators: [{clusterDecisionResource: {configMapRef: acm-placement, name: web-decision-1}}], "
      "template: {metadata: {name: 'till-{{name}}'}, " +
          spec(path, "{{name}}") + "}}");
}

std::string two_placed_clusters() {
  return all_clusters_bound() + document(HubKind::ManagedCluster, "oslo") + document(HubKind::ManagedCluster, "turin") +
         document(HubKind::Placement, "web", "spec: {}");
}

Expansion expand_in(const std::filesystem::path& folder, const HubObjects& given, const HubObjects& context = {},
                    ExpandOptions options = {}) {
  source::Repositories repositories({.mapped = {{repository_url, folder}}});
  render::Renderer renderer(repositories, {});
  options.now = noon;
  return expand(given, context, repositories, renderer, options);
}

Expansion expand_files(test::Files files, const std::string& given, const std::string& context = "",
                       const ExpandOptions& options = {}) {
  files["base/marker.yaml"] = marker;
  return expand_in(test::Folder(files).path(), hub_of(given), hub_of(context), options);
}

/// "parent>child:objects" for each Application, with "?" where its objects are unknown.
Strings tree_of(const Expansion& expansion) {
  Strings lines;
  for (const ExpandedApplication& one : expansion.applications) {
    std::string& line = lines.emplace_back();
    for (const std::string& owner : one.lineage) line += owner.substr(owner.rfind('/') + 1) + ">";
    line += fmt::format("{}:{}", name_of(one.object),
                        one.rendered.value ? std::to_string(one.rendered.value->objects.size()) : "?");
  }
  return lines;
}

Strings unknown_owners(const Expansion& expansion) {
  Strings names;
  for (const auto& [name, owner] : expansion.owners) {
    if (!owner.known) names.push_back(name.substr(name.rfind('/') + 1));
  }
  return names;
}

TEST(Expand, MeetsTheCasesFromBugReports) {
  size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(cases_folder() / "sets")) {
    const std::filesystem::path& folder = entry.path();
    SCOPED_TRACE(folder.filename());
    std::vector<SourcePtr> sources;
    HubObjects given;
    for (const auto& file : std::filesystem::directory_iterator(folder / "input/hub")) {
      sources.push_back(Source::make("hub/" + file.path().filename().string(), read_file(file)));
      for (const Value& object : parse_manifests(*sources.back())) given.put(object);
    }
    const Expansion expansion = expand_in(folder / "input", given);
    if (exists(folder / "expected.yaml")) expect_case(folder, expansion.hub_objects);

    Strings found;
    for (const Diagnostic& one : expansion.diagnostics) {
      found.push_back(fmt::format("{}:{}: {}", one.location.file, one.location.line,
                                  one.severity == Severity::Error ? "error" : "warning"));
    }
    const std::string check = exists(folder / "expected-check.txt") ? read_file(folder / "expected-check.txt") : "";
    EXPECT_EQ(has_errors(expansion.diagnostics), contains(check, ": error:"));
    if (!check.empty()) EXPECT_THAT(found, testing::Contains(check.substr(0, check.find(':', check.find(' ')))));
    ++count;
  }
  EXPECT_EQ(count, 5);
}

TEST(Expand, FollowsAppOfAppsAndUsesWhatItFindsForEverything) {
  const Expansion expansion =
      expand_files({{"root/a.yaml", application("inner", "inner") + marker}, {"inner/a.yaml", two_placed_clusters()}},
                   application("root", "root") + tills());
  EXPECT_EQ(summary_of(expansion.diagnostics), "");
  EXPECT_THAT(tree_of(expansion), ElementsAre("root>inner:0", "root:1", "tills>till-oslo:1", "tills>till-turin:1"));
  EXPECT_THAT(unknown_owners(expansion), ElementsAre());
  EXPECT_THAT(names_of(expansion.hub_objects), ElementsAre("inner", "root", "till-oslo", "till-turin", "tills", "oslo",
                                                           "turin", "all", "all", "web", "web-decision-1"));
}

TEST(Expand, LeavesHubKindsForOtherClustersAlone) {
  const Expansion expansion =
      expand_files({{"root/a.yaml", application("inner", "base")}}, application("root", "root", "far"));
  EXPECT_THAT(tree_of(expansion), ElementsAre("root:1"));
}

TEST(Expand, ReadsTheContextWithoutExpandingIt) {
  const std::string context =
      all_clusters_bound() + unreachable_cluster("oslo") + document(HubKind::ManagedCluster, "turin") +
      document(HubKind::Placement, "web", "spec: {}") + application("stored", "base") + tills("old");
  EXPECT_THAT(tree_of(expand_files({}, "", context)), ElementsAre());

  const Expansion expansion = expand_files({}, tills() + document(HubKind::ManagedCluster, "oslo"), context);
  EXPECT_THAT(tree_of(expansion), ElementsAre("tills>till-turin:1"));
  EXPECT_THAT(expansion.owners.at("ApplicationSet/argocd/tills").kept_clusters, ElementsAre("in-cluster", "oslo"));
  EXPECT_THAT(names_of(expansion.hub_objects), ElementsAre("till-turin", "tills", "oslo"));
}

TEST(Expand, ReportsOneCauseOnceAndGoesOn) {
  const Expansion expansion = expand_files({}, tills("missing") + two_placed_clusters() + application("fine", "base"));
  EXPECT_THAT(tree_of(expansion), ElementsAre("fine:1", "tills>till-oslo:?", "tills>till-turin:?"));
  EXPECT_THAT(summary_of(expansion.diagnostics),
              testing::MatchesRegex("1: [^\n]*missing[^\n]* \\(2 Applications\\)\n"));
}

TEST(Expand, PrunesNothingByClusterWhileClustersMayBeMissing) {
  EXPECT_THAT(unknown_owners(expand_files({}, tills() + two_placed_clusters() + application("root", "missing"))),
              ElementsAre("root", "tills"));
  const std::string misspelt = document(HubKind::ManagedCluster, "rome, lables: {}");
  EXPECT_THAT(unknown_owners(expand_files({}, tills() + two_placed_clusters() + misspelt)), ElementsAre("tills"));
}

TEST(Expand, RendersOnlyWantedClustersWithWhatTheCallerPrepares) {
  const auto wanted = [](const Cluster& cluster) { return cluster.name != "rome"; };
  const auto prepare = [](const Target& target, render::Request&) {
    if (target.cluster.name == "turin") throw std::runtime_error("turin does not answer");
  };
  const Expansion expansion =
      expand_files({}, tills() + two_placed_clusters() + document(HubKind::ManagedCluster, "rome"), "",
                   {.prepare = prepare, .wanted = wanted});
  EXPECT_THAT(tree_of(expansion), ElementsAre("tills>till-oslo:1", "tills>till-rome:?", "tills>till-turin:?"));
  EXPECT_EQ(summary_of(expansion.diagnostics), "1: turin does not answer\n");
}

TEST(Expand, WarnsOfAnApplicationThatRendersItself) {
  const std::string both = application("root", "root") + application("child", "base");
  const Expansion expansion = expand_files({{"root/a.yaml", both}}, both);
  EXPECT_THAT(tree_of(expansion), ElementsAre("root>child:1", "root:0"));
  EXPECT_FALSE(has_errors(expansion.diagnostics));
  EXPECT_THAT(summary_of(expansion.diagnostics), HasSubstr("\"root\" renders itself"));
}

TEST(Expand, ReportsACycleWithItsChain) {
  const std::string a = application("a", "a");
  const std::string b = application("b", "b");
  const test::Files files{{"a/x.yaml", b}, {"b/x.yaml", a}};
  const Expansion expansion = expand_files(files, a);
  ASSERT_EQ(
      summary_of(expansion.diagnostics),
      "1: these yield each other in a circle: Application/argocd/a -> Application/argocd/b -> Application/argocd/a\n");
  EXPECT_THAT(expansion.diagnostics[0].trace.at(0).location.file, testing::EndsWith("a/x.yaml"));
  EXPECT_EQ(expansion.diagnostics[0].trace.at(1).location.file, "test.yaml");
  EXPECT_THAT(unknown_owners(expansion), ElementsAre("b"));
  EXPECT_THAT(summary_of(expand_files(files, a + b).diagnostics), HasSubstr("in a circle"));
}

TEST(Expand, AGitOpsClusterLabelsTheClustersOfItsPlacement) {
  const auto gitops = [](const std::string& name, const std::string& home) {
    return document(HubKind::GitOpsCluster, name,
                    fmt::format("spec: {{argoServer: {{argoNamespace: {}}}, placementRef: {{name: {}}}}}", home, name));
  };
  const Expansion expansion = expand_files(
      {}, gitops("absent", "argocd") + gitops("other", "shop") + gitops("web", "argocd") + all_clusters_bound() +
              document(HubKind::ManagedCluster, "oslo") + document(HubKind::ManagedCluster, "turin") +
              document(HubKind::Placement, "web", "spec: {numberOfClusters: 1}"));
  EXPECT_EQ(summary_of(expansion.diagnostics),
            "1: there is no Placement \"absent\" in the namespace argocd\n"
            "2: this is for the namespace shop, and drover serves argocd\n");
  const std::string_view label = "apps.open-cluster-management.io/acm-cluster";
  EXPECT_EQ(expansion.clusters.named("oslo")->labels[label], "true");
  EXPECT_FALSE(expansion.clusters.named("turin")->labels.contains(label));
}

TEST(Expand, LimitsNesting) {
  test::Files files;
  for (size_t i = 0; i < max_nesting + 5; ++i) {
    files[fmt::format("l{}/x.yaml", i)] = application(fmt::format("l{}", i + 1), fmt::format("l{}", i + 1));
  }
  const Expansion expansion = expand_files(files, application("l0", "l0"));
  EXPECT_EQ(summary_of(expansion.diagnostics), "1: Applications are nested more than 32 deep\n");
  EXPECT_EQ(expansion.applications.size(), max_nesting + 1);
}

TEST(Expand, GivesADisputedApplicationToNobody) {
  const Expansion parents = expand_files({{"shared/x.yaml", application("child", "base")}},
                                         application("a", "shared") + application("b", "shared"));
  EXPECT_THAT(tree_of(parents), ElementsAre("a:0", "b:0"));
  EXPECT_THAT(unknown_owners(parents), ElementsAre("a", "b"));
  EXPECT_THAT(summary_of(parents.diagnostics), HasSubstr("Application \"child\" is defined twice"));

  const Expansion generated = expand_files({}, tills() + two_placed_clusters() + application("till-oslo", "base"));
  EXPECT_THAT(tree_of(generated), ElementsAre("tills>till-turin:1"));
  EXPECT_THAT(unknown_owners(generated), ElementsAre("tills"));
}

TEST(Expand, HoldsRenderedHubObjectsToTheProject) {
  const std::string project = document(HubKind::AppProject, "shops", R"(spec: {sourceRepos: ['*'],
  destinations: [{name: '*', namespace: '*'}], namespaceResourceBlacklist: [{group: argoproj.io, kind: '*'}]})");
  const Expansion expansion =
      expand_files({{"root/x.yaml", application("child", "base")}, {"projects/x.yaml", project}},
                   document(HubKind::Application, "root", spec("root", "in-cluster", "shops")) +
                       application("projects", "projects"));
  EXPECT_THAT(tree_of(expansion), ElementsAre("projects:0", "root:?"));
  EXPECT_EQ(summary_of(expansion.diagnostics), "1: the project shops does not allow Application \"child\"\n");
}

}  // namespace
}  // namespace drover::fleet
