#include "render/applications.hpp"
#include "source/servers.hpp"

namespace drover::render {
namespace {

using test::yaml;
using testing::HasSubstr;
using testing::StartsWith;

/// A chart in `folder` whose one ConfigMap is named after the release and has this data.
test::Files chart(const std::string& folder, std::string_view data, const std::string& more = "version: 1.0.0") {
  return {{folder + "/Chart.yaml", "apiVersion: v2\nname: " + folder + "\n" + more},
          {folder + "/templates/map.yaml", config_map("'{{ .Release.Name }}'", data)}};
}

TEST_F(Applications, OverrideAKustomizationAndShareItUnlessAVariableDiffers) {
  const std::string id = commit({{"base/kustomization.yaml", "resources: [a.yaml]"},
                                 {"base/a.yaml", config_map("a")},
                                 {"app/kustomization.yaml", "resources: [../base]"}});
  EXPECT_EQ(render("path: app, directory: {recurse: false}").value.value().source_type, "Kustomize");
  EXPECT_EQ(names(render("path: app, kustomize: {namePrefix: x-}", "one")), "x-a");
  EXPECT_EQ(names(render("path: app, kustomize: {namePrefix: x-}", "two")), "x-a");
  EXPECT_EQ(renderer.statistics().runs, 2);

  const std::string labelled =
      "path: app, kustomize: {commonLabels: {of: '$ARGOCD_APP_NAME-${ARGOCD_APP_REVISION_SHORT}'}}";
  for (const std::string name : {"one", "two"}) {
    EXPECT_EQ(labels_of(render(labelled, name).value.value().objects.at(0))["of"], name + "-" + id.substr(0, 7));
  }
  commit({{"base/a.yaml", config_map("b")}});
  EXPECT_EQ(names(render("path: app, kustomize: {namePrefix: x-}")), "x-b");
  EXPECT_EQ(names(render_path(origin.path() / "app", {})), "b");
}

TEST_F(Applications, FollowRemoteBasesAndFilesWithinTheProject) {
  const test::WebServer server;
  repositories.set_credentials(
      {test::WebServer::trust({&server}),
       test::repository_secret({{"url", server.url("/files")}, {"password", "s3cr3t"}}, "repo-creds")});
  const test::GitRepository base(
      {{"base/kustomization.yaml", "resources: [a.yaml]"}, {"base/a.yaml", config_map("a")}});
  const std::string url = server.publish(base, "base.git");
  server.publish({{"b.yaml", config_map("b")}});
  commit(
      {{"kustomization.yaml", fmt::format("resources:\n- {}//base?ref=main\n- {}", url, server.url("/files/b.yaml"))}});
  EXPECT_EQ(names(render("path: .")), "a b");
  EXPECT_THAT(server.take_requests(), testing::Contains("GET /files/b.yaml"));

  base.commit({{"base/a.yaml", config_map("a2")}});
  server.publish({{"b.yaml", config_map("b2")}});
  EXPECT_EQ(names(render("path: .")), "a b");
  EXPECT_TRUE(repositories.refresh(origin.path().string()));
  EXPECT_EQ(names(render("path: .")), "a2 b2");

  Request limited = source("path: .");
  limited.permits_repository = [&](std::string_view other) { return other != url; };
  EXPECT_EQ(names(renderer.render(limited)),
            "kustomization.yaml:2:3: the project does not allow the repository " + url);
}

TEST_F(Applications, ReadNothingOfThisMachineThatARepositoryNames) {
  const test::GitRepository local({{"kustomization.yaml", "resources: [a.yaml]"},
                                   {"a.yaml", config_map("private")},
                                   {"Chart.yaml", "{apiVersion: v2, name: private, version: 1.0.0}"},
                                   {"templates/a.yaml", config_map("private")}});
  const auto fill = [&](std::string_view text) { return replace_all(text, "PATH", local.path().string()); };
  const std::string parent = "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{version: 1.0.0, ";
  const std::vector<std::array<std::string, 3>> cases{
      {"kustomization.yaml", "resources: ['file://PATH']", "which is a path of this machine"},
      {"kustomization.yaml", "components: ['git::FILE://PATH']", "which is a path of this machine"},
      {"kustomization.yaml", "resources: [PATH]", "kustomization.yaml:1:13: "},
      {"kustomization.yaml", "helmCharts: [{name: private, repo: 'file://PATH'}]", "kustomization.yaml:1:14: "},
      {"Chart.yaml", parent + "name: private, repository: 'file://PATH'}]}", "Chart.yaml:1:"},
      {"Chart.yaml", parent + "name: private, repository: 'file://../../../../../..PATH'}]}", "Chart.yaml:1:"},
      {"Chart.yaml", parent + "name: '', repository: 'PATH'}]}", "Chart.yaml:1:"}};
  for (int i = 0; const auto& [file, text, problem] : cases) {
    commit({{fmt::format("{}/{}", ++i, file), fill(text)}});
    const Outcome<Rendered> outcome = render(fmt::format("path: '{}'", i));
    EXPECT_FALSE(outcome.value) << text;
    EXPECT_THAT(problems(outcome), HasSubstr(problem)) << text;
  }

  // A folder that the user gives may name one, but what it fetches may not.
  EXPECT_EQ(names(render_path(origin.path() / "1", {.repositories = &repositories})), "private");
  const test::Folder own({{"kustomization.yaml", fmt::format("resources: ['file://{}//1']", origin.path().string())}});
  EXPECT_THAT(names(render_path(own.path(), {.repositories = &repositories})), HasSubstr("a path of this machine"));
}

TEST_F(Applications, GiveAChartItsValuesInArgoCdsOrder) {
  commit(chart("app", "{{ toJson .Values }}"));
  commit({{"app/values.yaml", "{a: chart, gone: {b: 1}}"},
          {"env/1.yaml", "{a: one, b: one}"},
          {"env/2.yaml", "{a: two, c: two}"},
          {"env/deep/0.yaml", "{a: deep}"},
          {"kiosk.yaml", "{a: named}"},
          {"note.txt", "x, y\n"}});
  for (const auto& [options, values] : test::Files{
           {"valueFiles: [../env/2.yaml, /env/1.yaml]", "{a: one, b: one, c: two}"},
           {"valueFiles: ['../env/*.yaml']", "{a: two, b: one, c: two}"},
           {"valueFiles: ['../env/*.yaml', ../env/1.yaml]", "{a: one, b: one, c: two}"},
           {"valueFiles: ['../env/**/*.yaml']", "{a: deep, b: one, c: two}"},
           {"valueFiles: [absent.yaml, 'absent/*', '../$ARGOCD_APP_NAME.yaml'], ignoreMissingValueFiles: true",
            "{a: named}"},
           {"valueFiles: [/env/1.yaml], values: '{a: inline, b: inline}', parameters: [{name: b, value: set}]",
            "{a: inline, b: set}"},
           {"values: '{b: ignored}', valuesObject: {a: object}", "{a: object}"},
           {"parameters: [{name: a, value: '1'}, {name: b, value: '1', forceString: true}, {name: c, value: 'x,y\\,z'},"
            " {name: 'd.e[0]', value: $ARGOCD_APP_NAMESPACE}, {name: f, value: '{x,z}'}]",
            "{a: 1, b: '1', c: 'x,y,z', d: {e: [shop]}, f: [x, z]}"},
           {"fileParameters: [{name: a, path: ../note.txt}]", R"({a: "x, y\n"})"}}) {
    Value expected = yaml(values);
    expected.set("gone", yaml("b: 1"));
    EXPECT_EQ(data(source("path: app, helm: {" + options + "}")), expected) << options;
  }
  EXPECT_EQ(data(source("path: app, helm: {valuesObject: {gone: null}}")), yaml("a: chart"));
}

TEST_F(Applications, PointAtTheHelmOptionThatIsWrong) {
  commit(chart("app", "{}"));
  for (const auto& [options, problem] : test::Files{
           {"valueFiles: [absent.yaml]", "test.yaml:10:17: app/absent.yaml does not exist"},
           {"valueFiles: ['*.txt']", "test.yaml:10:17: no file matches *.txt"},
           {"valueFiles: [../../x.yaml]", "test.yaml:10:17: the path ../../x.yaml leaves the repository"},
           {"valueFiles: [$other/x.yaml]\n  ignoreMissingValueFiles: true",
            "test.yaml:10:17: no source has the ref \"other\""},
           {"valueFiles: ['file:///x.yaml']", "test.yaml:10:17: file:///x.yaml is not an HTTP or HTTPS address"},
           {"values: |\n    a: 1\n    b: c: d", "test.yaml:12:10: "},
           {"parameters: [{name: 'a[x]', value: b}]", "test.yaml:10:17: "},
           {"version: v2", "test.yaml:10:13: Helm v2 is not supported"}}) {
    EXPECT_THAT(names(renderer.render(request("source:\n repoURL: URL\n path: app\n helm:\n  " + options))),
                StartsWith(problem));
  }
}

TEST_F(Applications, NameTheReleaseAndChooseWhatAChartGives) {
  commit(chart("app",
               "{ns: {{ .Release.Namespace }}, kube: {{ .Capabilities.KubeVersion }}, has: '{{ "
               ".Capabilities.APIVersions.Has \"a/v1\" }}'}"));
  commit({{"app/crds/crd.yaml", config_map("crd")},
          {"app/templates/test.yaml", config_map("test, annotations: {helm.sh/hook: test}")}});
  EXPECT_EQ(names(render("path: app")), "crd kiosk test");
  EXPECT_EQ(names(render("path: app, helm: {releaseName: other, skipCrds: true, skipTests: true}")), "other");

  const auto on = [&](const Capabilities& cluster, const std::string& options = "") {
    Request wanted = source("path: app, helm: {skipCrds: true, " + options + "}");
    wanted.capabilities = [&] { return cluster; };
    return data(wanted);
  };
  EXPECT_EQ(on({"v1.33.1-eks-7", yaml("[a/v1]")}), yaml("{ns: shop, kube: v1.33.1, has: 'true'}"));
  EXPECT_EQ(on({"v1.34.3", yaml("[b/v1]")}), yaml("{ns: shop, kube: v1.34.3, has: 'false'}"));
  EXPECT_EQ(on({"v1.34.3", yaml("[b/v1]")}, "namespace: mine, kubeVersion: 1.30.0, apiVersions: [a/v1]"),
            yaml("{ns: mine, kube: v1.30.0, has: 'true'}"));
}

TEST_F(Applications, ShareAChartAndRedoOnlyWhoseValuesChanged) {
  commit(chart("app", "{{ toJson .Values }}"));
  commit({{"one.yaml", "a: one"}, {"two.yaml", "a: two"}});
  const auto runs_for = [&](const std::string& file, const std::string& name, const std::string& expected) {
    const size_t before = renderer.statistics().runs;
    Request wanted = source("path: app, helm: {releaseName: same, valueFiles: [/" + file + ".yaml]}", name);
    wanted.capabilities = [&] { return Capabilities{fmt::format("1.30.{}", name.size())}; };
    EXPECT_EQ(data(wanted)["a"], expected);
    return renderer.statistics().runs - before;
  };
  EXPECT_EQ(runs_for("one", "a", "one"), 3);  // the chart, the values and the release
  EXPECT_EQ(runs_for("one", "bb", "one"), 0);
  EXPECT_EQ(runs_for("two", "ccc", "two"), 2);
  commit({{"two.yaml", "a: changed"}});
  EXPECT_EQ(runs_for("one", "a", "one"), 0);
  EXPECT_EQ(runs_for("two", "ccc", "changed"), 2);
}

TEST_F(Applications, DrawRandomValuesThatAreTheirOwnAndLast) {
  commit(chart("app", "{password: '{{ randAlphaNum 20 }}', other: '{{ .Values.other }}'}"));
  const auto password = [&](const std::string& key, const std::string& name) {
    return Renderer(repositories, {.random_key = key})
        .render(source("path: app, helm: {releaseName: same}", name))
        .value.value()
        .objects.at(0)["data"]["password"];
  };
  const Value first = password("key", "one");
  commit({{"app/values.yaml", "other: changed"}});
  EXPECT_EQ(password("key", "one"), first);
  EXPECT_NE(password("another key", "one"), first);
  EXPECT_NE(password("", "one"), password("", "one"));
  EXPECT_EQ(data(source("path: app, helm: {releaseName: same}", "one"))["password"], first);
  EXPECT_NE(data(source("path: app, helm: {releaseName: same}", "two"))["password"], first);
}

TEST_F(Applications, RenewCertificatesWhenTheyAreDue) {
  commit(chart("app", R"({certificate: {{ (genCA "a" 30).Cert | quote }}})"));
  Request wanted = source("path: app");
  const Rendered first = renderer.render(wanted).value.value();
  wanted.now = first.renewal.value() - std::chrono::seconds(1);
  EXPECT_EQ(renderer.render(wanted).value.value().digest, first.digest);
  wanted.now = *first.renewal;
  EXPECT_NE(renderer.render(wanted).value.value().digest, first.digest);
}

TEST_F(Applications, GiveChartsTheirUrlWithoutItsCredentials) {
  commit(chart("app", "{url: '{{ .Values.url }}'}"));
  const std::string url = "https://git.example.test/shop.git";
  source::Repositories mapped({.cache = cache.path(), .mapped = {{url, origin.path()}}});
  const Request wanted = request(
      "source: {repoURL: 'https://me:hunter2@git.example.test/shop.git', path: app, "
      "helm: {parameters: [{name: url, value: $ARGOCD_APP_SOURCE_REPO_URL}]}}");
  EXPECT_EQ(Renderer(mapped, {}).render(wanted).value.value().objects.at(0)["data"]["url"], url);
}

TEST_F(Applications, CountLookupsAmongTheirInputs) {
  commit(chart("app", R"({{ (lookup "v1" "Secret" "shop" "db").data | default dict | toJson }})"));
  Request wanted = source("path: app");
  EXPECT_EQ(data(wanted), Value::map());
  Value live = yaml("data: {a: one}");
  wanted.lookup = [&](const LookupQuery& query) {
    if (live.is_null() || query != LookupQuery{"v1", "Secret", "shop", "db"}) throw std::runtime_error("unreachable");
    return live;
  };
  EXPECT_EQ(data(wanted), yaml("a: one"));
  const size_t runs = renderer.statistics().runs;
  EXPECT_EQ(data(wanted), yaml("a: one"));
  EXPECT_EQ(renderer.statistics().runs, runs);
  live = yaml("data: {a: two}");
  EXPECT_EQ(data(wanted), yaml("a: two"));
  live = {};
  EXPECT_THAT(data(wanted).string(), HasSubstr("unreachable"));
}

TEST_F(Applications, TakeChartsFromRepositoriesAndRegistries) {
  const test::WebServer server;
  const test::Registry registry;
  const std::string url = server.url("/files");
  repositories.set_credentials(
      {test::WebServer::trust({&server, &registry}), test::repository_secret({{"url", url}, {"name", "ours"}})});
  const auto release = [&](const std::string& version) {
    const std::string package =
        test::tgz(chart("db", "{version: {{ .Chart.Version }}, a: '{{ .Values.a }}'}", "version: " + version));
    server.publish({{"db-" + version + ".tgz", package}});
    test::run(server.folder() / "files", {"helm", "repo", "index", "."});
    registry.push("charts/db", version, package);
    for (const std::string& each :
         {url, registry.address() + "/charts", "oci://" + registry.address() + "/charts/db", origin.path().string()})
      repositories.refresh(each);
  };
  release("1.0.0");
  server.publish({{"values.yaml", "a: web"}});
  const auto depending_on = [](const std::string& folder, const std::string& repository) {
    return std::pair(folder + "/Chart.yaml", fmt::format("{{apiVersion: v2, name: top, version: 1.0.0, dependencies: "
                                                         "[{{name: db, version: 1.x, repository: '{}'}}]}}",
                                                         repository));
  };
  commit({depending_on("http", url),
          depending_on("named", "@ours"),
          depending_on("oci", "oci://" + registry.address() + "/charts"),
          depending_on("locked", url),
          {"locked/Chart.lock", "dependencies: [{name: db, version: 1.0.0, repository: '" + url + "'}]"},
          {"listed/kustomization.yaml",
           "helmCharts: [{name: db, version: 1.x, repo: '" + url + "', valuesInline: {a: inline}}]"},
          {"values.yaml", "a: git"}});
  const std::vector<std::pair<Request, std::string>> floating{
      {request("source: {repoURL: '" + url + "', chart: db, targetRevision: 1.x, helm: {valueFiles: ['" + url +
               "/values.yaml']}}"),
       "web"},
      {request("sources: [{repoURL: '" + registry.address() +
               "/charts', chart: db, targetRevision: 1.x, helm: {valueFiles: [$git/values.yaml]}},"
               " {repoURL: URL, ref: git}]"),
       "git"},
      {request("source: {repoURL: 'oci://" + registry.address() + "/charts/db', path: ., targetRevision: 1.x}"), ""},
      {source("path: http"), ""},
      {source("path: named"), ""},
      {source("path: oci"), ""},
      {source("path: listed"), "inline"}};
  for (const auto& [wanted, a] : floating) EXPECT_EQ(data(wanted), Value::map({{"version", "1.0.0"}, {"a", a}}));
  release("1.1.0");
  for (const auto& [wanted, a] : floating) EXPECT_EQ(data(wanted), Value::map({{"version", "1.1.0"}, {"a", a}}));
  EXPECT_EQ(data(source("path: locked"))["version"], "1.0.0");
  EXPECT_THAT(renderer.render(floating[0].first).value.value().revisions, testing::ElementsAre("1.1.0"));

  Request limited = source("path: http");
  limited.permits_repository = [](std::string_view) { return false; };
  EXPECT_THAT(names(renderer.render(limited)), StartsWith("http/Chart.yaml:1:60: the project does not allow"));
}

/// A Helm repository with one chart, whose package holds these files.
std::string publish_chart(const test::WebServer& server, const std::string& folder, const std::string& name,
                          const test::Files& files) {
  server.publish({{folder + "/a.tgz", test::tgz(files)},
                  {folder + "/index.yaml", "entries: {" + name + ": [{version: 1.0.0, urls: [a.tgz]}]}"}});
  return server.url("/files/" + folder);
}

TEST_F(Applications, FollowDependenciesByNameAndBelowAListedChart) {
  const test::WebServer server;
  const std::string one = publish_chart(server, "one", "db", chart("db", "{from: one}"));
  const std::string two = publish_chart(server, "two", "db", chart("db", "{from: two}"));
  const test::Files top{{"top/Chart.yaml",
                         "{apiVersion: v2, name: top, version: 1.0.0,"
                         " dependencies: [{name: db, version: 1.0.0, repository: '@ours'}]}"}};
  commit(top);
  commit({{"listed/kustomization.yaml",
           "helmCharts: [{name: top, repo: '" + publish_chart(server, "top", "top", top) + "'}]"}});
  for (const auto& [from, url] : test::Files{{"one", one}, {"two", two}}) {
    repositories.set_credentials(
        {test::WebServer::trust({&server}), test::repository_secret({{"url", url}, {"name", "ours"}})});
    EXPECT_EQ(data(source("path: top")), yaml("from: " + from));
    EXPECT_EQ(data(source("path: listed")), yaml("from: " + from));
  }
  Request limited = source("path: listed");
  limited.permits_repository = [&](std::string_view url) { return url != two; };
  EXPECT_THAT(names(renderer.render(limited)), HasSubstr("the project does not allow the repository " + two));
}

TEST_F(Applications, RefuseAPackageThatIsNotAChart) {
  const test::WebServer server;
  repositories.set_credentials({test::WebServer::trust({&server})});
  const std::string url = publish_chart(
      server, "flat", "db",
      {{"Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"}, {"templates/a.txt", config_map("a")}});
  EXPECT_THAT(names(renderer.render(request("source: {repoURL: '" + url + "', chart: db}"))), HasSubstr("Chart.yaml"));
}

TEST(LocalPath, RendersAChartAsHelmTemplateDoes) {
  const test::Folder folder(chart("app",
                                  "{{ toJson (list .Values .Release .Capabilities.KubeVersion.Version "
                                  "(.Capabilities.APIVersions.Has \"a/v1\")) }}"));
  folder.write({{"app/crds/crd.yaml", config_map("crd")},
                {"app/templates/hook.yaml", config_map("hook, annotations: {helm.sh/hook: pre-install}")},
                {"one.yaml", "{a: file, b: file, c: file}"},
                {"note.txt", "text"}});
  const std::string root = folder.path();
  const auto ours = [&](const std::string& path, const PathOptions& options) {
    const Outcome<std::string> text = render_path_as_text(root + path, options);
    return text.value.value_or(describe_errors(text.diagnostics));
  };
  EXPECT_EQ(ours("/app", {.chart = {.release = "kiosk",
                                    .ns = "shop",
                                    .value_files = {root + "/one.yaml"},
                                    .set_json = {R"(a={"x":1})", "b=1"},
                                    .set = {"b=2,d=3"},
                                    .set_string = {"d=4"},
                                    .set_file = {"e=" + root + "/note.txt"},
                                    .set_literal = {"f=x,y"},
                                    .include_crds = true,
                                    .no_hooks = true,
                                    .is_upgrade = true},
                          .kube_version = "v1.33.1-eks.7",
                          .api_versions = {"a/v1"}}),
            test::run(root, {"helm",
                             "template",
                             "kiosk",
                             "app",
                             "-n",
                             "shop",
                             "-f",
                             "one.yaml",
                             "--set-literal=f=x,y",
                             "--set-string=d=4",
                             "--set=b=2,d=3",
                             R"(--set-json=a={"x":1})",
                             "--set-json=b=1",
                             "--set-file=e=note.txt",
                             "--include-crds",
                             "--no-hooks",
                             "--is-upgrade",
                             "--kube-version=v1.33.1-eks.7",
                             "-a",
                             "a/v1"}));
  test::run(root, {"helm", "package", "app"});
  EXPECT_EQ(ours("/app-1.0.0.tgz", {}), test::run(root, {"helm", "template", "app", "-n", "default"}));
  EXPECT_EQ(names(render_path(root + "/app", {.chart = {.show_only = {"templates/h*"}}})), "hook");
  EXPECT_THAT(ours("/app", {.chart = {.show_only = {"absent"}}}), HasSubstr("no template"));
  EXPECT_THAT(ours("/one.yaml", {.chart = {.set = {"a=1"}}}), HasSubstr("is not a chart"));
}

TEST(LocalPath, RendersAKustomizationsChartAsKustomizeDoes) {
  const test::Folder folder(
      chart("db", "{all: {{ toJson (list .Values .Release.Namespace .Capabilities.KubeVersion.Minor) | quote }}}"));
  folder.write(
      {{"db/values.yaml", "{a: chart, b: {c: 1}, large: 1000000}"},
       {"more.yaml", "b: {e: 3}"},
       {"db/templates/typed.yaml",
        "apiVersion: example.test/v1\nkind: Typed\nmetadata:\n  name: typed\n  annotations:\n    a: 1.0\n    b: on\n"
        "spec:\n  word: yes\n  day: 2024-01-02\n  flag: true\n"},
       {"kustomization.yaml",
        "{namePrefix: x-, helmGlobals: {chartHome: .}, helmCharts: [{name: db, releaseName: kiosk, namespace: shop,"
        " valuesInline: {b: {d: 2}}, additionalValuesFiles: [more.yaml]}]}"}});
  const Outcome<Rendered> outcome = render_path(folder.path(), {.kube_version = "1.31.0"});
  ASSERT_EQ(names(outcome), "x-kiosk x-typed");
  const Value& typed = outcome.value->objects[1];
  EXPECT_EQ(typed["spec"], yaml("{word: 'yes', day: '2024-01-02T00:00:00Z', flag: true}"));
  EXPECT_EQ(annotations_of(typed), yaml("{a: '1.0', b: 'on'}"));
  EXPECT_THAT(to_string(locate(typed["spec"]["word"].position())), HasSubstr("templates/typed.yaml:9:"));
  EXPECT_EQ(
      outcome.value->objects,
      test::manifests(test::run(folder.path(), {"kustomize", "build", "--enable-helm", "--helm-kube-version=1.31.0"})));
}

}  // namespace
}  // namespace drover::render
