#include "base/parallel.hpp"
#include "render/applications.hpp"
#include "render/options.hpp"

namespace drover::render {
namespace {

namespace fs = std::filesystem;
using test::yaml;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST_F(Applications, ReadAPlainFolderAsArgoCdDoes) {
  fs::create_directories(origin.path() / "app");
  fs::create_symlink("../shared/linked.yaml", origin.path() / "app/c.yaml");
  fs::create_symlink("../shared", origin.path() / "app/folder.yaml");
  const std::string id =
      commit({{"app/a.yaml",
               "\xEF\xBB\xBF" + replace_all(config_map("a1") + "--- # next\n---\n" + config_map("a2"), "\n", "\r\n")},
              {"app/b.json", R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}})"},
              {"app/deep/d.yml", config_map("d")},
              {"app/e.txt", config_map("e")},
              {"app/skipped.yaml", "# +argocd:skip-file-rendering\n" + config_map("skipped")},
              {"app/values.yaml", "replicas: 2\nservice: {kind: NodePort}"},
              {"app/empty.yaml", ""},
              {"shared/linked.yaml", config_map("c")}});
  for (const auto& [options, expected] : test::Files{{"", "a1 a2 b c"},
                                                     {"recurse: true", "a1 a2 b c d"},
                                                     {"recurse: true, include: '*.yml'", "d"},
                                                     {"recurse: true, exclude: '{a.yaml,deep/*}'", "b c"},
                                                     {"include: '*.yaml', exclude: c.yaml", "a1 a2"},
                                                     {"include: nothing", ""},
                                                     {"disableExtensionFilter: true, include: '*.txt'", "e"}}) {
    EXPECT_EQ(names(render("path: ./app/, directory: {" + options + "}")), expected) << options;
  }
  const Rendered rendered = render("path: app").value.value();
  EXPECT_EQ(rendered.source_type, "Directory");
  EXPECT_THAT(rendered.revisions, ElementsAre(id));
  EXPECT_EQ(to_string(locate(rendered.objects[1].position())), "app/a.yaml:7:1");
}

TEST_F(Applications, ReportEveryBrokenFile) {
  fs::create_directories(origin.path() / "app");
  fs::create_symlink("../../outside", origin.path() / "app/d");
  fs::create_symlink("nothing", origin.path() / "app/e.yaml");
  commit({{"app/a.yaml", "a: [\n"},
          {"app/b.yaml", "apiVersion: v1\nknid: Pod\nmetadata: {name: b}\n---\napiVersion: v1\nkind: Pod"},
          {"app/c.yaml", config_map("c", "{a: x, a: z}")}});
  const Outcome<Rendered> outcome = render("path: app");
  EXPECT_FALSE(outcome.value);
  EXPECT_THAT(
      split(problems(outcome), '\n'),
      ElementsAre(StartsWith("app/a.yaml:"), "app/b.yaml:1:1: this object has no kind",
                  "app/b.yaml:5:1: this object has no metadata.name", StartsWith("app/c.yaml:4:14: "),
                  "app/d: the link app/d leaves the repository", "app/e.yaml: the link app/e.yaml leads nowhere"));
}

TEST_F(Applications, ReadAllOfJsonAndRefuseAListOfObjects) {
  const std::string object =
      R"({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "\ud83d\ude00"}})";
  commit({{"one/a.json", object}, {"list/a.json", "[" + object + "]"}});
  EXPECT_EQ(data(source("path: one"))["a"], "\U0001F600");
  EXPECT_EQ(names(render("path: list")), "list/a.json:1:1: expected a Kubernetes object, not a list");
}

TEST_F(Applications, WarnOfRepeatedKeysEveryTime) {
  commit({{"c.yaml", config_map("c", "{a: x, a: z}")}});
  for (int i = 0; i < 2; ++i) {
    const Outcome<Rendered> outcome = render("path: .");
    EXPECT_EQ(outcome.value.value().objects[0]["data"], yaml("a: z"));
    EXPECT_THAT(problems(outcome), StartsWith("c.yaml:4:14: "));
  }
}

TEST_F(Applications, PointAtTheFieldThatIsWrong) {
  commit({{"app/a.yaml", config_map("a")}});
  for (const auto& [fields, problem] : test::Files{
           {"repoURL: URL\n path: gone", "test.yaml:8:3: the path gone does not exist"},
           {"repoURL: URL\n path: app/a.yaml", "test.yaml:8:3: the path app/a.yaml is a file"},
           {"repoURL: URL\n path: ../app", "test.yaml:8:3: the path ../app leaves the repository"},
           {"repoURL: URL\n path: /app", "test.yaml:8:3: the path /app leaves the repository"},
           {"repoURL: URL\n path: app\n targetRevision: gone",
            "test.yaml:9:19: " + origin.path().string() + " has no branch"},
           {"repoURL: URL/gone\n path: app\n targetRevision: main", "test.yaml:7:12: cannot fetch"},
           {"repoURL: URL\n path: app\n targetRevision: 1.0", "test.yaml:9:19: targetRevision must be a string"},
           {"repoURL: URL", "test.yaml:7:3: this source needs a path"},
           {"repoURL: URL\n ref: values", "test.yaml:7:3: a ref alone gives no objects"},
           {"repoURL: URL\n path: " + replace_all(std::string(3000, 'a'), "a", "a/"),
            "test.yaml:8:3: this path is longer than 4096 bytes"},
           {"path: app", "test.yaml:7:3: this source has no repoURL"},
           {"repoURL: URL\n path: app\n directory: {include: '['}", "test.yaml:9:24: \"[\" is not a valid wildcard"},
           {"repoURL: URL\n path: app\n directory: {recurse: true}\n helm: {releaseName: a}",
            "test.yaml:10:3: a source cannot have both"},
           {"repoURL: URL\n path: app\n plugin: {name: sh}", "test.yaml:9:18: the plugin \"sh\" is not configured"}}) {
    EXPECT_THAT(names(renderer.render(request("source:\n " + fields))), StartsWith(problem));
  }
  EXPECT_EQ(names(renderer.render(request("sourceHydrator: {}"))), "test.yaml:6:2: sourceHydrator is not supported");
}

TEST_F(Applications, CombineSourcesAndLetTheLastOneWin) {
  const std::string id = commit({{"one/a.yaml", config_map("a") + "---\n" + config_map("b", "{from: one}")},
                                 {"two/b.yaml", config_map("b, namespace: shop", "{from: two}")}});
  const Outcome<Rendered> outcome =
      renderer.render(request("source: {repoURL: URL, path: ignored}\nsources: [{repoURL: URL, path: one}, {repoURL: "
                              "URL, ref: only}, {repoURL: URL, path: two}]"));
  ASSERT_EQ(names(outcome), "a b");
  EXPECT_EQ(outcome.value->objects[1]["data"], yaml("from: two"));
  EXPECT_THAT(outcome.value->revisions, ElementsAre(id, id, id));
  EXPECT_EQ(problems(outcome), "two/b.yaml:1:1: this replaces the ConfigMap b of an earlier source");
  EXPECT_FALSE(renderer.render(request("sources: [{repoURL: URL, path: one}, {repoURL: URL, path: gone}]")).value);
}

TEST_F(Applications, TakeOptionsFromOverrideFiles) {
  commit({{"app/a.yaml", config_map("a")},
          {"app/deep/b.yaml", config_map("b")},
          {"app/.argocd-source.yaml", "{path: elsewhere, directory: {recurse: true, exclude: null}}"},
          {"app/.argocd-source-special.yaml", "directory: {include: 'deep/*'}"},
          {"app/.argocd-source-wrong.yaml", "directory:\n  recurse: 'no'"}});
  EXPECT_EQ(names(render("path: app, directory: {exclude: a.yaml}")), "a b");
  EXPECT_EQ(names(render("path: app", "special")), "b");
  EXPECT_EQ(names(render("path: app", "wrong")),
            "app/.argocd-source-wrong.yaml:2:12: recurse must be a boolean, not a string");
}

TEST_F(Applications, ShareRendersAndRedoOnlyWhatACommitTouches) {
  commit({{"one/a.yaml", config_map("a")}, {"one/README.md", "1"}, {"two/b.yaml", config_map("b")}});
  std::vector<Request> requests;
  requests.reserve(40);
  for (int i = 0; i < 40; ++i)
    requests.push_back(source(i % 2 == 0 ? "path: one" : "path: two", fmt::format("app{}", i)));
  std::vector<Rendered> results(requests.size());
  const auto runs_for_all = [&] {
    const size_t before = renderer.statistics().runs;
    in_parallel(requests.size(), 8,
                [&](size_t i) { results[i] = renderer.render(requests[i]).value.value_or(Rendered()); });
    return renderer.statistics().runs - before;
  };
  EXPECT_EQ(runs_for_all(), 2);
  EXPECT_EQ(results[0].objects.at(0).identity(), results[2].objects.at(0).identity());
  const Digest before = results[1].digest;

  const std::string id = commit({{"one/README.md", "2"}, {"three/c.yaml", config_map("c")}});
  EXPECT_EQ(runs_for_all(), 0);
  EXPECT_THAT(results[0].revisions, ElementsAre(id));
  commit({{"two/new.yaml", config_map("new")}});
  EXPECT_EQ(runs_for_all(), 1);
  EXPECT_EQ(results[1].objects.size(), 2);
  EXPECT_NE(results[1].digest, before);
}

TEST_F(Applications, StayWithinTheCachesBound) {
  test::Files files;
  for (int i = 0; i < 20; ++i)
    files[fmt::format("{}/a.yaml", i)] = config_map("a", "{a: " + std::string(10'000, 'x') + "}");
  commit(files);
  Renderer small(repositories, {.cache_bytes = 200'000});
  const Rendered evicted = small.render(source("path: '1'")).value.value();
  for (int i = 2; i < 20; ++i) {
    small.render(source("path: '0'"));
    small.render(source(fmt::format("path: '{}'", i)));
    EXPECT_LE(small.statistics().bytes, 200'000);
  }
  EXPECT_EQ(small.statistics().runs, 20);
  small.render(source("path: '1'"));
  EXPECT_EQ(small.statistics().runs, 21);
  EXPECT_EQ(locate(evicted.objects[0].position()).file, "1/a.yaml");
}

TEST_F(Applications, KeepTheResultsOfManyRepositoriesWithOnePath) {
  std::map<std::string, fs::path> mapped;
  std::vector<Request> requests;
  for (int i = 0; i < 40; ++i) {
    const std::string url = fmt::format("https://git.example.test/{}", i);
    mapped[url] = origin.path() / ".git";
    requests.push_back(request(fmt::format("source: {{repoURL: '{}', path: ., targetRevision: '{}'}}", url,
                                           origin.commit({{"a.yaml", config_map(fmt::format("a{}", i))}}))));
  }
  source::Repositories many({.cache = cache.path(), .mapped = mapped});
  Renderer shared(many, {});
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 40; ++i) EXPECT_EQ(names(shared.render(requests[i])), fmt::format("a{}", i));
  }
  EXPECT_EQ(shared.statistics().runs, 40);
}

TEST_F(Applications, CountEveryChartThatARememberedRenderKeeps) {
  constexpr size_t chart_size = 100'000;
  constexpr size_t commits = 40;
  const test::Folder folder(test::Files{{"Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"}});
  const std::string url = "https://git.example.test/app";
  source::Repositories edited({.cache = cache.path(), .mapped = {{url, folder.path()}}});
  Renderer counting(edited, {});
  size_t first = 0;
  for (size_t i = 0; i < commits; ++i) {
    folder.write({{"data.txt", std::string(chart_size, 'x') + std::to_string(i)}});
    edited.refresh(url);
    ASSERT_TRUE(counting.render(request("source: {repoURL: '" + url + "', path: .}")).value);
    if (i == 0) first = counting.statistics().bytes;
  }
  EXPECT_GE(first, chart_size);
  EXPECT_GE(counting.statistics().bytes, commits * first);
}

TEST(BuildVariables, AreSubstitutedAsGoDoes) {
  const BuildVariables variables{{{"A", "x"}, {"A_B", "y"}}};
  for (const auto& [text, result] :
       test::Files{{"$A-${A}B-$A_B", "x-xB-y"}, {"$$A $UNKNOWN.", "$A ."}, {"5$ $", "5$ $"}, {"$1a ${} ${A", "a  A"}}) {
    EXPECT_EQ(variables.substitute(text), result);
  }
}

TEST_F(Applications, EvaluateJsonnet) {
  commit({{"vendor/map.libsonnet",
           "function(name, data) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}, data: data}"},
          {"app/note.txt", "yes"},
          {"app/main.jsonnet",
           "function(count) [(import 'map.libsonnet')('n' + i, {app: std.extVar('app'), note: importstr 'note.txt'})"
           " for i in std.range(1, count)]"}});
  const std::string fields =
      "path: app, directory: {jsonnet: {libs: [vendor], tlas: [{name: count, value: 1 + 1, code: true}],"
      " extVars: [{name: app, value: $ARGOCD_APP_NAME}]}}";
  EXPECT_EQ(names(render(fields)), "n1 n2");
  EXPECT_EQ(data(source(fields, "other")), yaml("{app: other, note: 'yes'}"));
  commit({{"app/note.txt", "changed"}});
  EXPECT_EQ(data(source(fields)), yaml("{app: kiosk, note: changed}"));

  const test::Folder outside(test::Files{{"private", "x"}});
  for (const auto& [code, problem] :
       test::Files{{"{\n a: 1 +,\n}", "bad/a.jsonnet:2:8: "},
                   {"{\n a: error 'no luck' }", "bad/a.jsonnet:2:5: no luck"},
                   {"local f(x) = 1 + f(x); f(1)", "max stack frames exceeded"},
                   {R"(std.parseYaml('a: 1\n b: 2'))", "bad/a.jsonnet:1:1: Jsonnet stopped"},
                   {"{kind: 'Pod'}", "bad/a.jsonnet:1:1: this object has no apiVersion"},
                   {"importstr '" + outside.path().string() + "/private'", "leaves the repository"},
                   {std::string("[]\0 + rest", 10), "holds a NUL byte"},
                   {"importstr '../../private'", "leaves the repository"}}) {
    commit({{"bad/a.jsonnet", code}});
    EXPECT_THAT(names(render("path: bad")), HasSubstr(problem));
  }
}

TEST_F(Applications, RunOnlyConfiguredPluginsAndHideTheEnvironment) {
  commit({{"shared.txt", "shared"},
          {"app/make.sh",
           "#!/bin/sh\ncat <<E\n" +
               config_map(
                   "$ARGOCD_APP_NAME",
                   "{text: '$(cat made) $ARGOCD_ENV_WHERE $PARAM_A_LIST_1 $PARAM_TEXT $KUBE_VERSION', home: '$HOME', "
                   "names: '$(env | cut -d= -f1 | grep -Ev '^(ARGOCD|PARAM|KUBE)_|PWD|SHLVL|^_$' | sort | xargs)'}") +
               "E"}});
  Renderer configured(
      repositories,
      {.plugins = {
           {"make", {.init = {"cp", "../shared.txt", "made"}, .generate = {"./make.sh"}, .discover = "**/make.*"}},
           {"fail", {.generate = {"sh", "-c", "echo no luck >&2; exit 3"}}}}});
  Request wanted = source(
      "path: app, plugin: {name: make, env: [{name: WHERE, value: $ARGOCD_APP_NAMESPACE}],"
      " parameters: [{name: a-list, array: [a, b]}, {name: text, string: $(id)}]}");
  wanted.capabilities = [] { return Capabilities{"v1.34.3-eks-1"}; };
  const Outcome<Rendered> outcome = configured.render(wanted);
  ASSERT_EQ(names(outcome), "kiosk");
  const Value& made = outcome.value->objects[0]["data"];
  EXPECT_EQ(made["text"], "shared shop b $(id) 1.34.3");
  EXPECT_EQ(made["names"], "HOME PATH");
  EXPECT_FALSE(fs::exists(made["home"].text()));
  EXPECT_EQ(configured.render(source("path: app")).value.value().source_type, "Plugin");
  EXPECT_THAT(names(configured.render(source("path: app, plugin: {name: fail}"))),
              HasSubstr("the plugin fail ended with status 3: no luck"));
}

TEST(LocalPath, IsAFileOrAFolderWhoseLinksStayInTheCheckout) {
  const test::Folder outside(test::Files{{"x.yaml", config_map("x")}});
  const test::GitRepository checkout(
      {{"hub/a.yaml", config_map("a")}, {"hub/deep/b.yaml", config_map("b")}, {"notes.txt", "a: b"}});
  const fs::path hub = checkout.path() / "hub";
  EXPECT_EQ(names(render_path(hub, {})), "a");
  EXPECT_EQ(names(render_path(checkout.path(), {.recurse = true})), "a b");
  EXPECT_EQ(names(render_path(hub / "deep/b.yaml", {})), "b");
  EXPECT_THAT(names(render_path(checkout.path() / "notes.txt", {})),
              HasSubstr("notes.txt:1:1: this object has no apiVersion"));
  EXPECT_THAT(names(render_path(hub / "gone", {})), HasSubstr("gone does not exist"));

  fs::create_symlink(outside.path() / "x.yaml", hub / "x.yaml");
  EXPECT_THAT(names(render_path(hub, {})), AllOf(HasSubstr("x.yaml"), HasSubstr("leaves the repository")));

  const fs::path chart = checkout.path() / "chart";
  checkout.write(
      {{"chart/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"}, {"chart/templates/c.yaml", config_map("c")}});
  fs::create_symlink("../../hub/a.yaml", chart / "templates/a.yaml");
  EXPECT_EQ(names(render_path(chart, {})), "a c");
  fs::create_symlink(outside.path() / "x.yaml", chart / "templates/x.yaml");
  EXPECT_THAT(names(render_path(chart, {})), HasSubstr("leaves the repository"));
}

}  // namespace
}  // namespace drover::render
