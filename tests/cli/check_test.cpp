#include <re2/re2.h>

#include "base/text.hpp"
#include "check/rules.hpp"
#include "cli/checking.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

class Check : public Checking {
 protected:
  /// Each as "file:line severity: message; hint".
  std::vector<std::string> problems(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"check", "-o", "json"});
    const Completed done = drover(arguments);
    if (done.output.empty()) return {done.errors};
    std::vector<std::string> lines;
    const Value report = parse_json(done.output);
    for (const Value& one : report["diagnostics"].items()) {
      lines.push_back(fmt::format("{}:{} {}: {}{}{}", one["file"].text(), one["line"].integer(), one["severity"].text(),
                                  one["message"].text(), one.contains("hint") ? "; " : "", one["hint"].text()));
    }
    EXPECT_EQ(done.status, report["summary"]["errors"] == 0 ? 0 : 1);
    return lines;
  }
};

std::string pod_with(std::string_view container, std::string_view metadata = "") {
  return fmt::format(
      "apiVersion: v1\nkind: Pod\nmetadata: {{name: a, {}}}\nspec:\n  containers:\n  - name: web\n    image: "
      "till\n{}\n",
      metadata, container);
}

TEST_F(Check, FindsTheFaultsOfAnAccessPolicy) {
  folder.write({{"access.yaml", R"(apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm}
data:
  policy.csv: |
    g, shop-team, role:shop
    p, role:shop, applications sync, shop/*, allow
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: shop}
spec:
  roles:
  - name: deploy
    policies: ['p, proj:store:deploy, applications, sync, shop/*, allow']
)"}});
  EXPECT_THAT(
      problems({"access.yaml"}),
      ElementsAre(StartsWith("access.yaml:7 error: line 2 of policy.csv: a line is"),
                  "access.yaml:15 warning: policy 1 of the role deploy: the subject should start with proj:shop:"));
}

TEST_F(Check, FollowsAMisplacedFieldToItsConsequence) {
  folder.write({{"root/Chart.yaml", chart},
                {"root/values.yaml", "site: prod"},
                {"root/values-dev.yaml", "site: dev"},
                {"root/templates/apps.yaml", R"(apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: balancer}
spec:
  project: default
  source:
    repoURL: https://git.example.test/fleet
    path: balancer
  helm:
    valueFiles: [values-{{ .Values.site }}.yaml]
  syncPolicy:
    syncOptions: [CreateNamespace=true]
  destination: {name: in-cluster, namespace: net}
  syncPolicy:
    automated: {}
)"},
                {"balancer/Chart.yaml", chart},
                {"balancer/values-dev.yaml", "range: 192.0.2.0/28"},
                {"balancer/templates/pool.yaml",
                 "apiVersion: example.test/v1\nkind: Pool\nmetadata: {name: a}\nspec:\n  addresses:\n  - {{ "
                 ".Values.range }}\n"}});
  const Completed done = drover({"check", "root", "-f", "root/values-dev.yaml"});
  EXPECT_EQ(done.status, 1);
  EXPECT_EQ(done.output, R"(root/templates/apps.yaml:9:3: error: Application "balancer" has no field spec.helm
    9 |   helm:
      |   ^^^^
      hint: it belongs at spec.source.helm: indent it by 2, under line 6
root/templates/apps.yaml:14:3: warning: syncPolicy repeats line 11, whose syncOptions are lost [repeated-key]
   14 |   syncPolicy:
      |   ^^^^^^^^^^
balancer/templates/pool.yaml:6:8: error: spec.addresses[0] is null: .Values.range is not set
    6 |   - {{ .Values.range }}
      |        ^^^^^^^^^^^^^
      balancer/values-dev.yaml:1:1: sets it, but Application "balancer" does not load that file
      root/templates/apps.yaml:3:12: for the Application "balancer"

Checked 2 objects and 1 Application on 1 cluster: 2 errors, 1 warning.
No schema for Pool (example.test/v1). --schemas or --live can give them.
)");
}

TEST_F(Check, NamesEachKindOfFaultInABuiltInObject) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {pod_with("    imagePulPolicy: Always"),
       "8 error: Pod \"a\" has no field spec.containers[0].imagePulPolicy; did you mean imagePullPolicy?"},
      {pod_with("  resources: {}\n  env: []"),
       "9 error: Pod \"a\" has no field spec.env; it belongs at spec.containers[0].env: indent it by 2"},
      {pod_with("    volumes: []"),
       "8 error: Pod \"a\" has no field spec.containers[0].volumes; it belongs at spec.volumes: indent it by 2 less"},
      {pod_with("", "labels: {gpu: on}"),
       "3 error: Pod \"a\" needs a string at metadata.labels.gpu, not a boolean; put it in quotes"},
      {pod_with("", "labels: {till: 4711}"),
       "3 error: Pod \"a\" needs a string at metadata.labels.till, not an integer"},
      {pod_with("    ports: [{name: http}]"),
       "8 error: Pod \"a\" needs the field spec.containers[0].ports[0].containerPort"},
      {pod_with("    args:\n    - a\n    -"), "10 error: spec.containers[0].args[1] is null"},
      {pod_with("    env: [{name: A}, {name: A}]"),
       "8 error: Pod \"a\" has the same name at spec.containers[0].env[1] as in item 0"},
      {pod_with("    resources: {limits: {memory: 1GB}}"), "8 error: Pod \"a\" needs a quantity"},
      {pod_with("    imagePullPolicy: always"), "8 error: Pod \"a\" needs one of Always, IfNotPresent, Never at"},
      {"{apiVersion: v1, kind: Service, metadata: {name: 1st}}", "1 error: Service \"1st\" has an invalid name"},
      {"{apiVersion: v1, kind: Namespace, metadata: {name: " + std::string(64, 'a') + "}}",
       "has an invalid name, of 64 characters"},
      {"{apiVersion: v1, kind: Deployment, metadata: {name: a}}",
       "1 error: Kubernetes has no Deployment in v1; use apps/v1"},
      {"{apiVersion: apps/v1, kind: Deploymnt, metadata: {name: a}}", "did you mean Deployment?"},
      {"{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}",
       "no longer serves CronJob in batch/v1beta1, since 1.25; use batch/v1"},
  };
  for (const auto& [object, expected] : cases) {
    folder.write({{"a.yaml", object}});
    EXPECT_THAT(problems({"a.yaml"}), ElementsAre(HasSubstr(expected))) << object;
  }
}

TEST_F(Check, AcceptsWhatTheApiServerAccepts) {
  folder.write({{"a.yaml", pod_with("    resources: {limits: {cpu: 0.5}}\n    imagePullPolicy: ''\n    env:\n"
                                    "    ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]",
                                    "creationTimestamp: null, annotations: {Example.test/A: ''}") +
                               R"(---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: "system:a"}, roleRef: {kind: Role, name: a}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: &shared {a: b}}, data: {!!merge <<: *shared}}
---
{apiVersion: v1, kind: Pod, metadata: {name: never-run, annotations: {helm.sh/hook: test}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: part, annotations: {argocd.argoproj.io/sync-options: Validate=false}}})"}});
  EXPECT_THAT(problems({"a.yaml"}), IsEmpty());
}

TEST_F(Check, GoesByEachClustersVersionAndCountsOneCause) {
  folder.write(
      {{"hub/clusters.yaml", clusters({"old}, status: {version: {kubernetes: v1.24.9}}", "oslo}", "rome}",
                                       "new}, status: {version: {kubernetes: v1.99.0}}"})},
       {"hub/set.yaml",
        application_set("clusters: {selector: {matchExpressions: [{key: a, operator: DoesNotExist}]}}", "path: app")},
       {"app/a.yaml", "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}"},
       {"app/b.yaml", pod_with("    telepathy: true")}});
  EXPECT_THAT(problems({"hub"}),
              ElementsAre(HasSubstr("since 1.25 (3 Applications)"),
                          AllOf(StartsWith("app/b.yaml:8 warning"), HasSubstr("unless that came after Kubernetes 1.")),
                          AllOf(StartsWith("app/b.yaml:8 error"), HasSubstr("(3 Applications)"))));
}

TEST_F(Check, LeadsBackToTheLineToEdit) {
  folder.write(
      {{"app/Chart.yaml", chart},
       {"app/values.yaml", "resources:\n  limits: {cpu: 1}\nport: 80\n"},
       {"app/prod.yaml", "resources:\n  requests:\n    cpu: 1\n  limit:\n    cpu: 2\nextra: |\n  tty: {{ 3 }}\n"},
       {"app/templates/_probe.tpl",
        "{{ define \"probe\" -}}\ntcpSocket:\n  port: {{ .Values.port }}\nperiod: 5\n{{- end }}"},
       {"app/templates/pod.yaml", pod_with(R"(    {{- with .Values.resources }}
    resources: {{- toYaml . | nindent 6 }}
    {{- end }}
    livenessProbe: {{- include "probe" . | trim | nindent 6 }}
    {{- tpl .Values.extra . | nindent 4 }}
    ports: [{containerPort: {{ .Values.port | quote }}}])")},
       {"overlay/kustomization.yaml", "resources: [pod.yaml]\npatches:\n- path: patch.yaml\n"},
       {"overlay/pod.yaml", pod_with("", "namespace: other")},
       {"overlay/patch.yaml", pod_with("    stdin: 1", "namespace: other")},
       {"hub.yaml",
        application("a", "path: app, helm: {valueFiles: [prod.yaml]}") + application("b", "path: overlay")}});
  EXPECT_THAT(
      problems({"hub.yaml"}),
      testing::UnorderedElementsAre(StartsWith("app/templates/_probe.tpl:4 error"),
                                    StartsWith("app/values.yaml:3 error"), StartsWith("app/prod.yaml:4 error"),
                                    StartsWith("app/prod.yaml:6 error"), StartsWith("overlay/patch.yaml:8 error")));
}

TEST_F(Check, ReportsEveryApplicationsFaultsInOneRun) {
  folder.write(
      {{"one/a.yaml", pod_with("")},
       {"two/a.yaml", pod_with("")},
       {"chart/Chart.yaml", chart},
       {"hub.yaml", application("a", "path: one") + application("b", "path: two") + application("c", "path: none") +
                        application("d", "path: chart, helm: {valueFiles: [none.yaml]}")}});
  EXPECT_THAT(problems({"hub.yaml"}),
              ElementsAre(StartsWith("hub.yaml:25 error: the path none does not exist"),
                          AllOf(StartsWith("hub.yaml:34 error"), HasSubstr("none.yaml")),
                          "two/a.yaml:3 error: Pod \"a\" also belongs to the Application \"a\""));
}

TEST_F(Check, GoesOnPastABrokenFileAndAMisspeltKind) {
  folder.write(
      {{"hub/a.yaml", "a: [b"},
       {"hub/b.yaml", application("b", "path: app")},
       {"hub/c.yaml",
        "{apiVersion: argoproj.io/v1alpha1, kind: Applicationset, metadata: {name: c}}\n---\n"
        "{apiVersion: app/v1, kind: Deployment, metadata: {name: c}}\n---\n"
        "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: c}, spec: {meant: [0, null]}}"},
       {"app/a.yaml", "kind: [a"},
       {"app/b.yaml", pod_with("    tty: 1", "annotations: {helm.sh/hook: test}") + "---\n" + pod_with("    tty: 1")}});
  EXPECT_THAT(problems({"hub"}),
              ElementsAre(StartsWith("hub/a.yaml"), StartsWith("app/a.yaml"), HasSubstr("did you mean ApplicationSet?"),
                          HasSubstr("use apps/v1"), StartsWith("app/b.yaml:17 error")));
}

TEST_F(Check, LeadsFromAChildToItsParentsValuesAlsoFromAPipe) {
  folder.write({{"root/Chart.yaml", chart},
                {"values.yaml", "apps:\n  a: none\n  b: missing\n"},
                {"root/templates/apps.yaml", "{{ range $name, $path := .Values.apps }}\n" +
                                                 application("{{ $name }} ", "path: {{ $path }} ") + "{{ end }}"}});
  EXPECT_THAT(problems({"root", "-f", "values.yaml"}),
              ElementsAre(StartsWith("values.yaml:2 error: the path none"), StartsWith("values.yaml:3 error")));
  const Completed piped = run_command(
      {.arguments = {DROVER_PROGRAM, "check", "root", "-f", "-", "--repo", "https://git.example.test/fleet=."},
       .folder = folder.path(),
       .input = "apps: {a: none}"});
  EXPECT_THAT(piped.output, HasSubstr("the path none does not exist"));
}

TEST_F(Check, NamesTheRowThatAnApplicationCameFrom) {
  folder.write(
      {{"teams/red/site.yaml", "name: red\nfolder: app"},
       {"teams/blue/site.yaml", "name: blue\nfolder: none"},
       {"app/a.yaml", pod_with("")},
       {"hub.yaml",
        application_set(
            "git: {repoURL: 'https://git.example.test/fleet', revision: HEAD, files: [{path: teams/*/site.yaml}]}",
            "path: './{{folder}}'")}});
  EXPECT_THAT(drover({"check", "hub.yaml"}).output,
              HasSubstr("teams/blue/site.yaml:1:7: generated with these parameters"));
  folder.write({{"teams/blue/site.yaml", "name: blue"}});
  EXPECT_THAT(drover({"check", "hub.yaml"}).output,
              AllOf(HasSubstr("the parameter \"folder\""), HasSubstr("generated for teams/blue/site.yaml")));
}

TEST_F(Check, ACommentAtOneApplicationLeavesTheOthersWarned) {
  const std::string muted =
      replace_all(application("a", "path: app"), "{name: a}", "{name: a} # drover:ignore repeated-key");
  folder.write({{"app/a.yaml", pod_with("    tty: true\n    tty: false")}, {"hub.yaml", muted}});
  EXPECT_THAT(problems({"hub.yaml"}), IsEmpty());
  folder.write(
      {{"hub.yaml", muted + replace_all(application("b", "path: app"), "namespace: shop", "namespace: other")}});
  EXPECT_THAT(problems({"hub.yaml"}), ElementsAre(HasSubstr("tty repeats")));
}

TEST_F(Check, UsesTheCrdsOfTheClusterOrOfAFolder) {
  folder.write({{"crds/till.yaml", R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tills.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Till, plural: tills}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [site, mode]
            properties:
              site: {type: string, pattern: '^[a-z]+$'}
              mode: {type: string, default: fast}
              drawers: {type: integer, minimum: 1}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true})"},
                {"app/a.yaml", R"(apiVersion: example.test/v1
kind: Till
metadata: {name: a}
spec:
  site: Oslo
  drawers: 0
  free: {any: [null]}
  colour: red
---
{apiVersion: example.test/v2, kind: Till, metadata: {name: b}})"},
                {"hub.yaml", application("a", "path: app") + application("crds", "path: crds")}});
  const auto all =
      ElementsAre(HasSubstr(":5 error: Till \"a\" has an invalid value at spec.site; it must match ^[a-z]+$"),
                  HasSubstr(":6 error: Till \"a\" needs at least 1 at spec.drawers"),
                  HasSubstr(":8 error: Till \"a\" has no field spec.colour"),
                  HasSubstr(":10 error: the CRD of Till does not serve v2"));
  EXPECT_THAT(problems({"hub.yaml"}), all);
  EXPECT_THAT(problems({"app", "--schemas", "crds"}), all);
  EXPECT_THAT(problems({"app", "--schemas", "app"}), ElementsAre(HasSubstr("holds no CustomResourceDefinition")));
}

TEST_F(Check, ChecksWhatASiteRendersAgainstTheInstallersCrds) {
  folder.write({{"crd.yaml", R"(apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: baremetalhosts.metal3.io}
spec:
  group: metal3.io
  names: {kind: BareMetalHost}
  versions: [{name: v1alpha1, served: true, schema: {openAPIV3Schema: {type: object}}}])"}});
  const std::string sites = project_folder() / "examples/sites";
  EXPECT_THAT(problems({sites}), IsEmpty());
  EXPECT_THAT(problems({sites, "--schemas", "crd.yaml"}), testing::Contains(HasSubstr("has no field spec")));
}

TEST_F(Check, WarnsOfAMisspeltValueAndOfReplicasBesideAnAutoscaler) {
  folder.write({{"Chart.yaml", chart},
                {"values.yaml", "replicaCount: 1\nlabels: {}\nimage: {tag: a}\nports: []"},
                {"prod.yaml", "replicacount: 3\nlabels: {tags: b}\nimage: {tags: b}\nunrelated: 1\nport: 1"},
                {"templates/all.yaml", R"(apiVersion: apps/v1
kind: Deployment
metadata: {name: a, labels: {{ toJson .Values.labels }}}
spec:
  replicas: {{ .Values.replicaCount }}{{ if .Values.ports }}{{ .Values.port }}{{ end }}
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: "till:{{ .Values.image.tag }}"}]}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: a}}})"}});
  EXPECT_THAT(problems({".", "-f", "prod.yaml"}),
              ElementsAre("prod.yaml:1 warning: no template reads .Values.replicacount; did you mean replicaCount?",
                          "prod.yaml:3 warning: no template reads .Values.image.tags; did you mean tag?",
                          StartsWith("templates/all.yaml:5 warning: Deployment \"a\" sets replicas")));
}

TEST_F(Check, SilencesWarningsByNameButNeverErrors) {
  const std::string twice = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: b\n";
  folder.write({{"beside/a.yaml", twice + "  a: c # drover:ignore outage, repeated-key"},
                {"above/a.yaml", twice + "  # drover:ignore repeated-key\r\n  a: c"},
                {"file/a.yaml", "# drover:ignore-file repeated-key\n" + twice + "  a: c"},
                {"other/a.yaml", twice + "  a: c # drover:ignore outage"},
                {"error/a.yaml", twice + "  b: 1 # drover:ignore wrong-type"}});
  for (const char* path : {"beside", "above", "file"}) EXPECT_EQ(drover({"check", "--strict", path}).status, 0) << path;
  EXPECT_EQ(drover({"check", "other"}).status, 0);
  EXPECT_EQ(drover({"check", "--strict", "other"}).status, 1);

  folder.write({{".drover.yaml", "version: 1\nignore: [wrong-type, {rule: repeated-key, paths: ['vendor/**']}]"},
                {"vendor/x/a.yaml", twice + "  a: c"}});
  EXPECT_THAT(drover({"check", "--strict", "vendor/x"}).output, HasSubstr("no problems (1 silenced)"));
  EXPECT_EQ(drover({"check", "--strict", "other"}).status, 1);
  EXPECT_EQ(drover({"check", "error"}).status, 1);
  folder.write({{".drover.yaml", "ignore: [repeated-keys]"}});
  EXPECT_THAT(drover({"check", "other"}).errors,
              AllOf(HasSubstr(".drover.yaml:1:10: error"), HasSubstr("did you mean repeated-key?")));
}

TEST_F(Check, NeverShowsASecretsValue) {
  folder.write(
      {{"app/Chart.yaml", chart},
       {"app/values.yaml", "pin: 918273\nphrase: ''\n"},
       {"app/templates/secret.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  a: {{ .Values.pin }}\n  b: {{ "
        ".Values.phrase | quote }}\n"},
       {"app/typo.yaml", "phrasse: open-sesame\npin: a\npin: open-sesame\n"},
       {"broken.yaml", "phrase: \"open-sesame\npin: 1"},
       {"plain.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: b}, data: {a: open-sesame}}"},
       {"slip.yaml",
        "{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {a:open-sesame}, open-sesame: a}"},
       {"parameter.yaml", application("a", "path: app, helm: {\n  parameters: [{name: phrase,\n    value: 918273}]}")},
       {"hub.yaml", application("a", "path: app, hlem: {}, helm: {valuesObject: {phrase: open-sesame}}")}});
  for (const std::vector<std::string>& arguments : std::vector<std::vector<std::string>>{{"app"},
                                                                                         {"app", "-f", "app/typo.yaml"},
                                                                                         {"app", "-f", "broken.yaml"},
                                                                                         {"plain.yaml"},
                                                                                         {"slip.yaml"},
                                                                                         {"parameter.yaml"},
                                                                                         {"hub.yaml"}}) {
    for (const char* format : {"text", "json", "sarif", "github"}) {
      std::vector<std::string> all{"check", "--strict", "-o", format};
      all.insert(all.end(), arguments.begin(), arguments.end());
      const Completed done = drover(all);
      EXPECT_EQ(done.status, 1) << arguments.back();
      EXPECT_THAT(done.output + done.errors, AllOf(Not(HasSubstr("sesame")), Not(HasSubstr("918273"))));
    }
  }
}

TEST_F(Check, WritesSarifAndAnnotationsInWhichTextStaysText) {
  folder.write({{"a, b/a.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n\"100%\\n::stop {0}\": 1\n"}});
  EXPECT_THAT(drover({"check", "a, b", "-o", "github"}).output,
              StartsWith("::error title=drover unknown-field,file=a%2C b/a.yaml,line=4,col=1::ConfigMap \"a\" has no "
                         "field 100%25%0A::stop {0}\nChecked"));
  const Value sarif = parse_json(drover({"check", "a, b", "-o", "sarif"}).output);
  EXPECT_EQ(sarif["runs"].items()[0]["results"], yaml(R"(
- level: error
  ruleId: unknown-field
  message: {text: "ConfigMap \"a\" has no field 100%\n::stop {{0}}"}
  locations: [{physicalLocation: {artifactLocation: {uri: a%2C%20b/a.yaml}, region: {startLine: 4, startColumn: 1}}}])"));
}

TEST_F(Check, ListsEveryRuleThatAWarningHas) {
  static const RE2 use(R"re((?:warning_at\(\s*|\.rule = |Severity::Error,\s+)"([a-z-]+)")re");
  for (const auto& file : std::filesystem::recursive_directory_iterator(project_folder() / "src")) {
    if (!file.is_regular_file()) continue;
    const std::string text = read_file(file);
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, use, &name);) {
      EXPECT_EQ(std::ranges::count(check::all_rules(), name, &check::Rule::name), 1) << name << " in " << file;
    }
  }
}

TEST_F(Check, MeetsTheCasesFromBugReports) {
  if (!std::filesystem::exists(shared_folder())) GTEST_SKIP() << "needs the folder shared";
  for (const auto& one : std::filesystem::directory_iterator(shared_folder() / "cases")) {
    if (!std::filesystem::exists(one.path() / "expected-check.txt")) continue;
    const std::string expected = read_file(one.path() / "expected-check.txt");
    const std::filesystem::path input = one.path() / "input";
    const Completed done =
        run_command({.arguments = {DROVER_PROGRAM, "check", std::filesystem::exists(input / "hub") ? "hub" : ".",
                                   "--repo", "https://git.example.test/fleet.git=."},
                     .folder = input});
    const std::vector<std::string_view> parts = split(expected, ':');
    EXPECT_THAT(done.output, testing::ContainsRegex(fmt::format("{}:{}:[0-9]+:{}", parts[0], parts[1], parts[2])));
    EXPECT_EQ(done.status, parts[2] == " error" ? 1 : 0) << done.output;
  }
}

}  // namespace
}  // namespace drover::test
