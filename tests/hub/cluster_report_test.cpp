#include "hub/cluster_report.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "hub/cluster_access.hpp"
#include "object/identity.hpp"
#include "support/fixtures.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;
using test::yaml;
using State = ClusterReport::State;

constexpr Time noon{1'893'499'200s};

std::vector<Value> nodes(const std::string& list) {
  std::vector<Value> facts;
  const Value parsed = yaml(list);
  for (const Value& node : parsed.items()) facts.push_back(node_facts(node));
  return facts;
}

TEST(ClusterReport, AddsUpNodesAndReadsTheirPlatform) {
  const ClusterReport report{.version = "v1.31.2-eks-1", .nodes = nodes(R"(
- metadata: {labels: {topology.kubernetes.io/region: eu-north-1}}
  spec: {providerID: "aws:///eu-north-1a/i-1"}
  status: {capacity: {cpu: 4, memory: 16Gi}, allocatable: {cpu: 3920m, memory: 15000001Ki}}
- spec: {unschedulable: true}
  status: {capacity: {cpu: 4, memory: 512Mi}, allocatable: {cpu: 4, memory: 512Mi}})")};
  const Value given =
      yaml("{metadata: {labels: {cloud: auto-detect}}, status: {clusterClaims: [{name: floor, value: '2'}]}}");
  const Value cluster = with_report(given, report, noon);
  EXPECT_EQ(labels_of(cluster), yaml("{cloud: Amazon, vendor: EKS}"));
  EXPECT_EQ(cluster["status"]["capacity"], yaml("{cpu: '8', memory: 16896Mi}"));
  EXPECT_EQ(cluster["status"]["allocatable"], yaml("{cpu: 3920m, memory: 15000001Ki}"));
  EXPECT_EQ(cluster["status"]["clusterClaims"], yaml(R"([{name: floor, value: '2'},
    {name: platform.open-cluster-management.io, value: AWS}, {name: region.open-cluster-management.io, value: eu-north-1}])"));
  EXPECT_EQ(with_report(cluster, report, noon + 1h), cluster);
}

TEST(ClusterReport, ClusterClaimsWinAndAGivenVendorStays) {
  const Value claim = yaml("{metadata: {name: region.open-cluster-management.io}, spec: {value: north}}");
  const ClusterReport report{
      .nodes = nodes("[{metadata: {labels: {topology.kubernetes.io/region: a, node.openshift.io/os_id: rhcos}}}]"),
      .claims = std::vector{claim}};
  const Value cluster = with_report(yaml("status: {clusterClaims: [{name: gone, value: a}]}"), report, noon);
  EXPECT_EQ(cluster["status"]["clusterClaims"], yaml("[{name: region.open-cluster-management.io, value: north}]"));
  EXPECT_EQ(labels_of(cluster)["vendor"], "OpenShift");
  EXPECT_EQ(labels_of(with_report(yaml("metadata: {labels: {vendor: ours}}"), report, noon))["vendor"], "ours");
}

TEST(ClusterReport, AnOutageChangesOnlyItsConditionAndItsTaint) {
  const Value given = yaml("{spec: {taints: [{key: full, effect: NoSelect}]}, status: {capacity: {cpu: '4'}}}");
  const Value lost = with_report(given, {State::Unreachable, "no route"}, noon);
  EXPECT_EQ(lost["spec"]["taints"], yaml(R"([{key: full, effect: NoSelect},
    {key: cluster.open-cluster-management.io/unreachable, effect: NoSelect, timeAdded: '2030-01-01T12:00:00Z'}])"));
  EXPECT_EQ(lost["status"]["capacity"], given["status"]["capacity"]);
  EXPECT_EQ(with_report(lost, {State::Unreachable, "timed out"}, noon + 1h), lost);

  const Value just_lost =
      with_report(given, {.state = State::Unreachable, .problem = "no route", .is_recent = true}, noon);
  EXPECT_EQ(just_lost["status"], lost["status"]);
  EXPECT_EQ(just_lost["spec"], given["spec"]);

  const Value unwell = with_report(lost, {State::Unavailable, "etcd failed"}, noon);
  ASSERT_EQ(unwell["spec"]["taints"].size(), 2);
  EXPECT_EQ(unwell["spec"]["taints"].items()[1]["key"], "cluster.open-cluster-management.io/unavailable");
  const Value back = with_report(unwell, {}, noon);
  EXPECT_EQ(back["spec"], given["spec"]);
  EXPECT_EQ(back["status"]["capacity"], given["status"]["capacity"]);
}

TEST(TokenFacts, ATokenIsDueAtItsAgeOrHalfwayThroughItsLife) {
  const std::string claims = R"({"sub": "system:serviceaccount:shop:robot", "iat": 1893499200, "exp": 1893585600})";
  const std::optional<TokenFacts> token = TokenFacts::of("a." + replace_all(to_base64(claims), "=", "") + ".c");
  ASSERT_TRUE(token);
  EXPECT_EQ(token->account.ns + "/" + token->account.name, "shop/robot");
  EXPECT_EQ(token->due(1h), noon + 1h);
  EXPECT_EQ(token->due(720h), noon + 12h);
  for (const char* other : {"", "opaque", "a.b.c", "a.e30.c"}) EXPECT_FALSE(TokenFacts::of(other)) << other;
}

}  // namespace
}  // namespace drover::hub
