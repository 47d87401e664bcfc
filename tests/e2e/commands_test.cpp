// The commands that use the API, after a login and through the hub's kubeconfig.
#include <iomanip>
#include <regex>
#include <sstream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "e2e/api.hpp"
#include "e2e/terminal_user.hpp"
#include "object/secret.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string url = "https://git.example.test/shop.git";

constexpr std::string_view web = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {tier: front}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
)";

constexpr std::string_view set = R"(
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: edge}
spec:
  generators: [{list: {elements: [{name: one}, {name: two}]}}]
  template:
    metadata: {name: 'edge-{{name}}'}
    spec:
      project: default
      source: {repoURL: 'https://git.example.test/shop.git', path: shop}
      destination: {name: cluster01, namespace: '$NS-{{name}}'}
)";

std::string config_map(std::string_view name, std::string_view text) {
  return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}, data: {{text: {}}}}}", name, text);
}

class Commands : public ApiTest {
 protected:
  /// Splits at spaces outside single quotes.
  Arguments words_of(const std::string& line) const {
    Arguments words;
    std::istringstream stream(replace_all(fill(line), "$URL", url));
    for (std::string word; stream >> std::quoted(word, '\'', '\0');) words.push_back(word);
    return words;
  }

  void start(bool logs_in) {
    commit({{"shop/web.yaml", std::string(web)}, {"shop/menu.yaml", config_map("menu", "soup")}});
    const Arguments mapping{"--repo", url + "=" + (repository.path() / ".git").string()};
    serve(mapping);
    if (!logs_in) {
      leading_ = mapping;
      return;
    }
    const std::string login =
        fmt::format("login {} --insecure --username admin --password '{}'", address(), admin_password());
    output(login);
    if (argocd.has_program()) argocd.output(words_of(login));
    compares_ = argocd.has_program();
  }

  Completed run(const std::string& line, std::string input = {}) const {
    Arguments words = words_of(line);
    words.insert(words.begin(), leading_.begin(), leading_.end());
    return drover(words, std::move(input));
  }

  /// Throws if it fails.
  std::string output(const std::string& line, std::string input = {}) const {
    const Completed done = run(line, std::move(input));
    if (done.status != 0) throw std::runtime_error(line + ": " + done.output + done.errors);
    return done.output;
  }

  /// Its output, which the argocd program must print too, but for spaces at the ends of lines.
  std::string shown(const std::string& line) const {
    const auto trimmed = [](const std::string& text) { return std::regex_replace(text, std::regex(" +\n"), "\n"); };
    const Completed own = run(line);
    if (!compares_) return own.output;
    const Completed theirs = argocd.run(words_of(line));
    EXPECT_EQ(trimmed(own.output), trimmed(theirs.output)) << line << own.errors << theirs.errors;
    EXPECT_EQ(own.status, theirs.status) << line;
    return own.output;
  }

  testing::AssertionResult fails(const std::string& line, std::string_view message, int status = 20) const {
    const Completed done = run(line);
    if (done.status == status && contains(done.errors, message)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << done.status << ": " << done.output << done.errors;
  }

  TerminalUser argocd{"argocd"};

 private:
  Arguments leading_;
  bool compares_ = false;
};

/// The parameter says whether there is a login.
class EitherWay : public Commands, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override { start(GetParam()); }
};

TEST_P(EitherWay, Applications) {
  const std::string create =
      "app create shop --repo $URL --path shop --dest-name cluster01 --dest-namespace $NS -l team=till --sync-option "
      "CreateNamespace=true";
  EXPECT_EQ(output(create), "application 'shop' created\n");
  EXPECT_EQ(shown(create), "application 'shop' unchanged\n");
  EXPECT_TRUE(fails(create + " --revision main", "upsert"));
  EXPECT_EQ(output(create + " --revision main --upsert"), "application 'shop' updated\n");
  EXPECT_TRUE(fails("app set shop --path nowhere", "nowhere"));
  EXPECT_TRUE(fails("app get other", "not found"));
  EXPECT_TRUE(fails("app wait shop --timeout 1", "timed out (1s)"));
  output("app set shop --path nowhere --validate=false");
  await_condition("shop", "ComparisonError");
  EXPECT_THAT(run("app wait shop --timeout 1").output, ContainsRegex("ComparisonError .*nowhere"));
  output("app set shop --path shop");

  output("app sync shop --dry-run");
  EXPECT_FALSE(small.has("ConfigMap", ns, "menu"));
  output("app sync shop --label tier=front");
  EXPECT_TRUE(small.has("Deployment.apps", ns, "web"));
  EXPECT_FALSE(small.has("ConfigMap", ns, "menu"));
  EXPECT_THAT(output("app sync -l team=till --info why=lunch"), ContainsRegex("Phase: +Succeeded"));
  EXPECT_EQ(application("shop")["status"]["operationState"]["operation"]["info"], yaml("[{name: why, value: lunch}]"));
  EXPECT_EQ(parse_json(output("app wait shop -o json"))["status"]["health"]["status"], "Healthy");
  EXPECT_THAT(shown("app list"), ContainsRegex("/shop +cluster01 .* Synced +Healthy +Manual +<none>"));
  EXPECT_EQ(shown("app list -o name -c cluster01 -P shop"), ns + "/shop\n");
  EXPECT_EQ(shown("app list -o json -l team=other"), "[]\n");
  EXPECT_THAT(shown("app get shop --show-operation"), ContainsRegex("Sync Status: +Synced to main \\(.{7}\\)"));
  EXPECT_THAT(shown("app history shop"), ContainsRegex("ID +DATE +REVISION\n0 "));
  EXPECT_THAT(shown("app resources shop"), ContainsRegex("apps +Deployment .* web +No"));
  EXPECT_THAT(output("app get shop -o tree"), HasSubstr("└─ReplicaSet/web-"));
  EXPECT_THAT(shown("app manifests shop"), AllOf(HasSubstr("text: soup"), Not(HasSubstr("uid:"))));
  EXPECT_THAT(output("app manifests shop --source live"), HasSubstr("uid:"));
  EXPECT_EQ(output("app logs shop --kind ConfigMap"), "");

  const std::string first = repository.git({"rev-parse", "HEAD"});
  repository.git({"rm", "shop/web.yaml"});
  commit({{"shop/menu.yaml", config_map("menu", "stew")}});
  EXPECT_TRUE(exits(run("app diff shop --refresh"), 1));
  EXPECT_THAT(shown("app diff shop"),
              AllOf(HasSubstr("3c3\n<   text: soup\n---\n>   text: stew\n"), HasSubstr("===== apps/Deployment")));
  EXPECT_EQ(output("app diff shop --revision " + first), "");
  EXPECT_TRUE(exits(run("app diff shop --diff-exit-code 7"), 7));
  EXPECT_TRUE(fails("app sync shop", "1 object left to prune", 1));
  output("app sync shop --prune");
  EXPECT_TRUE(eventually([&] { return !small.has("Deployment.apps", ns, "web"); }));
  output("app rollback shop 0");
  EXPECT_EQ(small.get("ConfigMap", ns, "menu")["data"]["text"], "soup");

  hub_files.write({{"mine/menu.yaml", config_map("menu", "pie")}});
  EXPECT_THAT(output("app diff shop --local mine --exit-code=false"), HasSubstr(">   text: pie"));
  output("app sync shop --local mine --prune --preview-changes", "yes\n");
  EXPECT_EQ(small.get("ConfigMap", ns, "menu")["data"]["text"], "pie");
  EXPECT_TRUE(fails("app terminate-op shop", "No operation is in progress"));

  commit({{"more/extra.yaml", config_map("extra", "bread")}});
  output("app add-source shop --repo $URL --path more --source-name more");
  EXPECT_TRUE(fails("app set shop --revision main", "--source-position"));
  output("app set shop --source-name more --revision main --sync-policy automated");
  output("app wait shop");
  EXPECT_TRUE(small.has("ConfigMap", ns, "extra"));
  EXPECT_THAT(shown("app get shop"), HasSubstr("Sources:"));
  output("app remove-source shop --source-position 2");
  EXPECT_THAT(output(R"(app patch shop --patch '[{"op": "remove", "path": "/metadata/labels"}]')"),
              Not(HasSubstr("team: till")));

  EXPECT_EQ(output("app delete shop --wait"), fill("application 'shop' deleted\n"));
  EXPECT_TRUE(application("shop").is_null());
  EXPECT_FALSE(small.has("ConfigMap", ns, "menu"));
  output("app wait shop --delete");
}

TEST_P(EitherWay, ProjectsRepositoriesAndSets) {
  output("proj create till --description 'Tills \x1B[2J' -s $URL -d '*,till-*' --allow-cluster-resource Namespace");
  EXPECT_THAT(output("proj list") + output("proj get till"),
              AllOf(HasSubstr("Tills \\x1b[2J"), Not(HasSubstr("\x1B"))));
  output("proj set till --description Tills");
  output("proj add-source till https://other.example.test");
  output("proj add-destination till oslo till --name");
  EXPECT_TRUE(fails("proj add-destination till oslo till --name", "already has"));
  output("proj remove-destination till '*' 'till-*'");
  output("proj deny-cluster-resource till '' Namespace");
  output("proj deny-namespace-resource till '' ResourceQuota");
  output("proj windows add till -k deny --schedule '* * * * *' --duration 1h --applications a,b");
  output("proj windows enable-manual-sync till 0");
  EXPECT_TRUE(fails("proj windows update till 0 --schedule never", "five fields"));
  EXPECT_TRUE(fails("proj windows delete till 1", "no window 1"));
  EXPECT_EQ(output("proj role create till ci"), "Role 'ci' created\n");
  output("proj role add-policy till ci -a sync -o '*'");
  output("proj role add-group till ci developers");
  EXPECT_EQ(hub.get("AppProject.argoproj.io", ns, "till")["spec"], yaml(R"(
description: Tills
sourceRepos: [https://git.example.test/shop.git, https://other.example.test]
destinations: [{name: oslo, namespace: till}]
clusterResourceWhitelist: []
namespaceResourceBlacklist: [{group: '', kind: ResourceQuota}]
syncWindows: [{kind: deny, schedule: '* * * * *', duration: 1h, applications: [a, b], timeZone: UTC, manualSync: true}]
roles: [{name: ci, groups: [developers], policies: ['p, proj:till:ci, applications, sync, till/*, allow']}])"));
  EXPECT_THAT(shown("proj list"), HasSubstr("2 repos"));
  EXPECT_THAT(shown("proj get till"), HasSubstr("/ResourceQuota"));
  EXPECT_THAT(shown("proj windows list till"), ContainsRegex("0 +Active +deny"));
  EXPECT_THAT(shown("proj role get till ci"), HasSubstr("  - developers"));
  EXPECT_EQ(shown("proj role list till -o name"), "ci\n");

  const std::string token(trim(output("proj role create-token till ci -e 2d -i nightly -t")));
  const std::string asks =
      fmt::format("account can-i sync applications till/a --server {} --insecure --auth-token {}", address(), token);
  EXPECT_TRUE(eventually([&] { return drover(words_of(asks)).output == "yes\n"; }));
  EXPECT_THAT(shown("proj role list-tokens till ci"), HasSubstr("nightly"));
  output("proj role delete-token till ci nightly");
  EXPECT_TRUE(eventually([&] { return contains(drover(words_of(asks)).errors, "the token was deleted"); }));
  output("proj delete till");
  EXPECT_EQ(shown("proj list -o name"), "default\n");

  EXPECT_EQ(output("repo add $URL --username deploy", "hunter2\r\n"), "Repository '" + url + "' added\n");
  EXPECT_THAT(hub.kubectl({"get", "secrets", "-n", ns, "-o", "json"}), HasSubstr("\"" + to_base64("hunter2") + "\""));
  EXPECT_THAT(shown("repo list"), ContainsRegex("shop.git +false +false +false +true +Successful"));
  EXPECT_THAT(output("repo get $URL -o yaml"), AllOf(HasSubstr("username: deploy"), Not(HasSubstr("hunter2"))));
  output("repo rm $URL");
  EXPECT_EQ(shown("repo list -o url"), "");

  hub_files.write({{"set.yaml", fill(set)}});
  EXPECT_THAT(output("appset generate set.yaml -o name"), HasSubstr("edge-two"));
  EXPECT_THAT(run("appset create set.yaml --dry-run").errors, HasSubstr("'edge' created (dry-run)"));
  EXPECT_EQ(output("appset list -o name"), "");
  output("appset create - --wait", fill(set));
  EXPECT_EQ(output("app list -o name"), fill("$NS/edge-one\n$NS/edge-two\n"));
  EXPECT_THAT(output("appset get edge"), ContainsRegex("ResourcesUpToDate +True"));
  EXPECT_THAT(output("appset list"), ContainsRegex("/edge +default +<none> "));
  EXPECT_THAT(run("app set edge-one --revision main").errors, HasSubstr("The ApplicationSet edge generates edge-one"));
  EXPECT_THAT(output("hold $NS/edge-two --reason lunch --for 1h"),
              ContainsRegex("edge-two is on hold until .*: lunch"));
  EXPECT_THAT(output("release edge-two"), ContainsRegex("Released Application .*edge-two"));
  EXPECT_FALSE(annotations_of(application("edge-two")).contains("drover.io/hold"));
  const std::string steps = "  strategy: {type: RollingSync, rollingSync: {steps: [{maxUpdate: 1}]}}\n";
  output("appset create - --upsert", fill(set) + steps);
  ASSERT_TRUE(eventually([&] { return contains(run("rollout status edge").output, "edge-two"); }));
  output("rollout pause edge");
  EXPECT_EQ(parse_json(output("rollout status edge -o json"))["paused"], true);
  EXPECT_EQ(output("rollout resume edge"), "Resumed edge.\n");
  output("appset create - --upsert", replace_all(fill(set), "[{name: one}, {name: two}]", "[]"));
  EXPECT_TRUE(eventually([&] { return contains(run("approve edge").output, "generates no Application"); }));
  EXPECT_TRUE(eventually([&] { return output("app list -o name").empty(); }));
  output("appset delete edge --wait");
  EXPECT_FALSE(hub.has("ApplicationSet.argoproj.io", ns, "edge"));
}

INSTANTIATE_TEST_SUITE_P(Commands, EitherWay, testing::Bool(),
                         [](const auto& test) { return test.param ? "LoggedIn" : "Kubeconfig"; });

TEST_F(Commands, DiffsAreTheClustersVerdictAndAWaitOutlastsARestart) {
  hub.apply(fill("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}"));
  hub.kubectl({"create", "-n", ns, "configmap", "argocd-cm", "--from-literal=accounts.sam=apiKey"});
  const std::string policy =
      "p, sam, applications, get, default/*, allow\np, sam, applicationsets, *, default/*, allow";
  hub.kubectl({"create", "-n", ns, "configmap", "argocd-rbac-cm", "--from-literal=policy.csv=" + policy});
  start(true);
  const auto quota = [](std::string_view hard) {
    return fmt::format("{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: most}}, spec: {{hard: {{{}}}}}}}",
                       hard);
  };
  const auto key = [](std::string_view word) {
    return fmt::format("{{apiVersion: v1, kind: Secret, metadata: {{name: key}}, stringData: {{word: {}}}}}", word);
  };
  commit({{"till/quota.yaml", quota("cpu: 500m, pods: '5'")}, {"till/key.yaml", key("open-sesame")}});
  output(
      "app create till --repo $URL --path till --revision main --dest-name cluster01 --dest-namespace $NS "
      "--sync-option CreateNamespace=true");
  output("app sync till");
  small.kubectl({"create", "-n", ns, "configmap", "theirs", "--from-literal=text=classified"});
  hub_files.write({{"same/quota.yaml", quota("cpu: '0.5', pods: '5'")},
                   {"same/key.yaml", key("open-sesame")},
                   {"other/quota.yaml", quota("cpu: '0.5'")},
                   {"other/key.yaml", key("open-barley")},
                   {"other/theirs.yaml", config_map("theirs", "mine")}});
  EXPECT_EQ(output("app diff till --local same"), "");
  const Completed changed = run("app diff till --local other");
  EXPECT_TRUE(exits(changed, 1));
  EXPECT_THAT(changed.output, AllOf(ContainsRegex("< +pods: "), ContainsRegex("> +word: .?\\+{12}"),
                                    HasSubstr("classified"), Not(HasSubstr(to_base64("open-sesame")))));

  // A reader can neither guess at a Secret nor read what is not the application's.
  const std::string as_sam = " --auth-token " + std::string(trim(output("account generate-token -a sam")));
  const Completed right = run("app diff till --local same" + as_sam);
  const Completed wrong = run("app diff till --local other" + as_sam);
  EXPECT_TRUE(exits(right, 0));
  EXPECT_THAT(wrong.output, AllOf(ContainsRegex("< +pods: "), HasSubstr("text: mine"), Not(HasSubstr("Secret")),
                                  Not(HasSubstr("classified"))));
  EXPECT_THAT(wrong.errors, HasSubstr("/key holds secrets"));
  EXPECT_EQ(wrong.errors, right.errors);

  // The kubeconfig could, and the login counts.
  EXPECT_TRUE(fails("hold till --reason lunch" + as_sam, "applications, update", 1));

  repository.git({"checkout", "-b", "next"});
  commit({{"till/quota.yaml", quota("cpu: '0.5', pods: '5'")}, {"till/key.yaml", key("open-barley")}});
  EXPECT_THAT(output("app diff till --revision next --exit-code=false"),
              AllOf(HasSubstr("/Secret "), Not(HasSubstr("ResourceQuota"))));
  EXPECT_EQ(output("app diff till --revision next" + as_sam), "");

  // Nor can a set of theirs take another project's application, or start an operation.
  output("proj create vault -s '*' -d '*,*'");
  output("app create edge-two --project vault --repo $URL --path shop --dest-name cluster01 --dest-namespace $NS");
  const Value before = application("edge-two")["spec"];
  output("appset create -" + as_sam, fill(set) + "  templatePatch: '{operation: {sync: {}}}'\n");
  EXPECT_TRUE(eventually([&] { return contains(output("appset get edge"), "edge-two exists in another project"); }));
  EXPECT_EQ(application("edge-two")["spec"], before);
  output("app delete edge-two --wait");
  ASSERT_TRUE(eventually([&] { return application("edge-two")["status"]["sync"]["status"] == "OutOfSync"; }));
  EXPECT_FALSE(application("edge-two").contains("operation"));
  EXPECT_FALSE(application("edge-two")["status"].contains("operationState"));
  output("appset delete edge --wait" + as_sam);

  output("app set till --revision nowhere --validate=false");
  const std::filesystem::path log = hub_files.path() / "wait.log";
  Process waiting(command({"app", "wait", "till", "--sync"}), log);
  ASSERT_TRUE(eventually([&] { return contains(read_file(log), "has no branch, tag or commit"); }));
  output("app set till --revision next");
  ASSERT_TRUE(eventually([&] { return contains(read_file(log), "TIMESTAMP"); }));
  const std::string place = address();
  stop_serving();
  serve({"--listen", place, "--repo", url + "=" + (repository.path() / ".git").string()});
  output("app sync till");
  EXPECT_EQ(waiting.wait(std::chrono::seconds(90)), 0) << read_file(log);
}

TEST_F(Commands, LoginsAccountsAndClusters) {
  serve();
  const std::string login = "login " + address() + " --config logins";
  const auto logged_in = [&](const std::string& line, std::string input = {}) {
    return output(line + " --config logins", std::move(input));
  };
  EXPECT_TRUE(fails(login + " --username admin --password wrong", "--server-crt"));
  hub_files.write({{"server.crt", secret_field(hub.get("Secret", ns, "drover-server-tls"), "tls.crt")}});
  EXPECT_TRUE(fails(login + " --server-crt server.crt --username admin --password wrong", "password"));

  // `script` gives it a terminal, which shows what is typed unless the program turns that off.
  Command typing = command({});
  typing.arguments = {
      "sh", "-c",
      R"sh({ until grep -qs Password screen; do sleep 0.05; done; echo "$1"; } | script -qefc "$0" screen)sh",
      fmt::format("{} {} --server-crt server.crt --username admin", drover_program().string(), login),
      admin_password()};
  const Completed typed = run_command(typing);
  ASSERT_TRUE(exits(typed, 0));
  EXPECT_THAT(typed.output, AllOf(HasSubstr("'admin' logged in successfully"), Not(HasSubstr(admin_password()))));
  EXPECT_EQ(std::filesystem::status(hub_files.path() / "logins").permissions(), std::filesystem::perms(0600));
  EXPECT_THAT(logged_in("account whoami"), HasSubstr("Username: admin"));

  // Another name of the same server gets no stored token, and the variables need none.
  const std::string alias = replace_all(address(), "127.0.0.1", "localhost");
  EXPECT_EQ(logged_in("account whoami --insecure --server " + alias), "Logged In: false\n");
  ApiUser earlier = anonymous();
  earlier.token = trim(logged_in("account session-token"));
  Command pipeline = command({"account", "list", "-o", "name"});
  pipeline.environment["ARGOCD_SERVER"] = alias;
  pipeline.environment["ARGOCD_AUTH_TOKEN"] = earlier.token;
  pipeline.environment["ARGOCD_OPTS"] = "--insecure --grpc-web";
  EXPECT_EQ(run_command(pipeline).output, "admin\n");

  EXPECT_THAT(logged_in("account update-password", admin_password() + "\nlong enough\nlong enough\n"),
              HasSubstr("Context"));
  EXPECT_TRUE(answers(earlier.call("GET /api/v1/account"), 401));
  hub.apply(fill(
      "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: $NS}, data: {accounts.ci: apiKey}}"));
  ASSERT_TRUE(eventually([&] { return contains(logged_in("account list"), "ci "); }));
  const std::string token(trim(logged_in("account generate-token -a ci --id nightly -e 1h")));
  const Completed refused = run("account can-i sync applications a/b --config logins --auth-token " + token);
  EXPECT_EQ(refused.output, "no\n");
  EXPECT_THAT(refused.errors, HasSubstr("p, ci, applications, sync, a/b, allow"));
  EXPECT_TRUE(
      fails("cluster add cluster01 --name edge --yes --config logins --auth-token " + token, "clusters, create"));
  EXPECT_THAT(output("account get -a ci"), HasSubstr("nightly"));
  logged_in("account delete-token nightly -a ci");
  EXPECT_THAT(logged_in("account get -a ci"), HasSubstr("NONE"));

  logged_in("cluster rm cluster01 --yes");
  small.kubectl({"create", "namespace", ns});
  EXPECT_THAT(logged_in("cluster add cluster01 --name edge --namespace $NS --label ring=1 --label zone=a --yes"),
              HasSubstr("added"));
  logged_in("cluster set edge --label ring=2");
  logged_in("cluster add cluster01 --name edge --upsert --yes");
  const Value edge = parse_json(logged_in("cluster get edge -o json"));
  EXPECT_EQ(edge["labels"], yaml("{ring: '2', zone: a}"));
  EXPECT_EQ(edge["namespaces"], Value::list({ns}));
  EXPECT_THAT(logged_in("cluster list"), ContainsRegex("\\(1 namespace\\) +edge "));
  EXPECT_TRUE(small.has("ServiceAccount", ns, "drover-manager"));
  logged_in("cluster rm edge --yes");
  EXPECT_FALSE(small.has("ServiceAccount", ns, "drover-manager"));

  logged_in("login --core");
  EXPECT_THAT(logged_in("context"), ContainsRegex("\\* +kubernetes"));
  EXPECT_EQ(logged_in("proj list -o name"), "default\n");
  logged_in("context -");
  EXPECT_THAT(logged_in("relogin", "long enough\n"), HasSubstr("'admin' logged in"));
  earlier.token = trim(logged_in("account session-token"));
  logged_in("logout");
  EXPECT_TRUE(answers(earlier.call("GET /api/v1/account"), 401));
  EXPECT_TRUE(fails("app list --config logins", "drover login"));
  EXPECT_EQ(logged_in("app list --context hub -o name"), "");
}

}  // namespace
}  // namespace drover::test
