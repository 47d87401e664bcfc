#include "render/applications.hpp"
#include "source/servers.hpp"

namespace drover::render {
namespace {

using test::yaml;
using testing::HasSubstr;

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
  for (const std::string& each : repositories.urls()) repositories.refresh(each);
  EXPECT_EQ(names(render("path: .")), "a2 b2");

  Request limited = source("path: .");
  limited.permits_repository = [&](std::string_view other) { return other != url; };
  EXPECT_EQ(names(renderer.render(limited)),
            "kustomization.yaml:2:3: the project does not allow the repository " + url);

  commit({{"kustomization.yaml", fmt::format("resources: ['file://{}//base']", base.path().string())}});
  EXPECT_EQ(names(render("path: .")), "a2");
  EXPECT_THAT(names(renderer.render(request("source: {path: ., repoURL: '" + server.publish(origin, "own") + "'}"))),
              HasSubstr("which is a path of this machine"));
}

}  // namespace
}  // namespace drover::render
