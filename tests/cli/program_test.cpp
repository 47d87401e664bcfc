#include <gmock/gmock.h>

#include "base/process.hpp"
#include "support/fixtures.hpp"

namespace drover::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view plugin_head =
    "apiVersion: argoproj.io/v1alpha1\nkind: ConfigManagementPlugin\nmetadata: {name: greet}\nspec:\n";

/// Runs the offline commands of the real program.
class Program : public testing::Test {
 protected:
  /// The objects of an Application whose source is the folder "app", or else the errors.
  std::string expand(std::vector<std::string> arguments = {}, std::string_view tool = "") const {
    folder.write({{"hub.yaml", fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: shop}}
spec:
  project: default
  destination: {{name: in-cluster, namespace: shop}}
  source: {{repoURL: "https://git.example.test/shop", path: app, {}}})",
                                           tool)}});
    const Folder out;
    arguments.insert(arguments.begin(), {DROVER_PROGRAM, "expand", "hub.yaml", "--out", out.path(), "--repo",
                                         "https://git.example.test/shop=."});
    const Completed done = run_command({.arguments = arguments, .folder = folder.path()});
    return done.status == 0 ? read_file(out.path() / "in-cluster/shop.yaml") : done.errors;
  }

  Folder folder;
};

TEST_F(Program, RunsOnlyThePluginsThatTheOperatorGives) {
  folder.write({{"app/who.greeting", "world"}, {"plugin.yaml", std::string(plugin_head) + R"(
  version: v1
  init: {command: [cp, who.greeting, who]}
  generate: {command: [sh, -c], args: ['echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: $(cat who)}}"']}
  discover: {fileName: ./*.greeting})"}});
  EXPECT_THAT(expand({}, "plugin: {name: greet-v1}"), HasSubstr("the plugin \"greet-v1\" is not configured"));
  EXPECT_THAT(expand({"--plugin", "plugin.yaml"}, "plugin: {name: greet-v1}"), HasSubstr("name: world\n"));
  EXPECT_THAT(expand({"--plugin", "plugin.yaml"}), HasSubstr("name: world\n"));
  EXPECT_THAT(expand({"--plugin", "plugin.yaml", "--plugin", "plugin.yaml"}),
              HasSubstr("plugin.yaml:3:12: error: two plugins are called greet-v1"));
}

TEST_F(Program, RefusesAPluginFileAtTheLineThatIsWrong) {
  const std::map<std::string, std::string> cases{
      {"  init: {command: [make]}", "plugin.yaml:4:1: error: this plugin has no generate.command"},
      {"  generate: {command: make}", "plugin.yaml:5:"},
      {"  genrate: {command: [make]}", "plugin.yaml:5:3: "},
      {"  discover: {find: {command: [ls]}}", "plugin.yaml:5:21: error: discovery by a command is not supported"},
      {"  provideGitCreds: true", "plugin.yaml:5:3: error: provideGitCreds is not supported"}};
  for (const auto& [spec, problem] : cases) {
    folder.write({{"plugin.yaml", std::string(plugin_head) + spec}});
    EXPECT_THAT(expand({"--plugin", "plugin.yaml"}), HasSubstr(problem));
  }
}

TEST_F(Program, LiftsTheLoadRestrictionOnlyWithinTheRepository) {
  const std::vector<std::string> lifted{"--load-restrictor", "LoadRestrictionsNone"};
  const Files common{{"common.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: common}}"}};
  folder.write(common);
  folder.write({{"app/kustomization.yaml", "resources: [../common.yaml]"}});
  EXPECT_THAT(expand(), HasSubstr("kustomization.yaml:1:13: error: "));
  EXPECT_THAT(expand(lifted), HasSubstr("name: common\n"));

  const Folder outside(common);
  folder.write({{"app/kustomization.yaml",
                 fmt::format("resources: [../../{}/common.yaml]", outside.path().filename().string())}});
  EXPECT_THAT(expand(lifted), HasSubstr("kustomization.yaml:1:13: error: "));
}

TEST_F(Program, ExpandsToTheSameOnEachRun) {
  folder.write(
      {{"app/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"},
       {"app/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a{{ uuidv4 }}-{{ now.Year }} }}"}});
  const std::string first = expand();
  EXPECT_THAT(first, testing::ContainsRegex("name: a[-0-9a-f]{36}-2000\n"));
  EXPECT_EQ(expand(), first);

  const Completed hub = run_command({{DROVER_PROGRAM, "expand", project_folder() / "examples/hub"}});
  EXPECT_THAT(hub.output, AllOf(HasSubstr("conditions:"), Not(HasSubstr("lastTransitionTime"))));
}

// If this fails, add the function that is newly called to src/cli/deferred_libraries.cpp.
TEST_F(Program, LoadsNoNetworkLibraryToStart) {
  EXPECT_THAT(run_command({{"ldd", DROVER_PROGRAM}}).output, AllOf(HasSubstr("libc.so"), Not(HasSubstr("libcurl")),
                                                                   Not(HasSubstr("libgit2")), Not(HasSubstr("libjq"))));
}

}  // namespace
}  // namespace drover::test
