#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/manifests.hpp"
#include "e2e/terminal_user.hpp"
#include "object/secret.hpp"
#include "source/servers.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string url = "https://git.example.test/shop.git";
const std::string applications = "/api/v1/applications";

// Sam, whose password is "pässword-1", works in the project "shop".
constexpr std::string_view team = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: $NS}
stringData: {accounts.sam.password: $2a$10$s/ZMzxEXMaQ3lXEprqbhne4Wgd1hxg7HMMl9dzHrTM8/VCgupW/sq}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: $NS}, data: {accounts.sam: login}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm, namespace: $NS}
data:
  policy.csv: |
    p, sam, applications, *, shop/*, allow
    p, sam, applicationsets, *, shop/*, allow
    p, sam, clusters, *, shop/*, allow
    p, sam, projects, *, shop, allow
    p, sam, repositories, *, shop/*, allow
)";

std::string secret(std::string_view value) {
  return fmt::format(
      "{{apiVersion: v1, kind: Secret, metadata: {{name: key}}, stringData: {{key: {}, same: hunter-3}}}}\n---\n",
      value);
}

std::vector<std::string> names_in(const Value& list) {
  std::vector<std::string> names;
  for (const Value& item : list["items"].items()) names.emplace_back(name_of(item));
  return names;
}

/// Whether a stream has brought this, as in "DELETED till".
bool has_event(const std::vector<Value>& events, std::string_view wanted) {
  return std::ranges::any_of(events, [&](const Value& event) {
    return fmt::format("{} {}", event["type"].text(), name_of(event["application"])) == wanted;
  });
}

/// Serves one container's log to an API server.
class Kubelet : public Server {
 public:
  Kubelet(const std::string& path, const std::string& log) {
    make_certificate("server");
    folder_.write({{"containerLogs/" + path + "?timestamps=true", log}});
    start({"openssl", "s_server", "-WWW", "-accept", address(), "-cert", "server.pem", "-key", "server.key"});
  }

  std::string node_status() const {
    return fmt::format(R"({{"status": {{"addresses": [{{"type": "InternalIP", "address": "127.0.0.1"}}],
                          "daemonEndpoints": {{"kubeletEndpoint": {{"Port": {}}}}}}}}})",
                       port_);
  }
};

class ArgoApi : public ApiTest {
 protected:
  void start() {
    hub.apply(fill(team));
    serve({"--repo", url + "=" + (repository.path() / ".git").string()});
    root.emplace(admin());
    for (const char* name : {"shop", "bank"}) {
      const Value project =
          yaml(fmt::format("project: {{metadata: {{name: {}}}, spec: {{sourceRepos: ['*'], "
                           "destinations: [{{server: '*', namespace: '*'}}]}}}}",
                           name));
      ASSERT_TRUE(answers(root->call("POST /api/v1/projects", project), 200));
    }
    sam.emplace(log_in("sam", "pässword-1"));
  }

  Value declared(std::string_view name, std::string_view project,
                 std::string_view policy = "syncOptions: [CreateNamespace=true]") const {
    Value object = manifests(fill(replace_all(app(name, name, "cluster01", policy), "$REPO", url))).front();
    object.edit("spec").set("project", project);
    return object;
  }

  static ApiReply merge(const ApiUser& user, const std::string& name, std::string changes) {
    return user.call("PATCH " + applications + "/" + name,
                     Value::map({{"patch", to_json(yaml(std::move(changes)))}, {"patchType", "merge"}}));
  }

  std::optional<ApiUser> root;
  std::optional<ApiUser> sam;
};

TEST_F(ArgoApi, ListsAndStreamsShowOnlyWhatTheCallerMaySee) {
  commit({{"till/a.yaml", config_map("till")},
          {"stock/a.yaml", config_map("stock")},
          {"vault/a.yaml", config_map("vault")}});
  start();
  const auto events = sam->follow("/api/v1/stream/applications");
  ASSERT_TRUE(answers(root->call("POST " + applications, declared("vault", "bank")), 200));
  ASSERT_TRUE(answers(sam->call("POST " + applications, declared("till", "shop", automatic)), 200));
  ASSERT_TRUE(answers(sam->call("POST " + applications, declared("stock", "shop")), 200));
  ASSERT_TRUE(answers(merge(*sam, "stock", "metadata: {labels: {tier: back}}"), 200));
  ASSERT_TRUE(eventually([&] { return is_settled("till"); }));

  const auto listed = [&](const ApiUser& user, const std::string& query) {
    return names_in(user.call("GET " + applications + query).json);
  };
  EXPECT_THAT(listed(*sam, ""), ElementsAre("stock", "till"));
  const std::map<std::string, std::vector<std::string>> queries{
      {"limit=2", {"stock", "till"}},
      {"limit=2&continue=till", {"vault"}},
      {"projects=bank&projects=none", {"vault"}},
      {"selector=tier%3Dback", {"stock"}},
      {"name=till", {"till"}},
      {"search=AUL", {"vault"}},
      {"sync=Synced&health=Healthy", {"till"}},
      {"cluster=cluster02", {}},
      {"search=ill&cluster=" + net::url_escape(small.client.connection().server), {"till"}},
      {"search=ill&repo=https://git.example.test/shop", {"till"}},
      {"repo=https://git.example.test/other", {}},
      {"appNamespace=elsewhere", {}}};
  for (const auto& [query, names] : queries) EXPECT_EQ(listed(*root, "?" + query), names) << query;
  const Value page = root->call("GET " + applications + "?limit=2").json;
  EXPECT_EQ(page["metadata"]["continue"], "till");
  EXPECT_TRUE(answers(root->call("GET " + applications + "?selector=a%20b"), 400));

  for (const std::string request : {"GET /X", "GET /X?project=shop", "GET /X?project=bank", "DELETE /X",
                                    "GET /X/manifests", "GET /X/resource-tree", "GET /X/logs", "POST /X/sync"}) {
    const auto about = [&](const std::string& name) {
      const ApiReply reply = sam->call(replace_all(request, "/X", fmt::format("{}/{}", applications, name)));
      return fmt::format("{} {}", reply.status, replace_all(reply.text, name, "X"));
    };
    EXPECT_THAT(about("vault"), AllOf(about("absent"), testing::StartsWith("40"))) << request;
  }
  EXPECT_TRUE(answers(root->call("GET " + applications + "/absent"), 404));
  EXPECT_THAT(sam->call("POST " + applications + "?upsert=true", declared("vault", "shop")).text,
              AllOf(HasSubstr("permission denied"), Not(HasSubstr("bank"))));
  EXPECT_TRUE(answers(merge(*sam, "stock", "spec: {project: bank}"), 403));

  // One that leaves the project leaves the stream, without its new state.
  ASSERT_TRUE(answers(merge(*root, "stock", "spec: {project: bank}"), 200));
  ASSERT_TRUE(answers(sam->call("DELETE " + applications + "/till?cascade=false"), 200));
  ASSERT_TRUE(eventually([&] { return has_event(*events, "DELETED stock") && has_event(*events, "DELETED till"); }));
  EXPECT_TRUE(has_event(*events, "ADDED till"));
  EXPECT_THAT(to_json(Value::list(*events)), AllOf(Not(HasSubstr("vault")), Not(HasSubstr("bank"))));
  EXPECT_TRUE(small.has("ConfigMap", ns, "till"));
  EXPECT_THAT(controller_log(), ContainsRegex("audit: sam .*delete applications shop/till"));

  // A stream that starts from a list misses nothing that came between.
  const auto later =
      root->follow("/api/v1/stream/applications?resourceVersion=" + page["metadata"]["resourceVersion"].string());
  EXPECT_TRUE(eventually([&] { return has_event(*later, "DELETED till") && has_event(*later, "MODIFIED stock"); }));
}

TEST_F(ArgoApi, UsersReachNeitherTheServersFilesNorOthersCredentials) {
  commit({{"till/a.yaml", config_map("till")}});
  start();
  const GitRepository local({{"till/a.yaml", config_map("private")}});
  const std::string path = local.path();
  for (const std::string& address : {path, "file://" + path, " FILE://" + path, "--upload-pack=touch " + path + "/made",
                                     "ext::touch " + path + "/made"}) {
    Value object = declared("till", "shop");
    object.edit("spec").edit("source").set("repoURL", address);
    EXPECT_TRUE(answers(root->call("POST " + applications + "?validate=false", object), 400)) << address;
    EXPECT_TRUE(answers(root->call("POST /api/v1/repositories", Value::map({{"repo", address}})), 400)) << address;
    EXPECT_TRUE(answers(root->call("GET /api/v1/repositories/" + net::url_escape(address) + "/refs"), 400)) << address;
  }
  const auto set_with = [&](const std::string& generator) {
    Value set =
        manifests(fill(replace_all(app_set("till", generator, "till", "cluster01"), "$REPO", "{{url}}"))).front();
    set.edit("spec").edit("template").edit("spec").set("project", "shop");
    return set;
  };
  const Value by_parameter = set_with("{list: {elements: [{name: a, url: '" + path + "'}]}}");
  ASSERT_TRUE(answers(sam->call("POST /api/v1/applicationsets", by_parameter), 200));
  EXPECT_TRUE(eventually(
      [&] { return contains(sam->call("GET /api/v1/applicationsets/till").text, "is a path on the server"); }));
  EXPECT_THAT(sam->call("POST /api/v1/applicationsets?dryRun=true",
                        set_with("{git: {repoURL: '" + path + "', revision: main, directories: [{path: '*'}]}}"))
                  .text,
              HasSubstr("is a path on the server"));
  EXPECT_TRUE(answers(sam->call("POST /api/v1/applicationsets?dryRun=true",
                                set_with("{pullRequest: {gitea: {owner: a, repo: b, api: 'https://" + address() +
                                         "', tokenRef: {secretName: argocd-secret, key: server.secretkey}}}}")),
                      403));
  const Value by_cluster =
      Value::map({{"applicationSet",
                   set_with("{matrix: {generators: [{clusters: {}}, {list: {elements: [{url: '" + url + "'}]}}]}}")}});
  EXPECT_THAT(root->call("POST /api/v1/applicationsets/generate", by_cluster).text, HasSubstr("cluster02"));
  const ApiReply partial = sam->call("POST /api/v1/applicationsets/generate", by_cluster);
  EXPECT_TRUE(answers(partial, 200));
  EXPECT_THAT(partial.text, Not(HasSubstr("cluster02")));
  Value everywhere = by_cluster["applicationSet"];
  for (const char* name : {"till", "new"}) {
    everywhere.edit("metadata").set("name", name);
    EXPECT_THAT(sam->call("POST /api/v1/applicationsets?upsert=true", everywhere).text, HasSubstr("clusters, get, *"));
  }
  Value approved = declared("till", "shop");
  approved.edit("metadata").set("annotations", yaml("drover.io/approved: a"));
  EXPECT_THAT(sam->call("POST " + applications, approved).text, HasSubstr("right to delete"));

  Value till = declared("till", "shop");
  till.edit("spec").edit("source").set("repoURL", "https://me:hunter-1@git.example.test/shop.git");
  till.set("operation", yaml("sync: {manifests: ['{}']}"));
  ASSERT_TRUE(answers(sam->call("POST " + applications, till), 200));
  EXPECT_FALSE(application("till").contains("operation"));
  EXPECT_TRUE(answers(sam->call("GET " + applications +
                                "/till/manifests?revision=" + net::url_escape("--upload-pack=touch " + path + "/made")),
                      400));
  EXPECT_FALSE(std::filesystem::exists(local.path() / "made"));
  Value shown = sam->call("GET " + applications + "/till?refresh=normal").json;
  EXPECT_THAT(to_json(shown) + sam->call("GET " + applications).text, AllOf(HasSubstr(url), Not(HasSubstr("hunter"))));
  shown.edit("spec").set("revisionHistoryLimit", 3);
  ASSERT_TRUE(answers(sam->call("PUT " + applications + "/till", shown), 200));
  EXPECT_EQ(application("till")["spec"]["source"], till["spec"]["source"]);
  ASSERT_TRUE(answers(
      merge(*sam, "till", "spec: {syncPolicy: {managedNamespaceMetadata: {annotations: {a: '" + url + "'}}}}"), 200));
  EXPECT_EQ(application("till")["spec"]["syncPolicy"]["managedNamespaceMetadata"]["annotations"]["a"], url);
  EXPECT_THAT(merge(*sam, "till", "metadata: {annotations: {drover.io/approved: a}}").text,
              HasSubstr("right to delete"));
  Value copies = Value::list({Value::map({{"op", "add"}, {"path", "/spec/a"}, {"value", std::string(500'000, 'a')}})});
  for (const char* refusal : {"is larger than", "at most 200 operations"}) {
    for (int count = 0; count < 150; ++count)
      copies.push_back(yaml(fmt::format("{{op: copy, from: /spec/a, path: /spec/a{}}}", count)));
    EXPECT_THAT(sam->call("PATCH " + applications + "/till", Value::map({{"patch", to_json(copies)}})).text,
                HasSubstr(refusal));
  }

  EXPECT_TRUE(answers(anonymous().call("POST " + applications, till), 401));
  EXPECT_TRUE(answers(sam->call("POST " + applications + "/till/sync", yaml("prune: maybe")), 400));
  EXPECT_TRUE(answers(sam->call("POST /api/v1/repocreds", yaml("url: 'https://me:hunter/1@git.example.test'")), 403));
  EXPECT_THAT(controller_log(),
              AllOf(ContainsRegex("audit: somebody .* application.metadata.name=till: .*log in first"),
                    ContainsRegex("audit: sam .*/till/sync: prune must be"),
                    HasSubstr("creds.url=https://git.example.test "), Not(HasSubstr("hunter"))));

  const std::string server = hub.client.connection().server;
  const std::map<std::string, std::string> clusters{
      {"name: a, server: 'SERVER', config: {execProviderConfig: {command: touch, args: [made]}}",
       "would run a program"},
      {"name: a, server: 'SERVER', config: {awsAuthConfig: {clusterName: a}}", "would run a program"},
      {"name: a, server: 'file:///etc'", "https://"},
      {"name: local-cluster, server: 'SERVER'", "means the hub"},
      {"name: a, server: 'https://kubernetes.default.svc'", "permission denied"},
      {"name: cluster01, server: 'SERVER'", "another cluster has the name"}};
  for (const auto& [fields, refusal] : clusters) {
    EXPECT_THAT(
        sam->call("POST /api/v1/clusters", yaml("{project: shop, " + replace_all(fields, "SERVER", server) + "}")).text,
        HasSubstr(refusal));
  }
  EXPECT_TRUE(sam->call("GET /api/v1/clusters").json["items"].empty());
  const std::string config = secret_field(manifests(read_file(shared_sandbox().cluster_secrets())).front(), "config");
  EXPECT_THAT(root->call("GET /api/v1/clusters").text,
              AllOf(HasSubstr("cluster01"), Not(HasSubstr(parse_json(config)["bearerToken"].string()))));

  const auto change_project = [&](const ApiUser& user, std::string changes) {
    const Value wanted = merge_patch(user.call("GET /api/v1/projects/shop").json, yaml(std::move(changes)));
    return user.call("PUT /api/v1/projects/shop", Value::map({{"project", wanted}}));
  };
  EXPECT_TRUE(answers(change_project(*sam, "metadata: {annotations: {drover.io/child-projects: bank}}"), 403));
  EXPECT_THAT(change_project(
                  *sam, "spec: {roles: [{name: ci, policies: ['p, proj:shop:ci, applications, snyc, shop/*, allow']}]}")
                  .text,
              AllOf(HasSubstr("is invalid"), HasSubstr("snyc")));
  EXPECT_TRUE(answers(change_project(*sam, "spec: {description: tills}"), 200));

  hub.apply(
      "{apiVersion: cluster.open-cluster-management.io/v1, kind: ManagedCluster, metadata: {name: unmet}, spec: "
      "{hubAcceptsClient: true}}");
  EXPECT_TRUE(eventually([&] {
    return testing::Value(root->call("GET /metrics").text, ContainsRegex("connection_status[^ ]*unmet[^ ]* 0"));
  }));
  hub.kubectl({"delete", "managedcluster", "unmet"});

  Value project = sam->call("GET /api/v1/projects/shop").json;
  project.edit("spec").set("clusterResourceWhitelist", yaml("[{group: '*', kind: '*'}]"));
  EXPECT_TRUE(answers(sam->call("PUT /api/v1/projects/shop", Value::map({{"project", project}})), 403));
  project.edit("spec").erase("destinations");
  EXPECT_THAT(root->call("PUT /api/v1/projects/shop", Value::map({{"project", project}})).text,
              HasSubstr("till would become invalid"));
  EXPECT_THAT(root->call("DELETE /api/v1/projects/shop").text, HasSubstr("referenced by 1 application"));
}

TEST_F(ArgoApi, LiveObjectsAreReachedThroughTheirApplicationAlone) {
  const std::string pod =
      "{apiVersion: v1, kind: Pod, metadata: {name: talker}, spec: {nodeName: $NS, containers: [{name: main, image: "
      "a}]}}";
  const std::string first = commit({{"till/a.yaml", deployment("till", 1) + secret("hunter-1") + pod}});
  start();
  ASSERT_TRUE(answers(sam->call("POST " + applications, declared("till", "shop")), 200));
  const std::string till = applications + "/till";
  const auto trees = sam->follow("/api/v1/stream/applications/till/resource-tree");
  ASSERT_TRUE(answers(sam->call("POST " + till + "/sync", Value::map()), 200));
  const auto worker = [&] {
    if (trees->empty()) return std::string();
    for (const Value& node : trees->back()["nodes"].items()) {
      if (node["kind"] == "Pod" && node["parentRefs"].size() == 1 && node["health"]["status"] == "Healthy")
        return node["name"].string();
    }
    return std::string();
  };
  ASSERT_TRUE(eventually([&] { return !worker().empty() && is_synced("till"); }));
  EXPECT_EQ(application("till")["status"]["operationState"]["operation"]["initiatedBy"]["username"], "sam");
  EXPECT_EQ(sam->call("GET " + till + "/revisions/" + first + "/metadata").json["author"].text(),
            repository.git({"log", "-1", "--format=%an <%ae>"}));
  EXPECT_TRUE(answers(sam->call("DELETE " + till + "/operation"), 400));

  const auto resource = [&](const std::string& kind, const std::string& name) {
    return fmt::format("{}/resource?namespace={}&version=v1&kind={}&resourceName={}", till, ns, kind, name);
  };
  small.apply(
      fill("{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: $NS}, stringData: {key: hunter-1}}"));
  commit({{"till/a.yaml", deployment("till", 1) + secret("hunter-2") + pod}});
  sam->call("GET " + till + "?refresh=normal");
  std::string replies;
  for (const std::string& request : {resource("Secret", "key"), till + "/manifests", till + "/managed-resources"}) {
    const ApiReply reply = sam->call("GET " + request);
    EXPECT_THAT(reply.text, HasSubstr("++++++++"));
    replies += reply.text;
  }
  EXPECT_THAT(replies, AllOf(Not(HasSubstr("hunter")), Not(HasSubstr(to_base64("hunter")))));
  const Value compared = sam->call("GET " + till + "/managed-resources?kind=Secret").json["items"].items()[0];
  EXPECT_EQ(parse_json(compared["predictedLiveState"].text())["data"], yaml("{key: '++++++++++++', same: '++++++++'}"));
  EXPECT_TRUE(answers(sam->call("POST " + resource("Secret", "key") + "&patchType=application/json-patch%2Bjson",
                                R"([{"op": "copy", "from": "/data/key", "path": "/metadata/annotations/a"}])"),
                      400));
  EXPECT_THAT(sam->call("GET " + resource("ConfigMap", "kube-root-ca.crt")).text,
              HasSubstr("not found as part of application"));

  small.kubectl({"annotate", "pod", "-n", ns, "talker", "drover.io/sensitive=env.value"});
  EXPECT_THAT(sam->call("POST " + resource("Pod", "talker") + "&patchType=application/merge-patch%2Bjson",
                        R"({"metadata": {"annotations": null}})")
                  .text,
              HasSubstr("cannot change drover.io/sensitive"));

  const std::string uid(uid_of(small.get("Deployment.apps", ns, "till")));
  EXPECT_THAT(sam->call("GET " + till + "/events?resourceName=till&resourceUID=" + uid).text,
              HasSubstr("ScalingReplicaSet"));
  const std::string earlier = worker();
  ASSERT_TRUE(answers(sam->call("DELETE " + resource("Pod", earlier)), 200));
  EXPECT_TRUE(eventually([&] { return !worker().empty() && worker() != earlier; }));

  const Kubelet kubelet(
      ns + "/talker/main",
      "2027-01-02T10:00:00.000000001Z One\n2027-01-02T10:00:01.000000000Z two\n2027-01-02T10:00:02.000000000Z none");
  small.apply(fill("{apiVersion: v1, kind: Node, metadata: {name: $NS}, spec: {unschedulable: true}}"));
  small.kubectl({"patch", "node", ns, "--subresource=status", "-p", kubelet.node_status()});
  const auto lines = [&](const std::string& query) {
    std::string found;
    const ApiReply reply = root->call("GET " + till + "/pods/talker/logs?" + query);
    for (const std::string_view line : split(trim(reply.text), '\n'))
      found += parse_json(line)["result"]["content"].string() + ";";
    return found;
  };
  EXPECT_EQ(lines(""), "One;two;none;;");
  EXPECT_EQ(lines("filter=!ONE"), "two;;");
  EXPECT_EQ(lines("filter=one&matchCase=true"), "none;;");
  EXPECT_EQ(lines("untilTime=2027-01-02T10:00:01Z"), "One;two;;");
  EXPECT_TRUE(answers(sam->call("GET " + till + "/logs"), 403));
  for (Arguments way : {Arguments{"--core"}, {"--server", address(), "--insecure", "--auth-token", root->token}}) {
    way.insert(way.end(), {"app", "logs", "till", "--kind", "Pod", "--name", "talker", "--filter", "one"});
    EXPECT_EQ(drover(way).output, "One\nnone\n") << way.front();
  }
  small.kubectl({"delete", "node", ns});
  const Completed failed = drover({"--core", "app", "logs", "till", "--kind", "Deployment", "--container", "absent"});
  EXPECT_TRUE(exits(failed, 1));
  EXPECT_EQ(failed.output, "");
  EXPECT_THAT(failed.errors, HasSubstr("error: no logs of till-"));
}

TEST_F(ArgoApi, SyncsAreRefusedStartedAndEnded) {
  const std::string stuck =
      "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: stuck}, "
      "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}\n---\n";
  commit({{"till/a.yaml", stuck + config_map("late", "one", "argocd.argoproj.io/sync-wave: '1'")}});
  start();
  ASSERT_TRUE(answers(sam->call("POST " + applications, declared("till", "shop")), 200));
  const std::string till = applications + "/till";
  const auto phase = [&] { return application("till")["status"]["operationState"]["phase"]; };
  ASSERT_TRUE(answers(sam->call("POST " + till + "/sync", Value::map()), 200));
  ASSERT_TRUE(eventually([&] { return phase() == "Running"; }));
  EXPECT_THAT(sam->call("POST " + till + "/sync", Value::map()).text,
              HasSubstr("another operation is already in progress"));
  ASSERT_TRUE(answers(sam->call("DELETE " + till + "/operation"), 200));
  ASSERT_TRUE(eventually([&] { return phase() == "Failed" && !application("till").contains("operation"); }));
  EXPECT_FALSE(small.has("ConfigMap", ns, "late"));
  EXPECT_TRUE(answers(sam->call("POST " + till + "/rollback", yaml("id: 7")), 400));

  const ApiReply local =
      sam->call("POST " + till + "/sync",
                Value::map({{"manifests", Value::list({to_json(manifests(secret("hunter-1")).front())})}}));
  ASSERT_TRUE(eventually([&] { return phase() == "Succeeded"; }));
  EXPECT_EQ(secret_field(small.get("Secret", ns, "key"), "key"), "hunter-1");
  EXPECT_THAT(local.text + sam->call("GET " + applications).text,
              AllOf(HasSubstr("++++++++"), Not(HasSubstr("hunter"))));

  Value project = root->call("GET /api/v1/projects/shop").json;
  project.edit("spec").set("syncWindows",
                           yaml("[{kind: deny, schedule: '* * * * *', duration: 1h, applications: ['*']}]"));
  const Value change = Value::map({{"project", project}});
  ASSERT_TRUE(answers(root->call("PUT /api/v1/projects/shop", change), 200));
  EXPECT_TRUE(answers(root->call("PUT /api/v1/projects/shop", change), 409));
  EXPECT_THAT(sam->call("POST " + till + "/sync", Value::map()).text, HasSubstr("blocked by sync window"));
  EXPECT_EQ(sam->call("GET " + till + "/syncwindows").json["canSync"], false);
  EXPECT_EQ(sam->call("GET /api/v1/projects/shop/syncwindows").json["windows"].size(), 1);
}

TEST_F(ArgoApi, RepositoriesAreTriedStoredAndBrowsed) {
  commit({{"plain/a.yaml", config_map("a")},
          {"overlay/kustomization.yaml", "resources: [../plain]"},
          {"chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"},
          {"chart/values.yaml", "{image: {tag: a}, ports: [80]}"},
          {"chart/templates/a.yaml", config_map("a")}});
  repository.git({"tag", "v1"});
  const WebServer server("Basic " + to_base64("me:hunter-1"));
  const std::string git = server.publish(repository, "shop");
  server.publish({{"index.yaml", "entries: {web: [{version: 1.9.0, urls: [a]}, {version: 1.10.0, urls: [b]}]}"}});
  start();
  const auto at = [](const std::string& address) { return "/api/v1/repositories/" + net::url_escape(address); };
  Value given = Value::map({{"insecure", true}, {"password", "hunter-2"}, {"repo", git}, {"username", "me"}});
  const ApiReply refused = root->call("POST /api/v1/repositories", given);
  EXPECT_TRUE(answers(refused, 400));
  given.set("password", "hunter-1");
  const ApiReply added = root->call("POST /api/v1/repositories", given);
  EXPECT_EQ(added.json["connectionState"]["status"], "Successful") << added.text;

  // What comes back without the password keeps it.
  Value shown = added.json;
  shown.set("name", "shop");
  const ApiReply renamed = root->call("PUT " + at(git), shown);
  EXPECT_EQ(renamed.json["connectionState"]["status"], "Successful") << renamed.text;
  EXPECT_EQ(root->call("GET " + at(git) + "/refs").json, yaml("{branches: [main], tags: [v1]}"));
  EXPECT_EQ(root->call("GET " + at(git) + "/apps?appProject=shop").json["items"],
            yaml("[{path: chart, type: Helm}, {path: overlay, type: Kustomize}, {path: plain, type: Directory}]"));
  EXPECT_EQ(root->call("POST " + at(git) + "/appdetails", yaml("source: {path: chart}")).json["helm"]["parameters"],
            yaml("[{name: image.tag, value: a}, {name: 'ports[0]', value: '80'}]"));
  EXPECT_TRUE(answers(sam->call("GET " + at(git) + "/refs"), 403));
  EXPECT_TRUE(sam->call("GET /api/v1/repositories").json["items"].empty());

  const std::string charts = server.url("/files");
  ASSERT_TRUE(answers(
      root->call("POST /api/v1/repocreds", Value::map({{"password", "hunter-1"}, {"url", charts}, {"username", "me"}})),
      200));
  const ApiReply helm =
      root->call("POST /api/v1/repositories", Value::map({{"insecure", true}, {"repo", charts}, {"type", "helm"}}));
  EXPECT_EQ(helm.json["inheritedCreds"], true) << helm.text;
  for (const std::string& fields :
       {"tlsClientCertKey: a, repo: '" + charts + "'", "enableOCI: true, repo: '" + server.url("") + "'"}) {
    const Value own = yaml(fmt::format("{{project: shop, proxy: 'http://{}', {}}}", address(), fields));
    EXPECT_TRUE(answers(sam->call("POST /api/v1/repositories?credsOnly=true", own), 403)) << fields;
  }
  EXPECT_EQ(root->call("GET " + at(charts) + "/helmcharts").json["items"],
            yaml("[{name: web, versions: [1.10.0, 1.9.0]}]"));
  EXPECT_THAT(refused.text + added.text + root->call("GET /api/v1/repositories").text +
                  root->call("GET /api/v1/repocreds").text + controller_log(),
              Not(HasSubstr("hunter")));
  EXPECT_TRUE(answers(root->call("DELETE " + at(git)), 200));
  EXPECT_TRUE(answers(root->call("GET " + at(git)), 404));
}

TEST_F(ArgoApi, ArgocdShowsJustThePlansDifferences) {
  const TerminalUser user("argocd");
  if (!user.has_program()) GTEST_SKIP() << "DROVER_TEST_ARGOCD does not name the argocd program";
  const std::string rest = secret("hunter-1") + autoscaler("till", 2);
  const std::string files = deployment("till", 1) + rest +
                            "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '1', b: '2', c: '3'}}";
  const std::string first = commit({{"till/a.yaml", files}});
  user.home.write({{"till/a.yaml", files}});
  start();
  hub.kubectl({"patch", "configmap", "-n", ns, "argocd-cm", "-p",
               R"({"data": {"resource.customizations.ignoreDifferences.all": "jsonPointers: [/data/c]"}})"});
  user.output({"login", address(), "--username", "admin", "--password", admin_password(), "--insecure", "--grpc-web"});
  user.output({"app", "create", "till", "--repo", url, "--path", "till", "--dest-name", "cluster01", "--dest-namespace",
               ns, "--sync-option", "CreateNamespace=true"});
  user.output({"app", "sync", "till"});
  ASSERT_TRUE(eventually([&] { return small.get("Deployment.apps", ns, "till")["spec"]["replicas"] == 2; }));

  small.kubectl({"patch", "configmap", "-n", ns, "a", "-p", R"({"data": {"c": "ignored"}})"});
  // The server has respelled the quantities, added defaults, and scaled the Deployment.
  for (const std::string& flag : {std::string("--refresh"), "--revision=" + first, std::string("--server-side-diff"),
                                  std::string("--local=till")}) {
    EXPECT_EQ(user.output({"app", "diff", "till", flag}), "") << flag;
  }
  commit({{"till/a.yaml", deployment("till", 1, "2") + rest +
                              "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '1', c: '3'}}"}});
  for (const char* flag : {"--refresh", "--revision=main", "--server-side-diff"}) {
    const Completed done = user.run({"app", "diff", "till", flag});
    EXPECT_TRUE(exits(done, 1));
    std::vector<std::string> changes;
    for (const std::string_view line : split(done.output, '\n')) {
      if (line.starts_with('<') || line.starts_with('>'))
        changes.push_back(line.front() + std::string(trim(line.substr(1), " -")));
    }
    EXPECT_THAT(changes, ElementsAre("<b: \"2\"", "<image: registry.example.test/till:1",
                                     ">image: registry.example.test/till:2"))
        << flag;
  }
}

}  // namespace
}  // namespace drover::test
