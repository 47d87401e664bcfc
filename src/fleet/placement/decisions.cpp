#include "fleet/placement/decisions.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/placement/placement.hpp"
#include "fleet/placement/rules.hpp"
#include "object/identity.hpp"

namespace drover::fleet::placement {

size_t group_size(const Value& setting, size_t total) {
  double size = setting.number();
  if (setting.is_string()) {
    const std::string_view text = setting.text();
    const auto [end, problem] = std::from_chars(text.begin(), text.end(), size);
    if (problem != std::errc() || std::string_view(end, text.end()) != "%") {
      throw Error(setting.position(), "clustersPerDecisionGroup needs a percentage, or a number without quotes");
    }
    size = std::ceil(size / 100 * static_cast<double>(total));
  }
  return size >= 1 && size < static_cast<double>(total) ? static_cast<size_t>(size) : total;
}

namespace {

constexpr size_t clusters_per_decision = 100;

struct Group {
  std::string name;
  ClusterList clusters;
};

void add_groups(std::vector<Group>& groups, const std::string& name, std::span<const ClusterIndex> rest, size_t size) {
  while (!rest.empty()) {
    const std::span<const ClusterIndex> part = rest.first(std::min(size, rest.size()));
    groups.push_back({name, {part.begin(), part.end()}});
    rest = rest.subspan(part.size());
  }
}

void divide(std::vector<Group>& groups, const Value& strategy, ClusterList rest, const Candidates& candidates) {
  const size_t size = group_size(strategy["clustersPerDecisionGroup"], rest.size());
  const std::string_view path = "spec.decisionStrategy.groupStrategy.decisionGroups";
  read_each(strategy["decisionGroups"], path, [&](const Value& group) {
    const Value& name = group["groupName"];
    if (!is_label_value(name.text())) throw Error(name.position(), "a groupName must be a valid label value");
    const ClusterSelector selector = ClusterSelector::parse(group["groupClusterSelector"]);
    const auto matched = std::stable_partition(rest.begin(), rest.end(), [&](ClusterIndex index) {
      return selector.first_unmet(candidates[index]) != nullptr;
    });
    add_groups(groups, name.string(), {matched, rest.end()}, size);
    rest.erase(matched, rest.end());
  });
  add_groups(groups, "", rest, size);
  if (groups.empty()) groups.emplace_back();
}

ClusterList clusters_named(const std::vector<std::string_view>& names, const Candidates& candidates) {
  ClusterList clusters;
  for (const std::string_view name : names) {
    if (const auto index = candidates.find(name)) clusters.push_back(*index);
  }
  std::ranges::sort(clusters);
  clusters.erase(std::unique(clusters.begin(), clusters.end()), clusters.end());
  return clusters;
}

}  // namespace

std::vector<std::string_view> names_in(const std::vector<Value>& decisions) {
  std::vector<std::string_view> names;
  for (const Value& decision : decisions) {
    for (const Value& entry : decision["status"]["decisions"].items()) names.push_back(entry["clusterName"].text());
  }
  return names;
}

ClusterList clusters_in(const std::vector<Value>& decisions, const Candidates& candidates) {
  return clusters_named(names_in(decisions), candidates);
}

ClusterList set_aside_in(const std::vector<Value>& decisions, const Candidates& candidates) {
  if (decisions.empty()) return {};
  return clusters_named(split(annotations_of(decisions.front())[set_aside_annotation].text(), ','), candidates);
}

void write_set_aside(std::vector<Value>& decisions, const ClusterList& clusters, const Candidates& candidates) {
  // An object's annotations may have 256 KiB in all.
  constexpr size_t most_bytes = size_t{240} << 10;
  std::string names;
  for (const ClusterIndex index : clusters) {
    if (names.size() < most_bytes) names.append(names.empty() ? "" : ",").append(candidates[index].name.text());
  }
  if (names.empty() || decisions.empty()) return;
  decisions.front().edit("metadata").edit("annotations").set(set_aside_annotation, names);
}

Decisions write_decisions(const Value& placement, const ClusterList& chosen, const Candidates& candidates,
                          const HubObjects& hub, Diagnostics& diagnostics) {
  std::vector<Group> groups;
  try {
    if (!is_label_value(name_of(placement))) {
      throw Error(position_of_name(placement), "a Placement's name labels its decisions, so it must fit a label");
    }
    divide(groups, placement["spec"]["decisionStrategy"]["groupStrategy"], chosen, candidates);
  } catch (const Error& error) {
    diagnostics.push_back(diagnose(error, position_of_name(placement)));
  }

  const HubType& type = type_of(HubKind::PlacementDecision);
  const Value api_version = fmt::format("{}/{}", type.group, type.version);
  Decisions decisions;
  for (const auto& [group_name, clusters] : groups) {
    const size_t group_index = decisions.groups.size();
    const Value labels =
        Value::map({{placement_label, name_of(placement)},
                    {"cluster.open-cluster-management.io/decision-group-index", std::to_string(group_index)},
                    {"cluster.open-cluster-management.io/decision-group-name", group_name}});
    Value names;
    for (size_t first = 0; first == 0 || first < clusters.size(); first += clusters_per_decision) {
      const Value name = fmt::format("{}-decision-{}", name_of(placement), decisions.objects.size() + 1);
      names.push_back(name);
      Value& decision = decisions.objects.emplace_back(Value::map(
          {{"apiVersion", api_version},
           {"kind", type.kind},
           {"metadata", Value::map({{"name", name}, {"namespace", namespace_of(placement)}, {"labels", labels}})}}));

      std::vector<Value> entries;
      for (size_t i = first; i < std::min(clusters.size(), first + clusters_per_decision); ++i) {
        entries.push_back(candidates[clusters[i]].decision);
      }
      // As in OCM, one that was always empty has no status, and one that was emptied has an empty list.
      const Value* stored = hub.find(HubKind::PlacementDecision, namespace_of(placement), name.text());
      if (!entries.empty() || (stored != nullptr && (*stored)["status"].contains("decisions"))) {
        decision.edit("status").set("decisions", Value::list(std::move(entries)));
      }
    }
    decisions.groups.push_back(Value::map({{"decisionGroupIndex", group_index},
                                           {"decisionGroupName", group_name},
                                           {"decisions", names},
                                           {"clusterCount", clusters.size()}}));
  }
  return decisions;
}

}  // namespace drover::fleet::placement
