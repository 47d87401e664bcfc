#pragma once

#include <string>
#include <string_view>

// Manifests for the tests. Each ends in a document separator, so they can be added together.
namespace drover::test {

std::string config_map(std::string_view name, std::string_view value = "one", std::string_view annotations = "");
/// Without `replicas` for a negative number.
std::string deployment(std::string_view name, int replicas, std::string_view tag = "1");
std::string autoscaler(std::string_view target, int minimum);
std::string own_namespace();

constexpr std::string_view automatic = "automated: {prune: true, selfHeal: true}, syncOptions: [CreateNamespace=true]";

/// Delivers the repository's `path` into the test's namespace.
std::string app(std::string_view name, std::string_view path, std::string_view cluster = "cluster01",
                std::string_view policy = automatic);
/// Makes "NAME-{{name}}" for each of the generator's results, on the cluster that `cluster` gives.
std::string app_set(std::string_view name, std::string_view generator, std::string_view path,
                    std::string_view cluster = "{{name}}");
/// A Placement among the sandbox's clusters, and a set that delivers the folder of its name to those chosen.
std::string placed(std::string_view name, std::string_view spec);
std::string bound_cluster_set();
/// The spec of a Placement that picks one cluster by size.
std::string by_size(int weight);

}  // namespace drover::test
