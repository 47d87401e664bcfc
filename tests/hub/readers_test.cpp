#include "hub/readers.hpp"

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "render/renderer.hpp"
#include "support/fixtures.hpp"

namespace drover::hub {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::string config_map(std::string_view name) {
  return fmt::format("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {}}}}}\n", name);
}

class Commits : public testing::Test {
 protected:
  void add(const std::string& name, std::string_view sources) {
    const std::string text = fmt::format("{{metadata: {{name: {}}}, spec: {{sources: [{}]}}}}", name, sources);
    applications[name] = test::yaml(replace_all(text, "$REPO", fmt::format("repoURL: '{}'", url)));
    render(name);
  }

  void render(const std::string& name) {
    const auto readings = std::make_shared<source::Readings>();
    const auto rendered = renderer.render({.application = applications.at(name), .readings = readings});
    EXPECT_TRUE(rendered.value) << describe_errors(rendered.diagnostics);
    subscriptions[name].clear();
    for (const source::Reading& reading : readings->all())
      subscriptions[name].push_back(readers.follow(reading, [this, name] { woken.insert(name); }));
  }

  /// Those whom the commit wakes. They render again, as workers do.
  std::set<std::string> commit(const test::Files& files) {
    repository.commit(files);
    EXPECT_TRUE(repositories->refresh(url));
    net::run(readers.tell(repositories));
    for (const std::string& name : woken) render(name);
    return std::exchange(woken, {});
  }

  test::GitRepository repository{{{"apps/plain/a.yaml", config_map("a")},
                                  {"apps/plain-too/a.yaml", config_map("a")},
                                  {"apps/overlay/kustomization.yaml", "resources: [../../base]"},
                                  {"base/kustomization.yaml", "resources: [a.yaml]"},
                                  {"base/a.yaml", config_map("a")},
                                  {"chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"},
                                  {"chart/templates/a.yaml", config_map("a")},
                                  {"values/oslo.yaml", "a: 1"},
                                  {"values/rome.yaml", "a: 1"},
                                  {"extra/first.yaml", "a: 1"}}};
  std::string url = repository.path();
  test::Folder cache;
  std::shared_ptr<source::Repositories> repositories =
      std::make_shared<source::Repositories>(source::RepositoryOptions{.cache = cache.path()});
  render::Renderer renderer{*repositories, {}};
  Readers readers;
  std::map<std::string, Value> applications;
  std::map<std::string, std::vector<net::Subscription>> subscriptions;
  std::set<std::string> woken;
};

TEST_F(Commits, WakeThoseWhoseFilesTheyChange) {
  add("plain", "{$REPO, path: apps/plain}");
  add("plain-too", "{$REPO, path: apps/plain-too}");
  add("overlay", "{$REPO, path: apps/overlay}");
  add("twin", "{$REPO, path: apps/overlay}");
  add("oslo",
      "{$REPO, path: chart, helm: {ignoreMissingValueFiles: true, valueFiles: [/values/oslo.yaml, /later/x.yaml]}}");
  add("rome", "{$REPO, path: chart, helm: {valueFiles: [$v/values/rome.yaml, '$v/extra/*.yaml']}}, {$REPO, ref: v}");

  EXPECT_THAT(commit({{"README.md", "text"}, {"apps/new/a.yaml", config_map("a")}}), IsEmpty());
  EXPECT_THAT(commit({{"apps/plain/b.yaml", config_map("b")}}), ElementsAre("plain"));
  EXPECT_THAT(commit({{"base/a.yaml", config_map("b")}}), ElementsAre("overlay", "twin"));
  EXPECT_THAT(commit({{"base/unused.yaml", config_map("c")}}), IsEmpty());
  EXPECT_THAT(commit({{"values/oslo.yaml", "a: 2"}}), ElementsAre("oslo"));
  EXPECT_THAT(commit({{"values/rome.yaml", "a: 2"}}), ElementsAre("rome"));
  EXPECT_THAT(commit({{"later/x.yaml", "a: 3"}}), ElementsAre("oslo"));
  EXPECT_THAT(commit({{"extra/second.yaml", "a: 3"}}), ElementsAre("rome"));
  EXPECT_THAT(commit({{"chart/templates/b.yaml", config_map("b")}}), ElementsAre("oslo", "rome"));

  // A folder becomes a link, and from then on its target counts.
  repository.git({"mv", "base", "moved"});
  std::filesystem::create_directory_symlink("moved", repository.path() / "base");
  EXPECT_THAT(commit({}), ElementsAre("overlay", "twin"));
  EXPECT_THAT(commit({{"moved/a.yaml", config_map("d")}}), ElementsAre("overlay", "twin"));
  repository.git({"rm", "apps/plain/b.yaml"});
  EXPECT_THAT(commit({}), ElementsAre("plain"));
}

TEST_F(Commits, WakeThoseWhoKnowTheRevisionAndSparePinnedOnes) {
  add("stamped", "{$REPO, path: chart, helm: {parameters: [{name: tag, value: $ARGOCD_APP_REVISION_SHORT}]}}");
  add("pinned", fmt::format("{{$REPO, path: chart, targetRevision: '{}'}}", repository.git({"rev-parse", "HEAD"})));
  const net::Subscription always = readers.follow_every_change([this] { woken.insert("plain"); });
  add("plain", "{$REPO, path: apps/plain}");
  EXPECT_THAT(commit({{"README.md", "text"}}), UnorderedElementsAre("stamped", "plain"));
  EXPECT_THAT(commit({{"chart/templates/b.yaml", config_map("b")}}), UnorderedElementsAre("stamped", "plain"));
}

TEST_F(Commits, WakeOneWhoseRenderTheyOvertook) {
  add("early", "{$REPO, path: apps/plain}");
  const auto readings = std::make_shared<source::Readings>();
  ASSERT_TRUE(renderer.render({.application = applications.at("early"), .readings = readings}).value);
  EXPECT_THAT(commit({{"apps/plain/b.yaml", config_map("b")}}), ElementsAre("early"));
  bool is_woken = false;
  const net::Subscription late = readers.follow(readings->all().front(), [&] { is_woken = true; });
  EXPECT_THAT(commit({{"README.md", "text"}}), IsEmpty());
  EXPECT_TRUE(is_woken);
}

}  // namespace
}  // namespace drover::hub
