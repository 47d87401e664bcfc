#include "base/process.hpp"
#include "fleet/appset/answering.hpp"
#include "fleet/appset/forges.hpp"
#include "fleet/appset/parameters.hpp"
#include "fleet/appset/servers.hpp"
#include "fleet/hub_fixtures.hpp"
#include "fleet/mock_server.hpp"
#include "fleet/settle.hpp"
#include "net/loop.hpp"
#include "value/json.hpp"

namespace drover::fleet {
namespace {

using test::MockServer;
using test::yaml;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Request = MockServer::Request;
using Routes = std::map<std::string, Value>;

constexpr const char* token = "tokenRef: {secretName: tokens, key: token}";

std::string secret(const std::string& name, const std::string& fields) {
  return document(HubKind::Secret, name, "stringData: {" + fields + "}");
}

std::string scm_secret(const std::string& name, const std::string& fields) {
  return secret(fmt::format("{}, labels: {{{}: scm-creds}}", name, secret_type_label), fields);
}

/// Pages lists as the three hosts do. Gitea gives at most 50 items, whatever it is asked for.
net::Response serve(const Routes& routes, Request& request) {
  const auto found = routes.find(request.path);
  if (found == routes.end()) return {404, {}, R"({"message": "Not Found"})"};
  if (!found->second.is_list() || !request.query.contains("page")) return {200, {}, to_json(found->second)};
  const bool is_gitea = request.path.starts_with("/api/v1");
  const std::span<const Value> all = found->second.items();
  const size_t size = std::min<size_t>(std::stoul(request.query[is_gitea ? "limit" : "per_page"]), is_gitea ? 50 : 100);
  const size_t page = std::stoul(request.query["page"]);
  const std::span<const Value> rest = all.subspan(std::min(all.size(), (page - 1) * size));
  net::Response response{200, {}, to_json(to_list(rest.first(std::min(size, rest.size()))))};
  if (rest.size() > size) response.headers["link"] = R"(<http://elsewhere.invalid/next>; rel="next")";
  if (is_gitea) response.headers["x-total-count"] = std::to_string(all.size());
  if (request.path.starts_with("/api/v4")) {
    response.headers["x-total"] = std::to_string(all.size());
    response.headers["x-next-page"] = rest.size() > size ? std::to_string(page + 1) : "";
  }
  return response;
}

/// With the fields of all three hosts.
Value pulls(int count, int first = 1) {
  Value list = Value::list();
  for (int number = first; number < first + count; ++number) {
    list.push_back(
        yaml(fmt::format("{{number: {0}, iid: {0}, title: Fix {0}, head: {{ref: Fix/No_{0}, sha: 0123456789abcdef}}, "
                         "base: {{ref: main}}, "
                         "source_branch: Fix/No_{0}, target_branch: main, sha: 0123456789abcdef, user: {{login: dev}}, "
                         "author: {{username: dev}}, labels: [{1}]}}",
                         number, number == 2 ? "{name: preview}" : "")));
  }
  return list;
}

class RemoteGenerators : public testing::Test {
 protected:
  void route(Routes routes) {
    server.answer([routes = std::move(routes)](Request& request) { return serve(routes, request); });
  }

  std::string host(const std::string& kind, const std::string& name, const std::string& fields,
                   const std::string& more = "") const {
    return fmt::format("{{{}: {{{}: {{api: '{}', {}}}, {}}}}}", kind, name, server.url(), fields, more);
  }
  std::string github_pulls(const std::string& fields = token, const std::string& more = "") const {
    return host("pullRequest", "github", "owner: shop, repo: till, " + fields, more);
  }

  std::string own_url() const { return fmt::format("url: '{}/shop'", server.url()); }

  SettledSet generate(const std::string& generator, const std::string& name, const std::string& probe = "",
                      const std::string& others = "") {
    const HubObjects hub =
        hub_of(document(HubKind::ApplicationSet, "tills",
                        fmt::format("spec: {{strategy: {}, goTemplate: {},\n generators: [{}],\n template: {{metadata: "
                                    "{{name: '{}'}}, spec: "
                                    "{{project: default, destination: {{}}, source: {{repoURL: x, path: '{}'}}}}}}}}",
                                    strategy, contains(name, "{{."), generator, name, probe)) +
               scm_secret("tokens", "token: \"hush\\n\", " + own_url()) +
               cluster_secret("oslo", "server: 'https://oslo.test'") + others);
    Answering answering([this](const Question& question) { return lay_over({}, test::manifests(stored), question); });
    answering.give(hub.others());
    for (;;) {
      Settled settled =
          settle(hub, Clusters(hub, "argocd"), repositories_, decide_placements(hub, noon), answering.answers());
      for (const auto& [key, question] : settled.sets.at(0).questions) {
        if (question.kind != Question::Kind::HubObjects && !question.request["api"].text().starts_with(server.url())) {
          throw std::logic_error("a test may ask only its own server");
        }
      }
      EXPECT_TRUE(!settled.sets[0].is_waiting || !settled.sets[0].applications.value);
      if (!answering.answer(settled.sets)) return settled.sets[0];
    }
  }

  /// "name=probe" for each Application, or else the diagnostics.
  std::string outcome(const std::string& generator, const std::string& name, const std::string& probe = "",
                      const std::string& others = "") {
    return outcome_of(generate(generator, name, probe, others));
  }

  MockServer server;
  std::string strategy = "{}";
  std::string stored;  ///< what the hub itself has

 private:
  source::Repositories repositories_{{}};
};

TEST_F(RemoteGenerators, ListEveryPageOfPullRequestsOnEachHost) {
  route({{"/api/v3/repos/shop/till/pulls", pulls(230)},
         {"/api/v4/projects/shop%2Ftill/merge_requests", pulls(230)},
         {"/api/v1/repos/shop/till/pulls", pulls(230)}});
  const std::string probe =
      "{{title}},{{branch}},{{branch_slug}},{{target_branch_slug}},{{head_short_sha}},{{head_short_sha_7}},{{values.by}"
      "}";
  for (const auto& [name, fields, header, value] :
       {std::tuple("github", "owner: shop, repo: till, ", "authorization", "Bearer hush"),
        std::tuple("gitlab", "project: shop/till, ", "private-token", "hush"),
        std::tuple("gitea", "owner: shop, repo: till, ", "authorization", "token hush")}) {
    const auto generator = host("pullRequest", name, std::string(fields) + token, "values: {by: '{{author}}'}");
    const std::vector<Value> applications = generate(generator, "pr-{{number}}", probe).applications.value.value();
    EXPECT_EQ(applications.size(), 230) << name;
    EXPECT_EQ(applications[0]["spec"]["source"]["path"], "Fix 1,Fix/No_1,fix-no-1,main,01234567,0123456,dev");
    for (Request& request : server.take_requests()) EXPECT_EQ(request.headers[header], value);
  }
}

TEST_F(RemoteGenerators, FilterPullRequests) {
  route({{"/api/v3/repos/shop/till/pulls", pulls(4)}, {"/api/v4/projects/7/merge_requests", pulls(1)}});
  EXPECT_EQ(outcome(github_pulls("labels: [preview]"), "pr-{{.number}}", "{{.labels}}"), "pr-2=[preview]");
  EXPECT_EQ(outcome(github_pulls("",
                                 "filters: [{branchMatch: _1$}, {titleMatch: '[34]', branchMatch: '3', "
                                 "targetBranchMatch: ^main$}]"),
                    "pr-{{number}}"),
            "pr-1= pr-3=");
  EXPECT_THAT(outcome(github_pulls("", "filters: [{branchMatch: '('}]"), "a"),
              testing::StartsWith("2: branchMatch is not a regular expression"));
  server.take_requests();
  EXPECT_EQ(outcome(host("pullRequest", "gitlab", "project: '7', labels: [a&b, c], pullRequestState: opened"), "a"),
            "a=");
  Request asked = server.take_requests().at(0);
  EXPECT_EQ(asked.query["labels"] + " " + asked.query["state"], "a%26b%2Cc opened");

  route({});
  EXPECT_THAT(outcome(github_pulls(), "a"), HasSubstr("/repos/shop/till/pulls answered 404"));
  EXPECT_EQ(outcome(github_pulls(token, "continueOnRepoNotFoundError: true"), "a"), "");
}

TEST_F(RemoteGenerators, AHalfAnswerIsUnknownAndNeverShorter) {
  const Routes routes{{"/api/v3/repos/shop/till/pulls", pulls(150)}};
  const std::vector<std::pair<net::Response, std::string>> second_pages{
      {{500, {}, "hush"}, "answered 500"},
      {{404}, "answered 404 for page 2"},
      {{401}, "answered 401, so the token is missing or wrong"},
      {{200, {}, "<html>"}, "did not answer with JSON"},
      {{200, {}, ""}, "did not answer with JSON"},
      {{200, {}, "null"}, "did not answer with a list"},
      {{200, {{"content-length", "99"}}, "[]"}, "cannot be reached"},
      {{200, {}, R"([{"number": 900, "title": "a"}])"}, "gave an item without head/ref"},
      {{200, {}, to_json(pulls(2, 100))}, "gave pages that do not add up"},
      {{200, {{"x-total", "150"}}, "[]"}, "gave pages that do not add up"},
      {{200, {{"x-github-sso", "partial-results; organizations=1"}}, "[]"}, "answered in part"},
      {{403, {{"x-ratelimit-remaining", "0"}, {"x-ratelimit-reset", "99999999999"}}}, "is rate-limited until"},
      {{429, {{"retry-after", "600"}}}, "is rate-limited until"},
      {{429, {{"retry-after", "0"}}}, "is rate-limited until"},
  };
  for (const auto& [response, expected] : second_pages) {
    server.answer([&routes, second = response](Request& request) {
      return request.query["page"] == "2" ? second : serve(routes, request);
    });
    EXPECT_THAT(outcome(github_pulls(token, "continueOnRepoNotFoundError: true"), "pr-{{number}}"),
                testing::AllOf(testing::StartsWith("2: "), HasSubstr(expected), Not(HasSubstr("hush"))));
  }
}

TEST_F(RemoteGenerators, LoseNoItemThatShiftsBetweenPagesAndWaitOutAShortRateLimit) {
  int asked = 0;
  server.answer([&](Request& request) {
    if (++asked == 2) return net::Response{403, {{"retry-after", "0"}}};
    // The first is closed after the first page has been read, which moves the 101st onto that page.
    return serve({{"/api/v3/repos/shop/till/pulls", asked == 1 ? pulls(150) : pulls(149, 2)}}, request);
  });
  const Strings names = names_of(generate(github_pulls(), "pr-{{number}}").applications.value.value());
  EXPECT_EQ(names.size(), 149);
  EXPECT_THAT(names, testing::Contains("pr-101"));
}

TEST_F(RemoteGenerators, AskForAnUnchangedPageByItsTag) {
  server.answer([](Request& request) {
    if (request.headers["if-none-match"] == "\"one\"") return net::Response{304};
    return net::Response{200, {{"etag", "\"one\""}, {"x-ratelimit-limit", "5000"}}, to_json(pulls(2))};
  });
  const Question question = generate(github_pulls(""), "pr-{{number}}").questions.begin()->second;
  ServerMemory memory;
  for (int round = 0; round < 3; ++round) EXPECT_EQ(net::run(ask_server(question, memory)).value.value().size(), 2);
  EXPECT_EQ(server.take_requests().back().headers["if-none-match"], "\"one\"");
}

TEST_F(RemoteGenerators, SendATokenToNoOtherHost) {
  MockServer other;
  server.answer([&](Request& request) {
    if (request.path == "/renamed") return net::Response{200, {}, to_json(pulls(1))};
    return net::Response{301, {{"location", (contains(request.path, "/till/") ? other : server).url() + "/renamed"}}};
  });
  EXPECT_THAT(outcome(github_pulls(), "a"), HasSubstr("redirects to another host"));
  EXPECT_THAT(other.take_requests(), IsEmpty());
  EXPECT_EQ(outcome(host("pullRequest", "github", "owner: shop, repo: old"), "pr-{{number}}"), "pr-1=");

  server.take_requests();
  const std::string secure = replace_all(own_url(), "http:", "https:");
  const std::vector<std::pair<std::string, std::string>> refusals{
      {secret("theirs", "password: hush, " + own_url()),
       "only if it has the label argocd.argoproj.io/secret-type: scm-creds"},
      {scm_secret("theirs", "password: hush"), "give it the key url with the value " + server.url()},
      {scm_secret("theirs", "password: hush, url: 'https://git.example.test/shop'"), "is for another host"},
      {scm_secret("theirs", "password: hush, url: git.example.test"), "is for another host"},
      {scm_secret("theirs", "password: hush, url: '" + other.url() + "'"), "is for another host"},
      {scm_secret("theirs", "password: hush, " + secure), "is for another host"}};
  for (const auto& [theirs, expected] : refusals) {
    EXPECT_THAT(outcome(github_pulls("tokenRef: {secretName: theirs, key: password}"), "a", "", theirs),
                HasSubstr(expected));
  }
  EXPECT_THAT(
      outcome(github_pulls("appSecretName: app"), "a", "", secret("app", "githubAppID: '7', githubAppPrivateKey: a")),
      HasSubstr("give it the key url"));
  EXPECT_THAT(outcome(github_pulls("tokenRef: {secretName: oslo-secret, key: server}"), "a"),
              HasSubstr("is a cluster's"));
  EXPECT_THAT(outcome(github_pulls("tokenRef: {secretName: none, key: a}"), "a"),
              HasSubstr("there is no Secret \"none\""));
  EXPECT_THAT(outcome(github_pulls("tokenRef: {secretName: tokens, key: a}"), "a"), HasSubstr("tokens has no a"));
  EXPECT_THAT(server.take_requests(), IsEmpty());
}

TEST_F(RemoteGenerators, SignInAsAGitHubApp) {
  const test::Folder folder;
  const auto openssl = [&](Strings arguments) {
    arguments.insert(arguments.begin(), "openssl");
    return run_command({.arguments = arguments, .folder = folder.path()});
  };
  ASSERT_EQ(openssl({"genrsa", "-traditional", "-out", "key", "2048"}).status, 0);
  route({{"/api/v3/repos/shop/till/installation", yaml("{id: 42}")},
         {"/api/v3/app/installations/42/access_tokens", yaml("{token: granted}")},
         {"/api/v3/repos/shop/till/pulls", pulls(1)}});
  EXPECT_EQ(outcome(github_pulls("appSecretName: app"), "pr-{{number}}", "",
                    secret("app", own_url() + ", githubAppID: '7', githubAppPrivateKey: " +
                                      to_json(read_file(folder.path() / "key")))),
            "pr-1=");
  std::vector<Request> requests = server.take_requests();
  EXPECT_EQ(requests.at(2).headers["authorization"], "Bearer granted");

  const std::string claim = requests[1].headers["authorization"].substr(7);
  const auto decode = [](std::string_view text) {
    return from_base64(replace_all(replace_all(text, "-", "+"), "_", "/") +
                       std::string((4 - text.size() % 4) % 4, '='));
  };
  EXPECT_EQ(parse_json(decode(split(claim, '.').at(1)).value())["iss"], "7");
  folder.write({{"text", claim.substr(0, claim.rfind('.'))}, {"signature", decode(split(claim, '.').at(2)).value()}});
  EXPECT_EQ(openssl({"dgst", "-sha256", "-prverify", "key", "-signature", "signature", "text"}).status, 0);
}

TEST_F(RemoteGenerators, ListRepositoriesAndBranchesOnEachHost) {
  const Value repositories = yaml(R"(
- &till {id: 1000001, name: till, path: till, owner: {login: shop}, namespace: {full_path: shop}, default_branch: main,
         topics: [deploy, go], ssh_url: ssh-till, ssh_url_to_repo: ssh-till, clone_url: web-till, html_url: web-till,
         http_url_to_repo: web-till}
- {<<: *till, id: 2, name: old, path: old, archived: true, topics: []}
- {<<: *till, id: 3, name: bare, path: bare, empty: true})");
  const Value branches =
      yaml("[{name: main, commit: {sha: aaaaaaaaaa, id: aaaaaaaaaa}}, {name: Fix/One, commit: {sha: b, id: b}}]");
  Routes routes{{"/api/v3/orgs/shop/repos", repositories},
                {"/api/v1/orgs/shop/repos", repositories},
                {"/api/v4/groups/shop/projects", repositories},
                {"/api/v1/repos/shop/till/labels", yaml("[{id: 1, name: deploy}, {id: 2, name: go}]")},
                {"/api/v1/repos/shop/old/labels", Value::list()},
                {"/api/v1/repos/shop/bare/labels", Value::list()},
                {"/api/v3/repos/shop/till/contents/k8s/base", yaml("[{name: a}]")},
                {"/api/v1/repos/shop/till/contents/k8s/base", yaml("[{name: a}]")},
                {"/api/v4/projects/1000001/repository/tree", yaml("[{name: a}]")},
                {"/api/v4/projects/2/repository/tree", Value::list()}};
  for (const std::string top : {"v3/repos/shop/till", "v3/repos/shop/old", "v1/repos/shop/till", "v1/repos/shop/old",
                                "v4/projects/1000001/repository", "v4/projects/2/repository"}) {
    routes["/api/" + top + "/branches"] = branches;
    routes["/api/" + top + "/branches/main"] = branches.items()[0];
  }
  route(routes);
  for (const auto& entry : {std::pair("github", "organization: shop"), std::pair("gitlab", "group: shop"),
                            std::pair("gitea", "owner: shop")}) {
    const std::string name = entry.first;
    const std::string owner = entry.second;
    const auto list = [&](const std::string& fields, const std::string& more, const std::string& probe = "") {
      return outcome(host("scmProvider", name, owner + fields, more), "{{.repository}}-{{.branchNormalized}}", probe);
    };
    SCOPED_TRACE(name);
    EXPECT_EQ(list("", ""), "old-main= till-main=");
    EXPECT_EQ(list("", "filters: [{labelMatch: ^deploy$}]",
                   "{{.organization}},{{.repository_id}},{{.url}},{{.short_sha}},{{.labels}}"),
              "till-main=shop,1000001,ssh-till,aaaaaaaa,deploy,go");
    EXPECT_EQ(list(", allBranches: true", "cloneProtocol: https, filters: [{repositoryMatch: ^t}, {branchMatch: Fix}]",
                   "{{.url}}"),
              "till-fix-one=web-till");
    EXPECT_EQ(list("", "filters: [{pathsExist: [k8s/base/]}]"), "till-main=");
    EXPECT_EQ(list("", "filters: [{pathsDoNotExist: [k8s/base]}]"), "old-main=");
    if (name != "gitlab") EXPECT_EQ(list(", excludeArchivedRepos: true", ""), "till-main=");
  }

  server.answer([&](Request& request) {
    return request.path.ends_with("/old/branches/main") ? net::Response{502} : serve(routes, request);
  });
  EXPECT_THAT(outcome(host("scmProvider", "github", "organization: shop"), "{{repository}}"),
              HasSubstr("answered 502"));
}

TEST_F(RemoteGenerators, AskAPluginForEachRowOfAMatrix) {
  const auto config = [&](const std::string& reference) {
    return document(
               HubKind::ConfigMap, "plugin",
               fmt::format("data: {{baseUrl: '{}/', token: '{}', requestTimeout: '20'}}", server.url(), reference)) +
           secret("argocd-secret", "plugin.token: other");
  };
  server.answer([](Request& request) {
    const Value shop = parse_json(request.body)["input"]["parameters"]["shop"];
    return net::Response{
        200, {}, fmt::format(R"({{"output": {{"parameters": [{{"till": {{"id": "{}-1"}}}}]}}}})", shop.text())};
  });
  const std::string plugin = "{plugin: {configMapRef: {name: plugin}, input: {parameters: {shop: '{{.shop}}'}}}}";
  EXPECT_EQ(outcome("{matrix: {generators: [{list: {elements: [{shop: a}, {shop: b}]}}, " + plugin + "]}}",
                    "{{.till.id}}", "{{.generator.input.parameters.shop}}", config("$tokens:token")),
            "a-1=a b-1=b");
  Request request = server.take_requests().at(0);
  EXPECT_EQ(request.method + request.path + request.headers["authorization"],
            "POST/api/v1/getparams.executeBearer hush");
  EXPECT_EQ(parse_json(request.body)["applicationSetName"], "tills");

  const std::string plain = "{plugin: {configMapRef: {name: plugin}, input: {parameters: {shop: c}}}}";
  EXPECT_EQ(outcome(plain, "{{till.id}}", "", config("$plugin.token")), "c-1=");
  EXPECT_EQ(server.take_requests().at(0).headers["authorization"], "Bearer other");
  EXPECT_THAT(outcome(plain, "a", "", config("hush")), HasSubstr("token in the ConfigMap plugin must be $KEY"));
  for (const std::string body : {"", "{}", R"({"output": {}})", R"({"output": {"parameters": [1]}})"}) {
    server.answer([body](Request&) { return net::Response{200, {}, body}; });
    EXPECT_THAT(outcome(plain, "a", "", config("$plugin.token")), HasSubstr("did not answer with")) << body;
  }
}

TEST_F(RemoteGenerators, SendASecretOfTheHubOnlyToAPluginThatTheHubNames) {
  const auto config = [](const std::string& url, const std::string& key) {
    return document(HubKind::ConfigMap, "plugin", fmt::format("data: {{baseUrl: '{}', token: '${}'}}", url, key));
  };
  const auto asked = [&](const std::string& on_hub, const std::string& key) {
    stored = secret("argocd-secret", "plugin.token: hush, server.secretkey: hush") + on_hub;
    return outcome("{plugin: {configMapRef: {name: plugin}}}", "a", "", config(server.url(), key));
  };
  route({{"/api/v1/getparams.execute", yaml("{output: {parameters: [{a: b}]}}")}});
  const auto is_refused = HasSubstr("only once the hub's ConfigMap plugin has this baseUrl and token");
  EXPECT_THAT(asked("", "plugin.token"), is_refused);
  EXPECT_THAT(asked(config("https://plugin.example.test", "plugin.token"), "plugin.token"), is_refused);
  EXPECT_THAT(asked(config(server.url(), "plugin.token"), "server.secretkey"), is_refused);
  EXPECT_THAT(server.take_requests(), IsEmpty());
  EXPECT_EQ(asked(config(server.url(), "plugin.token"), "plugin.token"), "a=");
}

TEST_F(RemoteGenerators, KeepAnOfflineClustersStepInAMatrixWithAPlugin) {
  route({{"/api/v1/getparams.execute", yaml("{output: {parameters: [{a: b}]}}")}});
  strategy = "{type: RollingSync, rollingSync: {steps: [{}]}}";
  const SettledSet set = generate(
      "{matrix: {generators: [{clusterDecisionResource: {configMapRef: acm-placement, name: web-decision-1}}, "
      "{plugin: {configMapRef: {name: plugin}, input: {parameters: {site: '{{name}}'}}}}]}}",
      "{{name}}", "",
      document(HubKind::ConfigMap, "plugin", "data: {baseUrl: '" + server.url() + "', token: '$tokens:token'}") +
          all_clusters_bound() + document(HubKind::Placement, "web", "spec: {}") +
          document(HubKind::ManagedCluster, "up") + unreachable_cluster("down"));
  EXPECT_EQ(outcome_of(set), "up=");
  EXPECT_THAT(set.rollout.value().absent, testing::ElementsAre("down"));
}

TEST_F(RemoteGenerators, ReadAnyDecisionResource) {
  const auto decided = [&](const std::string& status, const std::string& keys = "matchKey: site") {
    return outcome(
        "{clusterDecisionResource: {configMapRef: ducks, labelSelector: {matchLabels: {a: b}}}}", "{{name}}",
        "{{server}},{{weight}}",
        document(HubKind::ConfigMap, "ducks", "data: {apiVersion: example.test/v1, kind: policies, " + keys + "}") +
            "--- {apiVersion: example.test/v1, kind: Policy, metadata: {name: p, labels: {a: b}}, " + status +
            "}\n--- {apiVersion: example.test/v1, kind: Policy, metadata: {name: other}}\n");
  };
  EXPECT_EQ(decided("status: {clusters: [{site: oslo, weight: 3}]}"), "oslo=https://oslo.test,3");
  EXPECT_EQ(decided("status: {picks: [{site: oslo, weight: 3}]}", "matchKey: site, statusListKey: picks"),
            "oslo=https://oslo.test,3");
  EXPECT_EQ(decided("status: {clusters: []}"), "");
  EXPECT_EQ(decided(""), "2: policies/p has no status yet\n");
  for (const std::string status : {"status: {picks: []}", "status: {}"}) {
    EXPECT_THAT(decided(status), HasSubstr("status.clusters of policies/p is not a list"));
  }
  EXPECT_THAT(decided("status: {clusters: [{name: oslo}]}"), HasSubstr("entries with site"));
  EXPECT_THAT(decided("status: {}", ""), HasSubstr("and a matchKey"));
}

TEST(Hosts, HaveTheirApisWhereTheirClientsLook) {
  EXPECT_EQ(appset::api_base("github", {}), "https://api.github.com");
  EXPECT_EQ(appset::api_base("gitlab", ""), "https://gitlab.com/api/v4");
  EXPECT_EQ(appset::api_base("github", "https://api.example.test/"), "https://api.example.test");
  EXPECT_EQ(appset::api_base("github", "https://git.example.test/api/v3/"), "https://git.example.test/api/v3");
  EXPECT_EQ(appset::api_base("gitea", "https://example.test/git/"), "https://example.test/git/api/v1");
  EXPECT_THAT(test::failure_of([] { appset::api_base("gitlab", "https://me:hush@example.test"); }),
              HasSubstr("with no password"));
}

// Nothing is asked here: only the questions are looked at.
TEST(Hosts, ThatArePublicGetATokenWhoseSecretNamesNone) {
  for (const std::string host : {"github: {owner: a, repo: b", "gitlab: {project: a"}) {
    const HubObjects hub =
        hub_of(document(HubKind::ApplicationSet, "tills",
                        "spec: {generators: [{pullRequest: {" + host + ", " + token +
                            "}}}], template: {metadata: {name: a}, spec: {project: default, destination: {}}}}"));
    source::Repositories repositories({});
    Answers answers;
    const auto generate = [&] { return generate_sets(hub, Clusters(hub, "argocd"), {}, repositories, answers).at(0); };
    answers[generate().questions.begin()->first].value = test::manifests(scm_secret("tokens", "token: hush"));
    EXPECT_TRUE(std::ranges::any_of(generate().questions,
                                    [](const auto& entry) { return entry.second.request["token"] == "hush"; }));
  }
}

TEST(BranchSlugs, AreArgoCds) {
  EXPECT_EQ(appset::branch_slug("Feat/R&D_café's-Größe"), "feat-randd-cafes-grosse");
  EXPECT_EQ(appset::branch_slug(std::string(45, 'a') + "/second-word"), std::string(45, 'a'));
}

}  // namespace
}  // namespace drover::fleet
