#include "fleet/placement/placement.hpp"

#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "fleet/hub_fixtures.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using fleet::HubKind;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::array placement_kinds{
    HubKind::Placement,         HubKind::PlacementDecision,        HubKind::ManagedCluster,
    HubKind::ManagedClusterSet, HubKind::ManagedClusterSetBinding, HubKind::AddOnPlacementScore};

kube::Resource resource_of(HubKind kind) {
  const fleet::HubType& type = fleet::type_of(kind);
  return {{std::string(type.group), std::string(type.kind)},
          std::string(type.version),
          std::string(type.plural),
          type.namespaced};
}

/// Creates it, with its status.
net::Task<> load(kube::Client& client, const Value& object) {
  const kube::Resource resource = resource_of(*fleet::hub_kind(object));
  Value stored = co_await client.create(resource.path(namespace_of(object)), object);
  if (!object.contains("status")) co_return;
  stored.set("status", object["status"]);
  co_await client.replace(resource.path_of(stored) + "/status", stored);
}

void clear(kube::Client& client) {
  for (const HubKind kind : placement_kinds) {
    const std::vector<Value> objects = net::run(client.list(resource_of(kind)));
    net::run(net::for_each(objects, [&](const Value& object) {
      return net::discard(client.remove(resource_of(kind).path_of(object), std::string(uid_of(object))));
    }));
  }
}

/// The names of the Placements and decisions that are not as the case expects.
std::vector<std::string> differences(kube::Client& client, const std::vector<Value>& expected) {
  std::map<std::string, Value> stored;
  for (const HubKind kind : {HubKind::Placement, HubKind::PlacementDecision}) {
    for (const Value& object : net::run(client.list(resource_of(kind)))) stored[fleet::owner_name(object)] = object;
  }
  std::vector<std::string> wrong;
  std::set<std::string> placements;
  for (const Value& wanted : expected) {
    const auto found = stored.extract(fleet::owner_name(wanted));
    if (!found || !fleet::covers(found.mapped(), wanted)) wrong.push_back(fleet::owner_name(wanted));
    if (kind_of(wanted) == "Placement") placements.insert(fleet::key_of(wanted));
  }
  for (const auto& [name, extra] : stored) {
    if (placements.contains(fleet::placement_key_of(extra))) wrong.push_back(name);
  }
  return wrong;
}

class Placements : public FleetTest {
 protected:
  /// Each case is loaded whole before a controller starts, as it was when it was recorded.
  void expect_recorded_cases(Cluster& server) {
    for (const auto& folder : fs::directory_iterator(fleet::cases_folder() / "placement")) {
      clear(server.client);
      const std::vector<Value> objects = manifests(read_file(folder.path() / "input.yaml"));
      for (const Value& object : objects) {
        const std::string_view home = namespace_of(object);
        if (home.empty() || server.has("Namespace", "", home)) continue;
        net::run(server.client.create(kube::namespaces().path(), kube::namespace_object(home)));
      }
      net::run(net::for_each(objects, [&](const Value& object) { return load(server.client, object); }));
      const std::vector<Value> expected = manifests(read_file(folder.path() / "expected.yaml"));
      serve({"--context", server.name()});
      eventually([&] { return differences(server.client, expected).empty(); });
      stop_serving();
      ASSERT_THAT(differences(server.client, expected), IsEmpty()) << folder.path().filename();
    }
    clear(server.client);
  }

  void store(const std::string& text) { hub.apply(replace_all(fill(text), "--- ", "---\n")); }
  Value placement(std::string_view name) { return hub.get("Placement.cluster.open-cluster-management.io", ns, name); }
  std::string chosen(const std::string& name) {
    const Value decision = hub.get("PlacementDecision.cluster.open-cluster-management.io", ns, name + "-decision-1");
    std::string numbers;
    for (const Value& entry : decision["status"]["decisions"].items()) numbers += entry["clusterName"].text().back();
    return numbers;
  }
};

TEST_F(Placements, AreDecidedAsOcmWasRecordedTo) {
  serve();
  stop_serving();
  expect_recorded_cases(hub);
}

TEST_F(Placements, AreDecidedAlikeUnderOcmsOwnDefinitions) {
  const fs::path folder = shared_folder() / "conformance/crds";
  if (!fs::exists(folder)) GTEST_SKIP() << "OCM's CRDs are not beside the checkout";
  serve();
  stop_serving();
  for (const HubKind kind : placement_kinds) {
    const fleet::HubType& type = fleet::type_of(kind);
    large.kubectl({"create", "-f", folder / fmt::format("{}.{}.yaml", type.plural, type.group)});
  }
  large.kubectl({"wait", "--for=condition=Established", "crd", "--all"});
  expect_recorded_cases(large);

  Arguments removal{"delete", "crd"};
  for (const fleet::HubType& type : fleet::hub_types()) {
    if (!fleet::is_built_in(type.id)) removal.push_back(fmt::format("{}.{}", type.plural, type.group));
  }
  large.kubectl(removal);
}

TEST_F(Placements, ALabelRewritesOnlyWhatItChangesAndAnEditIsUndone) {
  serve();
  const auto in_env = [](const std::string& name) {
    return fleet::document(
        HubKind::Placement, name + ", namespace: $NS",
        fmt::format("spec: {{predicates: [{{requiredClusterSelector: {{celSelector: {{celExpressions: "
                    "['managedCluster.metadata.labels.?env.orValue(\"dev\") == \"{}\"']}}}}}}]}}",
                    name));
  };
  store(bound_cluster_set() + in_env("dev") + in_env("stage") + in_env("prod"));
  const auto count_of = [&](std::string_view name) { return placement(name)["status"]["numberOfSelectedClusters"]; };
  ASSERT_TRUE(eventually([&] {
    return count_of("dev") == 3 && placement("stage").contains("status") && placement("prod").contains("status");
  }));

  const size_t before = hub.requests().size();
  hub.kubectl({"label", "managedcluster", "cluster02", "env=prod"});
  ASSERT_TRUE(eventually([&] { return count_of("dev") == 2 && count_of("prod") == 1; }));
  EXPECT_THAT(controller_log(), HasSubstr("Placement \"stage\" selects nothing"));
  EXPECT_EQ(chosen("dev") + "," + chosen("prod"), "13,2");
  EXPECT_THAT(hub.writes(before), testing::Each(testing::Not(HasSubstr("/stage"))));

  hub.kubectl({"delete", "-n", ns, "placementdecision", "prod-decision-1"});
  EXPECT_TRUE(eventually([&] { return chosen("prod") == "2"; }));
}

TEST_F(Placements, AMisconfiguredOneSaysWhatAndWhereAndItsApplicationsStay) {
  serve();
  commit({{"all/a.yaml", config_map("a")}});
  store(bound_cluster_set() + placed("all", ""));
  ASSERT_TRUE(eventually([&] { return is_settled("all-cluster01"); }));
  const std::string uid(uid_of(application("all-cluster01")));
  const std::vector<std::pair<std::string, std::string>> cases{
      {"numberOfClusters: -1", "numberOfClusters cannot be negative"},
      {"predicates: [{}, {requiredClusterSelector: {celSelector: {celExpressions: ['isURL(\"a\")']}}}]",
       "isURL is not implemented (in spec.predicates[1])"}};
  for (const auto& one : cases) {
    store(placed("all", one.first));
    EXPECT_TRUE(eventually([&] {
      const Value set = hub.get("ApplicationSet.argoproj.io", ns, "all");
      return contains(condition_of(placement("all"), "PlacementMisconfigured")["message"].text(), one.second) &&
             contains(condition_of(set, "ErrorOccurred")["message"].text(), one.second);
    }));
  }
  const Value decision = hub.get("PlacementDecision.cluster.open-cluster-management.io", ns, "all-decision-1");
  EXPECT_EQ(annotations_of(decision)["drover.io/set-aside"], "cluster01,cluster02,cluster03");
  EXPECT_EQ(uid_of(application("all-cluster01")), uid);
  EXPECT_FALSE(is_terminating(application("all-cluster01")));
}

TEST_F(Placements, ATolerationRunsOutByItself) {
  serve();
  store(bound_cluster_set() +
        fleet::document(HubKind::Placement, "web, namespace: $NS",
                        "spec: {tolerations: [{key: drain, operator: Exists, tolerationSeconds: 2}]}"));
  ASSERT_TRUE(eventually([&] { return chosen("web") == "123"; }));
  const Value taint =
      Value::map({{"key", "drain"}, {"effect", "NoSelect"}, {"timeAdded", format_time(current_time())}});
  hub.kubectl({"patch", "managedcluster", "cluster01", "--type=merge", "-p",
               fmt::format(R"({{"spec": {{"taints": [{}]}}}})", to_json(taint))});
  EXPECT_TRUE(eventually([&] { return chosen("web") == "23"; }));
}

TEST_F(Placements, CanBeLeftToOcm) {
  serve({"--ocm-placement"});
  commit({{"all/a.yaml", config_map("a")}});
  const size_t before = hub.requests().size();
  store(bound_cluster_set() + placed("all", "numberOfClusters: 1"));
  // The test stands in for OCM, and chooses a cluster that drover would not.
  net::run(
      load(hub.client, yaml(fill(R"({apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision,
    metadata: {name: all-decision-1, namespace: $NS, labels: {cluster.open-cluster-management.io/placement: all}},
    status: {decisions: [{clusterName: cluster02, reason: ""}]}})"))));
  hub.kubectl({"patch", "-n", ns, "placement", "all", "--subresource=status", "--type=merge", "-p",
               R"({"status": {"numberOfSelectedClusters": 1}})"});
  ASSERT_TRUE(eventually([&] { return is_settled("all-cluster02"); }));
  EXPECT_TRUE(application("all-cluster01").is_null());
  std::vector<std::string> writes = hub.writes(before);
  std::erase_if(writes, [](const std::string& write) { return !contains(write, "/placement"); });
  EXPECT_THAT(writes, testing::SizeIs(2)) << "those of the stand-in";
}

}  // namespace
}  // namespace drover::test
