#include "render/helm/helm.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "render/helm/values.hpp"
#include "source/archive.hpp"
#include "support/fixtures.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::render::helm {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using Flags = std::vector<std::string>;

constexpr auto chart_yaml = "apiVersion: v2\nname: c\nversion: 1.0.0\n";
constexpr auto dump_values = "values: {{ toJson .Values }}\ntypes: {{ print .Values | quote }}\n";

std::filesystem::path fixture(const std::string& name) {
  return test::project_folder() / "tests/render/helm/charts" / name;
}

test::Files chart_with(test::Files files) {
  files.emplace("Chart.yaml", chart_yaml);
  return files;
}

ChartPtr load(const std::filesystem::path& path, const FetchChart& fetch = {}) {
  source::TreeReader reader(source::open_folder(path.parent_path()));
  return load_chart(reader, path.filename().string(), fetch);
}

Release render(const ChartPtr& chart, const Options& options = {}) {
  Diagnostics ignored;
  return render_chart(chart, options, ignored);
}

/// Flags are written as --name=value.
Options options_from(const Flags& flags) {
  const std::map<std::string, SetFlag> sets{{"--set", SetFlag::Typed},
                                            {"--set-string", SetFlag::String},
                                            {"--set-json", SetFlag::Json},
                                            {"--set-file", SetFlag::File},
                                            {"--set-literal", SetFlag::Literal}};
  Options options;
  for (const std::string& flag : flags) {
    const std::string name = flag.substr(0, flag.find('='));
    const std::string value = flag.substr(flag.find('=') + 1);
    if (sets.contains(name))
      apply_set(options.values, sets.at(name), value, {}, [](auto path) { return read_file(path); });
    if (name == "--kube-version") options.kube_version = value;
    if (name == "--api-versions") options.api_versions.push_back(value);
    options.include_crds |= name == "--include-crds";
    options.skip_hooks |= name == "--no-hooks";
    options.skip_tests |= name == "--skip-tests";
    options.is_upgrade |= name == "--is-upgrade";
  }
  return options;
}

Completed helm(Flags arguments) {
  arguments.insert(arguments.begin(), "helm");
  return run_command({.arguments = arguments, .environment = {{"HELM_NAMESPACE", "default"}}});
}

/// Both print the same bytes, or both refuse. Answers whether they printed.
bool expect_same(const std::filesystem::path& chart, Flags flags = {}) {
  SCOPED_TRACE(fmt::format("{}", fmt::join(flags, " ")));
  std::string ours;
  const std::string failure = test::failure_of([&] { ours = render(load(chart), options_from(flags)).text(); });
  flags.insert(flags.begin(), {"template", chart});
  const Completed theirs = helm(flags);
  EXPECT_EQ(failure.empty(), theirs.status == 0) << failure << theirs.errors;
  EXPECT_EQ(ours, theirs.output);
  return failure.empty();
}

std::string failure_with(const test::Files& files) {
  const test::Folder folder(chart_with(files));
  return test::failure_of([&] { render(load(folder.path())); });
}

TEST(Helm, PrintsBuiltInObjectsAndHooksAsHelmDoes) {
  EXPECT_TRUE(expect_same(fixture("objects")));
  EXPECT_TRUE(expect_same(fixture("objects"), {"--include-crds", "--skip-tests", "--is-upgrade",
                                               "--kube-version=1.34.3-gke.1", "--api-versions=x.io/v1/Widget"}));
  EXPECT_TRUE(expect_same(fixture("objects"), {"--no-hooks"}));
  EXPECT_FALSE(expect_same(fixture("objects"), {"--kube-version=1.19"}));
}

TEST(Helm, CombinesSubchartsAsHelmDoes) {
  for (const std::string set : {"", "first.enabled=false", "tags.extra=false", "tags.extra=false,tags.more=true",
                                "first.enabled=false,tags.more=false",
                                "first.probe.port=null,second.probe=null,own.a=null,own.b=null,nothing=null,new=null",
                                "second.grandchild.enabled=true,first.grandchild.size=null",
                                "global.db.auth.user=null,first.global.db.auth.x=1,global.zone=null", "global=text",
                                "first.global.db=1", "own=1,first.probe=2,first.global.zone.a=1", "first=null"}) {
    EXPECT_TRUE(expect_same(fixture("family"), {"--set=" + set}));
  }
  EXPECT_FALSE(expect_same(fixture("family"), {"--set=first=1"}));
}

TEST(Helm, ReadsSetFlagsAsHelmDoes) {
  const test::Folder chart(chart_with({{"templates/a.yaml", dump_values}}));
  const Flags cases[] = {
      {R"(--set=a.b=1,a.c=TRUE,d=null,e=007,f=1.5,g=-3,h=,i=a\,b,j\.k=x=y,big=20480000,z=0,=lost,é=é,)"},
      {"--set=l={1,a,null},m={},n[2].a=1,n[0]=x,o[1][1]=2,n[0].b=2,p={a}q=1", "--set=r[0].s=", "--set=t.",
       "--set=u[1]="},
      {R"(--set-json={"a":{"b":20480000}})", R"(--set-json=a.c=[1,{"d":"},\""}], e= ,f[1]=null)", "--set=a.g=1",
       "--set-string=h=1,i={true}", "--set-file=j=" + (chart.path() / "Chart.yaml").string(),
       R"(--set-literal=k.l[0]={a,b}\,c=d)"},
      {"--set=a"},
      {"--set=a,b=1"},
      {"--set=a=1,a.b=2"},
      {"--set=a=1,a[0]=2"},
      {"--set=a[-1]=1"},
      {"--set=a[65537]=1"},
      {"--set=a[0]b=1"},
      {"--set=a={1"},
      {"--set-json=a={"}};
  for (const Flags& flags : cases) expect_same(chart.path(), flags);
  EXPECT_EQ(test::failure_of([] { options_from({"--set=password=hunter,two"}); }),
            "cannot set a value: a key has no value, at character 19");
}

class RandomYaml {
 public:
  Value value(int depth) {
    const size_t kind = pick(depth == 0 ? 6 : 10);
    if (kind == 0)
      return std::to_array<Value>(
          {true, {}, 0, -12, 0.5, 1e-7, 20480000, 1e19, 1e20, 1e21, 123456789012345678})[pick(11)];
    if (kind < 6) return text(kind == 1 ? 60 : 4);
    Value all = kind < 8 ? Value::list() : Value::map();
    for (size_t left = pick(5); left > 0; --left) {
      if (all.is_list()) {
        all.push_back(value(depth - 1));
      } else {
        // Go's order is not transitive for keys such as "0a", "1" and "01".
        all.set(pick(2) == 0 ? fmt::format("k{}", pick(30)) : "k_" + replace_all(text(pick(9) == 0 ? 70 : 3), "0", "x"),
                value(depth - 1));
      }
    }
    return all;
  }

 private:
  size_t pick(size_t count) { return engine_() % count; }

  std::string text(size_t most) {
    static const auto pieces = split(
        "word|Word|é|😀|\u2028|\uFEFF|\n|\t|\x01|\r|'|\"|\\|:|#|-|?|.|,|[|*|~|=|<<|---|_|+|0|1|12|e|0x|0b|0o|y|on|null|"
        "true|.inf|1:20|2001-01-02|T3:04:05Z",
        '|');
    const bool prose = most > 4 && pick(3) > 0;
    std::string out;
    for (size_t left = pick(most + 1); left > 0; --left) {
      out += pick(prose ? 3 : 9) == 0 ? " " : pieces[pick(prose && pick(20) > 0 ? 3 : pieces.size())];
    }
    return out;
  }

  std::mt19937 engine_{1};  // NOLINT(bugprone-random-generator-seed): a failure must repeat
};

TEST(Helm, WritesYamlToTheSameByte) {
  RandomYaml random;
  Value samples = Value::list();
  for (int i = 0; i < 4000; ++i) samples.push_back(random.value(i % 4));
  const test::Folder chart(chart_with({{"samples.json", to_json(samples)},
                                       {"templates/a.yaml",
                                        "all:{{ range .Files.Get `samples.json` | fromJsonArray }}\n"
                                        "- ['{{ toYaml . | b64enc }}', '{{ toYamlPretty . | b64enc }}']{{ end }}"}}));
  const Value theirs = test::yaml(helm({"template", chart.path()}).output)["all"];
  const Value ours = render(load(chart.path())).manifests.at(0).documents.at(0)["all"];
  ASSERT_EQ(theirs.size(), samples.size());
  for (size_t i = 0; i < 2 * samples.size(); ++i) {
    const auto printed = [&](const Value& all) { return *from_base64(all.items()[i / 2].items()[i % 2].text()); };
    ASSERT_EQ(printed(ours), printed(theirs))
        << (i % 2 == 0 ? "toYaml " : "toYamlPretty ") << to_json(samples.items()[i / 2]);
  }
}

TEST(Helm, ChecksTheSchemaAsHelmDoes) {
  const std::string old = R"("$schema": "http://json-schema.org/draft-07/schema#", )";
  // A schema for `v`, a value that fits it, and one that does not.
  const std::array<std::string, 4> cases[] = {
      {"", R"({"type": ["integer", "string"], "minimum": 1, "exclusiveMaximum": 5, "multipleOf": 2})", "4", "1.5"},
      {"", R"({"maxLength": 2, "pattern": "^é", "enum": ["éé", "ééé"]})", R"("éé")", R"("ééé")"},
      {"", R"({"required": ["a"], "patternProperties": {"^a": true}, "additionalProperties": false})", R"({"a": 1})",
       R"({"a": 1, "b": 1})"},
      {"", R"({"prefixItems": [{"const": 1}], "items": {"$ref": "#/$defs/a%20b"}, "uniqueItems": true})", R"([1, "a"])",
       "[1, 2]"},
      {"", R"({"oneOf": [{"contains": {"const": 1}}, {"minItems": 2}], "not": {"maxItems": 0}})", "[1]", "[1, 2]"},
      {"", R"({"if": {"required": ["a"]}, "then": {"properties": {"a": true}}, "unevaluatedProperties": false})",
       R"({"a": 1})", R"({"b": 1})"},
      {"", R"({"dependentRequired": {"a": ["b"]}, "propertyNames": {"format": "ipv4"}})", R"({"b": 1})", R"({"a": 1})"},
      {old, R"({"anyOf": [{"format": "ipv4"}, {"format": "email"}]})", R"("a@b.c")", R"("1.2.3")"},
      {old, R"({"dependentRequired": {"a": ["b"]}, "type": "object"})", R"({"a": 1})", "1"},
      {R"("$schema": "http://json-schema.org/draft-04/schema#", )",
       R"({"const": 1, "if": {}, "then": {"maximum": 0}, "type": "integer"})", "2", "true"},
      {R"("$schema": "https://json-schema.org/draft/2019-09/schema", )", R"({"prefixItems": [false], "maxItems": 1})",
       "[1]", "[1, 2]"},
      {old, R"({"$ref": "#/$defs/a%20b", "maxLength": 0})", R"("a")", "1"},
  };
  for (const auto& [draft, schema, good, bad] : cases) {
    const std::string file =
        fmt::format(R"({{{}"$defs": {{"a b": {{"type": "string"}}}}, "properties": {{"v": {}}}}})", draft, schema);
    const test::Folder chart(chart_with({{"values.schema.json", file}}));
    EXPECT_TRUE(expect_same(chart.path(), {"--set-json=v=" + good})) << schema;
    EXPECT_FALSE(expect_same(chart.path(), {"--set-json=v=" + bad})) << schema;
  }
}

TEST(Helm, FindsDependenciesInArchivesFoldersAndRepositories) {
  const test::Folder folder(
      {{"app/Chart.yaml", std::string(chart_yaml) +
                              "dependencies:\n"
                              "- {name: family, version: 1.x, repository: 'https://charts.example'}\n"
                              "- {name: near, version: 2.0.0, repository: 'file://../near'}\n"},
       {"app/Chart.lock", "dependencies: [{name: family, version: 1.0.0}, {name: near, version: 2.0.0}]"},
       {"near/Chart.yaml", "{name: near, version: 2.0.0}"},
       {"near/templates/a.yaml", "near: true"}});
  ASSERT_EQ(helm({"package", fixture("family"), "-d", folder.path()}).status, 0);
  const std::filesystem::path archive = folder.path() / "family-1.0.0.tgz";
  EXPECT_TRUE(expect_same(archive));

  const ChartPtr fetched = load(folder.path() / "app", [&](const ChartReference& wanted) {
    EXPECT_EQ(wanted.repository + " " + wanted.name + " " + wanted.version, "https://charts.example family 1.0.0");
    return source::open_archive("family.tgz", read_file(archive));
  });
  EXPECT_THAT(test::failure_of([&] { load(folder.path() / "app"); }),
              HasSubstr("Chart.yaml:5:3: the dependency family is missing"));
  folder.write({{"app/charts/family-1.0.0.tgz", read_file(archive)}});
  std::filesystem::rename(folder.path() / "near", folder.path() / "app/charts/near");
  EXPECT_TRUE(expect_same(folder.path() / "app"));
  EXPECT_EQ(render(fetched).text(), render(load(folder.path() / "app")).text());
}

TEST(Helm, NamesTheLineOfEachFault) {
  const std::pair<test::Files, std::string> cases[] = {
      {{{"templates/a.yaml", "{{ range 3 }}\n# {{ .|print }}{{ $.Values.none }}\n{{ end }}\n---\na: 1\n b: 2"}},
       "a.yaml:6:3: invalid YAML"},
      {{{"templates/a.yaml", "\n{{ tpl `{{ .a.b }}` . }}"}}, "a.yaml:2:4: nil pointer evaluating .b"},
      {{{"templates/a.yaml", "{{ tpl `{{ if }}` . }}"}}, "a.yaml:1:4: tpl: invalid template"},
      {{{"templates/NOTES.txt", "{{ required `set a` .Values.a }}"}}, "NOTES.txt:1:4: set a"},
      {{{"templates/a.yaml", "{{ include .Template.Name . }}"}}, "a.yaml:1:4: .*templates.* deep"},
      {{{"templates/a.yaml", "{{ tpl .Values.a . }}"}, {"values.yaml", "a: '{{ tpl .Values.a . }}'"}},
       "a.yaml:1:4: .*templates.* deep"},
      {{{"templates/a.yaml", R"({{ repeat 100001 "---\n{}\n" }})"}}, "a.yaml:1:4: .*more than 100000 documents"},
      {{{"templates/a.yaml", R"({{ $text := printf "{a: &a [%s], b: [%s]}" (repeat 1000 "x,") (repeat 1000 "*a,") }})"
                             "{{ range 100 }}{{ $_ := fromYaml $text }}{{ end }}"}},
       "fromYaml: .*more than 50000000 steps"},
      {{{"templates/a.yaml", "{{ toYamlPretty .Capabilities }}"}}, "a.yaml:1:4: toYamlPretty: .* not supported"},
      {{{"templates/a.yaml", "\ntext"}}, "a.yaml:2:1: expected an object"},
      {{{"values.yaml", "- a"}}, "values.yaml:1:1: values must be a map"},
      {{{"values.yaml", "a:\n  b: hunter2"},
        {"values.schema.json", R"({"properties": {"a": {"additionalProperties": {"type": "integer"}}}})"}},
       "values.yaml:2:6: .Values.a.b must be an integer, not a string"},
      {{{"values.schema.json", R"({"$ref": "#"})"}}, "values.schema.json:1:1: the schema refers to itself"},
      {{{"values.schema.json", R"({"$ref": "https://example.com/s.json"})"}}, "another file is not supported"},
      {{{".helmignore", "\na/**"}}, ".helmignore:2:1: "},
      {{{"Chart.yaml", "name: c\nversion: one"}}, "Chart.yaml:2:10: the chart's version"},
      {{{"Chart.yaml", std::string(chart_yaml) + "dependencies: [{name: c, repository: 'file://../../..'}]"}},
       "Chart.yaml:4:16: "},
      {{{"Chart.yaml", std::string(chart_yaml) + "dependencies: [{name: c, repository: 'file://.'}]"}},
       "nested more than 64 levels"},
  };
  for (const auto& [files, message] : cases) EXPECT_THAT(failure_with(files), ContainsRegex(message));
}

TEST(Helm, MapsObjectsAndErrorsBackToTemplates) {
  const test::Folder folder(chart_with({{"templates/_a.tpl", "{{ define `a` }}\n{{ required `no b` .b }}{{ end }}"},
                                        {"templates/b.yaml",
                                         "\xEF\xBB\xBF{{/* two\r\nlines */}}\r\napiVersion: v1\r\nkind: "
                                         "Pod\r\nmetadata:\r\n  name: {{ include `a` .Values | trim }}\r\n"}}));
  const ChartPtr chart = load(folder.path());
  const Release release = render(chart, options_from({"--set=b=x"}));
  const Value pod = release.objects().at(0);
  EXPECT_THAT(to_string(locate(pod["kind"].position())), testing::EndsWith("templates/b.yaml:4:7"));
  EXPECT_THAT(to_string(locate(pod["metadata"]["name"].position())), testing::EndsWith("templates/b.yaml:6:12"));
  const Diagnostic error = attempt({}, [&](Diagnostics&) { return render(chart); }).diagnostics.at(0);
  EXPECT_THAT(to_string(error), testing::EndsWith("_a.tpl:2:4: no b"));
  EXPECT_THAT(to_string(error.trace.at(0).location), testing::EndsWith("b.yaml:6:12"));
}

TEST(Helm, ParsesALargeDocumentTheSameWhenItsTailIsKnown) {
  const std::string tail = "spec:\n  text: {{ repeat 9000 `a` }}\n  size: {{ .Values.size }}\n";
  for (const std::string head : {"apiVersion: {{ .Release.Name }}\n", "apiVersion: v1\nspec: lost\n",
                                 "apiVersion: |+\n  a\n\n", "apiVersion: &a v1\n"}) {
    const std::string end = contains(head, "&a") ? "  alias: *a\n" : "";
    const test::Folder folder(chart_with({{"templates/a.yaml", fmt::format("{}{}{}", head, tail, end)}}));
    const ChartPtr chart = load(folder.path());
    std::vector<Release> releases;
    for (const int size : {1, 1, 2}) {
      releases.push_back(
          render(chart, {.release = fmt::format("r{}", releases.size()), .values = Value::map({{"size", size}})}));
    }
    for (const Release& release : releases) {
      const Manifest& manifest = release.manifests.at(0);
      EXPECT_EQ(manifest.documents.at(0), parse_yaml(*manifest.source));
      EXPECT_EQ(locate(manifest.documents[0]["spec"].position_of("size")).line, std::ranges::count(head, '\n') + 3);
    }
  }
}

TEST(Helm, WarnsOfHelmsSurprises) {
  const test::Folder folder(
      chart_with({{"Chart.yaml", std::string(chart_yaml) + "dependencies: [{name: c, version: 1.0.0}]"},
                  {"values.yaml", "big: 20480000\nc:\n  port: null"},
                  {"templates/a.yaml", "a: {{ int64 .Values.big }}\na: {{ quote .Values.big }}"},
                  {"charts/c/Chart.yaml", chart_yaml},
                  {"charts/c/values.yaml", "port: 80"}}));
  Diagnostics warnings;
  render_chart(load(folder.path()), {}, warnings);
  std::vector<std::string> lines;
  for (const Diagnostic& warning : warnings) lines.push_back(to_string(warning));
  EXPECT_THAT(lines,
              ElementsAre(HasSubstr("values.yaml:3:3: Helm 4.2 ignores this null"),
                          ContainsRegex("a.yaml:2:7: the integer from .*values.yaml:1 is printed with an exponent"),
                          HasSubstr("a.yaml:2:1: a repeats line 1")));
}

TEST(Helm, SaysWhatItReadAndKeepsRandomValuesStable) {
  const test::Folder folder(chart_with(
      {{"templates/a.yaml",
        "{{ if .Values.more }}\nother: {{ randAlpha 9 }} {{ .Release.Name }} {{ .Capabilities.KubeVersion }}\n"
        "found: {{ (lookup `v1` `Secret` `ns` `db`).asked }}\n{{ end }}\npassword: {{ randAlpha 9 }}"}}));
  const ChartPtr chart = load(folder.path());
  Options options{.seed = "secret"};
  const Release plain = render(chart, options);
  EXPECT_TRUE(plain.used.seed);
  EXPECT_FALSE(plain.used.release || plain.used.capabilities || plain.used.lookup || plain.used.clock);

  options.values.set("more", true);
  options.lookup = [](auto... query) { return Value::map({{"asked", fmt::format("{} {} {} {}", query...)}}); };
  in_parallel(8, 4, [&](size_t) {
    const Release more = render(chart, options);
    EXPECT_TRUE(more.used.release && more.used.capabilities && more.used.lookup);
    EXPECT_EQ(more.manifests[0].documents[0]["found"], "v1 Secret ns db");
    EXPECT_EQ(more.manifests[0].documents[0]["password"], plain.manifests[0].documents[0]["password"]);
  });
}

}  // namespace
}  // namespace drover::render::helm
