#include "fleet/gitops_cluster.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/clusters.hpp"
#include "fleet/placement/decisions.hpp"
#include "object/identity.hpp"
#include "object/selector.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view default_account = "application-manager";

template <class... Arguments>
void warn(SettledGitOpsCluster& result, Position position, fmt::format_string<Arguments...> text,
          Arguments&&... arguments) {
  result.warnings.push_back(warning_at("gitops-cluster", position, text, std::forward<Arguments>(arguments)...));
}

void take_clusters(SettledGitOpsCluster& result, std::span<const SettledPlacement> placements) {
  const Value& reference = result.object["spec"]["placementRef"];
  const std::string_view ns = namespace_of(result.object);
  const std::string_view name = reference["name"].text();
  if (reference["kind"].is_string() && reference["kind"] != "Placement") {
    return warn(result, reference.position_of("kind"), "the placementRef must be of kind Placement");
  }
  // The bindings of its own namespace are what entitles it to clusters.
  if (!reference["namespace"].text().empty() && reference["namespace"].text() != ns) {
    return warn(result, reference.position_of("namespace"), "the Placement must be in the namespace {} too", ns);
  }
  const auto found = std::ranges::find_if(placements, [&](const SettledPlacement& one) {
    return namespace_of(one.placement) == ns && name_of(one.placement) == name;
  });
  if (found == placements.end()) {
    return warn(result, reference.position_of("name"), "there is no Placement \"{}\" in the namespace {}", name, ns);
  }
  if (has_errors(found->diagnostics)) {
    return warn(result, reference.position_of("name"), "the Placement \"{}\" is misconfigured", name);
  }
  result.clusters = result.lost_to_outage = found->lost_to_outage;
  for (const std::string_view cluster : placement::names_in(found->decisions)) result.clusters->emplace(cluster);
}

}  // namespace

std::vector<SettledGitOpsCluster> settle_gitops_clusters(const HubObjects& hub,
                                                         std::span<const SettledPlacement> placements,
                                                         std::string_view hub_namespace) {
  std::vector<SettledGitOpsCluster> results;
  for (const Value& object : hub.all(HubKind::GitOpsCluster)) {
    if (is_terminating(object)) continue;
    const Value& spec = object["spec"];
    const std::string_view account = spec["managedServiceAccountRef"].text();
    const Value& home = spec["argoServer"]["argoNamespace"];
    SettledGitOpsCluster& result =
        results.emplace_back(SettledGitOpsCluster{.object = object,
                                                  .account = std::string(account.empty() ? default_account : account),
                                                  .is_ours = home == hub_namespace});
    if (result.is_ours) {
      take_clusters(result, placements);
    } else {
      warn(result, home.position(), "this is for the namespace {}, and drover serves {}", home.text(), hub_namespace);
      result.warnings.back().hint = fmt::format("if that is Argo CD's namespace, pass --hub-namespace {}", home.text());
    }
    if (spec["gitopsAddon"]["enabled"].boolean())
      warn(result, spec.position_of("gitopsAddon"), "gitopsAddon is not implemented");
    if (spec["createPolicyTemplate"].boolean()) {
      warn(result, spec.position_of("createPolicyTemplate"), "createPolicyTemplate is not implemented");
    }
  }
  return results;
}

Value imported_secret(const Value& managed_cluster, std::string_view account, std::string_view hub_namespace) {
  const std::string_view name = name_of(managed_cluster);
  const std::string server = server_of(managed_cluster);
  Value labels = labels_of(managed_cluster);
  // These say who applied the ManagedCluster, and nobody applied this Secret.
  for (const Entry& label : labels_of(managed_cluster).entries()) {
    const std::string_view key = label.key.text();
    if (key.starts_with("drover.io/") || key == "app.kubernetes.io/instance") labels.erase(key);
  }
  labels.set(secret_type_label, "cluster");
  labels.set(imported_label, "true");
  const std::string_view address = std::string_view(server).substr(std::min(server.size(), server.find("://") + 3));
  const std::string_view host = trim(address.substr(0, std::min<size_t>(address.find_first_of(":/"), 63)), ".-");
  if (is_label_value(name)) labels.set("apps.open-cluster-management.io/cluster-name", name);
  if (is_label_value(host)) labels.set("apps.open-cluster-management.io/cluster-server", host);
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "Secret"},
                     {"metadata", Value::map({{"name", fmt::format("{}-cluster-secret", name)},
                                              {"namespace", hub_namespace},
                                              {"labels", labels},
                                              {"annotations", Value::map({{account_annotation, account}})}})},
                     {"data", Value::map({{"name", to_base64(name)}, {"server", to_base64(server)}})}});
}

Value placement_config_map(std::string_view hub_namespace) {
  const HubType& type = type_of(HubKind::PlacementDecision);
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "ConfigMap"},
                     {"metadata", Value::map({{"name", "acm-placement"}, {"namespace", hub_namespace}})},
                     {"data", Value::map({{"apiVersion", fmt::format("{}/{}", type.group, type.version)},
                                          {"kind", type.plural},
                                          {"statusListKey", "decisions"},
                                          {"matchKey", "clusterName"}})}});
}

std::vector<SettledGitOpsCluster> import_clusters(HubObjects& hub, std::string_view hub_namespace, Time now) {
  if (hub.all(HubKind::GitOpsCluster).empty()) return {};
  const Clusters declared(hub, std::string(hub_namespace));
  std::vector<SettledGitOpsCluster> settled = settle_gitops_clusters(hub, decide_placements(hub, now), hub_namespace);
  for (const SettledGitOpsCluster& one : settled) {
    for (const std::string& name : one.clusters.value_or(std::set<std::string>())) {
      const Cluster* cluster = declared.named(name);
      if (cluster == nullptr || cluster->managed_cluster.is_null() || cluster->is_hub) continue;
      if (cluster->secret.is_null()) hub.put(imported_secret(cluster->managed_cluster, one.account, hub_namespace));
    }
  }
  return settled;
}

}  // namespace drover::fleet
