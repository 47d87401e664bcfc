#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "kube/kubeconfig.hpp"
#include "kube/watch.hpp"
#include "net/certificate.hpp"
#include "sync/absence.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

net::Task<> add_page_size(kube::Client& client, int limit, size_t& total) {
  const Value page =
      co_await client.get("/apis/rbac.authorization.k8s.io/v1/clusterroles?limit=" + std::to_string(limit));
  total += page["items"].size();
}

net::Task<> add_if_present(sync::AbsenceCheck& check, ObjectId id, std::vector<std::string>& present) {
  if ((co_await check.find(kube::config_maps(), id, true)).is_map()) present.push_back(id.name);
}

class Client : public FleetTest {
 protected:
  Client() {
    small.apply(fill(own_namespace()));
    for (const char* name : {"server.crt", "admin.crt", "admin.key"}) {
      hub_files.write({{name, read_file(shared_sandbox().kubeconfig().parent_path() / "run" / name)}});
    }
  }

  const kube::Connection& admin() const { return small.client.connection(); }

  /// From two files, of which the first overrides the second's context.
  kube::Connection connect(const std::string& user, const std::string& cluster = "certificate-authority: server.crt") {
    hub_files.write(
        {{"first",
          "\xEF\xBB\xBF"
          "current-context: c\r\ncontexts: [{name: c, context: {cluster: k, user: u}}]\r\n"},
         {"second",
          fmt::format("current-context: d\ncontexts: [{{name: c, context: {{cluster: none}}}}]\n"
                      "clusters: [{{name: k, cluster: {{server: '{}', {}}}}}]\nusers: [{{name: u, user: {{{}}}}}]",
                      admin().server, cluster, user)}});
    return kube::Kubeconfig({hub_files.path() / "first", hub_files.path() / "second"}).connection("");
  }

  static std::string identity_of(kube::Client& client) {
    const Value review = yaml("{apiVersion: authentication.k8s.io/v1, kind: SelfSubjectReview}");
    return net::run(client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews",
                                  review))["status"]["userInfo"]["username"]
        .string();
  }
  static std::string identity_of(kube::Connection connection) {
    kube::Client client(std::move(connection));
    return identity_of(client);
  }

  net::Task<Value> create(const std::string& name) {
    return small.client.create(kube::config_maps().path(ns), Value::map({{"metadata", Value::map({{"name", name}})}}));
  }
};

TEST_F(Client, ReadsKubeconfigsAsKubectlDoes) {
  const std::string token = "token: '" + admin().token + "'";
  hub_files.write({{"token", admin().token + "\n"}});
  EXPECT_EQ(identity_of(connect(token)), "admin");
  EXPECT_EQ(identity_of(connect("tokenFile: token")), "admin");
  EXPECT_EQ(identity_of(connect("client-certificate: admin.crt, client-key: admin.key")), "admin");
  EXPECT_EQ(identity_of(connect(token + ", as: someone, as-groups: [a]")), "someone");
  EXPECT_EQ(identity_of(connect(token, "insecure-skip-tls-verify: true")), "admin");
  EXPECT_EQ(identity_of(connect(token, "certificate-authority: server.crt, tls-server-name: localhost")), "admin");
}

TEST_F(Client, RefusesAServerThatItCannotVerify) {
  hub_files.write({{"other.crt", net::make_certificate("other", "other").certificate}});
  for (const char* cluster : {"certificate-authority: other.crt", "disable-compression: true",
                              "certificate-authority: server.crt, tls-server-name: other.example.test"}) {
    EXPECT_THAT(failure_of([&] { identity_of(connect("token: x", cluster)); }), HasSubstr("certificate")) << cluster;
  }
  EXPECT_THAT(failure_of([&] { identity_of(connect("token: wrong")); }), HasSubstr("does not accept the credentials"));
}

TEST_F(Client, RunsAnExecPluginOnceAndAgainWhenItsTokenIsRefused) {
  // Its first token is stale.
  hub_files.write({{"plugin", R"(#!/bin/sh
[ -e "$RUNS" ] && token=$1 || token=stale
echo "$KUBERNETES_EXEC_INFO" >> "$RUNS"
echo "{\"status\": {\"token\": \"$token\"}}")"}});
  fs::permissions(hub_files.path() / "plugin", fs::perms::owner_all);
  const fs::path runs = hub_files.path() / "runs";
  kube::Client client(connect(fmt::format(
      "exec: {{apiVersion: client.authentication.k8s.io/v1, command: ./plugin, args: ['{}'], provideClusterInfo: true, "
      "env: [{{name: RUNS, value: '{}'}}]}}",
      admin().token, runs.string())));
  const std::vector<int> requests(20);
  net::run(net::for_each(requests, [&](int) { return net::discard(client.get("/api")); }));
  const std::string log = read_file(runs);
  EXPECT_EQ(std::ranges::count(log, '\n'), 2);
  EXPECT_EQ(parse_json(split(log, '\n')[0])["spec"]["cluster"]["server"], admin().server);

  EXPECT_THAT(failure_of([&] { identity_of(connect("exec: {command: 'false'}")); }),
              HasSubstr("the credential plugin false failed"));
}

TEST_F(Client, GoesThroughAProxy) {
  const std::string port = std::to_string(10000 + std::hash<std::string>()(ns) % 2000);
  hub_files.write({{"proxy.conf", "Listen 127.0.0.1\nLogLevel Connect\nPort " + port + "\n"}});
  const Process proxy({{"tinyproxy", "-d", "-c", hub_files.path() / "proxy.conf"}}, hub_files.path() / "proxy.log");
  const kube::Connection connection =
      connect("token: '" + admin().token + "'",
              "certificate-authority: server.crt, proxy-url: 'http://127.0.0.1:" + port + "'");
  EXPECT_TRUE(eventually([&] { return failure_of([&] { identity_of(connection); }).empty(); }));
  EXPECT_TRUE(eventually(
      [&] { return contains(read_file(hub_files.path() / "proxy.log"), "CONNECT " + admin().server.substr(8)); }));
}

TEST_F(Client, UsesAPodsOwnCredentials) {
  small.kubectl({"create", "-n", ns, "serviceaccount", "robot"});
  hub_files.write(
      {{"token", small.kubectl({"create", "-n", ns, "token", "robot"})}, {"ca.crt", admin().transport.authority}});
  const std::string port = admin().server.substr(admin().server.rfind(':') + 1);
  const auto connection = kube::in_cluster_connection(hub_files.path(), "127.0.0.1", port);
  ASSERT_TRUE(connection);
  EXPECT_EQ(identity_of(*connection), fill("system:serviceaccount:$NS:robot"));
}

TEST_F(Client, KeepsManyRequestsInFlightAndPagesThroughLists) {
  std::vector<int> numbers(300);
  std::iota(numbers.begin(), numbers.end(), 0);
  net::run(net::for_each(numbers, [&](int number) { return net::discard(create("map-" + std::to_string(number))); }));
  const size_t before = small.requests().size();
  const std::vector<Value> listed = net::run(small.client.list(kube::config_maps(), {.ns = ns, .page_size = 70}));
  EXPECT_EQ(std::ranges::count_if(listed, [](const Value& one) { return name_of(one).starts_with("map-"); }), 300);
  EXPECT_EQ(kind_of(listed.back()), "ConfigMap");
  EXPECT_TRUE(eventually([&] { return small.requests().size() >= before + 5; }));
}

TEST_F(Client, OneSurveyAnswersForManyAbsentObjectsAndMissesNoneThatExists) {
  net::run(create("map-7"));
  net::run(create("map-150"));
  const size_t before = small.requests().size();
  sync::AbsenceCheck check(small.client);
  std::vector<std::string> present;
  const auto ask = [&](int number) {
    return add_if_present(check, {kube::config_maps().type, ns, "map-" + std::to_string(number)}, present);
  };
  std::vector<int> numbers(200);
  std::iota(numbers.begin(), numbers.end(), 0);
  net::run(net::for_each(numbers, ask));
  // What was asked for once may have been made since.
  net::run(create("map-199"));
  net::run(ask(199));
  EXPECT_THAT(present, testing::UnorderedElementsAre("map-7", "map-150", "map-199"));
  EXPECT_LT(small.requests().size(), before + 20);
}

// Left to itself, libcurl 7.88 now and then fails to finish one of these.
TEST_F(Client, LargeAnswersOnOneConnectionNeverStall) {
  for (int round = 0; round < 400; ++round) {
    kube::Client client(admin());
    const std::vector<int> limits{17, 30 + round % 35, 64, 1 + round % 7};
    size_t items = 0;
    const auto count = [&](int limit) { return add_page_size(client, limit, items); };
    net::run(net::for_each(limits, count));
    ASSERT_EQ(items, std::accumulate(limits.begin(), limits.end(), 0));
  }
}

TEST_F(Client, WaitsOutRetryAfter) {
  small.apply(fill(R"(
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: $NS}
spec: {type: Limited, limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: $NS}
spec:
  priorityLevelConfiguration: {name: $NS}
  matchingPrecedence: 100
  rules: [{subjects: [{kind: User, user: {name: $NS}}], nonResourceRules: [{verbs: ["*"], nonResourceURLs: ["*"]}]}]
)"));
  kube::Client throttled(connect(fill("token: '" + admin().token + "', as: $NS")));
  const std::vector<int> requests(3);
  const size_t before = small.requests().size();
  // A round that threw would end the test.
  EXPECT_TRUE(eventually([&] {
    net::run(net::for_each(requests, [&](int) { return net::discard(throttled.get("/openapi/v3/api/v1")); }));
    const std::vector<Value> events = small.requests();
    return std::ranges::any_of(std::span(events).subspan(before),
                               [](const Value& event) { return event["responseStatus"]["code"] == 429; });
  }));
}

TEST_F(Client, AWatchSurvivesARestartAndAnExpiredVersion) {
  std::set<std::string> seen;
  const kube::Watch::Handlers handlers{.changed = [&](const Value& object) { seen.emplace(name_of(object)); },
                                       .removed = [&](const ObjectId& id) { seen.erase(id.name); }};
  const Value first = net::run(create("first"));
  {
    kube::Watch watch(small.client, kube::config_maps(), {.ns = ns}, handlers);
    net::run(watch.catch_up(net::run(create("doomed"))));
    ASSERT_TRUE(eventually([&] { return seen.contains("doomed"); }));
    {
      const Outage outage(small);
      EXPECT_TRUE(eventually([&] { return watch.failure() != nullptr; }));
    }
    // The loop stands still meanwhile, so the watch misses both changes.
    small.kubectl({"delete", "-n", ns, "configmap", "doomed"});
    small.kubectl({"create", "-n", ns, "configmap", "late"});
    EXPECT_TRUE(eventually([&] { return seen.contains("late") && !seen.contains("doomed") && !watch.failure(); }));
  }

  // The restarted server remembers no history from before it.
  const std::string old_version = first["metadata"]["resourceVersion"].string();
  EXPECT_THAT(failure_of([&] {
                net::run(small.client.watch(kube::config_maps(), {.ns = ns}, old_version, [](const Value&) {}));
              }),
              HasSubstr("too old"));
  seen.clear();
  const kube::Watch resumed(small.client, kube::config_maps(), {.ns = ns}, handlers, old_version);
  EXPECT_TRUE(eventually([&] { return seen.contains("first") && seen.contains("late"); }));
}

}  // namespace
}  // namespace drover::test
