// The decisions that need no cluster. Those that depend on what a server does are in tests/e2e.
#include <gmock/gmock.h>

#include "base/gzip.hpp"
#include "support/fixtures.hpp"
#include "sync/diff.hpp"
#include "sync/fleet_plan.hpp"
#include "sync/guards.hpp"
#include "sync/tracking.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

using test::failure_of;
using test::yaml;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> described(const Value& before, const Value& after) {
  std::vector<std::string> lines;
  for (const auto& [path, from, to] : diff(before, after)) {
    lines.push_back(fmt::format("{} {} {}", path, from ? to_json(*from) : "-", to ? to_json(*to) : "-"));
  }
  return lines;
}

TEST(Diff, MatchesListItemsByNameAndStillSeesAReordering) {
  EXPECT_THAT(described(yaml("l: [{name: a, v: 1}, {name: b}]"), yaml("l: [{name: c}, {name: a, v: 2}]")),
              ElementsAre("l[name=a].v 1 2", R"(l[name=b] {"name":"b"} -)", R"(l[name=c] - {"name":"c"})"));
  EXPECT_THAT(described(yaml("l: [{name: a}, {name: b}]"), yaml("l: [{name: b}, {name: a}]")), testing::SizeIs(1));
  EXPECT_THAT(described(yaml("m: {a.b: [1, 2]}"), yaml("m: {a.b: [1, 3]}")), ElementsAre(R"(m["a.b"][1] 2 3)"));
  EXPECT_THAT(described(yaml("{metadata: {generation: 1}, status: 1}"), yaml("{metadata: {generation: 2}, status: 2}")),
              IsEmpty());
}

TEST(Diff, HidesASecretsValuesAndItsCopiesInAnnotations) {
  const Value before = yaml(R"({apiVersion: v1, kind: Secret, metadata: {annotations: {copy: '{"a": "b2xk"}'}},
                                data: {a: b2xk, same: eA==, gone: eA==}})");
  const Value after =
      yaml("{apiVersion: v1, kind: Secret, metadata: {annotations: {}}, data: {a: bmV3ZXI=, same: eA==}}");
  EXPECT_THAT(described(before, after),
              ElementsAre(R"x(data.a "(sensitive)" "(sensitive, changed)")x", R"x(data.gone "(sensitive)" -)x",
                          R"x(metadata.annotations.copy "(sensitive)" -)x"));
  EXPECT_EQ(redact_text("newer is weak, as is bmV3ZXI=", after), "(sensitive) is weak, as is (sensitive)");
}

TEST(Tracking, ACopiedMarkNamesNoOwner) {
  const Value plain = yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: 'a:b', namespace: shop}}");
  Value marked = with_tracking(plain, "argocd/till");
  EXPECT_EQ(owner_of(marked), "argocd/till");
  EXPECT_EQ(without_tracking(marked), plain);
  marked.set("kind", "ReplicaSet");
  EXPECT_EQ(owner_of(marked), "");
}

const std::string live_workload = R"(
metadata:
  managedFields:
  - {manager: drover, operation: Apply, fieldsV1: {f:spec: {f:paused: {}, f:ports: {'k:{"port":80}': {.: {}, f:name: {}}}}}}
  - {manager: scaler, operation: Update, fieldsV1: {f:spec: {f:replicas: {}}}}
spec: {paused: true, replicas: 7, ports: [{port: 22, name: theirs}, {port: 80, name: web}]}
)";

TEST(Fingerprint, CoversDroversFieldsAndNoOthers) {
  const auto digest_with = [](std::string_view from, std::string_view to) {
    std::string text = live_workload;
    return owned_digest(yaml(text.replace(text.rfind(from), from.size(), to)));
  };
  const Digest original = owned_digest(yaml(live_workload));
  EXPECT_EQ(digest_with("replicas: 7", "replicas: 8"), original);
  EXPECT_EQ(digest_with("theirs", "others"), original);
  EXPECT_NE(digest_with("web", "www"), original);
  EXPECT_NE(digest_with("f:paused: {}, ", ""), original);
}

/// Format 1, as it is stored. Every later release must still read this text.
constexpr std::string_view stored_inventory =
    R"({"applications":{"argocd/till":{"lineage":["ApplicationSet/argocd/tills"],"objects":[["apps","Deployment",)"
    R"("shop","till","v1","ca978112ca1bbdcafac231b39a23dc4d","3e23e8160039594a33894f6564e1b134"]],"onRemoval":"keep"}},)"
    R"("format":1})";

TEST(Inventory, ReadsAndWritesFormatOne) {
  const Records records{
      {"argocd/till",
       {.lineage = {"ApplicationSet/argocd/tills"},
        .on_removal = OnRemoval::Keep,
        .objects = {{{{"apps", "Deployment"}, "shop", "till"}, {"v1", {Digest::of("a"), Digest::of("b")}}}}}}};
  EXPECT_EQ(decode_records(gzip(stored_inventory)), records);
  EXPECT_EQ(gunzip(encode_records(records), 1000), stored_inventory);
}

TEST(Inventory, NeverTakesWhatItCannotReadForEmpty) {
  EXPECT_THAT(failure_of([] { decode_records(gzip(R"({"format":2})")); }), HasSubstr("format 2"));
  EXPECT_THAT(failure_of([] { decode_records(gzip(stored_inventory).substr(0, 40)); }), HasSubstr("damaged"));
  EXPECT_THAT(failure_of([] { decode_records(""); }), HasSubstr("damaged"));
}

TEST(Claims, KeepTheirOrderWhileAnApplicationStillWantsTheObject) {
  const ObjectId shared{{"", "Namespace"}, "", "shop"};
  Claims claims;
  claims.declare("first", {shared});
  claims.declare("second", {shared});
  claims.declare("first", {{{"", "Secret"}, "shop", "a"}, shared});
  EXPECT_THAT(claims.claimants(shared), ElementsAre("first", "second"));
  claims.forget("first");
  EXPECT_THAT(claims.claimants(shared), ElementsAre("second"));
  EXPECT_FALSE(claims.knows("first"));
}

TEST(Guards, AMassRemovalIsOverTenOrOverThreeAndAQuarter) {
  EXPECT_FALSE(is_mass_removal(3, 3));
  EXPECT_TRUE(is_mass_removal(4, 15));
  EXPECT_FALSE(is_mass_removal(4, 16));
  EXPECT_FALSE(is_mass_removal(10, 3500));
  EXPECT_TRUE(is_mass_removal(11, 3500));
}

TEST(FleetPlan, OnlyTheNearestOwnerThatTheRunKnowsCanAbandonAnApplication) {
  fleet::Expansion run;
  const auto abandoned = [&](const std::vector<std::string>& lineage) {
    return is_abandoned(run, "argocd/x", lineage, {"oslo"});
  };
  run.owners["root"].known = true;
  EXPECT_FALSE(abandoned({}));
  EXPECT_FALSE(abandoned({"another root"}));
  EXPECT_TRUE(abandoned({"root", "set"}));

  fleet::Owner& set = run.owners["set"];
  EXPECT_FALSE(abandoned({"root", "set"}));
  set.known = true;
  EXPECT_TRUE(abandoned({"root", "set"}));
  set.kept_clusters = {"oslo"};
  EXPECT_FALSE(abandoned({"root", "set"}));
  set = {.known = true, .policy = {.may_delete = false}};
  EXPECT_FALSE(abandoned({"root", "set"}));

  run.applications.push_back({.object = yaml("metadata: {namespace: argocd, name: x}")});
  EXPECT_FALSE(abandoned({"root"})) << "it is still yielded, and only failed";
}

}  // namespace
}  // namespace drover::sync
