#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/process.hpp"
#include "object/identity.hpp"
#include "support/fixtures.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr std::string_view every_value = R"(
image: registry.example.test/drover@sha256:0123
imagePullSecrets: [{name: pull}]
replicas: 3
deliverToHub: fleet
gitOpsClusters: true
extraRules: [{apiGroups: [example.test], resources: [decisions], verbs: [list, watch]}]
ocmPlacement: true
applicationNamespaces: ["*-team", shop]
tls: {secretName: certificate}
service: {type: LoadBalancer, annotations: {a: b}}
listenHost: "[::]"
ingress: {host: "*.example.test", className: edge, annotations: {a: b}, tlsSecretName: outer}
cacheVolume: {emptyDir: {sizeLimit: 5Gi}}
extraArgs: [--poll, 1m]
extraEnv: [{name: NO_PROXY, value: "*"}]
extraVolumes: [{name: plugins, configMap: {name: plugins}}]
extraVolumeMounts: [{name: plugins, mountPath: /plugins}]
serviceAccountAnnotations: {a: b}
podAnnotations: {a: b}
podLabels: {a: b}
podSecurityContext: {runAsUser: 4711}
priorityClassName: high
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
affinity: {nodeAffinity: {}}
)";

Completed run(Words arguments, const Words& more = {}) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return run_command({arguments});
}

TEST(Install, PrintsWhatHelmMakesOfTheChart) {
  const std::string chart = project_folder() / "deploy/drover";
  const Folder values(Files{{"all.yaml", std::string(every_value)}});
  for (const Words& given : {Words{"--set", "image=a:1"},
                             Words{"--set", "image=a:1,deliverToHub=everything,readOnly=true,tls.enabled=false"},
                             Words{"-f", values.path() / "all.yaml"}}) {
    SCOPED_TRACE(given.back());
    const Completed own = run({DROVER_PROGRAM, "install", "--hub-namespace", "0"}, given);
    ASSERT_EQ(own.errors, "");
    EXPECT_THAT(own.output, HasSubstr("kind: Deployment"));
    EXPECT_EQ(own.output, run({"helm", "template", "drover", chart, "-n", "0"}, given).output);
    EXPECT_EQ(run({"helm", "lint", "--strict", chart}, given).status, 0);
    const Completed checked = run({DROVER_PROGRAM, "check", chart}, given);
    EXPECT_THAT(checked.output, HasSubstr("no problems"));
  }
  const Value about = yaml(read_file(chart + "/Chart.yaml"));
  EXPECT_EQ(run({DROVER_PROGRAM, "--version"}).output, fmt::format("drover {}\n", about["appVersion"].text()));
  EXPECT_EQ(about["version"], about["appVersion"]);
}

TEST(Install, GivesTheValuesToTheContainerAndLetsAReadOnlyOneWriteNothing) {
  const Folder values(Files{{"all.yaml", std::string(every_value)}});
  const Completed done =
      run({DROVER_PROGRAM, "install", "-f", values.path() / "all.yaml", "--set", "readOnly=true,deliverToHub=nothing"});
  Value arguments;
  for (const Value& object : manifests(done.output)) {
    if (kind_of(object) == "Deployment")
      arguments = object["spec"]["template"]["spec"]["containers"].items()[0]["args"];
    for (const Value& rule : object["rules"].items()) {
      for (const Value& verb : rule["verbs"].items())
        EXPECT_THAT(verb.string(), testing::AnyOf("get", "list", "watch"));
    }
  }
  EXPECT_EQ(arguments, yaml(R"([serve, --hub-namespace=argocd, "--listen=[::]:8080", "--metrics-listen=[::]:8082",
    --read-only, --ocm-placement, --application-namespaces=*-team, --application-namespaces=shop,
    --tls-cert=/etc/drover/tls/tls.crt, --tls-key=/etc/drover/tls/tls.key, --poll, 1m])"));
}

TEST(Install, RefusesWhatIsWrong) {
  const Folder values(Files{{"values.yaml", "image: a\nreplcas: 3\n"}});
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "deploy/drover/templates/deployment.yaml:"},
      {{}, "none is published"},
      {{"-f", values.path() / "values.yaml"}, "values.yaml:2:"},
      {{"--image=a", "--set", "deliverToHub=all"}, R"(must be one of ["nothing","fleet","everything"])"},
      {{"--image=a", "--set", "ingress.className=edge"}, "an Ingress needs ingress.host"},
      {{"--image=a", "--set", "tls.enabled=false,tls.secretName=a"}, "tls.secretName needs tls.enabled"},
      {{"--image=a", "--hub-namespace", "a,b"}, "cannot be a namespace's name"},
      {{"--image=a", "--set", "replicas=null"}, "replicas"},
      {{"--image=a b"}, ".Values.image"},
      {{"--image=a", "--set", "resources.limit.cpu=1"}, ".Values.resources.limit"},
      {{"--image=a", "--set", "extraArgs={--pol=5s}"}, "Did you mean --poll?"},
      {{"--image=a", "--set", "extraArgs={--poll=soon}"}, "would not start with these extraArgs"},
      {{"--image=a", "--yes"}, "--yes goes with --apply"},
      {{"--image=a", "--crds"}, "--crds takes no image"}};
  for (const auto& [given, problem] : cases) {
    const Completed done = run({DROVER_PROGRAM, "install"}, given);
    EXPECT_EQ(done.status, 1) << problem;
    EXPECT_EQ(done.output, "");
    EXPECT_THAT(done.errors, HasSubstr(problem));
  }
}

TEST(Reference, IsAlsoGivenByTheWordHelp) {
  for (const Words& command : {Words{}, Words{"app", "sync"}}) {
    Words asked = command;
    asked.emplace_back("--help");
    const Completed done = run({DROVER_PROGRAM, "help"}, command);
    EXPECT_THAT(done.output, HasSubstr("Usage"));
    EXPECT_EQ(done.output, run({DROVER_PROGRAM}, asked).output);
  }
}

TEST(Reference, IsCurrent) {
  EXPECT_TRUE(run({DROVER_PROGRAM, "reference", "markdown"}).output == read_file(project_folder() / "docs/cli.md"))
      << "run: build/release/drover reference markdown > docs/cli.md";
}

TEST(Reference, MakesAManPageWhoseExamplesCanBePasted) {
  const Completed page = run_command({.arguments = {"groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=400n"},
                                      .input = run({DROVER_PROGRAM, "reference", "man"}).output});
  EXPECT_EQ(page.errors, "");
  EXPECT_THAT(page.output, AllOf(HasSubstr("drover completion fish > ~/.config/fish/completions/drover.fish\n"),
                                 HasSubstr("-H, --header 'NAME: VALUE'"), HasSubstr("drover sandbox stop CLUSTER\n"),
                                 Not(HasSubstr("--redis-name")), Not(HasSubstr("sandbox simulate"))));
}

}  // namespace
}  // namespace drover::test
