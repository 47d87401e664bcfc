#include <gmock/gmock.h>

#include "support/fixtures.hpp"
#include "sync/argo_marks.hpp"
#include "sync/kept_values.hpp"

namespace drover::sync {
namespace {

using test::yaml;
using testing::ElementsAre;
using testing::IsEmpty;

Value config_map(const std::string& metadata) {
  return yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: x, " + metadata + "}}");
}

TEST(ArgoMarks, CountOnlyOnTheObjectThatWasDelivered) {
  const std::string written = "managedFields: [{manager: argocd-controller, operation: Update}], ";
  const std::vector<std::pair<std::string, bool>> cases{
      {"annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:x/a'}", true},
      {"annotations: {argocd.argoproj.io/tracking-id: 'till:/ConfigMap:x/a'}", false},
      {"annotations: {argocd.argoproj.io/tracking-id: 'shop:/Secret:x/a'}", false},
      {"annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:other/a'}", false},
      {"labels: {app.kubernetes.io/instance: shop}", false},
      {written + "labels: {app.kubernetes.io/instance: shop}", true},
      {written + "labels: {app.kubernetes.io/instance: till}", false}};
  for (const auto& [metadata, is_tracked] : cases)
    EXPECT_EQ(ArgoTracking{"shop"}.tracks(config_map(metadata)), is_tracked) << metadata;
}

TEST(ArgoMarks, OnlyWhatArgoDeclaredAloneLeaves) {
  const Value live = yaml(R"(
metadata:
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"stays": 1, "left": 1, "shared": 1}}'
  managedFields:
  - {manager: argocd-controller, operation: Update, time: "2030-01-01T00:00:00Z",
     fieldsV1: {"f:spec": {"f:stays": {}, "f:left": {}, "f:shared": {}, "f:defaulted": {}}}}
  - {manager: tuner, operation: Apply, fieldsV1: {"f:spec": {"f:shared": {}}}}
spec: {stays: 1, left: 1, shared: 1, defaulted: 1})");
  const LeavingFields leaving =
      leaving_fields(live, yaml(R"({"f:spec": {"f:stays": {}}})"), {"argocd-controller"}, {"shop"});
  EXPECT_THAT(leaving.paths, ElementsAre(FieldPath{"spec", "left"}));
  EXPECT_EQ(leaving.set, yaml(R"({"f:spec": {"f:left": {}}})"));
}

TEST(KeptValues, StayOnlyWhileBothSidesDo) {
  const auto with = [](const std::string& data) {
    return yaml("{apiVersion: v1, kind: ConfigMap, data: " + data + "}");
  };
  const Value declared = with("{random: aaaa, fixed: one, longer: aaaaaa}");
  Value live = with("{random: cccc, fixed: two, longer: cccc}");
  const std::vector<std::string> pointers =
      chance_values(declared, with("{random: bbbb, fixed: one, longer: bbbbbb}"), live);
  ASSERT_THAT(pointers, ElementsAre("/data/random"));

  live.edit("metadata").edit("annotations").set(kept_values_annotation, note_kept_values(declared, live, pointers));
  EXPECT_EQ(kept_values(declared, live), pointers);
  EXPECT_THAT(kept_values(with("{random: dddd}"), live), IsEmpty());
  live.edit("data").set("random", "dddd");
  EXPECT_THAT(kept_values(declared, live), IsEmpty());
}

TEST(KeptValues, CannotCoverAnyOtherField) {
  const Value declared = yaml("{apiVersion: v1, kind: Service, spec: {type: ClusterIP}}");
  Value live = yaml("{apiVersion: v1, kind: Service, spec: {type: NodePort}}");
  live.edit("metadata")
      .edit("annotations")
      .set(kept_values_annotation, note_kept_values(declared, live, {"/spec/type"}));
  EXPECT_THAT(kept_values(declared, live), IsEmpty());
}

}  // namespace
}  // namespace drover::sync
