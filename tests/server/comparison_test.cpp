#include "server/argo/comparison.hpp"

#include <gmock/gmock.h>

#include "server/argo/hub_objects.hpp"
#include "support/fixtures.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::server::argo {
namespace {

using test::yaml;

TEST(Comparison, DiffersFromGitJustWhereASyncWouldChangeSomething) {
  struct Case {
    const char* declared;
    const char* live;
    const char* predicted;
    const char* shown;
  };
  const std::vector<Case> cases{
      // What the server respells or defaults, and what others own.
      {"{cpu: 0.5, replicas: 1}", "{cpu: 500m, replicas: 4, a: 1}", "{cpu: 500m, replicas: 4, a: 1}",
       "{cpu: 0.5, replicas: 1}"},
      {"{cpu: 0.5, a: 2, new: 1}", "{cpu: 500m, a: 1, old: 1, own: 1}", "{cpu: 500m, a: 2, new: 1, own: 1}",
       "{cpu: 0.5, a: 1, old: 1}"},
      {"{}", "{labels: {ours: a, theirs: b}}", "{labels: {theirs: b}}", "{labels: {ours: a}}"},
      {"[{port: 81}]", "[{port: 80, protocol: TCP}]", "[{port: 81, protocol: TCP}]", "[{port: 80}]"},
      {"[{name: a, image: 2}, {name: new}]", "[{name: sidecar}, {name: a, image: 1, pull: x}, {name: old}]",
       "[{name: sidecar}, {name: a, image: 2, pull: x}, {name: new}]", "[{name: a, image: 1}, {name: old}]"},
      {"[{name: b}, {name: a}]", "[{name: a}, {name: b}]", "[{name: b}, {name: a}]", "[{name: a}, {name: b}]"},
      {"[a, b, c]", "[a, c]", "[a, b, c]", "[a, c]"},
  };
  for (const Case& one : cases) {
    EXPECT_EQ(as_it_stands(yaml(one.declared), yaml(one.live), yaml(one.predicted)), yaml(one.shown)) << one.declared;
  }
}

TEST(Shown, ApplicationsHoldNoCredentialsAndGetTheirOwnBack) {
  const Value stored = yaml(R"(
kind: Application
metadata: {annotations: {copy: '{"repoURL":"https://me:hunter@a.test/a"}', drover.io/release: own}}
spec: {source: {repoURL: 'https://me:hunter@a.test/a'}}
operation: {sync: {manifests: ['{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter}}', 'hunter: [']}}
status: {history: [{source: {repoURL: 'https://hunter@a.test/a'}}]})");
  const Value shown = as_shown(stored);
  EXPECT_THAT(to_json(shown), testing::Not(testing::HasSubstr("hunter")));

  Value given = declared_in(merge_patch(shown, yaml("metadata: {name: a, annotations: {drover.io/release: forged}}")),
                            fleet::HubKind::Application, "argocd");
  EXPECT_TRUE(declare_the_same(replacing(stored, given), stored));
  // A chart could print its values.
  given.edit("spec").edit("source").set("helm", yaml("valuesObject: {url: 'https://a.test/a'}"));
  EXPECT_EQ(replacing(stored, given)["spec"]["source"]["helm"], given["spec"]["source"]["helm"]);
}

}  // namespace
}  // namespace drover::server::argo
