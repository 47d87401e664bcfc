// What the commands that use the API decide without one.
#include <iomanip>
#include <sstream>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/remote/app_spec.hpp"
#include "cli/remote/app_state.hpp"
#include "cli/remote/app_view.hpp"
#include "cli/remote/difference.hpp"
#include "schema/schema.hpp"
#include "server/listener.hpp"
#include "support/fixtures.hpp"
#include "value/json.hpp"

namespace drover::cli::remote {
namespace {

using namespace std::chrono_literals;
using test::yaml;
using testing::HasSubstr;
using testing::Not;

/// Splits at spaces outside single quotes.
Words words_of(const std::string& line) {
  Words words;
  std::istringstream stream(line);
  for (std::string word; stream >> std::quoted(word, '\'', '\0');) words.push_back(word);
  return words;
}

int parse(const std::string& line, const std::vector<Command>& commands, CommonOptions& common) {
  Words words = words_of("drover " + line);
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  return run_command_line(static_cast<int>(arguments.size()), arguments.data(), commands, common);
}

/// The spec after `set` or `unset` with its flags.
Value spec_after(const std::string& before, const std::string& line) {
  SpecFlags flags;
  CommonOptions common;
  const auto nothing = [] { return 0; };
  EXPECT_EQ(parse(line, {{"set", "", flags.to_set(), nothing}, {"unset", "", flags.to_unset(), nothing}}, common), 0);
  Value application = Value::map({{"spec", yaml(before)}});
  line.starts_with("set") ? flags.set(application, 0) : flags.unset(application, 0);
  return application["spec"];
}

TEST(SpecFlags, ChangeOnlyTheirFields) {
  const std::vector<std::array<std::string, 3>> cases{
      {"{source: {path: a}}", "set --repo u --revision v1", "{source: {path: a, repoURL: u, targetRevision: v1}}"},
      {"{sources: [{path: a}]}", "set --path b", "{sources: [{path: b}]}"},
      {"{source: {path: a, targetRevision: v1}}", "set --revision ''", "{source: {path: a}}"},
      {"{destination: {server: s, namespace: ns}}", "set --dest-name c", "{destination: {name: c, namespace: ns}}"},
      {"{}", "set --auto-prune --sync-policy auto", "{syncPolicy: {automated: {prune: true}}}"},
      {"{}", "set --self-heal", "{syncPolicy: {automated: {selfHeal: true, enabled: false}}}"},
      {"{syncPolicy: {automated: {}}}", "set --sync-policy none --auto-prune",
       "{syncPolicy: {automated: {prune: true, enabled: false}}}"},
      {"{syncPolicy: {automated: {prune: true}}}", "set --auto-prune=false",
       "{syncPolicy: {automated: {prune: false}}}"},
      {"{syncPolicy: {automated: {prune: true}}}", "set --sync-policy manual", "{}"},
      {"{syncPolicy: {syncOptions: [A=1, B=1]}}", "set --sync-option !A=1 --sync-option B=1 --sync-option C=1",
       "{syncPolicy: {syncOptions: [B=1, C=1]}}"},
      {"{}", "set --sync-retry-limit -1 --sync-retry-backoff-factor 3",
       "{syncPolicy: {retry: {limit: -1, backoff: {duration: 5s, factor: 3, maxDuration: 3m0s}}}}"},
      {"{syncPolicy: {retry: {limit: 2}}}", "set --sync-retry-limit 0", "{}"},
      {"{source: {helm: {parameters: [{name: a, value: '1'}], valueFiles: [x]}}}",
       "set -p a=2,3 --helm-set-string b== --values z",
       R"({source: {helm: {parameters: [{name: a, value: '2\,3'}, {name: b, value: '=', forceString: true}], valueFiles: [z]}}})"},
      {"{source: {path: a}}", "set --helm-skip-crds=false", "{source: {path: a}}"},
      {"{source: {kustomize: {images: ['r:5000/a:1', 'r:5000/b:1']}}}",
       "set --kustomize-image r:5000/b=c@sha256:0 --kustomize-replica w=2",
       "{source: {kustomize: {images: ['r:5000/a:1', 'r:5000/b=c@sha256:0'], replicas: [{name: w, count: 2}]}}}"},
      {"{source: {kustomize: {images: ['a:1', 'ab:1'], namePrefix: p}}}", "unset --kustomize-image a --nameprefix",
       "{source: {kustomize: {images: ['ab:1']}}}"},
      {"{source: {path: a, helm: {parameters: [{name: a}], values: 'a: 1'}}}", "unset -p a --values-literal",
       "{source: {path: a}}"}};
  for (const auto& [before, line, after] : cases) EXPECT_EQ(spec_after(before, line), yaml(after)) << line;

  const std::vector<std::array<std::string, 3>> faults{
      {"{}", "set --sync-policy often", "--sync-policy: expected automated or manual"},
      {"{}", "set --helm-set hunter2", "--helm-set: expected NAME=VALUE"},
      {"{}", "set --revision-history-limit 1x", "--revision-history-limit: expected a whole number"},
      {"{source: {kustomize: {}}}", "set -p a=1", "--parameter is only for Helm charts"},
      {"{sources: [{}, {}]}", "set --path a",
       "the application has 2 sources: choose one with --source-position or --source-name"}};
  for (const auto& fault : faults) EXPECT_EQ(test::failure_of([&] { spec_after(fault[0], fault[1]); }), fault[2]);
}

TEST(SpecFlags, EachMakesAFieldThatAnApplicationHas) {
  const test::Folder folder(test::Files{{"values.yaml", "a: 1"}});
  const std::map<std::string, std::string> values{
      {"N", "1"}, {"DURATION", "1s"}, {"POLICY", "auto"}, {"FILE", folder.path() / "values.yaml"}, {"", ""}};
  for (const Flag& flag : SpecFlags().to_set()) {
    if (std::holds_alternative<Flag::Unsupported>(flag.target)) continue;
    const std::string line = fmt::format("set {} {}", split(flag.names, ',').back(),
                                         values.contains(flag.type) ? values.at(flag.type) : "a=1");
    const std::string before = "{project: p, destination: {}, source: {repoURL: u}}";
    Value application = yaml("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}}");
    application.set("spec", spec_after(before, line));
    EXPECT_NE(application["spec"], yaml(before)) << line;
    EXPECT_THAT(schema::validate(application), testing::IsEmpty()) << line;
  }
}

void disarm(std::vector<Command>& commands, Words& examples) {
  for (Command& command : commands) {
    if (command.run) command.run = [] { return 0; };
    examples.insert(examples.end(), command.examples.begin(), command.examples.end());
    disarm(command.subcommands, examples);
  }
}

TEST(Help, EveryExampleParses) {
  CommonOptions common;
  // What the flags write to lives as long as the commands' own `run`.
  const std::vector<Command> armed = all_commands(common);
  std::vector<Command> commands = armed;
  Words examples;
  disarm(commands, examples);
  EXPECT_GT(examples.size(), 100);
  for (const std::string& example : examples)
    EXPECT_EQ(parse(example.substr(0, example.find(" > ")), commands, common), 0) << example;
}

TEST(ObjectFilter, IncludesWhatIsNamedAndNotExcluded) {
  const ObjectId web{{"apps", "Deployment"}, "shop", "system:web"};
  const std::vector<std::pair<Words, bool>> cases{{{}, true},
                                                  {{"apps:Deployment:system:web"}, true},
                                                  {{"*:*:shop/*"}, true},
                                                  {{"*:*:other/*"}, false},
                                                  {{":Deployment:*"}, false},
                                                  {{"!:Service:*"}, true},
                                                  {{":Service:*", "!:Secret:*"}, false},
                                                  {{"apps:*:*", "!*:*:system:web"}, false}};
  for (const auto& [patterns, included] : cases)
    EXPECT_EQ(ObjectFilter(patterns).includes(web), included) << testing::PrintToString(patterns);
  EXPECT_THAT(test::failure_of([] { ObjectFilter({"web"}); }), HasSubstr("GROUP:KIND:NAME"));
}

TEST(Goal, IsReachedOnlyByAStatusThatIsUpToDate) {
  struct Case {
    Goal goal;
    std::string application;
    bool is_reached;
    Words resources;
  };
  const std::string ended = "operationState: {finishedAt: '2027-01-01T00:00:05Z'}";
  const std::string objects =
      "{status: {resources: [{kind: ConfigMap, name: a, status: Synced}, {kind: Pod, name: b, status: Synced, health: "
      "{status: Progressing}}]}}";
  const std::vector<Case> cases{
      {{.sync = true, .health = true}, "{status: {sync: {status: Synced}, health: {status: Healthy}}}", true},
      {{.sync = true, .health = true}, "{status: {sync: {status: Synced}, health: {status: Suspended}}}", false},
      {{.health = true, .suspended = true}, "{status: {health: {status: Suspended}}}", true},
      {{.sync = true},
       "{spec: {source: {path: b}}, status: {sync: {status: Synced, comparedTo: {source: {path: a}}}}}",
       false},
      {{.operation = true}, "{operation: {sync: {}}}", false},
      {{.operation = true}, "{status: {operationState: {phase: Running}}}", false},
      {{.operation = true}, "{status: {reconciledAt: '2027-01-01T00:00:04Z', " + ended + "}}", false},
      {{.operation = true}, "{status: {reconciledAt: '2027-01-01T00:00:05Z', " + ended + "}}", true},
      {{.health = true}, objects, true, {":ConfigMap:a"}},
      {{.health = true}, objects, false, {"*:*:*"}},
      {{.health = true}, objects, false, {":ConfigMap:misspelt"}}};
  for (const auto& [goal, application, is_reached, resources] : cases) {
    EXPECT_EQ(goal.is_reached(yaml(application), ObjectFilter(resources)), is_reached) << application;
  }
}

TEST(Connection, GoesThroughAProxyThatHasItsOwnLoginAndOutages) {
  std::vector<std::pair<int, std::string>> replies{{200, R"({"ok": true})"},
                                                   {503, R"({"code": 14, "message": "starting"})"},
                                                   {502, R"({"message": "no upstream"})"}};
  std::string seen;
  const auto answer = [&](const server::HttpRequest& request, server::Responder& responder) -> net::Task<> {
    seen = fmt::format("{}|{}", request.header("authorization"), request.header("token"));
    responder.answer(replies.back().first, {}, std::make_shared<const std::string>(replies.back().second));
    if (replies.size() > 1) replies.pop_back();
    return net::pause(0ms);
  };
  const server::Listener proxy("127.0.0.1:0", std::nullopt, answer);
  CommonOptions common;
  common.server.retries = 2;
  common.server.plaintext = true;
  Login login = Login::at(replace_all(proxy.url(), "http://", ""));
  login.token = "mine";
  EXPECT_EQ(Client(common, login.with(common.server)).get(path_of({"settings"}))["ok"], true);
  EXPECT_EQ(seen, "Bearer mine|");
  common.server.headers = {"authorization: Basic theirs"};
  Client(common, login.with(common.server)).get(path_of({"settings"}));
  EXPECT_EQ(seen, "Basic theirs|mine");
}

TEST(Differences, ReadAsTheDiffProgramsDo) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "a\nb\n"}, {"a\nb\n", ""}, {"a\nb\nc\n", "a\nx\ny\nc\n"}, {"a\nb\nc\nd\n", "b\nc\nx\nd\ny\n"}};
  for (const auto& [before, after] : cases) {
    const test::Folder folder(test::Files{{"before", before}, {"after", after}});
    EXPECT_EQ(normal_diff(before, after),
              run_command({.arguments = {"diff", "before", "after"}, .folder = folder.path()}).output);
  }
}

TEST(Output, DrawsTreesAndAgesAndSpellsOutControls) {
  std::string tree;
  for (const auto& [lines, node] : branches_of(yaml("[{uid: c, parentRefs: [{uid: b}]}, {uid: a}, {uid: b, parentRefs: "
                                                    "[{uid: a}]}, {uid: d, parentRefs: [{uid: a}]}]"))) {
    tree += lines + node["uid"].string() + "\n";
  }
  EXPECT_EQ(tree, "a\n├─b\n│ └─c\n└─d\n");
  const std::map<std::chrono::seconds, std::string> ages{{0s, "0s"},       {119s, "119s"},    {125s, "2m5s"},
                                                         {179min, "179m"}, {200min, "3h20m"}, {50h, "2d2h"}};
  for (const auto& [age, text] : ages) EXPECT_EQ(age_text(age), text);
  EXPECT_EQ(printable("\x1B[2J \u009B2J \u00A0ś"), "\\x1b[2J \\u009b2J \u00A0ś");
}

/// Runs the real program, with a home folder of its own.
class Shell : public testing::Test {
 protected:
  Completed run(const Words& arguments, const std::string& options = "") const {
    const std::string path = std::filesystem::path(DROVER_PROGRAM).parent_path().string() + ":" + environment("PATH");
    return run_command({.arguments = arguments,
                        .environment = {{"HOME", home.path()},
                                        {"PATH", path},
                                        {"XDG_CONFIG_HOME", {}},
                                        {"KUBECONFIG", {}},
                                        {"KUBERNETES_SERVICE_HOST", {}},
                                        {"ARGOCD_SERVER", {}},
                                        {"ARGOCD_AUTH_TOKEN", {}},
                                        {"ARGOCD_OPTS", options}},
                        .folder = home.path()});
  }
  Completed drover(const std::string& line, const std::string& options = "") const {
    Words words = words_of(line);
    words.insert(words.begin(), DROVER_PROGRAM);
    return run(words, options);
  }

  test::Folder home{{{"argocd", "contexts: []\n"},
                     {"newer", R"({"version": 2})"},
                     {"app.yaml", "metadata: {name: a}\nspec:\n  projekt: p\n"}}};
};

TEST_F(Shell, RefusalsSayWhatIsWrong) {
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"app list --port-forward", 1, "drover does not support --port-forward"},
      {"app create a --dry-source-repo=u", 1, "no source hydrator"},
      {"app wait --hydrated a", 1, "drover does not support --hydrated"},
      {"cluster add a --shard 3", 1, "drover does not support --shard"},
      {"app actions run a restart --kind Deployment", 1, "drover does not support actions"},
      {"proj role", 1, "drover proj role create till ci"},
      {"app diff a --revision a --revision b --auth-token t", 20, "no server"},
      {"app lst", 1, "Did you mean list?"},
      {"app sync a --prun", 1, "Did you mean --prune?"},
      {"app create a --repo https://a.test --path b", 20, "--dest-name"},
      {"proj role add-policy a b -a snyc -o '*'", 20, "not snyc"},
      {"hold --fleet --reason a --server a", 1, "--core"},
      {"app diff", 2, "NAME is required"},
      {"app list -o tree", 1, "list takes text, wide, json, yaml, name, not tree"},
      {"render . --server a", 1, "render does not use the API, and takes no --server"},
      {"app delete -l a=b --cluster oslo", 1, "takes no --cluster"},
      {"app delete a -l a=b", 20, "give either names, or a selector"},
      {"app get ..", 20, "is not a name"},
      {"app create -f app.yaml", 20, "app.yaml:3:3: error:"},
      {"app list --auth-token t", 20, "no server to send it to"},
      {"app list --server a --context hub", 20, "give only one"},
      {"app list --config argocd", 20, "not a file of drover's logins"},
      {"app list --config newer", 20, "has the format 2"},
      {"login me:hunter2@host", 20, "HOST:PORT"}};
  for (const auto& [line, status, message] : cases) {
    const Completed done = drover(line);
    EXPECT_EQ(done.status, status) << line;
    EXPECT_THAT(done.errors, testing::AllOf(HasSubstr(message), Not(HasSubstr("hunter2")))) << line;
  }
  EXPECT_THAT(drover("context", "--config newer").errors, HasSubstr("has the format 2"));
  EXPECT_EQ(drover("context --config other", "--grpc-web --config 'newer'").status, 0);
  EXPECT_THAT(drover("context", "--frobnicate").errors, HasSubstr("ARGOCD_OPTS"));
  EXPECT_EQ(drover("completion bash", "--frobnicate").status, 0);
}

TEST_F(Shell, CompletesCommandsFlagsAndValues) {
  const std::map<std::string, std::string> cases{{"pl", "plan"},
                                                 {"--server a project role list-", "list-tokens"},
                                                 {"app sync a --retry-l", "--retry-limit"},
                                                 {"app get a --insecure --argocd-c", "--argocd-context"},
                                                 {"app wait --hyd", ""},
                                                 {"check -o s", "sarif"},
                                                 {"app create a --repo https://a:1/b --sync-p", "--sync-policy"},
                                                 {"app patch a --type ", "json merge"},
                                                 {"render ", ""}};
  for (const auto& [line, offers] : cases) {
    const Completed done =
        run({"bash", "-c",
             R"(source <(drover completion bash); COMP_LINE=$0 COMP_POINT=${#0}; _drover; echo "${COMPREPLY[*]}")",
             "drover " + line});
    EXPECT_EQ(done.output, offers + "\n") << line;
  }
  // Bash itself breaks words at an equals sign or a colon.
  const Completed rest = run({"bash", "-c",
                              R"(source <(drover completion bash); COMP_LINE=$0 COMP_POINT=${#0}; _drover drover de
                                 echo "${COMPREPLY[*]}")",
                              "drover app get a -o tree=de"});
  EXPECT_EQ(rest.output, "detailed\n");
}

}  // namespace
}  // namespace drover::cli::remote
