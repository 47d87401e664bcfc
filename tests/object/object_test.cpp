#include <gmock/gmock.h>

#include "object/identity.hpp"
#include "object/quantity.hpp"
#include "object/secret.hpp"
#include "object/selector.hpp"
#include "support/fixtures.hpp"

namespace drover {
namespace {

using test::failure_of;
using test::yaml;
using testing::HasSubstr;

TEST(Identity, LeavesOutTheVersion) {
  const Value object = yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: till, namespace: shop}}");
  Value older = object;
  older.set("apiVersion", "apps/v1beta1");
  EXPECT_EQ(ObjectId::of(object), ObjectId::of(older));
  EXPECT_EQ(to_string(ObjectId::of(object)), "Deployment shop/till");
  EXPECT_EQ(group_of(object), "apps");
  EXPECT_EQ(version_of(older), "v1beta1");
  EXPECT_EQ(group_of(yaml("apiVersion: v1")), "");
  EXPECT_EQ(version_of(yaml("apiVersion: v1")), "v1");
}

TEST(Identity, FindsConditions) {
  const Value object = yaml("status: {conditions: [{type: A, status: 'False'}, {type: B, status: 'True'}]}");
  EXPECT_EQ(condition_of(object, "B")["status"], "True");
  EXPECT_TRUE(condition_of(object, "C").is_null());
}

TEST(Manifests, SkipEmptyDocumentsAndUnpackLists) {
  const std::vector<Value> objects = test::manifests(R"(
--- # nothing
---
{}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]}
---
{apiVersion: v1, kind: PodList, items: null}
---
{apiVersion: batch/v1, kind: Job, metadata: {generateName: b-}}
)");
  ASSERT_EQ(objects.size(), 2);
  EXPECT_EQ(name_of(objects[0]), "a");
  EXPECT_EQ(kind_of(objects[1]), "Job");
}

TEST(Manifests, NameWhatIsMissing) {
  for (const auto& [text, problem] :
       test::Files{{"- a", "test.yaml:1:1: expected a Kubernetes object, not a list"},
                   {"kind: Pod", "test.yaml:1:1: this object has no apiVersion"},
                   {"apiVersion: v1", "test.yaml:1:1: this object has no kind"},
                   {"apiVersion: v1\nkind: Pod", "test.yaml:1:1: this object has no metadata.name"},
                   {"apiVersion: v1\nkind: Pod\nmetadata:\n  name: 7", "test.yaml:4:9: metadata.name must be a string"},
                   {"kind: List\nitems: a", "test.yaml:2:8: items must be a list"}}) {
    EXPECT_THAT(failure_of([&] { test::manifests(text); }), HasSubstr(problem));
  }
}

TEST(Quantity, ReadsEverySuffix) {
  for (const auto& [text, number] : std::map<std::string, double>{{"500m", 0.5},
                                                                  {"96Gi", 96.0 * (1 << 30)},
                                                                  {"1Ki", 1024},
                                                                  {"1k", 1e3},
                                                                  {"+2M", 2e6},
                                                                  {"1e3", 1e3},
                                                                  {"1E", 1e18},
                                                                  {"3n", 3e-9},
                                                                  {"-1.5", -1.5}}) {
    EXPECT_DOUBLE_EQ(parse_quantity(text).value_or(0), number) << text;
  }
  EXPECT_EQ(parse_quantity(4), 4.0);
  for (const char* text : {"", "Gi", "1K", "1ki", "1mi", "1GiB", "1 Gi", "inf"})
    EXPECT_EQ(parse_quantity(text), std::nullopt) << text;
}

TEST(Secret, PrefersStringDataAndNeverShowsAValue) {
  const Value secret = yaml("{metadata: {name: s}, data: {a: b2xk, b: dHdv, c: 'hunter2!'}, stringData: {a: new}}");
  EXPECT_EQ(secret_field(secret, "a"), "new");
  EXPECT_EQ(secret_field(secret, "b"), "two");
  EXPECT_EQ(secret_field(secret, "absent"), "");
  EXPECT_THAT(failure_of([&] { secret_field(secret, "c"); }), testing::EndsWith(": data.c in Secret s is not base64"));
}

TEST(Selector, MatchesAsKubernetesDoes) {
  const Value labels = yaml("{env: prod, example.test/tier: web, blank: ''}");
  for (const auto& [text, matches] : std::map<std::string, bool>{{"", true},
                                                                 {"env=prod", true},
                                                                 {"env == prod, example.test/tier", true},
                                                                 {"env=prod,zone", false},
                                                                 {"env!=prod", false},
                                                                 {"zone!=a", true},
                                                                 {"env in (dev, prod)", true},
                                                                 {"zone in (a)", false},
                                                                 {"zone notin (a)", true},
                                                                 {"!env", false},
                                                                 {"!zone", true},
                                                                 {"blank=", true},
                                                                 {"zone=", false}}) {
    EXPECT_EQ(Selector::parse(text).matches(labels), matches) << text;
  }
  for (const auto& [text, matches] : std::map<std::string, bool>{
           {"{}", true},
           {"matchLabels: {env: prod}", true},
           {"matchLabels: {env: dev}", false},
           {"matchExpressions: [{key: env, operator: NotIn, values: [dev]}, {key: zone, operator: DoesNotExist}]",
            true},
           {"{matchLabels: {env: prod}, matchExpressions: [{key: zone, operator: Exists}]}", false}}) {
    EXPECT_EQ(Selector::from(yaml(text)).matches(labels), matches) << text;
  }
}

TEST(Selector, RefusesWhatKubernetesRefuses) {
  for (const char* text : {"a,", "=b", "a in b", "a=b c", "-a", "a=b/c"}) {
    EXPECT_THAT(failure_of([&] { Selector::parse(text); }), HasSubstr("is not a valid label")) << text;
  }
  for (const auto& [text, problem] :
       test::Files{{"matchLabels: {a: true}", "test.yaml:1:18: a label's value must be a string"},
                   {"matchExpressions: [{key: a, operator: in}]", "\"in\" is not one of"},
                   {"matchExpressions: [{key: a, operator: In}]", "needs at least one value"},
                   {"matchExpressions: [{key: a, operator: Exists, values: [b]}]", "takes no values"}}) {
    EXPECT_THAT(failure_of([&] { Selector::from(yaml(text)); }), HasSubstr(problem));
  }
}

}  // namespace
}  // namespace drover
