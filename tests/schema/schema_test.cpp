#include "schema/schema.hpp"

#include <gmock/gmock.h>

#include "object/identity.hpp"
#include "support/fixtures.hpp"

namespace drover::schema {
namespace {

using test::yaml;
using testing::ElementsAreArray;

std::vector<std::string> problems(const std::string& text) {
  std::vector<std::string> lines;
  for (const Diagnostic& problem : validate(yaml(text))) {
    lines.push_back(fmt::format("{}: {}{}{}", problem.location.line, problem.message, problem.hint.empty() ? "" : "; ",
                                problem.hint));
  }
  return lines;
}

Value crd(std::string_view kind) {
  for (const Value& definition : hub_crds()) {
    if (definition["spec"]["names"]["kind"].text() == kind) return definition["spec"];
  }
  return {};
}

TEST(Validate, NamesEachFaultOfAnApplicationAtItsLine) {
  const std::string start = R"(apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: till}
spec:
  project: default
  destination: {}
)";
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"  source: {repoURL: x, helm: {valuesObject: {any: [1, null]}}}", {}},
      {"  source:\n  syncPolicy:", {}},
      {"  sorce: {}", {"7: Application \"till\" has no field spec.sorce; did you mean source?"}},
      {"  helm: {}", {"7: Application \"till\" has no field spec.helm; it belongs at spec.source.helm"}},
      {"  source:\n    repoURL: x\n  helm: {}",
       {"9: Application \"till\" has no field spec.helm; it belongs at spec.source.helm: indent it by 2, under line "
        "7"}},
      {"  source:\n    repoUrl: x",
       {"8: Application \"till\" has no field spec.source.repoUrl; did you mean repoURL?"}},
      {"  source:\n    repoURL: x\n    syncPolicy: {}",
       {"9: Application \"till\" has no field spec.source.syncPolicy; it belongs at spec.syncPolicy: indent it by 2 "
        "less"}},
      {"  source:\n    path: a", {"7: Application \"till\" needs the field spec.source.repoURL"}},
      {"  sources:\n  - repoURL: x\n    targetRevision: 1.2\n  -",
       {"9: Application \"till\" needs a string at spec.sources[0].targetRevision, not a number; put it in quotes",
        "10: spec.sources[1] is null"}},
      {"  syncPolicy: {automated: {prune: 'true'}}",
       {"7: Application \"till\" needs a boolean at spec.syncPolicy.automated.prune, not a string"}},
  };
  for (const auto& [rest, expected] : cases) EXPECT_THAT(problems(start + rest), ElementsAreArray(expected)) << rest;
}

TEST(Validate, ChecksVersionsMetadataChoicesAndRanges) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"v1alpha1, kind: Placement, metadata: {name: a}, spec: {}", ""},
      {"v1beta1, kind: ManagedClusterSet, metadata: {name: a}", ""},
      {"v1, kind: SomethingElse, metadata: {name: a}, anything: 1", ""},
      {"v2, kind: Placement, metadata: {name: a}, spec: {}", "has the unknown version v2"},
      {"v1beta1, kind: Placement, metadata: {name: a}", "needs the field spec"},
      {"v1beta1, kind: Placement, metadata: {name: a}, spec: {sortBy: Age}",
       "one of ClusterName, Score at spec.sortBy"},
      {"v1beta1, kind: Placement, metadata: {name: a}, spec: {prioritizerPolicy: {configurations: [{weight: -11}]}}",
       "needs -10 to 10 at spec.prioritizerPolicy.configurations[0].weight"},
      {"v1, kind: ManagedCluster, metadata: {name: Oslo}", "has an invalid name"},
      {"v1, kind: ManagedCluster, metadata: {name: a, labels: {gpu: on}}", "a string at metadata.labels.gpu"},
      {"v1, kind: ManagedCluster, metadata: {name: a, labels: {a: b c}}", "has an invalid value at metadata.labels.a"},
      {"v1, kind: ManagedCluster, metadata: {name: a, lables: {}}", "did you mean labels?"},
      {"v1, kind: ManagedCluster, metadata: {name: a}, spec: {taints: [{key: a, effect: NoSelect, timeAdded: soon}]}",
       "needs a time"},
  };
  for (const auto& [object, expected] : cases) {
    const auto found = problems("{apiVersion: cluster.open-cluster-management.io/" + object + "}");
    if (expected.empty()) {
      EXPECT_THAT(found, testing::IsEmpty()) << object;
    } else {
      EXPECT_THAT(found, testing::ElementsAre(testing::HasSubstr(expected))) << object;
    }
  }
}

TEST(Validate, LooksInsideWhatTheCrdLeavesOpen) {
  EXPECT_THAT(problems(R"(apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: tills}
spec:
  template: {metadata: {}, spec: {project: default, destination: {}}}
  generators:
  - merge:
      mergeKeys: [a]
      generators:
      - matrix: {generators: [{lists: {}}]})"),
              testing::ElementsAre(testing::EndsWith("generators[0].matrix.generators[0].lists; did you mean list?")));
}

TEST(Crds, MatchTheOriginals) {
  EXPECT_EQ(hub_crds().size(), 11);
  const Value application = crd("Application");
  const Value& version = application["versions"].items().front();
  EXPECT_EQ(application["names"]["shortNames"], yaml("[app, apps]"));
  EXPECT_FALSE(version.contains("subresources"));
  EXPECT_EQ(version["additionalPrinterColumns"].items()[1]["name"], "Health Status");

  const Value sets = crd("ManagedClusterSet");
  EXPECT_EQ(sets["scope"], "Cluster");
  ASSERT_EQ(sets["versions"].size(), 3);
  for (const Value& served : sets["versions"].items()) {
    EXPECT_EQ(served["storage"], served["name"] == "v1beta2");
    EXPECT_EQ(served["subresources"], yaml("status: {}"));
    EXPECT_EQ(served["schema"]["openAPIV3Schema"]["properties"]["spec"]["default"],
              yaml("clusterSelector: {selectorType: ExclusiveClusterSetLabel}"));
  }
}

}  // namespace
}  // namespace drover::schema
