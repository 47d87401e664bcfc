#pragma once

#include <gmock/gmock.h>

#include "base/process.hpp"
#include "support/fixtures.hpp"

namespace drover::test {

/// Runs the real program in a folder that stands for the repository of `application`'s sources.
class Checking : public testing::Test {
 protected:
  Completed drover(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {DROVER_PROGRAM, "--repo", "https://git.example.test/fleet=" + folder.path().string()});
    return run_command({.arguments = arguments, .folder = folder.path()});
  }

  static std::string application(std::string_view name, std::string_view source, std::string_view more = "") {
    return fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {}}}
spec:
  project: default
  destination: {{name: in-cluster, namespace: shop}}
  source: {{repoURL: "https://git.example.test/fleet", {}}}
  {}
---
)",
                       name, source, more);
  }

  /// Clusters in the set "all", which is bound to the hub namespace. `fields` follow each one's name.
  static std::string clusters(const std::vector<std::string>& fields) {
    std::string text = R"(apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: all}
spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {}}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: all}
spec: {clusterSet: all}
)";
    for (const std::string& one : fields) {
      text +=
          "--- \n{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: " + one +
          "}\n";
    }
    return text;
  }

  static std::string application_set(std::string_view generator, std::string_view source) {
    return fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: tills}}
spec:
  generators:
  - {}
  template:
    metadata: {{name: 'till-{{{{name}}}}'}}
    spec:
      project: default
      destination: {{name: '{{{{name}}}}', namespace: shop}}
      source: {{repoURL: "https://git.example.test/fleet", {}}}
)",
                       generator, source);
  }

  static constexpr const char* chart = "{apiVersion: v2, name: shop, version: 1.0.0}";

  Folder folder;
};

}  // namespace drover::test
