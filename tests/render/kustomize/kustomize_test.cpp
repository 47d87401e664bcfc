#include "render/kustomize/kustomize.hpp"

#include <gmock/gmock.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/kustomize/layer.hpp"
#include "support/fixtures.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::render::kustomize {
namespace {

using test::failure_of;
using test::yaml;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

/// In the files under cases/, `#= name` starts a case with its top/kustomization.yaml, `#> path` starts another file,
/// and `#! text` is part of the error.
struct Case {
  std::string name;
  std::string error;
  test::Files files;
};

void PrintTo(const Case& shown, std::ostream* out) {
  *out << shown.name;
}

std::vector<Case> read_cases(std::string_view file) {
  const std::string text = read_file(test::project_folder() / "tests/render/kustomize/cases" / file);
  std::vector<Case> cases;
  std::string path;
  for (const std::string_view line : split(text, '\n')) {
    const std::string rest(line.substr(std::min<size_t>(3, line.size())));
    if (cases.empty() || line.starts_with("#= ")) cases.push_back({rest});
    if (line.starts_with("#= ") || line.starts_with("#> ")) {
      path = line[1] == '=' ? "top/kustomization.yaml" : rest;
    } else if (line.starts_with("#! ")) {
      cases.back().error = rest;
    } else {
      cases.back().files[path].append(line) += '\n';
    }
  }
  return cases;
}

/// The base `shop`, and the given files beside it.
class Project : public test::Folder {
 public:
  explicit Project(const test::Files& files) : Folder(read_cases("shop.txt")[0].files) { write(files); }

  std::vector<Value> build(const Options& options = {}) { return kustomize::build(reader, "top", options, warnings); }
  std::string failure(const Options& options = {}) {
    return failure_of([&] { build(options); });
  }

  Completed run_kustomize(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "kustomize");
    return run_command({.arguments = std::move(arguments), .folder = path() / "top"});
  }

  std::vector<Value> real_objects(const std::vector<std::string>& arguments = {"build"}) const {
    const Completed real = run_kustomize(arguments);
    EXPECT_EQ(real.status, 0) << real.errors;
    return test::manifests(real.output);
  }

  source::TreeReader reader{source::open_folder(path())};
  Diagnostics warnings;
};

void expect_same(const std::vector<Value>& ours, const std::vector<Value>& theirs) {
  EXPECT_FALSE(ours.empty());
  EXPECT_EQ(to_yaml_stream(ours), to_yaml_stream(theirs));
}

const Value& object_of_kind(const std::vector<Value>& objects, std::string_view kind) {
  return objects.at(std::ranges::find(objects, kind, kind_of) - objects.begin());
}

std::string place_of(const Value& value) {
  const Location location = locate(value.position());
  return fmt::format("{}:{}", location.file, location.line);
}

class Cases : public testing::TestWithParam<Case> {};

TEST_P(Cases, AgreeWithKustomize) {
  Project project(GetParam().files);
  if (GetParam().error.empty()) return expect_same(project.build(), project.real_objects());
  EXPECT_THAT(project.failure(), HasSubstr(GetParam().error));
  EXPECT_NE(project.run_kustomize({"build"}).status, 0);
}

constexpr auto case_name = [](const auto& info) { return info.param.name; };
INSTANTIATE_TEST_SUITE_P(Transformers, Cases, testing::ValuesIn(read_cases("transformers.txt")), case_name);
INSTANTIATE_TEST_SUITE_P(Patches, Cases, testing::ValuesIn(read_cases("patches.txt")), case_name);
INSTANTIATE_TEST_SUITE_P(Refused, Cases, testing::ValuesIn(read_cases("refused.txt")), case_name);

TEST(Kustomize, ReadsByteOrderMarksWindowsLinesAndBinaryFiles) {
  Project project(
      {{"top/kustomization.yaml",
        "\xEF\xBB\xBFresources: [a.yaml]\r\nconfigMapGenerator: [{name: b, envs: [b.env], files: [c]}]\r\n"},
       {"top/a.yaml",
        "\xEF\xBB\xBF---\r\nkind: Pod\r\napiVersion: v1\r\nmetadata:\r\n  name: a\r\n  annotations:\r\n"
        "    é: 1.10\r\n"},
       {"top/b.env", "\xEF\xBB\xBFKEY=1\r\n"},
       {"top/c", "\xFF\xFE"}});
  expect_same(project.build(), project.real_objects());
}

TEST(Kustomize, LoadsFilesFromAnywhereWhenAllowedButNeverLeavesTheTree) {
  const Options anywhere{.load_restriction = LoadRestriction::None};
  Project project(test::Files{{"top/kustomization.yaml", "resources: [../shop/till.yaml]"}});
  expect_same(project.build(anywhere), project.real_objects({"build", "--load-restrictor", "LoadRestrictionsNone"}));
  EXPECT_THAT(Project({{"top/kustomization.yaml", "resources: [../../a.yaml]"}}).failure(anywhere),
              HasSubstr("leaves the repository"));
}

TEST(Kustomize, ValuesKeepTheirPlaces) {
  Project project({{"top/kustomization.yaml", R"(resources: [../shop]
namePrefix: p-
images: [{name: proxy, newTag: "2"}]
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: till}
    spec: {paused: true}
- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/minReadySeconds, value: 1}
)"}});
  const Value spec = object_of_kind(project.build(), "Deployment")["spec"];
  EXPECT_THAT(place_of(spec["replicas"]), EndsWith("till.yaml:8"));
  EXPECT_THAT(place_of(spec["template"]["spec"]["serviceAccountName"]), EndsWith("till.yaml:15"));
  EXPECT_THAT(place_of(spec["template"]["spec"]["containers"].items()[1]["image"]), EndsWith("kustomization.yaml:3"));
  EXPECT_THAT(place_of(spec["paused"]), EndsWith("top/kustomization.yaml:9"));
  EXPECT_THAT(place_of(spec["minReadySeconds"]), EndsWith("top/kustomization.yaml:12"));
}

TEST(Kustomize, NeverQuotesTheInputOfASecret) {
  const std::string kustomization = "secretGenerator: [{name: a, envs: [a.env]}]";
  Project project({{"top/kustomization.yaml", kustomization}, {"top/a.env", "\nPIN=hunter2\n"}});
  const Location location = locate(project.build()[0]["data"]["PIN"].position());
  EXPECT_THAT(to_string(location), EndsWith("a.env:2:1"));
  EXPECT_EQ(location.excerpt, "");
  EXPECT_THAT(Project({{"top/kustomization.yaml", kustomization}, {"top/a.env", "hunter2\nhunter2\n"}}).failure(),
              EndsWith("a.env:2:1: this key is given twice"));

  Project plugin(
      {{"top/kustomization.yaml", "generators: [a.yaml]"},
       {"top/a.yaml", "{apiVersion: builtin, kind: SecretGenerator, metadata: {name: a},\n literals: [PIN=1]}"}});
  const Location literal = locate(plugin.build()[0]["data"]["PIN"].position());
  EXPECT_THAT(to_string(literal), EndsWith("a.yaml:2:13"));
  EXPECT_EQ(literal.excerpt, "");
}

TEST(Kustomize, WarnsOfAReferenceThatMissesItsHashSuffix) {
  Project project({{"top/kustomization.yaml", "{resources: [pod.yaml], configMapGenerator: [{name: env}]}"},
                   {"top/pod.yaml", R"(apiVersion: v1
kind: Pod
metadata: {name: till, namespace: shop}
spec: {volumes: [{configMap: {name: env}}]})"}});
  expect_same(project.build(), project.real_objects());
  ASSERT_EQ(project.warnings.size(), 1);
  EXPECT_THAT(to_string(project.warnings[0]),
              EndsWith("pod.yaml:4:37: env is generated with a hash suffix, but this reference was not rewritten "
                       "(namespaces differ)"));
}

TEST(Kustomize, RefusesBasesThatMultiplyWithoutEnd) {
  test::Files files{{"top/kustomization.yaml", "resources: [../0]"}, {"40/kustomization.yaml", "resources: []"}};
  for (int i = 0; i < 40; ++i) {
    files[fmt::format("{}/kustomization.yaml", i)] = fmt::format("resources: [../{0}, ../{0}]", i + 1);
  }
  EXPECT_THAT(Project(files).failure(), HasSubstr("the build reads more than 50000 kustomizations"));
}

TEST(Overrides, DoWhatKustomizeEditDoes) {
  const test::Files files{{"top/kustomization.yaml", R"(resources: [../shop]
namePrefix: old-
commonLabels: {team: old}
labels: [{pairs: {a: b}}]
images: [{name: proxy, newName: mirror/proxy, newTag: "1"}, {name: mirror/proxy, newTag: first}]
replicas: [{name: till, count: 2}]
)"},
                          {"top/part/kustomization.yaml", "{kind: Component, commonAnnotations: {part: here}}"}};
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"{namePrefix: a-, nameSuffix: -z, namespace: north}",
       {"set nameprefix -- a-", "set namesuffix -- -z", "set namespace north"}},
      {"{images: ['proxy=*:2', 'registry.example.test/till@sha256:abc']}",
       {"set image proxy=*:2 registry.example.test/till@sha256:abc"}},
      {"{replicas: [{name: till, count: '5'}]}", {"set replicas till=5"}},
      {"{commonLabels: {team: $NAME}, forceCommonLabels: true}", {"add label --force team:shop"}},
      {"{commonLabels: {c: d}, labelWithoutSelector: true}", {"add label --without-selector c:d"}},
      {"{commonLabels: {c: d}, labelWithoutSelector: true, labelIncludeTemplates: true}",
       {"add label --without-selector --include-templates c:d"}},
      {R"({commonAnnotations: {a: $NAME, b: '"q"'}})", {R"(add annotation a:$NAME b:"q")"}},
      {"{components: [part, absent], ignoreMissingComponents: true}", {"add component part"}},
      {R"({patches: [{target: {kind: Service}, patch: '[{"op":"remove","path":"/spec"}]'}]})",
       {R"(add patch --kind Service --patch [{"op":"remove","path":"/spec"}])"}},
  };
  for (const auto& [overrides, edits] : cases) {
    SCOPED_TRACE(overrides);
    Project project(files);
    const std::vector<Value> ours = project.build(
        {.overrides = yaml(overrides), .substitute = [](auto text) { return replace_all(text, "$NAME", "shop"); }});
    for (const std::string& edit : edits) {
      std::vector<std::string> arguments{"edit"};
      for (const std::string_view word : split(edit, ' ')) arguments.emplace_back(word);
      ASSERT_EQ(project.run_kustomize(arguments).status, 0);
    }
    expect_same(ours, project.real_objects());
  }

  Project project(files);
  EXPECT_THAT(project.failure({.overrides = yaml("commonLabels: {team: new}")}), HasSubstr("set forceCommonLabels"));
  EXPECT_EQ(project.failure({.overrides = yaml("prefix: a")}), "test.yaml:1:1: kustomize has no field prefix");
  EXPECT_THAT(project.failure({.overrides = yaml("version: v4")}), HasSubstr("is not supported"));
}

TEST(RemoteBases, AreSplitIntoRepositoryPathAndRef) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"github.com/shop/fleet/apps/till?ref=release%2F1", "https://github.com/shop/fleet apps/till release/1"},
      {"https://git.example.test/a/b/c//till?timeout=9&version=v1", "https://git.example.test/a/b/c till v1"},
      {"git::ssh://git@git.example.test:22/a/b/c.git/till", "ssh://git@git.example.test:22/a/b/c.git till "},
      {"git@git.example.test:shop/fleet/till", "git@git.example.test:shop/fleet till "},
      {"ssh://git@github.com/shop/fleet", "git@github.com:shop/fleet  "},
      {"https://dev.example.test/a/b/_git/fleet/till", "https://dev.example.test/a/b/_git/fleet till "},
      {"../shop", "local"},
      {"git.example.test/shop/fleet", "local"},
  };
  for (const auto& [text, expected] : cases) {
    const std::optional<RemoteBase> base = parse_remote_base(text);
    EXPECT_EQ(base ? fmt::format("{} {} {}", base->url, base->path, base->ref) : "local", expected);
  }
}

TEST(RemoteBases, BuildAsKustomizeBuildsThem) {
  const test::GitRepository repository(read_cases("shop.txt")[0].files);
  repository.commit({{"north/kustomization.yaml", "{resources: [../shop], namespace: north}"}});
  const std::string url = "file://" + repository.path().string();
  Project project({{"top/kustomization.yaml", fmt::format("resources: ['{}//north?ref=main']\nnamePrefix: p-", url)}});
  EXPECT_THAT(project.failure(), HasSubstr("remote bases cannot be fetched here"));

  source::TreeReader remote(source::open_folder(repository.path()));
  const auto open = [&](const source::TreeReader& /*named_in*/, const std::string& asked,
                        const std::string& ref) -> source::TreeReader& {
    EXPECT_EQ(asked + " " + ref, url + " main");
    return remote;
  };
  expect_same(project.build({.open_remote = open}), project.real_objects());
}

/// Renders through the real helm, so that only what the kustomization asks of it is under test.
std::vector<SourcePtr> run_helm(const Project& project, const HelmChart& chart) {
  std::vector<std::string> arguments{"helm", "template", chart.release, chart.folder.value(), "--namespace", chart.ns};
  for (const Value& values : chart.values({})) {
    arguments.push_back(fmt::format("--values={}.json", arguments.size()));
    project.write({{fmt::format("{}.json", arguments.size() - 1), to_json(values)}});
  }
  return {Source::make("helm", run_command({.arguments = arguments, .folder = project.path()}).output)};
}

TEST(HelmCharts, GetTheValuesAndNamespaceThatKustomizeGivesThem) {
  Project project({{"top/kustomization.yaml", R"(namespace: north
namePrefix: p-
helmCharts:
- {name: till, releaseName: a, valuesInline: {size: 2, deep: {b: inline}}}
- {name: till, releaseName: b, namespace: south, valuesFile: more.yaml, valuesMerge: merge, valuesInline: {size: 2, c: d}}
- {name: till, releaseName: c, valuesMerge: replace, valuesInline: {size: 2}, additionalValuesFiles: [more.yaml]}
)"},
                   {"top/more.yaml", "size: 3"},
                   {"top/charts/till/Chart.yaml", "{apiVersion: v2, name: till, version: 1.0.0}"},
                   {"top/charts/till/values.yaml", "{size: 1, deep: {a: chart, b: chart}}"},
                   {"top/charts/till/templates/all.yaml", R"(apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data: {values: {{ toJson .Values | quote }}, namespace: {{ .Release.Namespace }} })"}});
  expect_same(project.build({.render_chart = [&](auto&, const HelmChart& chart) { return run_helm(project, chart); }}),
              project.real_objects({"build", "--enable-helm"}));
}

TEST(HelmCharts, ThatAreNotInTheTreeAreAskedForByRepository) {
  Project project(
      {{"top/kustomization.yaml",
        "helmCharts: [{name: till, version: 1.2.3, repo: 'oci://charts.example.test', valuesInline: {a: 2}}]"}});
  std::vector<std::string> seen;
  project.build({.overrides = yaml("kubeVersion: 1.34.0"), .render_chart = [&](auto&, const HelmChart& chart) {
                   seen = {chart.folder.value_or("no folder"), chart.repository, chart.version, chart.kube_version,
                           to_json(to_list(chart.values(yaml("{a: 1, b: 1}"))))};
                   return std::vector<SourcePtr>();
                 }});
  EXPECT_THAT(seen, ElementsAre("no folder", "oci://charts.example.test", "1.2.3", "1.34.0", R"([{"a":2,"b":1}])"));
}

}  // namespace
}  // namespace drover::render::kustomize
