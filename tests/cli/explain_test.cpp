#include "base/text.hpp"
#include "cli/checking.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::StartsWith;

class Explain : public Checking {
 protected:
  /// The answer, and then each reason as "file:line text".
  std::vector<std::string> explain(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"explain", "-o", "json"});
    const Completed done = drover(arguments);
    if (done.status != 0) return {done.errors};
    const Value explanation = parse_json(done.output);
    std::vector<std::string> lines{explanation["answer"].string()};
    for (const Value& one : explanation["reasons"].items()) {
      lines.push_back(fmt::format("{}:{} {}", one["file"].text(), one["line"].integer(), one["text"].text()));
    }
    return lines;
  }
};

TEST_F(Explain, GivesTheValuesThatWonAndThoseThatLost) {
  folder.write(
      {{"app/Chart.yaml", chart},
       {"app/values.yaml", "image:\n  name: till\n  tag: a\n"},
       {"app/prod.yaml", "image: {tag: b}"},
       {"app/templates/_names.tpl",
        "{{ define \"image\" -}}\n{{ .Values.image.name }}:{{ .Values.image.tag }}\n{{- end }}"},
       {"app/templates/pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: web\n    image: {{ include "
        "\"image\" . }}\n"},
       {"hub.yaml",
        application("shop", "path: app, helm: {valueFiles: [prod.yaml], parameters: [{name: image.tag, value: c}]}")}});
  const std::vector<std::string> lines =
      explain({"hub.yaml", "--object", "pod/a", "--field", "spec.containers[web].image"});
  EXPECT_THAT(lines,
              IsSupersetOf(
                  {"spec.containers[web].image of Pod a is \"till:c\", in the Application \"shop\" on in-cluster",
                   "app/values.yaml:2 sets .Values.image.name", "hub.yaml:7 sets .Values.image.tag",
                   "app/prod.yaml:1 sets it too, and is overridden", "app/values.yaml:3 sets it too, and is overridden",
                   "app/templates/_names.tpl:2 printed here", "app/templates/pod.yaml:7 included here"}));
  EXPECT_THAT(explain({"app", "--set", "image.tag=d", "--object", "Pod/a", "--field", "spec.containers[0].image"}),
              testing::Contains(":0 the command line sets .Values.image.tag"));
  EXPECT_THAT(explain({"hub.yaml", "--object", "Pod/a", "--field", "spec.container"}),
              ElementsAre(HasSubstr("did you mean containers?")));
}

TEST_F(Explain, GivesEachPatch) {
  const auto pod = [](std::string_view containers) {
    return fmt::format("apiVersion: v1\nkind: Pod\nmetadata: {{name: a}}\nspec:\n  containers:\n{}", containers);
  };
  folder.write(
      {{"base/kustomization.yaml", "resources: [pod.yaml]"},
       {"base/pod.yaml", pod("  - {name: web, image: 'till:1'}")},
       {"prod/patch.yaml", pod("  - {name: log, image: log}\n  - {name: web, image: 'till:2'}")},
       {"prod/kustomization.yaml",
        "resources: [../base]\nnamePrefix: p-\npatches: [{path: patch.yaml}]\nimages:\n- {name: till, newTag: '3'}"}});
  EXPECT_THAT(explain({"prod", "--object", "Pod/p-a", "--field", "spec.containers[1].image"}),
              ElementsAre("spec.containers[1].image of Pod p-a is \"till:3\"", "prod/kustomization.yaml:5 sets it",
                          "prod/patch.yaml:7 before that, it was \"till:2\"",
                          "base/pod.yaml:6 before that, it was \"till:1\""));
}

TEST_F(Explain, ShowsNoSecretsValue) {
  folder.write({{"Chart.yaml", chart},
                {"values.yaml", "phrase: old-sesame"},
                {"prod.yaml", "phrase: open-sesame"},
                {"templates/a.yaml",
                 "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a.txt: {{ b64enc .Values.phrase }}"}});
  const Completed done = drover({"explain", ".", "-f", "prod.yaml", "--object", "Secret/a", "--field", "data.a.txt"});
  EXPECT_THAT(done.output, AllOf(HasSubstr("prod.yaml:1:9: sets .Values.phrase"), Not(HasSubstr("sesame")),
                                 Not(HasSubstr(to_base64("open-sesame")))));
  folder.write({{".helmignore", "hub.yaml"},
                {"hub.yaml", application("a", "path: ., helm: {parameters: [{name: phrase, value: open-sesame}]}")}});
  EXPECT_THAT(
      drover({"explain", "hub.yaml", "--object", "Application/a", "--field", "spec.source.helm.parameters[0].value"})
          .output,
      AllOf(HasSubstr("is hidden"), Not(HasSubstr("sesame"))));
}

TEST_F(Explain, SaysWhyAClusterIsOrIsNotChosen) {
  const auto sized = [](std::string_view name, int cpu) {
    return fmt::format("{}, labels: {{env: prod}}}}, status: {{capacity: {{cpu: '9'}}, allocatable: {{cpu: '{}'}}}}",
                       name, cpu);
  };
  folder.write(
      {{"app/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"},
       {"hub/clusters.yaml",
        clusters({sized("big", 8), sized("small", 2), "lab, labels: {env: dev}}",
                  sized("tainted", 9) + ", spec: {hubAcceptsClient: true, taints: [{key: gpu, effect: NoSelect}]}"})},
       {"hub/placement.yaml", R"(apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: shops}
spec:
  numberOfClusters: 1
  predicates:
  - requiredClusterSelector: {labelSelector: {matchLabels: {env: prod}}}
  prioritizerPolicy: {mode: Exact, configurations: [{scoreCoordinate: {builtIn: ResourceAllocatableCPU}, weight: 2}]})"},
       {"hub/set.yaml",
        application_set("clusterDecisionResource: {configMapRef: acm-placement, labelSelector: {matchLabels: "
                        "{cluster.open-cluster-management.io/placement: shops}}}",
                        "path: app")}});
  const auto why = [&](const char* name, const char* cluster) {
    return explain({"hub", "--application", name, "--cluster", cluster});
  };
  const auto says = [](const char* text) { return testing::Contains(HasSubstr(text)); };
  EXPECT_THAT(why("tills", "big"),
              AllOf(says("puts \"till-big\" on big"), says("set: it is in all, which is bound"), says("rank: 1 of 2")));
  EXPECT_THAT(why("till-big", "big"),
              AllOf(says("\"till-big\" is on big"), says("comes from the ApplicationSet \"tills\"")));
  EXPECT_THAT(why("tills", "small"),
              AllOf(says("puts nothing on small"), says("score ResourceAllocatableCPU: -100, at weight 2"),
                    says("rank: 2 of 2")));
  EXPECT_THAT(why("tills", "lab"), says("hub/placement.yaml:7 predicate 1: needs label env"));
  EXPECT_THAT(why("shops", "tainted"),
              AllOf(says("Placement \"shops\" does not choose tainted"), says("taint gpu: bars it")));
  EXPECT_THAT(why("till-lab", "lab"), says("ApplicationSet \"tills\" puts nothing on lab"));
  EXPECT_THAT(why("tils", "lab"), ElementsAre(HasSubstr("did you mean tills?")));
  EXPECT_THAT(why("tills", "nowhere"), ElementsAre(HasSubstr("nothing declares a cluster nowhere")));

  folder.write({{"hub/set.yaml", application_set("clusters: {selector: {matchLabels: {env: prod}}}", "path: app")}});
  EXPECT_THAT(why("tills", "lab"), ElementsAre(StartsWith("ApplicationSet \"tills\" puts nothing"),
                                               "hub/set.yaml:6 this leaves it out: its label env is dev"));
}

}  // namespace
}  // namespace drover::test
