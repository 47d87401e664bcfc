#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "fleet/appset/appset.hpp"
#include "fleet/hub_objects.hpp"
#include "object/identity.hpp"
#include "support/fixtures.hpp"

namespace drover::fleet {

using Strings = std::vector<std::string>;

inline constexpr Time noon{std::chrono::seconds(1'893'499'200)};  // 2030-01-01T12:00:00Z
inline constexpr const char* repository_url = "https://git.example.test/fleet.git";

/// One document on one line. `metadata` starts with the name; `rest` has the other fields.
inline std::string document(HubKind kind, const std::string& metadata, const std::string& rest = "") {
  const HubType& type = type_of(kind);
  return fmt::format("--- {{apiVersion: {}{}{}, kind: {}, metadata: {{name: {}}}, {}}}\n", type.group,
                     type.group.empty() ? "" : "/", type.version, type.kind, metadata, rest);
}

inline std::string cluster_secret(const std::string& name, const std::string& fields, const std::string& labels = "") {
  return document(HubKind::Secret,
                  fmt::format("{}-secret, labels: {{{}: cluster, {}}}", name, secret_type_label, labels),
                  fmt::format("stringData: {{name: {}, {}}}", name, fields));
}

/// The set `all`, which holds every cluster, and its binding.
inline std::string all_clusters_bound() {
  return document(HubKind::ManagedClusterSet, "all",
                  "spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {}}}") +
         document(HubKind::ManagedClusterSetBinding, "all", "spec: {clusterSet: all}");
}

inline std::string unreachable_cluster(const std::string& metadata) {
  return document(HubKind::ManagedCluster, metadata,
                  "spec: {taints: [{key: cluster.open-cluster-management.io/unreachable, effect: NoSelect, "
                  "timeAdded: '2030-01-01T11:59:00Z'}]}");
}

inline HubObjects hub_of(const std::string& text) {
  Diagnostics diagnostics;
  HubObjects hub = HubObjects::from(test::manifests(text), "argocd", diagnostics);
  EXPECT_THAT(diagnostics, testing::IsEmpty());
  return hub;
}

inline Strings names_of(const std::vector<Value>& objects) {
  Strings names;
  for (const Value& object : objects) names.emplace_back(name_of(object));
  return names;
}

/// Each as "line: message", one a line.
inline std::string summary_of(const Diagnostics& diagnostics) {
  std::string text;
  for (const Diagnostic& one : diagnostics) text += fmt::format("{}: {}\n", one.location.line, one.message);
  return text;
}

/// "name=path" for each Application, or else the diagnostics.
inline std::string outcome_of(const SettledSet& set) {
  if (!set.applications.value) return summary_of(set.applications.diagnostics);
  Strings pairs;
  for (const Value& one : *set.applications.value) {
    pairs.push_back(fmt::format("{}={}", name_of(one), one["spec"]["source"]["path"].text()));
  }
  return fmt::format("{}", fmt::join(pairs, " "));
}

inline std::filesystem::path cases_folder() {
  return test::project_folder() / "tests/fleet/cases";
}

/// Whether `got` has all that `wanted` has. Conditions may come in any order.
inline bool covers(const Value& got, const Value& wanted) {
  if (wanted.is_list()) return got.is_list() && std::ranges::equal(got.items(), wanted.items(), covers);
  if (!wanted.is_map()) return got == wanted;
  return std::ranges::all_of(wanted.entries(), [&](const Entry& entry) {
    if (entry.key != "conditions") return covers(got[entry.key.text()], entry.value);
    return std::ranges::is_permutation(got["conditions"].items(), entry.value.items(), [](auto& one, auto& other) {
      return one["type"] == other["type"] && one["status"] == other["status"] && one["reason"] == other["reason"];
    });
  });
}

/// Compares the objects of the kinds that a case's expected.yaml holds.
inline void expect_case(const std::filesystem::path& folder, const std::vector<Value>& objects) {
  std::map<std::string, Value> wanted;
  std::set<std::string> kinds;
  for (const Value& object : test::manifests(read_file(folder / "expected.yaml"))) {
    wanted[owner_name(object)] = object;
    kinds.emplace(kind_of(object));
  }
  for (const Value& got : objects) {
    if (!kinds.contains(std::string(kind_of(got)))) continue;
    const auto expected = wanted.extract(owner_name(got));
    ASSERT_TRUE(expected) << "unexpected " << owner_name(got);
    EXPECT_PRED2(covers, got, expected.mapped());
    EXPECT_EQ(got.contains("status"), expected.mapped().contains("status")) << owner_name(got);
  }
  EXPECT_THAT(wanted, testing::IsEmpty());
}

}  // namespace drover::fleet
