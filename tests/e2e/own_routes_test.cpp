#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Each item's fields with spaces between them, and commas between the items.
std::string rows(const Value& page, std::initializer_list<std::string_view> fields) {
  std::vector<std::string> lines;
  for (const Value& item : page["items"].items()) {
    std::vector<std::string> cells;
    for (const std::string_view field : fields) {
      cells.push_back(item[field].is_string() ? item[field].string() : to_json(item[field]));
    }
    lines.push_back(fmt::format("{}", fmt::join(cells, " ")));
  }
  return fmt::format("{}", fmt::join(lines, ", "));
}

constexpr std::string_view in_production =
    "predicates: [{requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}}]";

class OwnRoutes : public ApiTest {
 protected:
  /// Serves, with the account "sam" under this policy.
  void start(const std::string& policy) {
    hub.apply(fill(own_namespace()));
    hub.kubectl({"create", "-n", ns, "configmap", "argocd-cm", "--from-literal=accounts.sam=apiKey"});
    hub.kubectl({"create", "-n", ns, "configmap", "argocd-rbac-cm", "--from-literal=policy.csv=" + policy});
    // The API takes no path on the server that is not mapped.
    serve({"--repo", fill("$REPO=") + (repository.path() / ".git").string()});
    hub.apply(fill(bound_cluster_set()));
    root.emplace(admin());
    sam.emplace(anonymous());
    sam->token = root->call("POST /api/v1/account/sam/token", Value::map()).json["token"].string();
  }

  /// `request` is such as "GET clusters".
  ApiReply ask(const std::optional<ApiUser>& user, std::string_view request, std::string_view body = "") const {
    const size_t space = request.find(' ');
    return user->call(fmt::format("{} /api/drover/v1/{}", request.substr(0, space), fill(request.substr(space + 1))),
                      body.empty() ? Value() : yaml(fill(body)));
  }
  Value get(std::string_view path) const { return ask(root, fmt::format("GET {}", path)).json; }
  testing::AssertionResult lists(std::string_view path, std::initializer_list<std::string_view> fields,
                                 std::string_view wanted) const {
    if (eventually([&] { return rows(get(path), fields) == wanted; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << to_json(get(path));
  }

  std::string without(const Cluster& cluster) const {
    return fmt::format("p, sam, clusters, get, *, allow\np, sam, clusters, get, {}, deny\n",
                       cluster.client.connection().server);
  }

  std::optional<ApiUser> root;
  std::optional<ApiUser> sam;
};

TEST_F(OwnRoutes, ExplainPlacementsAndTryOtherWeightsAndLabels) {
  start(without(large));
  commit({{"big/a.yaml", config_map("big")}, {"prod/a.yaml", config_map("prod")}});
  hub.kubectl({"label", "managedcluster", "cluster03", "env=classified"});
  hub.apply(fill(placed("big", by_size(2)) + placed("prod", in_production)));
  ASSERT_TRUE(lists("placements?namespace=$NS", {"name", "selected", "state", "applicationSets"},
                    R"(big 1 Satisfied ["big"], prod 0 Unsatisfied ["prod"])"));
  EXPECT_EQ(get("placements/$NS/big")["weights"]["ResourceAllocatableCPU"], 2);
  const Value ranked = get("placements/$NS/big/clusters");
  EXPECT_EQ(rows(ranked, {"cluster", "rank", "reason"}),
            "cluster03 1 Chosen, cluster02 2 Outranked, cluster01 3 Outranked");
  EXPECT_EQ(ranked["items"].items()[0]["score"], 600);
  const Value page = get("placements/$NS/big/clusters?outcome=left-out&offset=1&limit=1");
  EXPECT_EQ(rows(page, {"cluster"}), "cluster01");
  EXPECT_EQ(page["total"], 2);
  EXPECT_EQ(rows(get("placements/$NS/prod/clusters?search=Classified"), {"summary"}),
            R"(it does not meet label env=prod: it is "classified")");
  EXPECT_EQ(rows(get("diagnostics?kind=Placement&search=prod"), {"severity", "type"}), "warning empty-placement");

  const Value lighter = ask(root, "POST placements/$NS/big/what-if",
                            "weights: {ResourceAllocatableCPU: -2, ResourceAllocatableMemory: -2}")
                            .json;
  EXPECT_EQ(rows(lighter, {"cluster", "chosen", "changed"}),
            "cluster01 true true, cluster03 false true, cluster02 false null");
  EXPECT_EQ(rows(lighter["effect"]["applications"], {"action", "application"}),
            "leave big-cluster03, arrive big-cluster01");
  const Value labelled = ask(root, "POST placements/$NS/prod/what-if", "labels: {cluster02: {env: prod}}").json;
  EXPECT_EQ(rows(labelled["effect"]["placements"], {"name", "cluster", "chosen"}), "prod cluster02 true");
  EXPECT_EQ(get("placements/$NS/prod/clusters")["chosen"], 0);

  // Not even a count tells of a cluster that the caller may not see.
  const std::string draft = fmt::format("placement: {{metadata: {{name: new}}, spec: {{{}}}}}",
                                        replace_all(in_production, "prod", "classified"));
  EXPECT_EQ(ask(root, "POST drafts/placement", draft).json["chosen"], 1);
  const ApiReply probe = ask(sam, "POST drafts/placement", draft);
  EXPECT_EQ(rows(probe.json, {"cluster", "chosen"}), "cluster01 false, cluster02 false");
  EXPECT_EQ(probe.json["partial"], true);
  for (const std::string_view request :
       {"GET placements/$NS/prod/clusters", "GET diagnostics", "GET clusters", "GET drafts/choices"}) {
    const ApiReply reply = ask(sam, request);
    EXPECT_TRUE(answers(reply, 200));
    EXPECT_THAT(reply.text, AllOf(Not(HasSubstr("classified")), Not(HasSubstr("cluster03")))) << request;
  }
  const Value foreign = ask(sam, "POST placements/$NS/prod/what-if", "labels: {cluster02: {env: prod}}").json["effect"];
  EXPECT_EQ(foreign["applications"]["total"], 0);
  EXPECT_EQ(foreign["hidden"], 1);
  EXPECT_TRUE(answers(ask(sam, "POST placements/$NS/prod/what-if", "labels: {cluster03: {env: prod}}"), 404));

  for (const auto& [request, body, message] : std::vector<std::array<std::string_view, 3>>{
           {"GET placements?limit=1001", "", "limit must be from 1 to 1000"},
           {"GET placements?offset=-1", "", "offset cannot be negative"},
           {"GET placements/$NS/big/clusters?outcome=won", "", "one of chosen, left-out"},
           {"POST placements/$NS/big/what-if", "weights: {Steady: 11}", "from -10 to 10"},
           {"POST placements/$NS/big/what-if", "labels: {cluster01: {env: 1}}", "a text, or null"},
           {"POST drafts/placement", "placement: {}", "metadata.name"}}) {
    const ApiReply reply = ask(root, request, body);
    EXPECT_TRUE(answers(reply, 400)) << request;
    EXPECT_THAT(reply.json["message"].string(), HasSubstr(message));
  }
}

TEST_F(OwnRoutes, ShowClustersAndTheEffectOfALabelBeforeItIsSaved) {
  start(without(large));
  commit({{"prod/a.yaml", config_map("prod")}});
  hub.apply(fill(placed("prod", in_production)));
  ASSERT_TRUE(lists("clusters?set=sandbox", {"name", "status"},
                    "cluster01 Available, cluster02 Available, cluster03 Available"));
  EXPECT_EQ(rows(get("clustersets?search=sandbox"), {"clusters", "available"}), "3 3");
  const Value cluster = get("clusters/cluster01");
  EXPECT_EQ(cluster["capacity"]["cpu"], 12);
  EXPECT_EQ(cluster["claims"]["region.open-cluster-management.io"], "eu-west-1");
  EXPECT_TRUE(cluster["version"].text().starts_with("v1."));
  EXPECT_THAT(ask(root, "GET clusters").text, Not(HasSubstr(small.client.connection().token)));

  const auto effect = [&](std::string_view body) {
    return rows(ask(root, "POST clusters/cluster01/labels/preview", body).json["applications"],
                {"action", "application", "cluster"});
  };
  EXPECT_EQ(effect("labels: {env: prod}"), "arrive prod-cluster01 cluster01");
  EXPECT_EQ(effect("labels: {env: dev}"), "");
  EXPECT_TRUE(application("prod-cluster01").is_null());
  EXPECT_TRUE(answers(ask(root, "PATCH clusters/cluster01/labels", "labels: {env: 'not a value'}"), 400));
  for (const std::string_view request : {"PATCH clusters/cluster01/labels", "POST clusters/cluster01/labels/preview"}) {
    EXPECT_THAT(ask(sam, request, "labels: {env: prod}").text, HasSubstr("p, sam, clusters, update, "));
  }

  ASSERT_TRUE(answers(ask(root, "PATCH clusters/cluster01/labels", "labels: {env: prod}"), 200));
  ASSERT_TRUE(
      lists("clusters/cluster01/applications", {"name", "sync", "applicationSet"}, "prod-cluster01 Synced prod"));
  EXPECT_EQ(rows(get("clusters?selector=env%3Dprod"), {"name"}), "cluster01");
  EXPECT_TRUE(eventually([&] { return get("clusters/cluster01")["placements"].size() == 1; }));
  EXPECT_EQ(effect("labels: {env: null}"), "leave prod-cluster01 cluster01");
  EXPECT_EQ(ask(sam, "GET clusters/cluster01/applications").json["total"], 0);
  EXPECT_EQ(ask(sam, "GET clusters/cluster01").json["applications"]["total"], 0);
  EXPECT_THAT(controller_log(), HasSubstr("update clusters " + small.client.connection().server));
}

TEST_F(OwnRoutes, ListAllThatIsHeldAndApproveOnlyThat) {
  start("p, sam, applications, get, default/shop, allow");
  commit({{"shop/all.yaml", own_namespace() + config_map("a")}, {"edge/a.yaml", config_map("edge")}});
  const auto edge = [&](std::string_view elements) {
    hub.apply(fill(app_set("edge", fmt::format("{{list: {{elements: [{}]}}}}", elements), "edge")));
  };
  edge("{name: cluster02}, {name: cluster03}");
  hub.apply(fill(app("shop", "shop")));
  ASSERT_TRUE(
      eventually([&] { return is_settled("shop") && is_settled("edge-cluster02") && is_settled("edge-cluster03"); }));
  for (const std::string name : {"b", "c", "d", "e"}) small.kubectl({"create", "-n", ns, "configmap", name});
  hub.kubectl({"delete", "-n", ns, "application", "shop", "--wait=false"});
  edge("");
  ASSERT_TRUE(lists("approvals", {"kind", "name"}, "ApplicationSet edge, Application shop"));
  EXPECT_EQ(rows(get("diagnostics?kind=Application"), {"name", "severity", "type"}), "shop warning HeldWarning");

  const Value removal = get("approvals/ApplicationSet/$NS/edge");
  EXPECT_EQ(
      rows(removal, {"name", "cluster", "takesAlong"}),
      fill(R"(edge-cluster02 cluster02 ["ConfigMap $NS/edge"], edge-cluster03 cluster03 ["ConfigMap $NS/edge"])"));
  const std::string shop = "approvals/Application/$NS/shop";
  const Value seen = get(shop);
  EXPECT_THAT(seen["reason"].string(), Not(HasSubstr("/e")));
  EXPECT_EQ(rows(seen, {"action", "kind", "takesAlong"}),
            fill(R"(delete Namespace ["ConfigMap $NS/b","ConfigMap $NS/c","ConfigMap $NS/d","ConfigMap $NS/e"])"));

  const auto token = [](const Value& held) { return to_json(Value::map({{"token", held["token"]}})); };
  EXPECT_EQ(rows(ask(sam, "GET approvals").json, {"name"}), "shop");
  EXPECT_THAT(ask(sam, "POST " + shop, token(seen)).text,
              HasSubstr("p, sam, applications, delete, default/shop, allow"));
  EXPECT_EQ(replace_all(ask(sam, "GET approvals/ApplicationSet/$NS/edge").text, "edge", "none"),
            ask(sam, "GET approvals/ApplicationSet/$NS/none").text);

  // The condition's words stay the same, and the list does not.
  small.kubectl({"delete", "-n", ns, "configmap", "e"});
  small.kubectl({"create", "-n", ns, "configmap", "f"});
  hub.kubectl({"annotate", "-n", ns, "application", "shop", "argocd.argoproj.io/refresh=normal"});
  ASSERT_TRUE(eventually([&] { return contains(rows(get(shop), {"takesAlong"}), "/f"); }));
  EXPECT_TRUE(answers(ask(root, "POST " + shop, token(seen)), 409));
  EXPECT_TRUE(answers(ask(root, "POST " + shop, "{}"), 400));
  EXPECT_FALSE(annotations_of(application("shop")).contains("drover.io/approved"));

  EXPECT_TRUE(answers(ask(root, "POST " + shop, token(get(shop))), 200));
  EXPECT_TRUE(answers(ask(root, "POST approvals/ApplicationSet/$NS/edge", token(removal)), 200));
  EXPECT_TRUE(eventually([&] { return application("shop").is_null() && !large.has("ConfigMap", ns, "edge"); }));
  EXPECT_TRUE(lists("approvals", {"name"}, ""));
  EXPECT_THAT(hub.kubectl({"get", "-n", ns, "configmaps"}), Not(HasSubstr("drover-held")));
}

TEST_F(OwnRoutes, PlanAndCreateASetWithItsPlacement) {
  start(without(large) + "p, sam, applicationsets, create, team/*, allow\np, sam, applications, get, team/*, allow");
  const std::string secret = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: open-sesame}}";
  commit({{"new/a.yaml", config_map("a") + secret}, {"sites/config.json", R"({"name": "classified"})"}});
  hub.apply(fill(R"(
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: team, namespace: $NS}
spec: {sourceRepos: ['https://git.example.test/team.git'], destinations: [{server: '*', namespace: '*'}]}
---
)" + app("taken-cluster01", "new", "cluster01", "")));
  ASSERT_TRUE(eventually([&] {
    return get("drafts/choices")["projects"].size() == 2 && get("clusters?status=Available")["total"] == 4 &&
           application("taken-cluster01").contains("status");
  }));
  const auto draft = [&](const std::string& manifests, Value more = {}) {
    for (const Value& object : parse_yaml_documents(*Source::make("", fill(manifests)))) {
      if (object.is_map()) more.set(kind_of(object) == "Placement" ? "placement" : "applicationSet", object);
    }
    return to_json(more);
  };
  const std::string both = placed("new", "");

  const ApiReply planned = ask(root, "POST drafts/plan", draft(both, Value::map({{"offset", 1}})));
  EXPECT_EQ(rows(planned.json, {"name", "cluster"}), "new-cluster02 cluster02, new-cluster03 cluster03")
      << planned.text;
  EXPECT_EQ(planned.json["total"], 3);
  EXPECT_EQ(planned.json["plan"]["summary"]["create"], 6);
  EXPECT_THAT(planned.text, AllOf(Not(HasSubstr("open-sesame")), Not(HasSubstr(to_base64("open-sesame")))));
  EXPECT_FALSE(medium.has("Namespace", "", ns));
  EXPECT_EQ(get("placements?namespace=$NS")["total"], 0);

  const auto in_team = [](const std::string& text) { return replace_all(text, "project: default", "project: team"); };
  const Value limited = ask(sam, "POST drafts/plan", draft(in_team(both))).json;
  EXPECT_EQ(rows(limited, {"cluster"}), "cluster01, cluster02");
  EXPECT_EQ(limited["plan"]["changes"].size(), 0);
  EXPECT_THAT(to_json(limited["plan"]["diagnostics"]), HasSubstr("team"));
  const std::string files = "{git: {repoURL: '$REPO', revision: main, files: [{path: sites/config.json}]}}";
  struct Refused {
    const std::optional<ApiUser>& user;
    std::string_view request;
    std::string manifests;
    std::string_view message;
  };
  for (const auto& [user, request, manifests, message] : std::vector<Refused>{
           {sam, "POST drafts/plan", both, "applicationsets, create, default/new"},
           {sam, "POST drafts", in_team(both), "clusters, update, *"},
           {sam, "POST drafts", in_team(app_set("new", "{clusters: {}}", "new")), "with no cluster denied"},
           {sam, "POST drafts/plan", in_team(app_set("new", files, "new")), "repositories, get"},
           {sam, "POST drafts/plan", in_team(app_set("new", "{list: {elements: [{name: cluster03}]}}", "new")),
            "there is no cluster"},
           {root, "POST drafts/plan", placed("taken", ""), "Application taken-cluster01 exists already"},
           {root, "POST drafts", placed("new", "numberOfClusters: -1"), "numberOfClusters"},
           {root, "POST drafts", replace_all(both, "$REPO", "/etc"), "a path on the server"},
           {root, "POST drafts",
            replace_all(both, "{name: new, namespace: $NS}\nspec:\n", "{name: new, finalizers: ['b c']}\nspec:\n"),
            "b c"}}) {
    const ApiReply reply = ask(user, request, draft(manifests));
    EXPECT_THAT(reply.json["message"].string(), AllOf(HasSubstr(message), Not(HasSubstr("classified")))) << reply.text;
    EXPECT_EQ(get("placements?namespace=$NS")["total"], 0) << message;
  }

  ASSERT_TRUE(answers(ask(root, "POST drafts", draft(placed("new", by_size(1)))), 200));
  EXPECT_TRUE(eventually([&] { return large.has("ConfigMap", ns, "a"); }));
  EXPECT_TRUE(answers(ask(root, "POST drafts", draft(both)), 409));
}

TEST_F(OwnRoutes, PauseAndResumeARollout) {
  start("p, sam, applicationsets, get, default/*, allow");
  commit({{"shop/a.yaml", config_map("a", "v1")}});
  const std::string set = app_set("shop", "{list: {elements: [{name: cluster01}, {name: cluster02}]}}", "shop");
  hub.apply(fill(replace_all(
      set, "  generators:", "  strategy: {type: RollingSync, rollingSync: {steps: [{maxUpdate: 1}]}}\n  generators:")));
  ASSERT_TRUE(lists("rollouts", {"name", "complete", "steps"}, R"(shop true [{"healthy":2,"step":"1","total":2}])"));
  EXPECT_THAT(ask(root, "POST rollouts/shop/abort").text, HasSubstr("is complete"));
  EXPECT_TRUE(answers(ask(sam, "POST rollouts/shop/pause"), 403));
  EXPECT_EQ(ask(root, "POST rollouts/shop/pause").json["paused"], true);
  commit({{"shop/a.yaml", config_map("a", "v2")}});
  ASSERT_TRUE(lists("rollouts/shop", {"application", "status"}, "shop-cluster01 Waiting, shop-cluster02 Waiting"));
  EXPECT_EQ(ask(sam, "GET rollouts/shop").json["reason"], "Paused");
  EXPECT_EQ(ask(root, "POST rollouts/shop/resume").json["paused"], false);
  EXPECT_TRUE(eventually([&] { return medium.get("ConfigMap", ns, "a")["data"]["key"] == "v2"; }));
}

}  // namespace
}  // namespace drover::test
