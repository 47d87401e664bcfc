#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>
#include <list>

#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "object/secret.hpp"

// With two replicas, the first has the hub and cluster02, and the second cluster01 and cluster03.
namespace drover::test {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;

constexpr std::string_view three_clusters =
    "{list: {elements: [{name: cluster01}, {name: cluster02}, {name: cluster03}]}}";

/// One `drover serve`.
class Replica {
 public:
  explicit Replica(const Command& command) : process(command, logs_.path() / "log") {}

  std::string log() const { return read_file(logs_.path() / "log"); }
  /// The rest of the first line that has this text.
  std::string logged(std::string_view text) const {
    const std::string all = log();
    if (!contains(all, text)) return "";
    const size_t start = all.find(text) + text.size();
    return all.substr(start, all.find('\n', start) - start);
  }
  /// -1 if it has no such metric.
  int metric(std::string_view name) const {
    const std::string text = ApiUser(logged("metrics are at "), "").call("GET ").text;
    const size_t start = text.find(fmt::format("\ndrover_{} ", name));
    return start == std::string::npos ? -1 : std::stoi(text.substr(text.find(' ', start)));
  }
  [[nodiscard]] bool comes_to_have(int clusters) const {
    return eventually([&] { return metric("owned_clusters") == clusters; });
  }
  void stop(int signal) {
    process.signal(signal);
    EXPECT_EQ(process.wait(90s), signal == SIGKILL ? 128 + SIGKILL : 0);
  }

 private:
  Folder logs_{Files{{"log", ""}}};

 public:
  Process process;
};

class Replicas : public FleetTest {
 protected:
  void TearDown() override {
    for (const Replica& replica : replicas_) {
      if (HasFailure()) std::cerr << "--- a replica's log\n" << replica.log();
    }
    FleetTest::TearDown();
  }

  /// It learns of a commit only when it is told to ask. Replicas on one `machine` share a cache folder.
  Replica& launch(std::string_view machine, const std::string& lease = "1h") {
    Command serve = command(
        {"serve", "--poll", "1h", "--lease", lease, "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"});
    serve.environment["XDG_CACHE_HOME"] = machines_.path() / machine;
    return replicas_.emplace_back(serve);
  }
  Replica& start(std::string_view machine, const std::string& lease = "1h") {
    Replica& replica = launch(machine, lease);
    EXPECT_TRUE(eventually([&] { return !replica.logged("serving").empty(); }));
    return replica;
  }
  void register_clusters() { hub.kubectl({"apply", "-n", ns, "-f", shared_sandbox().cluster_secrets()}); }
  void store(const std::string& manifests) { hub.apply(fill(manifests)); }
  /// Only the replica that has the Application asks its repository.
  void refresh(const std::string& name) {
    hub.kubectl({"annotate", "-n", ns, "application", name, "argocd.argoproj.io/refresh=normal"});
    EXPECT_TRUE(eventually([&] { return !annotations_of(application(name)).contains("argocd.argoproj.io/refresh"); }));
  }

  void publish(std::string_view version, const std::string& more = "") {
    commit({{"shop/all.yaml", config_map("a", version) + more}});
  }
  std::string version_on(Cluster& cluster) { return cluster.get("ConfigMap", ns, "a")["data"]["key"].string(); }
  std::string versions() { return fmt::format("{} {} {}", version_on(small), version_on(medium), version_on(large)); }
  [[nodiscard]] bool reaches(std::string_view wanted) {
    return eventually([&] {
      return versions() == wanted && is_settled("shop-cluster01") && is_settled("shop-cluster02") &&
             is_settled("shop-cluster03");
    });
  }
  [[nodiscard]] bool rollout_says(std::string_view text) {
    return eventually([&] {
      const Value set = hub.get("ApplicationSet.argoproj.io", ns, "shop");
      return contains(condition_of(set, "RolloutProgressing")["message"].text(), text);
    });
  }

 private:
  Folder machines_;
  std::list<Replica> replicas_;
};

TEST_F(Replicas, StartTogetherAnswerAlikeAndHandOverWithoutWaitingForALease) {
  Replica* leader = &launch("one");
  Replica* follower = &launch("two");
  ASSERT_TRUE(eventually([&] { return !leader->logged("serving").empty() && !follower->logged("serving").empty(); }));
  register_clusters();
  ASSERT_TRUE(leader->comes_to_have(2) && follower->comes_to_have(2));
  const bool first_leads = leader->metric("leader") == 1;
  if (!first_leads) std::swap(leader, follower);
  EXPECT_EQ(fmt::format("{} {} {}", leader->metric("leader"), follower->metric("leader"), leader->metric("replicas")),
            "1 0 2");

  // One certificate, one password and one signing key.
  const std::string certificate = secret_field(hub.get("Secret", ns, "drover-server-tls"), "tls.crt");
  ApiUser at_leader(leader->logged("listening at "), certificate);
  ApiUser at_follower(follower->logged("listening at "), certificate);
  const std::string password = secret_field(hub.get("Secret", ns, "argocd-initial-admin-secret"), "password");
  const Value login = Value::map({{"password", password}, {"username", "admin"}});
  at_leader.token = at_follower.call("POST /api/v1/session", login).json["token"].string();
  at_follower.token = at_leader.call("POST /api/v1/session", login).json["token"].string();
  EXPECT_TRUE(answers(at_leader.call("GET /api/v1/applications"), 200));

  const auto stream = at_follower.follow("/api/v1/stream/applications?name=shop-cluster02");
  publish("v1");
  store(app_set("shop", three_clusters, "shop"));
  ASSERT_TRUE(reaches("v1 v1 v1"));
  EXPECT_EQ(leader->metric("owned_applications"), 1);
  EXPECT_EQ(follower->metric("owned_applications"), 2);
  EXPECT_TRUE(eventually(
      [&] { return !stream->empty() && stream->back()["application"]["status"]["sync"]["status"] == "Synced"; }));
  EXPECT_EQ(at_follower.call("GET /api/v1/applications/shop-cluster02/resource-tree").json["nodes"].size(), 1);
  EXPECT_TRUE(answers(at_follower.call("POST /api/v1/applications/shop-cluster02/sync", Value::map()), 200));
  EXPECT_TRUE(eventually([&] { return application("shop-cluster02")["status"]["history"].size() == 2; }));

  // A push that one replica is told of reaches both.
  hub.kubectl(
      {"patch", "secret", "argocd-secret", "-n", ns, "-p", R"({"stringData": {"webhook.gitlab.secret": "s"}})"});
  publish("v2");
  net::Request push = at_follower.prepare("POST /api/webhook");
  push.headers = {{"X-Gitlab-Event", "Push Hook"}, {"X-Gitlab-Token", "s"}};
  push.body = fill(R"({"project": {"git_http_url": "$REPO"}})");
  ASSERT_TRUE(eventually([&] { return at_follower.send(push).status == 200; }));
  ASSERT_TRUE(reaches("v2 v2 v2"));

  // Their Leases last an hour. What a replica takes over, it fetches first.
  publish("v3");
  leader->stop(SIGTERM);
  ASSERT_TRUE(follower->comes_to_have(4) && reaches("v3 v3 v3"));
  EXPECT_EQ(follower->metric("leader"), 1);
  follower->stop(SIGKILL);
  EXPECT_TRUE(start(first_leads ? "two" : "one").comes_to_have(4));
}

TEST_F(Replicas, OneThatWakesAfterItsLeaseWritesNothingAndOneThatDiesIsReplaced) {
  Replica& leader = start("one", "6s");
  register_clusters();
  Replica& sleeper = start("two", "6s");
  publish("v1");
  store(app_set("shop", three_clusters, "shop"));
  ASSERT_TRUE(sleeper.comes_to_have(2) && reaches("v1 v1 v1"));

  // When it wakes, its watches show what it would take for drift from v1.
  sleeper.process.signal(SIGSTOP);
  publish("v2");
  ASSERT_TRUE(leader.comes_to_have(4) && reaches("v2 v2 v2"));
  ASSERT_TRUE(eventually([&] { return application("shop-cluster01")["status"]["history"].size() == 2; }));
  const size_t before = small.requests().size();
  const Value status = application("shop-cluster01");
  sleeper.process.signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return sleeper.metric("leases_lost_total") > 0; }));
  ASSERT_TRUE(eventually([&] { return sleeper.metric("owned_applications") == 2; }));
  EXPECT_EQ(application("shop-cluster01"), status);
  refresh("shop-cluster01");
  EXPECT_THAT(small.writes(before), IsEmpty());

  leader.stop(SIGKILL);
  publish("v3");
  store(app_set("shop", three_clusters, "shop") + app_set("late", "{list: {elements: [{name: cluster02}]}}", "none"));
  EXPECT_TRUE(sleeper.comes_to_have(4) && reaches("v3 v3 v3"));
  EXPECT_TRUE(eventually([&] { return application("late-cluster02").is_map(); }));
}

TEST_F(Replicas, ARolloutGoesByOneStateOfGitWhicheverReplicaLags) {
  start("one");
  register_clusters();
  ASSERT_TRUE(start("two").comes_to_have(2));
  publish("v1");
  const std::string staged =
      replace_all(app_set("shop", three_clusters, "shop"), "spec:\n  generators",
                  "spec:\n  strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: site, "
                  "operator: In, values: [cluster02]}]}, {maxUpdate: 1}]}}\n  generators");
  store(replace_all(staged, R"(-{{name}}"})", R"(-{{name}}", labels: {site: "{{name}}"}})"));
  ASSERT_TRUE(reaches("v1 v1 v1") && rollout_says("every step has passed"));
  // A follower reports no sources, and still its Application's release has them.
  const auto released_sources = [&](const std::string& name) {
    return yaml(annotations_of(application(name))["drover.io/release"].string())["current"]["sources"];
  };
  EXPECT_EQ(released_sources("shop-cluster01").size(), 1);
  EXPECT_EQ(released_sources("shop-cluster01"), released_sources("shop-cluster02"));
  const size_t before = small.requests().size();

  // Only the later step hears of a commit that never becomes healthy, while the canary is healthy at the one before.
  publish("v2",
          "{apiVersion: v1, kind: Service, metadata: {name: door}, spec: {type: LoadBalancer, ports: [{port: 80}]}}");
  refresh("shop-cluster01");
  ASSERT_TRUE(rollout_says("Service door is Progressing"));
  EXPECT_EQ(versions(), "v1 v2 v1");
  EXPECT_THAT(small.writes(before), IsEmpty());

  // Only the canary hears of the fix, while the later step still waits with the bad commit.
  publish("v3");
  refresh("shop-cluster02");
  ASSERT_TRUE(reaches("v3 v3 v3") && rollout_says("every step has passed"));
  EXPECT_THAT(small.writes(before), testing::Not(testing::Contains(testing::HasSubstr("/services"))));
}

TEST_F(Replicas, AnObjectIsHandedOverWhicheverReplicaLags) {
  start("one");
  register_clusters();
  ASSERT_TRUE(start("two").comes_to_have(2));
  commit({{"root/one.yaml", app("one", "one") + app("two", "two")},
          {"one/all.yaml", config_map("to-set") + config_map("gone") + config_map("renamed") + config_map("to-two")},
          {"two/b.yaml", config_map("b")},
          {"apps/first/a.yaml", config_map("a")}});
  const std::string generator = R"({git: {repoURL: "$REPO", revision: main, directories: [{path: "apps/*"}]}})";
  store(app("root", "root", "in-cluster") +
        replace_all(app_set("dir", generator, "{{path}}", "cluster01"), "{{name}}", "{{path.basename}}") +
        replace_all(app("far", "two", "cluster02"), "$NS, ", "$NS, annotations: {drover.io/depends-on: one}, "));
  ASSERT_TRUE(eventually([&] { return is_settled("one") && is_settled("two") && is_settled("dir-first"); }));
  EXPECT_THAT(await_condition("far", "DeferredWarning"), testing::HasSubstr(R"(goes to the cluster "cluster01")"));
  const size_t before = small.requests().size();

  // The follower sees the object go, before the leader knows of the Application that wants it.
  commit({{"one/all.yaml", config_map("renamed") + config_map("to-two")}, {"apps/next/a.yaml", config_map("to-set")}});
  refresh("one");
  ASSERT_TRUE(eventually([&] { return is_settled("dir-next") && !small.has("ConfigMap", ns, "gone"); }));

  // The leader removes an Application, before the follower knows of the files to which its objects have moved.
  commit({{"root/one.yaml", app("uno", "one") + app("two", "two")},
          {"one/all.yaml", config_map("renamed")},
          {"two/c.yaml", config_map("to-two")}});
  refresh("root");
  ASSERT_TRUE(eventually([&] { return application("one").is_null() && is_settled("uno") && is_settled("two"); }));
  std::vector<std::string> deletions = small.writes(before);
  std::erase_if(deletions, [](const std::string& write) { return !write.starts_with("delete"); });
  EXPECT_THAT(deletions, testing::ElementsAre(testing::EndsWith("/gone")));
}

/// An Application on the follower and one on the leader each lose objects to a new one.
class ReplicasMoving : public Replicas {
 protected:
  void SetUp() override {
    Replicas::SetUp();
    start("one");
    register_clusters();
    ASSERT_TRUE(start("two").comes_to_have(2));
    small_before_ = small.requests().size();
    medium_before_ = medium.requests().size();
  }

  static std::string on_both(const std::string& name) {
    return app(name + "1", name) + app(name + "2", name, "cluster02");
  }
  [[nodiscard]] bool are_held(const std::string& reason) {
    return std::ranges::all_of(losers, [&](const char* name) {
      refresh(name);
      return contains(await_condition(name, "HeldWarning"), fill(reason));
    });
  }
  [[nodiscard]] bool are_settled() {
    return std::ranges::all_of(losers, [&](const char* name) {
      refresh(name);
      return eventually([&] { return is_settled(name) && condition_of(application(name), "HeldWarning").is_null(); });
    });
  }
  void expect_only_gone_deleted() {
    for (std::vector<std::string> writes : {small.writes(small_before_), medium.writes(medium_before_)}) {
      std::erase_if(writes, [](const std::string& write) { return !write.starts_with("delete"); });
      EXPECT_THAT(writes, testing::ElementsAre(testing::EndsWith("/gone")));
    }
  }

  std::array<const char*, 2> losers{"old1", "old2"};

 private:
  size_t small_before_ = 0;
  size_t medium_before_ = 0;
};

TEST_F(ReplicasMoving, AnObjectWaitsForAnApplicationThatIsLongInComing) {
  commit({{"root/old.yaml", on_both("old")},
          {"old/all.yaml", config_map("stays") + config_map("to-child") + config_map("to-set") + config_map("gone")}});
  store(app("root", "root", "in-cluster"));
  ASSERT_TRUE(eventually([&] { return is_settled("root") && is_settled("old1") && is_settled("old2"); }));

  hub.kubectl({"annotate", "-n", ns, "application", "root", "drover.io/hold=freeze"});
  commit({{"root/new.yaml", on_both("new")},
          {"old/all.yaml", config_map("stays") + config_map("to-set")},
          {"new/all.yaml", config_map("to-child")}});
  ASSERT_TRUE(are_held("Application $NS/root has delivered that"));
  hub.kubectl({"annotate", "-n", ns, "application", "root", "drover.io/hold-"});
  ASSERT_TRUE(eventually([&] { return is_settled("new1") && is_settled("new2"); }));
  ASSERT_TRUE(are_settled());

  store(R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [argoproj.io], apiVersions: ["*"], operations: [CREATE], resources: [applications]}]
  validations: [{expression: "request.namespace != '$NS'"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NS}
spec: {policyName: $NS, validationActions: [Deny]})");
  const auto probe = [&] { hub.kubectl({"create", "--dry-run=server", "-f", "-"}, fill(app("probe", "none"))); };
  ASSERT_TRUE(eventually([&] { return contains(failure_of(probe), "denied"); }));
  store(app_set("late", "{list: {elements: [{name: cluster01}, {name: cluster02}]}}", "late"));
  commit({{"old/all.yaml", config_map("stays")}, {"late/all.yaml", config_map("to-set")}});
  ASSERT_TRUE(are_held("ApplicationSet $NS/late has delivered that"));
  hub.kubectl({"delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", ns});
  ASSERT_TRUE(eventually([&] { return is_settled("late-cluster01") && is_settled("late-cluster02"); }));
  ASSERT_TRUE(are_settled());
  expect_only_gone_deleted();
}

TEST_F(ReplicasMoving, AnObjectWaitsForAParentThatIsMistypedAndThenSyncedByHand) {
  commit({{"root/old.yaml", on_both("old")},
          {"old/all.yaml", config_map("stays") + config_map("moves") + config_map("gone")}});
  store(app("root", "root", "in-cluster"));
  ASSERT_TRUE(eventually([&] { return is_settled("root") && is_settled("old1") && is_settled("old2"); }));

  commit({{"root/new.yaml", on_both("new") + "mistyped: [\n"},
          {"old/all.yaml", config_map("stays")},
          {"new/all.yaml", config_map("moves")}});
  ASSERT_TRUE(are_held("stays until Application $NS/root is mended"));

  store(app("root", "root", "in-cluster", ""));
  commit({{"root/new.yaml", on_both("new")}});
  refresh("root");
  ASSERT_TRUE(are_held("Application $NS/root has delivered that"));

  hub.kubectl({"patch", "-n", ns, "application", "root", "--type=merge", "-p", R"({"operation": {"sync": {}}})"});
  ASSERT_TRUE(eventually([&] { return is_settled("new1") && is_settled("new2"); }));
  ASSERT_TRUE(are_settled());
  expect_only_gone_deleted();

  // A child that is deleted by hand is not a new one, and holds nothing.
  for (const char* name : {"new1", "old1"}) {
    hub.kubectl({"delete", "-n", ns, "application", name, "--wait=false"});
    ASSERT_TRUE(eventually([&] { return application(name).is_null(); }));
    refresh("root");
  }
}

TEST_F(ReplicasMoving, AnObjectWaitsForASetThatCannotGenerate) {
  const auto on_both_clusters = [](std::string_view name) {
    return fmt::format(
        "- {{name: {0}1, folder: {0}, cluster: cluster01}}\n- {{name: {0}2, folder: {0}, cluster: cluster02}}\n", name);
  };
  commit({{"apps/old.yaml", on_both_clusters("old")},
          {"old/all.yaml", config_map("stays") + config_map("moves") + config_map("gone")}});
  store(app_set("set", R"({git: {repoURL: "$REPO", revision: main, files: [{path: "apps/*.yaml"}]}})", "{{folder}}",
                "{{cluster}}"));
  losers = {"set-old1", "set-old2"};
  ASSERT_TRUE(eventually([&] { return is_settled("set-old1") && is_settled("set-old2"); }));

  commit({{"apps/new.yaml", on_both_clusters("new") + "- [\n"},
          {"old/all.yaml", config_map("stays")},
          {"new/all.yaml", config_map("moves")}});
  ASSERT_TRUE(are_held("stays until ApplicationSet $NS/set is mended"));

  commit({{"apps/new.yaml", on_both_clusters("new")}});
  refresh("set-old2");
  ASSERT_TRUE(eventually([&] { return is_settled("set-new1") && is_settled("set-new2"); }));
  ASSERT_TRUE(are_settled());
  expect_only_gone_deleted();
}

}  // namespace
}  // namespace drover::test
