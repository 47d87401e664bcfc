#include "sandbox/profile.hpp"

#include <array>

#include <fmt/core.h>

#include "base/clock.hpp"
#include "value/yaml.hpp"

namespace drover::sandbox {
namespace {

Value parse(const std::string& text) {
  return parse_yaml(*Source::make("", text));
}

/// As the controller would add them up, so that applying a ManagedCluster's status does not conflict with it.
std::string resources(int cpus, int nodes = 1) {
  return fmt::format("{{cpu: '{}', memory: {}Gi, pods: {}k}}", cpus, cpus * 4, nodes);
}

}  // namespace

Profile Profile::of(int number) {
  constexpr std::array regions{"eu-central-1", "eu-west-1", "eu-west-2", "us-east-1"};
  return {.name = number == 0 ? "hub" : fmt::format("cluster{:02}", number),
          .region = regions.at(number % regions.size()),
          .node_count = number < 2 ? 2 : 3,
          .smallest_node_cpus = 2 * (number + 1)};
}

std::vector<Value> Profile::nodes() const {
  std::vector<Value> result;
  for (int i = 1; i <= node_count; ++i) {
    result.push_back(
        parse(fmt::format(R"(
apiVersion: v1
kind: Node
metadata:
  name: {0}-simulated-{1}
  labels:
    drover.io/simulated: "true"
    kubernetes.io/hostname: {0}-simulated-{1}
    kubernetes.io/os: linux
    topology.kubernetes.io/region: {2}
status:
  capacity: {3}
  allocatable: {3}
  nodeInfo: {{kubeletVersion: simulated}}
  conditions:
  - {{type: Ready, status: "True", reason: Simulated, message: No containers run here., lastTransitionTime: "{4}"}}
)",
                          name, i, region, resources(smallest_node_cpus * i), format_time(current_time()))));
  }
  return result;
}

Value Profile::managed_cluster(const std::string& server) const {
  return parse(fmt::format(R"(
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: {0}
  labels:
    cluster.open-cluster-management.io/clusterset: sandbox
spec:
  hubAcceptsClient: true
  managedClusterClientConfigs:
  - url: {1}
status:
  capacity: {3}
  allocatable: {3}
  clusterClaims:
  - {{name: region.open-cluster-management.io, value: {2}}}
)",
                           name, server, region,
                           resources(smallest_node_cpus * node_count * (node_count + 1) / 2, node_count)));
}

}  // namespace drover::sandbox
