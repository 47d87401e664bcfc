#include "hub/health_explainer.hpp"

#include <array>

#include <gmock/gmock.h>

#include "support/fixtures.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

TEST(HealthExplainer, ProgressingApplicationsTakeTurnsAtTheirCluster) {
  const Value status = test::yaml(R"({health: {status: Progressing}, resources: [
    {group: apps, version: v1, kind: Deployment, namespace: shop, name: web, health: {status: Progressing}}]})");
  ClusterLink cluster({.name = "busy"});
  std::array<HealthExplainer, 3> explainers;
  const auto look_when_due = [&](HealthExplainer& explainer) {
    net::Signal never;
    net::run(never.wait(explainer.next_look()));
    EXPECT_EQ(net::run(explainer.explain(&cluster, status))["health"]["message"], "Deployment: Progressing");
    return explainer.next_look();
  };
  for (HealthExplainer& explainer : explainers) net::run(explainer.explain(&cluster, status));

  const net::Instant free = cluster.next_look = net::now() + 50s;
  EXPECT_EQ(look_when_due(explainers[0]), free);
  EXPECT_EQ(look_when_due(explainers[1]), free + 50ms);
  net::run(explainers[0].explain(&cluster, status));
  EXPECT_EQ(explainers[0].next_look(), free);
  EXPECT_EQ(cluster.next_look, free + 100ms);

  const net::Instant far = cluster.next_look = net::now() + 1h;
  EXPECT_LT(look_when_due(explainers[2]), far);
  EXPECT_EQ(cluster.next_look, far);
}

}  // namespace
}  // namespace drover::hub
