#include <map>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "server/own/fleet_view.hpp"
#include "support/fixtures.hpp"

namespace drover::server::own {
namespace {

using test::yaml;
using testing::ElementsAre;

/// May get the applications of the project "shop", and the cluster "oslo".
struct ShopRights : access::Rights {
  bool allows(const access::Permission& permission) const override {
    return permission.object.starts_with("shop/") || permission.object == "https://oslo.example.test";
  }
  bool allows_all(const std::string&, const std::string&) const override { return false; }
  std::string refusal(const access::Permission&) const override { return "no"; }
  bool is_current() const override { return true; }
};

class FleetMatrix : public testing::Test {
 protected:
  FleetMatrix() {
    for (const std::string_view name : {"oslo", "oslo2", "turin"}) {
      hub_.put(yaml(fmt::format(R"({{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster,
        metadata: {{name: {0}, labels: {{env: prod}}}},
        spec: {{managedClusterClientConfigs: [{{url: "https://{0}.example.test"}}]}}}})",
                                name)));
    }
    clusters_ = {hub_, "argocd"};
  }

  struct Given {
    std::string name;
    std::string cluster;
    std::string set;
    std::string status = "{sync: {status: Synced}, health: {status: Healthy}}";
    std::string project = "default";
    std::string annotations = "{}";
  };

  void add(const Given& given) {
    Value application = yaml(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: Application,
      metadata: {{name: {}, annotations: {}}}, spec: {{project: {}, destination: {{name: {}}}}}, status: {}}})",
                                         given.name, given.annotations, given.project, given.cluster, given.status));
    const Value owner = Value::map({{"apiVersion", "argoproj.io/v1alpha1"},
                                    {"controller", true},
                                    {"kind", "ApplicationSet"},
                                    {"name", given.set}});
    if (!given.set.empty()) application.edit("metadata").edit("ownerReferences").push_back(owner);
    entries_.insert_or_assign(given.name, FleetEntry::of(application, clusters_, now_));
  }

  void add_error(const std::string& name, const std::string& cluster, std::string_view message) {
    add({name, cluster, "", fmt::format("{{conditions: [{{type: ComparisonError, message: '{}'}}]}}", message)});
  }

  FleetView view(const std::string& query = "{}", const access::Caller& caller = access::Caller::unrestricted("me")) {
    std::vector<const FleetEntry*> sorted;
    sorted.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) sorted.push_back(&entry);
    return FleetView::of(sorted, hub_, clusters_, FleetFilter::from(yaml(query)), caller, now_);
  }

  static std::vector<std::string> titles(const FleetView& view) {
    std::vector<std::string> found;
    found.reserve(view.rows.size());
    for (const auto& [id, row] : view.rows)
      found.push_back(fmt::format("{} {}", row["title"].text(), row["cells"].size() / 2));
    return found;
  }

  fleet::HubObjects hub_;
  fleet::Clusters clusters_;
  std::map<std::string, FleetEntry> entries_;
  Time now_ = parse_time("2030-01-01T12:00:00Z").value();
};

TEST_F(FleetMatrix, ARowIsOneApplicationAcrossClustersAndNoCellHoldsTwo) {
  for (const std::string cluster : {"oslo", "turin"}) {
    add({"dns-" + cluster, cluster, "addons"});
    add({cluster + "-ingress", cluster, "addons"});
    add({"child-" + cluster, cluster});
  }
  add({"till-north", "oslo", "tills"});
  add({"till-south", "turin", "tills"});
  add({"folder-a", "oslo", "folders"});
  add({"folder-b", "oslo", "folders"});
  add({"single-oslo", "oslo"});
  add({"lost-oslo2", "oslo"});
  const FleetView all = view();
  EXPECT_THAT(titles(all), ElementsAre("child 2", "dns 2", "folder-a 1", "folder-b 1", "ingress 2", "lost-oslo2 1",
                                       "single-oslo 1", "tills 2"));
  EXPECT_EQ(all.head["clusters"], yaml("[oslo, turin]"));
  EXPECT_EQ(all.rows.at("ingress addons *-ingress")["pattern"], "*-ingress");
  EXPECT_EQ(all.rows.at("tills tills ")["names"], yaml("[till-north, till-south]"));
}

TEST_F(FleetMatrix, OneCauseIsOneProblem) {
  add_error("a-oslo", "oslo", "cluster oslo is unreachable at https://oslo.example.test: no answer after 3 ms");
  add_error("b-oslo", "oslo", "cluster oslo is unreachable at https://oslo.example.test: no answer after 4 ms");
  add_error("a-turin", "turin", "cluster turin is unreachable at https://turin.example.test: no answer after 51 ms");
  add_error("c-oslo", "oslo", "c/map.yaml:3:1: no field dta");
  add_error("d-oslo", "oslo", "c/map.yaml:9:1: no field dta");
  add({"e-oslo", "oslo", "", "{health: {status: Progressing, message: 'image not found: till:2'}}"});
  add({"e-turin", "turin", "", "{health: {status: Degraded, message: 'image not found: till:2'}}"});
  add({"f-oslo", "oslo", "", "{health: {status: Progressing, message: 'Deployment: old Pods are still running'}}"});

  const Value problems = view().head["problems"];
  ASSERT_EQ(problems.size(), 4);
  const Value& outage = problems.items()[0];
  EXPECT_EQ(outage["message"], "cluster <cluster> is unreachable at <address>: no answer after <n> ms");
  EXPECT_EQ(outage["applications"], 3);
  EXPECT_EQ(outage["clusters"], 2);
  EXPECT_EQ(problems.items()[1]["message"], "image not found: till:2");
  EXPECT_EQ(problems.items()[1]["severity"], "error");

  const FleetView narrowed = view(fmt::format("{{problem: '{}'}}", outage["id"].text()));
  EXPECT_THAT(titles(narrowed), ElementsAre("a 2", "b-oslo 1"));
  EXPECT_EQ(narrowed.head["problems"], problems);
}

TEST_F(FleetMatrix, NothingTellsOfWhatTheCallerMayNotSee) {
  for (const std::string cluster : {"oslo", "turin"})
    add({.name = "web-" + cluster, .cluster = cluster, .project = "shop"});
  add_error("payroll", "oslo2", "cannot fetch https://me:hunter2@git.example.test/pay");
  EXPECT_THAT(view().head["problems"].items()[0]["message"].string(), testing::Not(testing::HasSubstr("hunter2")));
  const access::Caller member{.rights = std::make_shared<ShopRights>()};
  const FleetView seen = view("{}", member);
  EXPECT_THAT(titles(seen), ElementsAre("web 2"));
  EXPECT_EQ(seen.head["clusters"], yaml("[oslo, turin]"));
  EXPECT_EQ(seen.head["problemCount"], 0);
  EXPECT_EQ(seen.head["totals"]["Unknown"], 0);
  EXPECT_EQ(view("{clusterSelector: env=prod}", member).head["clusters"], yaml("[oslo]"));
  EXPECT_TRUE(view("{}", access::Caller()).rows.empty());
}

TEST_F(FleetMatrix, AStreamSendsOnlyWhatChanged) {
  add({.name = "a",
       .cluster = "oslo",
       .annotations = "{drover.io/hold: why, drover.io/hold-until: '2030-01-01T13:00:00Z'}"});
  add({"b", "oslo"});
  add({"c", "oslo"});
  const FleetView first = view();
  EXPECT_THAT(titles(view("{status: OnHold}")), ElementsAre("a 1"));
  EXPECT_EQ(first.rows.begin()->second["cells"], yaml("[0, 32]"));
  EXPECT_TRUE(view().changes_since(first).empty());

  now_ += std::chrono::hours(1);
  entries_.erase("c");
  const Value changes = view().changes_since(first);
  EXPECT_EQ(changes["rows"], yaml("[{id: 'a  a', title: a, pattern: a, cells: [0, 0]}]"));
  EXPECT_EQ(changes["gone"], yaml("['c  c']"));
  EXPECT_FALSE(changes.contains("clusters"));
  EXPECT_THROW(view("{status: Fine}"), Error);
}

}  // namespace
}  // namespace drover::server::own
