#include "e2e/manifests.hpp"

#include <fmt/format.h>

namespace drover::test {

std::string config_map(std::string_view name, std::string_view value, std::string_view annotations) {
  return fmt::format(R"(apiVersion: v1
kind: ConfigMap
metadata: {{name: {}, annotations: {{{}}}}}
data: {{key: {}}}
---
)",
                     name, annotations, value);
}

std::string deployment(std::string_view name, int replicas, std::string_view tag) {
  return fmt::format(R"(apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}}}
spec:
  {1}
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec:
      containers:
      - name: main
        image: registry.example.test/{0}:{2}
        resources: {{requests: {{cpu: 0.25, memory: 1024Mi}}}}
---
)",
                     name, replicas < 0 ? "" : fmt::format("replicas: {}", replicas), tag);
}

std::string autoscaler(std::string_view target, int minimum) {
  return fmt::format(R"(apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{name: {0}}}
spec:
  scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: {0}}}
  minReplicas: {1}
  maxReplicas: 9
---
)",
                     target, minimum);
}

std::string own_namespace() {
  return "{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}\n---\n";
}

std::string app(std::string_view name, std::string_view path, std::string_view cluster, std::string_view policy) {
  return fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {}, namespace: $NS, finalizers: [resources-finalizer.argocd.argoproj.io]}}
spec:
  project: default
  source: {{repoURL: "$REPO", targetRevision: main, path: {}}}
  destination: {{name: {}, namespace: $NS}}
  syncPolicy: {{{}}}
---
)",
                     name, path, cluster, policy);
}

std::string app_set(std::string_view name, std::string_view generator, std::string_view path,
                    std::string_view cluster) {
  return fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: {0}, namespace: $NS}}
spec:
  generators: [{1}]
  template:
    metadata: {{name: "{0}-{{{{name}}}}"}}
    spec:
      project: default
      source: {{repoURL: "$REPO", targetRevision: main, path: "{2}"}}
      destination: {{name: "{3}", namespace: $NS}}
      syncPolicy: {{{4}}}
---
)",
                     name, generator, path, cluster, automatic);
}

std::string placed(std::string_view name, std::string_view spec) {
  const std::string generator = fmt::format(
      "{{clusterDecisionResource: {{configMapRef: acm-placement, "
      "labelSelector: {{matchLabels: {{cluster.open-cluster-management.io/placement: {}}}}}}}}}",
      name);
  return fmt::format(R"(apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {{name: {}, namespace: $NS}}
spec: {{{}}}
---
{})",
                     name, spec, app_set(name, generator, name));
}

std::string bound_cluster_set() {
  return R"(apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: sandbox}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: sandbox, namespace: $NS}
spec: {clusterSet: sandbox}
---
)";
}

std::string by_size(int weight) {
  return fmt::format(
      "numberOfClusters: 1, prioritizerPolicy: {{configurations: ["
      "{{scoreCoordinate: {{builtIn: ResourceAllocatableCPU}}, weight: {0}}}, "
      "{{scoreCoordinate: {{builtIn: ResourceAllocatableMemory}}, weight: {0}}}]}}",
      weight);
}

}  // namespace drover::test
