#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "object/secret.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The outsider may do everything in the project shop. All that the rows name is billing's, or the fleet's.
enum User : uint8_t { Anonymous, Reader, Outsider, Admin };
constexpr std::array user_names{"anonymous", "reader", "outsider", "admin"};

/// The status for each user.
struct Expected {
  std::array<int, 4> statuses;
  bool lists = false;  ///< it shows the reader what it hides from the outsider
};
constexpr Expected open{{200, 200, 200, 200}};
constexpr Expected personal{{401, 200, 200, 200}};
constexpr Expected listed{{401, 200, 200, 200}, true};
constexpr Expected reads{{401, 200, 403, 200}};
constexpr Expected writes{{401, 403, 403, 200}};

// Where those who are let through find nothing to act on.
constexpr Expected everybody(int status) {
  return {{status, status, status, status}};
}
constexpr Expected reads_with(int status) {
  return {{401, status, 403, status}};
}
constexpr Expected writes_with(int status) {
  return {{401, 403, 403, status}};
}

struct Row {
  std::string_view request;  ///< as the OpenAPI description has it, with {variable=value} and a query
  Expected expected;
  std::string_view body;  ///< YAML
};

// In the order in which the admin's changes can succeed.
constexpr Row rows[] = {
    {"GET /healthz", open},
    {"GET /readyz", open},
    {"GET /metrics", reads},
    {"GET /api/openapi.json", open},
    {"GET /api/version", open},
    {"GET /api/v1/settings", open},
    {"POST /api/webhook", everybody(400), "{}"},
    {"GET /auth/login", everybody(400)},
    {"GET /auth/callback", everybody(400)},
    {"POST /api/v1/session", everybody(401), "{username: admin, password: a guess}"},
    {"GET /api/v1/session/userinfo", open},

    {"GET /api/v1/account", personal},
    {"GET /api/v1/account/{name=robot}", reads},
    {"GET /api/v1/account/can-i/{resource=logs}/{action=get}/{subresource=a/b}", personal},
    {"GET /api/drover/v1/rights?permissions=logs,get,a/b", personal},
    {"POST /api/v1/account/{name=robot}/token", writes, "{id: a}"},
    {"DELETE /api/v1/account/{name=robot}/token/{id=a}", writes},
    {"PUT /api/v1/account/password", writes, "{name: robot, currentPassword: $PASSWORD, newPassword: long enough}"},

    {"GET /api/v1/applications", listed},
    {"GET /api/v1/stream/applications", listed},
    {"GET /api/v1/applications/{name=ledger}", reads},
    {"GET /api/v1/applications/{name=ledger}/events", reads},
    {"GET /api/v1/applications/{name=ledger}/logs", reads},
    {"GET /api/v1/applications/{name=ledger}/pods/{podName=a}/logs", reads},
    {"GET /api/v1/applications/{name=ledger}/manifests", reads},
    {"GET /api/v1/applications/{name=ledger}/syncwindows", reads},
    {"GET /api/v1/applications/{name=ledger}/revisions/{revision=HEAD}/metadata", reads},
    {"GET /api/v1/applications/{name=ledger}/revisions/{revision=HEAD}/chartdetails", reads_with(400)},
    {"GET /api/v1/applications/{appName=ledger}/server-side-diff", reads},
    {"GET /api/v1/applications/{applicationName=ledger}/managed-resources", reads},
    {"GET /api/v1/applications/{applicationName=ledger}/resource-tree", reads},
    {"GET /api/v1/stream/applications/{applicationName=ledger}/resource-tree", reads},
    {"GET /api/v1/applications/{name=ledger}/resource?$OBJECT", reads},
    {"POST /api/v1/applications/{name=ledger}/resource?$OBJECT&patchType=application/merge-patch%2Bjson", writes,
     "'{}'"},
    {"DELETE /api/v1/applications/{name=ledger}/resource?$OBJECT", writes},
    {"POST /api/v1/applications", writes, "{metadata: {name: extra}, spec: $SPEC}"},
    {"PUT /api/v1/applications/{application.metadata.name=ledger}", writes, "{spec: $SPEC}"},
    {"PUT /api/v1/applications/{name=ledger}/spec", writes, "$SPEC"},
    {"PATCH /api/v1/applications/{name=ledger}", writes, "{patchType: merge, patch: '{}'}"},
    {"DELETE /api/v1/applications/{name=ledger}/operation", writes_with(400)},
    {"POST /api/v1/applications/{name=ledger}/rollback", writes_with(400), "{id: 99}"},
    {"POST /api/v1/applications/{name=ledger}/sync", writes, "{}"},

    {"GET /api/v1/applicationsets", listed},
    {"GET /api/v1/stream/applicationsets", listed},
    {"GET /api/v1/applicationsets/{name=ledgers}", reads},
    {"GET /api/v1/applicationsets/{name=ledgers}/events", reads},
    {"GET /api/v1/applicationsets/{name=ledgers}/resource-tree", reads},
    {"POST /api/v1/applicationsets", writes, "$SET"},
    {"DELETE /api/v1/applicationsets/{name=extra}", writes},
    {"POST /api/v1/applicationsets/generate", writes, "{applicationSet: $SET}"},

    {"GET /api/v1/projects", listed},
    {"GET /api/v1/projects/{name=billing}", reads},
    {"GET /api/v1/projects/{name=billing}/detailed", reads},
    {"GET /api/v1/projects/{name=billing}/events", reads},
    {"GET /api/v1/projects/{name=billing}/syncwindows", reads},
    {"POST /api/v1/projects/{project=billing}/roles/{role=deploy}/token", writes, "{id: a}"},
    {"DELETE /api/v1/projects/{project=billing}/roles/{role=deploy}/token/{iat=0}?id=a", writes},
    {"POST /api/v1/projects", writes, "{project: {metadata: {name: extra}, spec: {description: a}}}"},
    {"PUT /api/v1/projects/{project.metadata.name=extra}", writes, "{project: {spec: {description: b}}}"},
    {"DELETE /api/v1/projects/{name=extra}", writes},

    {"GET /api/v1/repositories", listed},
    {"GET /api/v1/repositories/{repo=$URL}", reads},
    {"GET /api/v1/repositories/{repo=$URL}/refs", reads},
    {"GET /api/v1/repositories/{repo=$URL}/oci-tags", reads},
    {"GET /api/v1/repositories/{repo=$URL}/helmcharts", reads_with(400)},
    {"GET /api/v1/repositories/{repo=$URL}/apps?appProject=billing", writes},
    {"POST /api/v1/repositories/{source.repoURL=$URL}/appdetails", writes, "{appProject: billing, source: {path: .}}"},
    {"POST /api/v1/repositories/{repo=$URL}/validate", writes},
    {"PUT /api/v1/repositories/{repo.repo=$URL}", writes, "{name: ledger, username: a}"},
    {"DELETE /api/v1/repositories/{repo=$URL}", writes},
    {"POST /api/v1/repositories", writes, "{repo: '$REPO'}"},
    {"GET /api/v1/repocreds", listed},
    {"PUT /api/v1/repocreds/{creds.url=https:%2F%2Fledger.invalid}", writes, "{username: a}"},
    {"DELETE /api/v1/repocreds/{url=https:%2F%2Fledger.invalid}", writes},
    {"POST /api/v1/repocreds", writes, "{url: 'https://ledger.invalid', username: a, password: b}"},

    {"GET /api/drover/v1/fleet", listed},
    {"GET /api/drover/v1/stream/fleet", listed},
    {"GET /api/drover/v1/diagnostics", listed},
    {"GET /api/drover/v1/applications/{name=ledger}/diagnostics", reads},
    {"GET /api/drover/v1/applications/{name=ledger}/plan", reads},
    {"POST /api/drover/v1/applications/{name=ledger}/diff", reads, "{revision: HEAD}"},
    {"GET /api/drover/v1/applications/{name=ledger}/origin?kind=Secret&resourceName=key&field=stringData.a", reads},
    {"GET /api/drover/v1/applications/{name=ledger}/hold", reads},
    {"PUT /api/drover/v1/applications/{name=ledger}/hold", writes, "{reason: a}"},
    {"DELETE /api/drover/v1/applications/{name=ledger}/hold", writes},
    {"GET /api/drover/v1/drafts/choices", listed},
    {"POST /api/drover/v1/drafts/placement", reads, "{placement: {metadata: {name: a}, spec: {}}}"},
    {"POST /api/drover/v1/drafts/plan", writes, "{applicationSet: $SET}"},
    {"POST /api/drover/v1/drafts", writes, "{applicationSet: $SET}"},
    {"GET /api/drover/v1/placements", reads},
    {"GET /api/drover/v1/placements/{namespace=$NS}/{name=ledgers}", reads},
    {"GET /api/drover/v1/placements/{namespace=$NS}/{name=ledgers}/clusters", reads},
    {"POST /api/drover/v1/placements/{namespace=$NS}/{name=ledgers}/what-if", reads, "{}"},
    {"GET /api/drover/v1/rollouts", listed},
    {"GET /api/drover/v1/rollouts/{name=ledgers}", reads},
    {"POST /api/drover/v1/rollouts/{name=ledgers}/pause", writes},
    {"POST /api/drover/v1/rollouts/{name=ledgers}/resume", writes},
    {"POST /api/drover/v1/rollouts/{name=ledgers}/abort", writes},
    {"GET /api/drover/v1/approvals", personal},
    {"GET /api/drover/v1/approvals/{kind=Application}/{namespace=$NS}/{name=ledger}", reads_with(404)},
    {"POST /api/drover/v1/approvals/{kind=Application}/{namespace=$NS}/{name=ledger}", writes_with(409), "{token: a}"},
    {"GET /api/drover/v1/sites", reads},
    {"GET /api/drover/v1/sites/{namespace=$NS}/{name=a}", reads_with(404)},
    {"GET /api/drover/v1/clustersets", listed},
    {"GET /api/drover/v1/clusters", listed},
    {"GET /api/drover/v1/clusters/{name=cluster02}", reads},
    {"GET /api/drover/v1/clusters/{name=cluster02}/applications", reads},
    {"POST /api/drover/v1/clusters/{name=cluster02}/labels/preview", writes, "{labels: {a: b}}"},
    {"PATCH /api/drover/v1/clusters/{name=cluster02}/labels", writes, "{labels: {a: b}}"},

    {"DELETE /api/v1/applications/{name=ledger}", writes},
    {"GET /api/v1/clusters", listed},
    {"GET /api/v1/clusters/{id.value=cluster02}?id.type=name", reads},
    {"PUT /api/v1/clusters/{id.value=cluster02}?id.type=name&updatedFields=annotations", writes,
     "{annotations: {a: b}}"},
    {"DELETE /api/v1/clusters/{id.value=cluster03}?id.type=name", writes},
    {"POST /api/v1/clusters", writes, "{name: in-cluster, server: 'https://kubernetes.default.svc'}"},

    {"DELETE /api/v1/session", open},
    {"POST /auth/logout", open},
    {"GET /auth/logout", everybody(303)},
};

/// The outsider names their own project, to get at what is another's.
constexpr std::pair<std::string_view, std::string_view> pretences[] = {
    {"GET /api/v1/applications/ledger?projects=shop", ""},
    {"DELETE /api/v1/applications/ledger?project=shop", ""},
    {"POST /api/v1/applications/ledger/sync", "{project: shop}"},
    {"POST /api/v1/applications?upsert=true", "{metadata: {name: ledger}, spec: $OWN}"},
    {"PUT /api/v1/applications/ledger", "{spec: $OWN}"},
    {"POST /api/v1/applicationsets?upsert=true",
     "{metadata: {name: ledgers}, spec: {generators: [{list: {elements: []}}], template: {metadata: {name: a}, spec: "
     "$OWN}}}"},
    {"PUT /api/v1/projects/billing", "{name: shop, project: {metadata: {name: shop}, spec: {description: a}}}"},
    {"POST /api/v1/projects/billing/roles/deploy/token", "{project: shop, role: all}"},
    {"POST /api/v1/account/robot/token", "{name: outsider}"},
    {"GET /api/v1/repositories/$URL/refs?appProject=shop", ""},
    {"DELETE /api/v1/repositories/$URL?appProject=shop", ""},
    {"PUT /api/v1/clusters/cluster02?id.type=name&updatedFields=project", "{project: shop}"},
};

constexpr std::string_view secret_value = "never-shown";

constexpr std::string_view hub_objects = R"(
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: argocd-cm}
  data: {accounts.reader: login, accounts.outsider: login, accounts.robot: apiKey}
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: argocd-rbac-cm}
  data: {policy.csv: 'g, reader, role:readonly'}
- apiVersion: v1
  kind: Secret
  metadata: {name: repository, labels: {argocd.argoproj.io/secret-type: repository}}
  stringData: {name: ledger, url: '$REPO', username: a, password: never-shown}
- apiVersion: v1
  kind: Secret
  metadata: {name: template, labels: {argocd.argoproj.io/secret-type: repo-creds}}
  stringData: {url: 'https://ledger.invalid', username: a, password: never-shown}
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: shop}
  spec: {roles: [{name: all, groups: [outsider], policies: ['p, proj:shop:all, *, *, *, allow']}]}
- apiVersion: argoproj.io/v1alpha1
  kind: AppProject
  metadata: {name: billing}
  spec:
    sourceRepos: ['*']
    destinations: [{name: '*', namespace: '*'}]
    roles: [{name: deploy}]
- apiVersion: argoproj.io/v1alpha1
  kind: Application
  metadata: {name: ledger}
  spec:
    project: billing
    source: {repoURL: '$REPO', path: .}
    destination: {name: in-cluster, namespace: $NS}
    syncPolicy: {automated: {}}
- apiVersion: argoproj.io/v1alpha1
  kind: ApplicationSet
  metadata: {name: ledgers}
  spec:
    generators: [{list: {elements: [{}]}}]
    strategy: {type: RollingSync, rollingSync: {steps: [{}]}}
    template:
      metadata: {name: ledger-broken}
      spec: {project: billing, source: {repoURL: '$REPO', path: missing}, destination: {name: cluster02, namespace: $NS}}
- apiVersion: cluster.open-cluster-management.io/v1beta2
  kind: ManagedClusterSet
  metadata: {name: ledgers}
- apiVersion: cluster.open-cluster-management.io/v1beta1
  kind: Placement
  metadata: {name: ledgers}
  spec: {}
)";

std::string route_of(const Row& row) {
  std::string route(row.request.substr(0, row.request.find('?')));
  RE2::GlobalReplace(&route, "=[^}]*", "");
  return route;
}

/// Of a stream, only the start.
ApiReply send(const ApiUser& user, net::Request request) {
  if (!contains(request.url, "/stream/")) return user.send(std::move(request));
  // This form has a heartbeat, so even a stream with nothing to say starts.
  request.headers.emplace_back("Accept", "text/event-stream");
  struct Started {};
  std::string text;
  request.on_data = [&](std::string_view data) {
    text += data;
    if (text.ends_with("\n\n")) throw Started();
  };
  try {
    return user.send(std::move(request));
  } catch (const Started&) {
    return {.status = 200, .text = text};
  }
}

class Routes : public ApiTest {
 protected:
  void SetUp() override {
    commit({{"secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: never-shown}}"}});
    serve({"--repo", fill("$REPO=") + repository.path().string()});
    password = admin_password();
    hub.kubectl({"apply", "-n", ns, "-f", "-"}, fill(hub_objects));
    const Value hash = hub.get("Secret", ns, "argocd-secret")["data"]["admin.password"];
    const Value hashes = Value::map({{"accounts.outsider.password", hash}, {"accounts.reader.password", hash}});
    hub.kubectl({"patch", "secret", "-n", ns, "argocd-secret", "-p", to_json(Value::map({{"data", hashes}}))});
    ASSERT_TRUE(eventually(
        [&] { return is_settled("ledger") && !application("ledger-broken")["status"]["conditions"].empty(); }));

    const Value own = hub.get("Secret", ns, "argocd-secret");
    secrets_ = {std::string(secret_value), to_base64(secret_value), password, secret_field(own, "admin.password"),
                secret_field(own, "server.secretkey")};
    for (const Value& secret : net::run(hub.client.list(kube::secrets(), {.ns = ns}))) {
      if (!secret["data"].contains("config")) continue;
      secrets_.push_back(parse_json(secret_field(secret, "config"))["bearerToken"].string());
    }
  }

  void TearDown() override {
    ApiTest::TearDown();
    hub.kubectl({"delete", "managedclusterset", "ledgers", "--ignore-not-found"});
  }

  std::string expand(std::string_view text) const {
    const std::pair<std::string_view, std::string> words[] = {
        {"$SET",
         "{metadata: {name: extra}, spec: {generators: [{list: {elements: []}}], "
         "template: {metadata: {name: a}, spec: $SPEC}}}"},
        {"$SPEC",
         "{project: billing, source: {repoURL: '$REPO', path: .}, destination: {name: in-cluster, namespace: $NS}}"},
        {"$OWN", "{project: shop, source: {repoURL: '$REPO', path: .}, destination: {name: in-cluster}}"},
        {"$OBJECT", "kind=Secret&version=v1&namespace=$NS&resourceName=key"},
        {"$PASSWORD", "'" + password + "'"},
        {"$URL", net::url_escape(fill("$REPO"))}};
    std::string expanded(text);
    for (const auto& [word, meaning] : words) expanded = replace_all(expanded, word, meaning);
    return fill(expanded);
  }

  net::Request prepare(const ApiUser& user, std::string_view request, std::string_view body) const {
    return user.prepare(expand(request), body.empty() ? Value() : yaml(expand(body)));
  }

  void try_row(const Row& row, User who, const ApiUser& user) const {
    std::string request = expand(row.request);
    RE2::GlobalReplace(&request, R"(\{[^=]*=([^}]*)\})", R"(\1)");
    SCOPED_TRACE(fmt::format("{} as {}", request, user_names.at(who)));
    const ApiReply reply = send(user, prepare(user, request, row.body));
    EXPECT_TRUE(answers(reply, row.expected.statuses.at(who)));
    if (reply.status == 403)
      EXPECT_THAT(reply.text, testing::ContainsRegex(fmt::format("{}.*, allow", user_names.at(who))));
    for (const std::string& secret : secrets_) EXPECT_THAT(reply.text, Not(HasSubstr(secret)));

    const std::string asked = request + expand(row.body);
    const auto is_told = [&](const char* name) { return contains(reply.text, name) && !contains(asked, name); };
    const bool tells = std::ranges::any_of(std::array{"ledger", "billing", "cluster02"}, is_told);
    if (who == Anonymous || who == Outsider) EXPECT_FALSE(tells) << reply.text;
    if (who == Reader && row.expected.lists) EXPECT_TRUE(tells) << reply.text;
  }

  /// All that a call could change, without what the controller writes.
  Value declared() const {
    const Value all =
        parse_json(hub.kubectl({"get", "-n", ns, "-o", "json",
                                "applications,applicationsets,appprojects,placements,managedclusters,secrets"}));
    Value objects;
    for (Value object : all["items"].items()) {
      if (name_of(object) == "drover-revoked-tokens") continue;
      object.erase("status");
      for (const char* key : {"generation", "resourceVersion"}) object.edit("metadata").erase(key);
      objects.push_back(std::move(object));
    }
    return objects;
  }

  std::string password;

 private:
  std::vector<std::string> secrets_;
};

TEST_F(Routes, AnswerEachUserAsThePolicySays) {
  const ApiUser anybody = anonymous();
  const Value description = anybody.call("GET /api/openapi.json").json;
  std::set<std::string> without_row;
  for (const auto& [path, methods] : description["paths"].entries()) {
    for (const auto& [method, operation] : methods.entries()) {
      without_row.insert(to_lower(fmt::format("{} {}", method.text(), path.text())));
      if (!operation.contains("x-grpc-method") || operation.contains("security")) continue;
      net::Request request = anybody.prepare("POST /" + operation["x-grpc-method"].string());
      request.headers = {{"Content-Type", "application/grpc-web+proto"}};
      request.body = std::string(5, '\0');
      EXPECT_EQ(anybody.send(request).headers["grpc-status"], "16") << request.url;
    }
  }
  for (const Row& row : rows) EXPECT_EQ(without_row.erase(to_lower(route_of(row))), 1) << row.request;
  EXPECT_THAT(without_row, IsEmpty());

  const Value before = declared();
  const ApiUser outsider = log_in("outsider", password);
  EXPECT_TRUE(answers(outsider.call("GET /api/v1/projects/shop"), 200));
  for (const auto& [request, body] : pretences) {
    EXPECT_THAT(outsider.send(prepare(outsider, request, body)).status, testing::AnyOf(403, 404)) << request;
  }
  for (const User who : {Anonymous, Reader, Outsider, Admin}) {
    const ApiUser user = who == Anonymous ? anybody : log_in(user_names.at(who), password);
    if (who == Admin) EXPECT_EQ(declared(), before);
    for (const Row& row : rows) try_row(row, who, user);
  }
}

TEST_F(Routes, AStreamFollowsThePolicyAndEndsWithItsLogin) {
  const ApiUser reader = log_in("reader", password);
  const auto events = reader.follow("/api/v1/stream/applications");
  const auto has = [&](std::string_view text) { return contains(to_json(Value::list(*events)), text); };
  ASSERT_TRUE(eventually([&] { return has("ledger-broken"); }));
  hub.kubectl({"patch", "configmap", "-n", ns, "argocd-rbac-cm", "-p",
               R"({"data": {"policy.more.csv": "p, reader, applications, get, billing/ledger, deny"}})"});
  ASSERT_TRUE(eventually([&] { return reader.call("GET /api/v1/applications/ledger").status != 200; }));
  hub.kubectl({"label", "application", "-n", ns, "ledger", "mark=withheld"});
  hub.apply(fill(app("later", ".", "in-cluster", "")));
  ASSERT_TRUE(eventually([&] { return has(R"("name":"later")"); }));
  EXPECT_FALSE(has("withheld"));
  EXPECT_TRUE(answers(reader.call("DELETE /api/v1/session"), 200));
  hub.kubectl({"label", "application", "-n", ns, "later", "mark=withheld"});
  EXPECT_TRUE(eventually([&] { return has("revoked"); }));
  EXPECT_FALSE(has("withheld"));
}

}  // namespace
}  // namespace drover::test
