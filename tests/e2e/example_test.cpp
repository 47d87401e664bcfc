#include <re2/re2.h>

#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Stands in for OpenShift's own kind.
constexpr std::string_view group_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: groups.user.openshift.io}
spec:
  group: user.openshift.io
  scope: Cluster
  names: {kind: Group, plural: groups}
  versions:
  - {name: v1, served: true, storage: true,
     schema: {openAPIV3Schema: {type: object, properties: {users: {type: array, items: {type: string}}}}}}
)";

/// Where a pipeline's three jobs are: a file, and a pointer into it.
struct Pipeline {
  using Job = std::pair<std::string, std::string>;
  std::string name;
  Job review;
  Job plan;
  Job apply;
};

void PrintTo(const Pipeline& pipeline, std::ostream* out) {
  *out << pipeline.name;
}

/// Runs the pipelines' own drover commands in a clone of examples/platform, with two of the sandbox's clusters.
class PlatformExample : public FleetTest, public testing::WithParamInterface<Pipeline> {
 protected:
  PlatformExample() {
    const fs::path example = project_folder() / "examples/platform";
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(example)) {
      if (!entry.is_regular_file()) continue;
      std::string text = replace_all(read_file(entry), "https://git.example.test/platform.git", "$REPO");
      RE2::GlobalReplace(&text, R"(\b(payments|search)\b)", "$NS-\\1");
      text = replace_all(text, "name: teams", "name: $NS");
      repository.write({{fs::relative(entry, example), fill(text)}});
    }
    repository.commit();
    clone.git({"remote", "add", "origin", fill("$REPO")});
    clone.git({"fetch", "origin"});
    clone.git({"checkout", "-B", "main", "--track", "origin/main"});

    Value config = yaml(read_file(shared_sandbox().kubeconfig()));
    for (Value& context : config.edit("contexts").edit_items()) {
      if (context["name"] == small.name()) context.set("name", "test");
      if (context["name"] == medium.name()) context.set("name", "production");
    }
    config.set("current-context", "test");
    runner.write({{"kubeconfig", to_yaml(config)}});
    for (const Cluster* cluster : {&small, &medium}) {
      cluster->apply(std::string(group_definition));
      cluster->kubectl({"wait", "--for=condition=Established", "crd/groups.user.openshift.io"});
    }
  }

  Completed run(const Pipeline::Job& job, const fs::path& folder, std::map<std::string, std::string> variables) const {
    const Value file = yaml(read_file(clone.path() / job.first));
    std::string script = "set -e\n";
    for (const Value& step : find_pointer(file, job.second)->items()) {
      const std::string line = (step.is_map() ? step["run"] : step).string();
      if (line.starts_with("drover ")) script += line + "\n";
    }
    variables.insert({{"PATH", drover_program().parent_path().string() + ":" + environment("PATH")},
                      {"KUBECONFIG", runner.path() / "kubeconfig"},
                      {"XDG_CACHE_HOME", runner.path()},
                      {"GITHUB_STEP_SUMMARY", runner.path() / "summary.md"},
                      {"DROVER_PLAN_KEY", std::string(64, 'a')}});
    return run_command({{"bash", "-c", script}, {variables.begin(), variables.end()}, folder});
  }

  /// The apply jobs have the plan, and no checkout.
  Completed save_plan() const {
    Completed done = run(GetParam().plan, clone.path(), {});
    if (done.status == 0) fs::rename(clone.path() / "fleet.plan", runner.path() / "fleet.plan");
    return done;
  }
  Completed deploy(const std::string& cluster, const std::string& approve = "") const {
    return run(GetParam().apply, runner.path(), {{"CLUSTER", cluster}, {"APPROVE", approve}});
  }

  Value cpu_quota(Cluster& cluster, const std::string& name) {
    return cluster.get("ResourceQuota", ns + "-" + name, "team")["spec"]["hard"]["requests.cpu"];
  }

  GitRepository clone;
  Folder runner;
};

TEST_P(PlatformExample, GoesFromReviewToEachCluster) {
  ASSERT_TRUE(exits(save_plan(), 0));
  const Completed first = deploy("test");
  ASSERT_TRUE(exits(first, 0));
  EXPECT_THAT(first.output, HasSubstr("Cluster test"));
  EXPECT_EQ(cpu_quota(small, "payments-api"), "2");
  EXPECT_FALSE(medium.has("Namespace", "", ns + "-search"));
  ASSERT_TRUE(exits(deploy("production"), 0));
  EXPECT_EQ(cpu_quota(medium, "payments-api"), "32");
  EXPECT_EQ(cpu_quota(medium, "search"), "16");
  EXPECT_EQ(medium.get("Group.user.openshift.io", "", ns + "-search")["users"], yaml(fill("[$NS-search-engineer]")));
  EXPECT_TRUE(medium.has("NetworkPolicy.networking.k8s.io", ns + "-search", "team-only"));
  EXPECT_TRUE(medium.has("ServiceAccount", ns + "-payments-batch", "deployer-ci"));
  EXPECT_TRUE(eventually([&] {
    const Arguments deletion{"delete", "namespace", ns + "-search", "--dry-run=server"};
    return contains(failure_of([&] { medium.kubectl(deletion); }), "it is locked");
  }));

  // A pull request is checked out as a detached commit.
  const std::string base = clone.git({"rev-parse", "HEAD"});
  clone.git({"checkout", "--detach"});
  const std::string change = clone.commit({{"clusters/production/payments.yaml", "quota: {cpu: '48'}\n"}});
  ASSERT_TRUE(exits(run(GetParam().review, clone.path(),
                        {{"BASE", base}, {"CI_MERGE_REQUEST_DIFF_BASE_SHA", base}, {"KUBECONFIG", "absent"}}),
                    0));
  EXPECT_THAT(read_file(clone.path() / "plan.md"),
              AllOf(HasSubstr(R"("32" -> "48")"), HasSubstr("production"), Not(HasSubstr("search"))));

  repository.git({"pull", "--ff-only", clone.path(), change});
  clone.git({"fetch", "origin"});
  ASSERT_TRUE(exits(save_plan(), 0));
  ASSERT_TRUE(exits(deploy("test"), 0));
  ASSERT_TRUE(exits(deploy("production"), 0));
  EXPECT_EQ(cpu_quota(medium, "payments-api"), "48");
  EXPECT_EQ(cpu_quota(small, "payments-api"), "2");

  small.kubectl({"-n", ns + "-search", "create", "configmap", "in-use"});
  clone.git({"rm", "-q", "base/search.yaml"});
  repository.git({"pull", "--ff-only", clone.path(), clone.commit()});
  clone.git({"fetch", "origin"});
  ASSERT_TRUE(exits(save_plan(), 0));
  EXPECT_THAT(deploy("test", "false").errors, HasSubstr("held, and not made"));
  ASSERT_TRUE(exits(deploy("test", "true"), 0));
  EXPECT_FALSE(small.has("Namespace", "", ns + "-search"));
}

INSTANTIATE_TEST_SUITE_P(Pipelines, PlatformExample,
                         testing::Values(Pipeline{"GitHub",
                                                  {".github/workflows/platform.yaml", "/jobs/review/steps"},
                                                  {".github/workflows/platform.yaml", "/jobs/plan/steps"},
                                                  {".github/workflows/apply.yaml", "/jobs/apply/steps"}},
                                         Pipeline{"GitLab",
                                                  {".gitlab-ci.yml", "/review/script"},
                                                  {".gitlab-ci.yml", "/plan/script"},
                                                  {".gitlab-ci.yml", "/.apply/script"}}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace drover::test
