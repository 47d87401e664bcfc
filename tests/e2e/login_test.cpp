#include <fmt/format.h>

#include "base/base64url.hpp"
#include "base/text.hpp"
#include "e2e/api.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;
using Headers = std::vector<std::pair<std::string, std::string>>;

const std::string sams_password = "pässword-1";

// The hash is from `argocd account bcrypt`.
constexpr std::string_view installation = R"(
apiVersion: v1
kind: Namespace
metadata: {name: $NS}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: $NS}
stringData:
  accounts.sam.password: $2a$10$s/ZMzxEXMaQ3lXEprqbhne4Wgd1hxg7HMMl9dzHrTM8/VCgupW/sq
  oidc.secret: 'a secret: 100%'
  webhook.github.secret: $hooks:github
  webhook.gitlab.secret: for-gitlab
  webhook.gogs.secret: for-gitea
  webhook.bitbucket.uuid: for-cloud
  webhook.bitbucketserver.secret: for-server
---
apiVersion: v1
kind: Secret
metadata: {name: hooks, namespace: $NS, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {github: for-github}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: $NS}
data: {accounts.sam: 'login, apiKey', drover.trustedProxies: '1'}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm, namespace: $NS}
data: {policy.csv: 'p, sam, applications, get, shop/*, allow'}
)";

constexpr std::string_view project = R"(
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: shop, namespace: $NS}
spec:
  roles: [{name: deploy, groups: [shop-team], policies: ['p, proj:shop:deploy, applications, sync, shop/*, allow']}]
)";

ApiUser holding(ApiUser user, std::string token) {
  user.token = std::move(token);
  return user;
}

ApiReply call_with(const ApiUser& user, std::string_view request, const Headers& headers, const Value& body = {}) {
  net::Request prepared = user.prepare(request, body);
  prepared.headers.insert(prepared.headers.end(), headers.begin(), headers.end());
  return user.send(std::move(prepared));
}

/// "yes", "no", or why the token does not hold.
std::string may(const ApiUser& user, std::string_view permission = "applications/sync/shop/web") {
  const Value answer = user.call(fmt::format("GET /api/v1/account/can-i/{}", permission)).json;
  return answer[answer.contains("value") ? "value" : "message"].string();
}

class Login : public ApiTest {
 protected:
  void start(const Arguments& more = {}) {
    hub.apply(fill(installation));
    serve(more);
    hub.apply(fill(project));
  }

  void configure(std::string name, Value data) {
    hub.kubectl({"patch", "configmap", "-n", ns, std::move(name), "--type=merge", "-p",
                 to_json(Value::map({{"data", std::move(data)}}))});
  }

  Command argocd(Arguments arguments) const {
    arguments.insert(arguments.begin(),
                     {environment("DROVER_TEST_ARGOCD"), "--config", files.path() / "argocd", "--insecure"});
    return {.arguments = std::move(arguments)};
  }

  /// Its output, if it succeeds.
  std::string run_argocd(Arguments arguments) const {
    const Completed done = run_command(argocd(std::move(arguments)));
    EXPECT_TRUE(exits(done, 0));
    return std::string(trim(done.output));
  }

  Folder files;
};

TEST_F(Login, TokensEndForGood) {
  start();
  EXPECT_EQ(may(anonymous()), "no session information: log in first");
  EXPECT_THAT(controller_log(), Not(HasSubstr(admin_password())));
  const ApiUser root = admin();
  const ApiUser sam = log_in("sam", sams_password);
  EXPECT_EQ(may(root), "yes");
  const Value rights =
      sam.call("GET /api/drover/v1/rights?permissions=applications,get,shop/web&permissions=logs,get,shop/web").json;
  ASSERT_EQ(rights["items"].size(), 2) << to_json(rights);
  EXPECT_EQ(rights["items"].items()[0]["allowed"], Value(true));
  EXPECT_THAT(rights["items"].items()[1]["refusal"].string(), HasSubstr("p, sam, logs, get, shop/web, allow"));

  const auto make = [&](const ApiUser& user, std::string_view path, std::string_view body) {
    const ApiReply reply = user.call(fmt::format("POST /api/v1/{}/token", path), parse_json(body));
    EXPECT_TRUE(answers(reply, 200));
    return reply.json["token"].string();
  };
  const std::string brief = make(sam, "account/sam", R"({"expiresIn": 1})");
  const std::string deleted = make(sam, "account/sam", R"({"id": "old"})");
  const std::string kept = make(sam, "account/sam", "{}");
  ASSERT_TRUE(eventually([&] { return root.call("POST /api/v1/projects/shop/roles/deploy/token").status == 200; }));
  const std::string role = make(root, "projects/shop/roles/deploy", "{}");
  const std::string deleted_role = make(root, "projects/shop/roles/deploy", R"({"id": "old"})");
  const ApiUser left = admin();
  EXPECT_EQ(may(holding(sam, deleted)), "no");
  EXPECT_EQ(may(holding(sam, deleted_role)), "yes");
  EXPECT_EQ(may(left), "yes");
  EXPECT_TRUE(answers(sam.call("DELETE /api/v1/account/sam/token/old"), 200));
  EXPECT_TRUE(answers(root.call("DELETE /api/v1/projects/shop/roles/deploy/token/0?id=old"), 200));
  EXPECT_TRUE(answers(left.call("DELETE /api/v1/session"), 200));
  const auto expect_ended = [&] {
    const ApiUser anybody = anonymous();
    EXPECT_EQ(may(holding(anybody, deleted)), "the token was deleted");
    EXPECT_EQ(may(holding(anybody, deleted_role)), "the token was deleted");
    EXPECT_EQ(may(holding(anybody, left.token)), "the token was logged out");
    EXPECT_EQ(may(holding(anybody, root.token)), "yes");
    EXPECT_EQ(may(holding(anybody, role)), "yes");
    EXPECT_EQ(may(holding(anybody, kept)), "no");
  };
  expect_ended();
  stop_serving();
  serve();
  expect_ended();

  const ApiUser again = holding(anonymous(), sam.token);
  EXPECT_TRUE(eventually([&] { return may(holding(again, brief)) == "the token has expired"; }));
  configure("argocd-rbac-cm", Value::map({{"policy.csv", "g, sam, role:admin"}}));
  EXPECT_TRUE(eventually([&] { return may(again) == "yes"; }));
  configure("argocd-rbac-cm", Value::map({{"policy.limits.csv", "p, sam, applications sync, */*, deny"}}));
  EXPECT_TRUE(eventually([&] { return may(again) == "no"; }));
  EXPECT_THAT(controller_log(), HasSubstr("line 1 of policy.limits.csv"));

  const auto change = [&](const std::string& current, const std::string& wanted) {
    return again.call("PUT /api/v1/account/password",
                      Value::map({{"currentPassword", current}, {"newPassword", wanted}}));
  };
  EXPECT_TRUE(answers(change("a guess", "long enough"), 400));
  EXPECT_TRUE(answers(change(sams_password, "short"), 400));
  EXPECT_TRUE(answers(change(sams_password, "long enough"), 200));
  EXPECT_THAT(may(again), HasSubstr("password has changed"));
  EXPECT_THAT(may(holding(again, kept)), HasSubstr("password has changed"));
  const ApiUser renewed = log_in("sam", "long enough");
  configure("argocd-cm", Value::map({{"accounts.sam.enabled", "false"}}));
  EXPECT_TRUE(eventually([&] { return contains(may(renewed), "is disabled"); }));

  // A role that comes back does not bring its tokens.
  hub.kubectl({"patch", "appproject", "-n", ns, "shop", "--type=merge", "-p", R"({"spec": {"roles": null}})"});
  EXPECT_TRUE(
      eventually([&] { return hub.get("AppProject.argoproj.io", ns, "shop")["status"]["jwtTokensByRole"].empty(); }));
  hub.apply(fill(project));
  EXPECT_EQ(may(holding(again, role)), "the token was deleted");

  const std::string lost = admin_password();
  stop_serving();
  hub.kubectl({"patch", "secret", "-n", ns, "argocd-secret", "-p", R"({"data": {"admin.password": null}})"});
  serve();
  EXPECT_NE(admin_password(), lost);
  EXPECT_EQ(may(admin()), "yes");
  EXPECT_THAT(may(holding(anonymous(), root.token)), HasSubstr("password has changed"));
}

TEST_F(Login, ResistsGuessingAndOtherSites) {
  start();
  const ApiUser anybody = anonymous();
  const Value right = Value::map({{"username", "admin"}, {"password", admin_password()}});
  const auto attempt_from = [&](std::string from, const Value& body) {
    return call_with(anybody, "POST /api/v1/session", {{"X-Forwarded-For", std::move(from)}}, body);
  };
  for (int count = 0; count < 5; ++count) {
    const Value guess = Value::map({{"username", "admin"}, {"password", "a guess"}});
    EXPECT_TRUE(answers(attempt_from(fmt::format("192.0.2.{}, 192.0.2.100", count), guess), 401));
  }
  EXPECT_TRUE(answers(attempt_from("192.0.2.100", right), 429));
  const ApiReply elsewhere = attempt_from("192.0.2.101", right);
  ASSERT_TRUE(answers(elsewhere, 200));
  EXPECT_THAT(elsewhere.headers.at("set-cookie"), HasSubstr("HttpOnly; SameSite=Strict; Secure"));
  EXPECT_TRUE(answers(call_with(anybody, "POST /api/v1/session", {{"Origin", "https://other.example"}}, right), 403));

  const std::string cookie = "theme=dark; argocd.token=" + elsewhere.json["token"].string();
  const std::tuple<std::string, std::string, int> cases[] = {
      {"Sec-Fetch-Site", "same-origin", 200}, {"Sec-Fetch-Site", "same-site", 401},
      {"Sec-Fetch-Site", "cross-site", 401},  {"Origin", "https://" + address(), 200},
      {"Origin", "https://127.0.0.1:1", 401}, {"Origin", "null", 401}};
  for (const auto& [name, value, status] : cases) {
    EXPECT_TRUE(
        answers(call_with(anybody, "POST /api/v1/account/sam/token", {{"Cookie", cookie}, {name, value}}), status))
        << value;
  }
  net::Request form = anybody.prepare("POST /api/v1/account/sam/token", Value::map());
  form.headers = {{"Cookie", cookie}, {"Content-Type", "text/plain"}};
  EXPECT_TRUE(answers(anybody.send(form), 401));
}

TEST_F(Login, WorksWithTheArgocdProgram) {
  if (environment("DROVER_TEST_ARGOCD").empty()) GTEST_SKIP() << "DROVER_TEST_ARGOCD does not name the program";
  start();
  const std::string password = admin_password();
  EXPECT_THAT(run_argocd({"login", address(), "--username", "admin", "--password", password}),
              HasSubstr("'admin:login' logged in successfully"));
  EXPECT_THAT(run_argocd({"relogin", "--password", password}), HasSubstr("updated"));
  EXPECT_THAT(run_argocd({"version", "--short"}), HasSubstr("argocd-server: v3.0.0+drover."));
  EXPECT_THAT(run_argocd({"account", "get-user-info"}), HasSubstr("Logged In: true\nUsername: admin\nIssuer: argocd"));
  EXPECT_THAT(run_argocd({"account", "list"}), HasSubstr("sam    true     login, apiKey"));
  EXPECT_EQ(run_argocd({"account", "can-i", "sync", "applications", "*"}), "yes");
  const std::string token = run_argocd({"account", "generate-token", "-a", "sam", "--id", "robot", "-e", "1h"});
  EXPECT_THAT(run_argocd({"account", "get", "-a", "sam"}), HasSubstr("robot"));
  EXPECT_EQ(run_argocd({"--auth-token", token, "account", "can-i", "sync", "applications", "shop/web"}), "no");
  EXPECT_THAT(run_command(argocd({"--auth-token", token, "account", "get", "-a", "admin"})).errors,
              HasSubstr("would allow it: p, sam, accounts, get, admin, allow"));
  run_argocd({"account", "delete-token", "-a", "sam", "robot"});
  EXPECT_EQ(may(holding(anonymous(), token)), "the token was deleted");

  const ApiUser role = holding(anonymous(), run_argocd({"proj", "role", "create-token", "shop", "deploy", "-t"}));
  EXPECT_EQ(may(role), "yes");
  const Value claims = parse_json(from_base64url(split(role.token, '.').at(1)).value());
  hub.kubectl(
      {"patch", "appproject", "-n", ns, "shop", "--type=json", "-p",
       R"([{"op": "remove", "path": "/spec/roles/0/jwtTokens"}, {"op": "add", "path": "/spec/description", "value": "healed"}])"});
  ASSERT_TRUE(eventually([&] { return contains(role.call("GET /api/v1/projects/shop").text, "healed"); }));
  EXPECT_THAT(run_argocd({"proj", "role", "list-tokens", "shop", "deploy"}), HasSubstr(claims["jti"].string()));
  run_argocd({"proj", "role", "delete-token", "shop", "deploy", to_json(claims["iat"])});
  EXPECT_EQ(may(role), "the token was deleted");

  run_argocd({"account", "update-password", "--current-password", password, "--new-password", "long enough"});
  const ApiUser stored = holding(anonymous(), run_argocd({"account", "session-token"}));
  EXPECT_EQ(may(stored), "yes");
  run_argocd({"logout", address()});
  EXPECT_EQ(may(stored), "the token was logged out");
}

class SignOn : public Login {
 protected:
  void SetUp() override {
    const std::filesystem::path folder = project_folder() / "tests/oidc";
    ASSERT_TRUE(std::filesystem::exists(folder / "node_modules")) << "scripts/test installs the provider";
    start();
    const std::filesystem::path log = files.path() / "provider.log";
    provider_.emplace(Command{{"node", folder / "provider.js", "https://" + address() + "/auth/callback"}}, log);
    ASSERT_TRUE(eventually([&] { return contains(read_file(log), "}\n") || provider_->wait(0ms); }));
    const std::string output = read_file(log);
    ASSERT_THAT(output, HasSubstr("{\"issuer\""));
    facts = parse_json(split(std::string_view(output).substr(output.find("{\"issuer\"")), '\n').front());
    const std::string config = fmt::format(
        "{{name: Test, issuer: '{0}', clientID: drover, clientSecret: $oidc.secret, cliClientID: cli, "
        "allowedAudiences: [drover, cli, pss], "
        "logoutURL: '{0}/session/end?id_token_hint={{{{token}}}}'}}",
        facts["issuer"].text());
    configure("argocd-cm", Value::map({{"oidc.config", config}}));
    ASSERT_TRUE(eventually([&] { return anonymous().call("GET /api/v1/settings").json.contains("oidcConfig"); }));
  }

  std::string ask_provider(const std::string& path) const {
    return ApiUser(facts["issuer"].string(), "").call("GET " + path).text;
  }

  /// Goes there as a browser would, with curl and its cookie jar, and answers the last body and address.
  std::string browse(const std::string& url, std::string redirects = "10", const std::string& jar = "cookies") const {
    const std::string path = files.path() / jar;
    return run_command({{"curl", "-ksL", "--noproxy", "*", "--max-redirs", std::move(redirects), "-b", path, "-c", path,
                         "-w", " at %{url_effective} to %{redirect_url}", url}})
        .output;
  }

  Value facts;

 private:
  std::optional<Process> provider_;
};

TEST_F(SignOn, TrustsOnlyWhatTheProviderSignedForIt) {
  const ApiUser anybody = anonymous();
  EXPECT_THAT(anybody.call("GET /api/v1/settings").text, Not(HasSubstr("a secret")));
  const auto issued = [&](std::string_view user, std::string_view client, int lasts = 600) {
    return holding(anybody, ask_provider(fmt::format("/test/token?user={}&client={}&lasts={}", user, client, lasts)));
  };
  const ApiUser dana = issued("dana", "drover");
  EXPECT_EQ(may(dana), "yes");
  EXPECT_EQ(may(issued("dana", "cli")), "yes");
  EXPECT_EQ(may(issued("admin", "drover")), "no");
  EXPECT_THAT(dana.call("GET /api/v1/account/admin").text, HasSubstr("dana@example.com (groups: shop-team, "));
  EXPECT_TRUE(answers(dana.call("POST /api/v1/projects/shop/roles/deploy/token"), 200));
  EXPECT_EQ(may(issued("dana", "drover", -5)), "the token has expired");
  EXPECT_EQ(may(issued("dana", "other")), "the token is meant for another audience");
  const std::vector<std::string_view> parts = split(dana.token, '.');
  const auto forged = [&](std::string_view header, std::string_view claims, std::string_view signature) {
    return may(holding(anybody, fmt::format("{}.{}.{}", header, claims, signature)));
  };
  EXPECT_THAT(forged(to_base64url(R"({"alg":"none"})"), parts[1], ""), HasSubstr("is not signed"));
  EXPECT_THAT(forged(to_base64url(R"({"alg":"HS256"})"), parts[1], parts[2]), HasSubstr("is not signed"));
  EXPECT_THAT(forged(parts[0], parts[1], ""), HasSubstr("is not signed"));
  EXPECT_THAT(forged(parts[0], split(issued("kim", "drover").token, '.')[1], parts[2]),
              HasSubstr("not the provider's"));
  const ApiUser by_pss = issued("dana", "pss");
  EXPECT_EQ(may(by_pss), "yes");
  EXPECT_THAT(forged(split(by_pss.token, '.')[0], parts[1], split(by_pss.token, '.')[2]),
              HasSubstr("not the provider's"));

  const std::string base = "https://" + address();
  const std::string user_info = base + "/api/v1/session/userinfo";
  EXPECT_THAT(browse(base + "/auth/login?return_url=/api/v1/session/userinfo"),
              HasSubstr(R"("loggedIn":true,"username":"dana@example.com"} at )" + user_info));
  EXPECT_THAT(read_file(files.path() / "cookies"), HasSubstr("argocd.token-1"));
  EXPECT_THAT(browse(base + "/auth/logout", "0"), HasSubstr("/session/end?id_token_hint=ey"));
  EXPECT_THAT(browse(user_info), HasSubstr("{} at "));
  for (const char* elsewhere :
       {"https://other.example", "//other.example", "/%5Cother.example", "/%09/other.example"}) {
    EXPECT_TRUE(answers(anybody.call(fmt::format("GET /auth/login?return_url={}", elsewhere)), 400)) << elsewhere;
  }
  // The way back from one browser's login is of no use in another, even one with a login of its own under way.
  const std::string stopped = browse(base + "/auth/login", "3", "first");
  const std::string callback = stopped.substr(stopped.rfind(' ') + 1);
  ASSERT_THAT(callback, HasSubstr("/auth/callback?code="));
  EXPECT_THAT(browse(callback, "0", "second"), HasSubstr("did not start that login"));
  browse(base + "/auth/login", "0", "second");
  EXPECT_THAT(browse(callback, "0", "second"), HasSubstr("did not start that login"));
  EXPECT_THAT(browse(callback, "0", "first"), testing::EndsWith(" to " + base + "/"));

  for (const std::string program : {"drover", "argocd"}) {
    if (program == "argocd" && environment("DROVER_TEST_ARGOCD").empty()) continue;
    const auto typed = [&](Arguments words) {
      words.emplace_back("--insecure");
      return program == "argocd" ? argocd(words) : command(words);
    };
    const std::filesystem::path log = files.path() / (program + ".log");
    Process login(
        typed({"login", address(), "--sso", "--sso-launch-browser=false", "--sso-port", to_json(facts["sparePort"])}),
        log);
    ASSERT_TRUE(eventually([&] { return contains(read_file(log), "browser: ") || login.wait(0ms); }));
    const std::string output = read_file(log);
    const std::string url(trim(output.substr(output.rfind(' '))));
    if (program == "drover") {
      const std::string stray =
          fmt::format("http://127.0.0.1:{}/auth/callback?code=a&state=b", facts["sparePort"].integer());
      EXPECT_THAT(browse(stray), HasSubstr("not the login"));
    }
    EXPECT_TRUE(eventually([&] { return contains(browse(url), "can close this page") || login.wait(100ms); }));
    ASSERT_EQ(login.wait(90s), 0) << read_file(log);
    EXPECT_EQ(run_command(typed({"account", "can-i", "sync", "applications", "shop/web"})).output, "yes\n");
  }

  const ApiUser left = issued("dana", "drover");
  EXPECT_TRUE(answers(left.call("DELETE /api/v1/session"), 200));
  EXPECT_EQ(may(left), "the token was logged out");
  EXPECT_EQ(may(dana), "yes");
  ask_provider("/test/rotate");
  EXPECT_EQ(may(issued("dana", "drover")), "yes");
  EXPECT_THAT(may(dana), HasSubstr("not the provider's"));
}

using Webhooks = Login;

TEST_F(Webhooks, RefreshWhatASignedPushNames) {
  const auto manifest = [](std::string_view name, std::string_view text) {
    return Files{
        {"a.yaml",
         fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}, data: {{a: '{}'}}}}", name, text)}};
  };
  const GitRepository other(manifest("other", "0"));
  commit(manifest("named", "0"));
  start({"--poll", "1h"});
  for (const auto& [name, folder] : {std::pair("named", repository.path()), std::pair("other", other.path())}) {
    hub.apply(fill(fmt::format(R"(
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {}, namespace: $NS}}
spec:
  project: default
  source: {{repoURL: 'file://{}', path: .}}
  destination: {{name: in-cluster, namespace: $NS}}
  syncPolicy: {{automated: {{}}}}
)",
                               name, folder.string())));
  }
  ASSERT_TRUE(eventually([&] { return is_synced("named") && is_synced("other"); }));
  other.commit(manifest("other", "1"));

  struct Case {
    Headers event;
    std::string proof;
    std::string key;
    std::string prefix;  ///< of a signature, or "plain" where the key itself is sent
    std::string payload;
  };
  const Case cases[] = {
      {{{"X-GitHub-Event", "push"}},
       "X-Hub-Signature-256",
       "for-github",
       "sha256=",
       R"({"repository":{"html_url":"$REPO"}})"},
      {{{"X-Gitlab-Event", "Push Hook"}},
       "X-Gitlab-Token",
       "for-gitlab",
       "plain",
       R"({"project":{"web_url":"$REPO/"}})"},
      {{{"X-GitHub-Event", "push"}, {"X-Gitea-Event", "push"}, {"X-Gogs-Event", "push"}},
       "X-Gogs-Signature",
       "for-gitea",
       "",
       "payload=" + net::url_escape(fill(R"({"repository":{"clone_url":"$REPO"}})"))},
      {{{"X-Event-Key", "repo:push"}},
       "X-Hook-UUID",
       "for-cloud",
       "plain",
       R"({"repository":{"links":{"html":{"href":"$REPO"}}}})"},
      {{{"X-Event-Key", "repo:refs_changed"}},
       "X-Hub-Signature",
       "for-server",
       "sha256=",
       R"({"repository":{"links":{"clone":[{"href":"$REPO"}]}}})"},
  };
  const ApiUser host = anonymous();
  const auto send = [&](const Case& one, const std::string& key) {
    net::Request request = host.prepare("POST /api/webhook");
    request.body = fill(one.payload);
    request.headers = one.event;
    request.headers.emplace_back(one.proof,
                                 one.prefix == "plain" ? key : one.prefix + to_hex(hmac_sha256(key, request.body)));
    return host.send(request);
  };
  for (const Case& one : cases) {
    commit(manifest("named", one.key));
    for (const char* wrong : {"a guess", "$hooks:github"}) EXPECT_TRUE(answers(send(one, wrong), 401)) << one.key;
    ASSERT_TRUE(answers(send(one, one.key), 200)) << one.key;
    ASSERT_TRUE(eventually([&] { return hub.get("ConfigMap", ns, "named")["data"]["a"] == one.key; })) << one.key;
  }
  EXPECT_EQ(hub.get("ConfigMap", ns, "other")["data"]["a"], "0");

  hub.apply(fill(replace_all(R"(
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: previews, namespace: $NS}
spec:
  generators:
  - pullRequest: {github: {owner: acme, repo: shop, api: 'https://$SERVER'}}
  template: {metadata: {name: a}, spec: {project: default, destination: {name: in-cluster}}}
)",
                             "$SERVER", address())));
  Case opened = cases[0];
  opened.event = {{"X-GitHub-Event", "pull_request"}};
  opened.payload = R"({"repository":{"full_name":"Acme/Shop"}})";
  EXPECT_TRUE(eventually([&] { return send(opened, opened.key).json["applicationSets"] == 1; }));
  opened.payload = R"({"repository":{"full_name":"acme/other"}})";
  EXPECT_EQ(send(opened, opened.key).json["applicationSets"], 0);

  hub.kubectl({"delete", "secret", "-n", ns, "hooks"});
  EXPECT_TRUE(eventually([&] { return send(opened, opened.key).status == 401; }));
  for (const char* wrong : {"", "$hooks:github"}) EXPECT_TRUE(answers(send(opened, wrong), 401));
}

}  // namespace
}  // namespace drover::test
