#include "hub/cluster_report.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/availability.hpp"
#include "fleet/conditions.hpp"
#include "object/quantity.hpp"
#include "object/selector.hpp"

namespace drover::hub {
namespace {

using State = ClusterReport::State;
using Claims = std::map<std::string, Value>;

constexpr std::string_view platform_claim = "platform.open-cluster-management.io";
constexpr std::string_view region_claim = "region.open-cluster-management.io";
constexpr std::string_view product_claim = "product.open-cluster-management.io";
constexpr std::string_view region_label = "topology.kubernetes.io/region";
constexpr std::string_view openshift_label = "node.openshift.io/os_id";
constexpr std::string_view aks_label = "kubernetes.azure.com/cluster";

struct Platform {
  std::string_view provider;  ///< the scheme of a Node's providerID
  std::string_view claim;
  std::string_view cloud;
};

constexpr auto platforms = std::to_array<Platform>({{"aws", "AWS", "Amazon"},
                                                    {"azure", "Azure", "Azure"},
                                                    {"baremetalhost", "BareMetal", "BareMetal"},
                                                    {"gce", "GCP", "Google"},
                                                    {"ibm", "IBM", "IBM"},
                                                    {"metal3", "BareMetal", "BareMetal"},
                                                    {"openstack", "OpenStack", "OpenStack"},
                                                    {"vsphere", "VSphere", "VSphere"}});

/// In the form that Kubernetes itself writes.
std::string format_quantity(double amount, std::string_view resource) {
  const bool in_bytes = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  if (const double thousandths = std::round(amount * 1000); !in_bytes && std::fmod(thousandths, 1000) != 0) {
    return fmt::format("{:.0f}m", thousandths);
  }
  const double base = in_bytes ? 1024 : 1000;
  std::string suffix;
  amount = std::round(amount);
  for (const char prefix : std::string_view(in_bytes ? "KMGTPE" : "kMGTPE")) {
    if (amount == 0 || std::fmod(amount, base) != 0) break;
    amount /= base;
    suffix = fmt::format("{}{}", prefix, in_bytes ? "i" : "");
  }
  return fmt::format("{:.0f}{}", amount, suffix);
}

void set_or_erase(Value& map, std::string_view key, const Value& value) {
  value.empty() ? void(map.erase(key)) : map.set(key, value);
}

Value total_of(const std::vector<Value>& nodes, std::string_view field) {
  std::map<std::string_view, double> totals;
  for (const Value& node : nodes) {
    if (field == "allocatable" && node["spec"]["unschedulable"].boolean()) continue;
    for (const auto& [resource, amount] : node["status"][field].entries()) {
      totals[resource.text()] += parse_quantity(amount).value_or(0);
    }
  }
  Value result;
  for (const auto& [resource, total] : totals) result.set(resource, format_quantity(total, resource));
  return result;
}

/// The smallest that any Node has, so that the order of the Nodes does not count. Empty if none has it.
std::string_view node_label(const ClusterReport& report, std::string_view key) {
  std::string_view found;
  if (!report.nodes) return found;
  for (const Value& node : *report.nodes) {
    const std::string_view value = labels_of(node)[key].text();
    if (!value.empty() && (found.empty() || value < found)) found = value;
  }
  return found;
}

void add_node_claims(Claims& claims, const ClusterReport& report) {
  if (const std::string_view region = node_label(report, region_label); !region.empty()) {
    claims[std::string(region_claim)] = region;
  }
  for (const Platform& platform : platforms) {
    const std::string scheme = fmt::format("{}://", platform.provider);
    const auto is_on_it = [&](const Value& node) { return node["spec"]["providerID"].text().starts_with(scheme); };
    if (report.nodes && std::ranges::any_of(*report.nodes, is_on_it))
      claims[std::string(platform_claim)] = platform.claim;
  }
}

/// Where the cluster has no ClusterClaims to go by, claims that were written into the status stay.
Claims claims_of(const Value& status, const ClusterReport& report) {
  Claims claims;
  if (!report.claims) {
    for (const Value& claim : status["clusterClaims"].items()) claims[claim["name"].string()] = claim["value"];
  }
  add_node_claims(claims, report);
  for (const Value& claim : report.claims.value_or(std::vector<Value>())) {
    if (claim["spec"]["value"].is_string()) claims[std::string(name_of(claim))] = claim["spec"]["value"];
  }
  return claims;
}

std::string vendor_of(const ClusterReport& report, std::string_view product) {
  if (lists(Value::list({"OpenShift", "ROSA", "ARO", "ROKS"}), product)) return "OpenShift";
  if (!product.empty() && is_label_value(product)) return std::string(product);
  if (!node_label(report, openshift_label).empty()) return "OpenShift";
  if (!node_label(report, aks_label).empty()) return "AKS";
  for (const auto& [mark, vendor] : {std::pair("-eks", "EKS"), std::pair("-gke", "GKE"), std::pair("+IKS", "IKS")}) {
    if (contains(report.version, mark)) return vendor;
  }
  return "Other";
}

void add_facts(Value& cluster, const ClusterReport& report) {
  Value& status = cluster.edit("status");
  status.edit("version").set("kubernetes", report.version);
  if (report.nodes) {
    for (const std::string_view field : {"capacity", "allocatable"})
      set_or_erase(status, field, total_of(*report.nodes, field));
  }
  Claims claims = claims_of(status, report);
  Value list;
  for (const auto& [name, value] : claims) list.push_back(Value::map({{"name", name}, {"value", value}}));
  set_or_erase(status, "clusterClaims", list);

  const Value labels = labels_of(cluster);
  if (!labels.contains("vendor") || labels["vendor"] == "auto-detect") {
    cluster.edit("metadata").edit("labels").set("vendor", vendor_of(report, claims[std::string(product_claim)].text()));
  }
  if (labels["cloud"] == "auto-detect") {
    const auto* const found =
        std::ranges::find(platforms, claims[std::string(platform_claim)].text(), &Platform::claim);
    cluster.edit("metadata").edit("labels").set("cloud", found == platforms.end() ? "Other" : found->cloud);
  }
}

void set_availability(Value& cluster, const ClusterReport& report, Time now) {
  using fleet::available_condition;
  fleet::Condition condition{available_condition, "True", "ManagedClusterAvailable", "The cluster answers"};
  std::string_view wanted;
  if (report.state == State::Unavailable) {
    condition = {available_condition, "False", "ManagedClusterKubeAPIServerUnavailable", report.problem};
    wanted = fleet::unavailable_taint;
  } else if (report.state == State::Unreachable) {
    condition = {available_condition, "Unknown", "ManagedClusterUnreachable", report.problem};
    wanted = fleet::unreachable_taint;
  }
  // A problem's wording may differ at each try, which is no reason to write.
  if (condition_of(cluster, available_condition)["status"].text() != condition.status) {
    fleet::set_condition(cluster, condition, now);
  }

  if (report.is_recent) return;
  Value taints = cluster["spec"]["taints"];
  const auto is_wanted = [&](const Value& taint) { return taint["key"].text() == wanted; };
  std::erase_if(taints.edit_items(), [&](const Value& taint) { return fleet::is_outage(taint) && !is_wanted(taint); });
  if (!wanted.empty() && std::ranges::none_of(taints.items(), is_wanted)) {
    taints.push_back(Value::map({{"key", wanted}, {"effect", "NoSelect"}, {"timeAdded", format_time(now)}}));
  }
  if (!taints.empty() || !cluster["spec"]["taints"].empty()) set_or_erase(cluster.edit("spec"), "taints", taints);
}

}  // namespace

Value node_facts(const Value& node) {
  Value labels;
  for (const std::string_view key : {region_label, openshift_label, aks_label}) labels.set(key, labels_of(node)[key]);
  const Value& spec = node["spec"];
  const Value& status = node["status"];
  return Value::map(
      {{"metadata", Value::map({{"labels", labels}})},
       {"spec", Value::map({{"providerID", spec["providerID"]}, {"unschedulable", spec["unschedulable"]}})},
       {"status", Value::map({{"allocatable", status["allocatable"]}, {"capacity", status["capacity"]}})}});
}

Value with_report(Value managed_cluster, const ClusterReport& report, Time now) {
  set_availability(managed_cluster, report, now);
  if (report.state == State::Available) add_facts(managed_cluster, report);
  return managed_cluster;
}

bool is_kept_by_ocm(const Value& managed_cluster) {
  return condition_of(managed_cluster, "HubAcceptedManagedCluster").is_map() ||
         condition_of(managed_cluster, "ManagedClusterJoined").is_map();
}

}  // namespace drover::hub
