#include <gmock/gmock.h>

#include "base/text.hpp"
#include "source/repositories.hpp"
#include "source/servers.hpp"
#include "source/tree_reader.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using test::repository_secret;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string package(const std::string& version, const std::string& text) {
  return test::tgz(
      {{"kiosk/Chart.yaml", "{apiVersion: v2, name: kiosk, version: " + version + "}"}, {"kiosk/file", text}});
}

class Charts : public testing::Test {
 protected:
  /// "revision text" as a new process with the same cache would read it, or else why not.
  std::string read(const Address& address) const {
    Repositories repositories({.cache = cache.path()});
    repositories.set_credentials(credentials);
    std::string text;
    const std::string failure = test::failure_of([&] {
      const Snapshot snapshot = repositories.open(address);
      text = snapshot.revision + " " + TreeReader(snapshot.tree).read("file")->text();
    });
    return failure.empty() ? text : failure;
  }

  static void index(const test::WebServer& server, const std::string& base = "") {
    test::run(server.folder() / "files", {"helm", "repo", "index", "--url=" + base, "."});
  }

  test::Folder cache;
  std::vector<Value> credentials;
};

TEST_F(Charts, AreFetchedAgainIfTheyLeaveTheCacheBetweenPolls) {
  const test::WebServer server;
  const std::string url = server.url("/files/");
  server.publish({{"1.0.0.tgz", package("1.0.0", "a")}});
  index(server);
  Repositories repositories({.cache = cache.path()});
  repositories.set_credentials({test::WebServer::trust({&server})});
  repositories.open({url, "1.0.0", "kiosk"});
  // With the second, its files leave memory.
  for (int poll = 0; poll < 2; ++poll) EXPECT_FALSE(repositories.refresh(url));
  fs::remove_all(cache.path() / "charts");
  EXPECT_EQ(TreeReader(repositories.open({url, "1.0.0", "kiosk"}).tree).read("file")->text(), "a");
}

TEST_F(Charts, ComeFromAHelmRepositoryByVersionOrRange) {
  const test::WebServer server;
  credentials = {test::WebServer::trust({&server})};
  const std::string url = server.url("/files/");
  for (const std::string version : {"1.0.0", "1.10.0", "1.9.0", "2.0.0-rc.1"})
    server.publish({{version + ".tgz", package(version, "a")}});
  index(server);

  for (const auto& [wanted, found] : test::Files{{"1.0.0", "1.0.0 a"},
                                                 {"1.x", "1.10.0 a"},
                                                 {"", "1.10.0 a"},
                                                 {"~1.9", "1.9.0 a"},
                                                 {">1-0", "2.0.0-rc.1 a"},
                                                 {"3.0.0", url + " has no version \"3.0.0\" of the chart kiosk"}}) {
    EXPECT_EQ(read({url, wanted, "kiosk"}), found);
  }
  EXPECT_EQ(read({url, "", "other"}), url + " has no chart \"other\"");
  server.take_requests();
  EXPECT_EQ(read({url, "1.x", "kiosk"}), "1.10.0 a");
  EXPECT_THAT(server.take_requests(), ElementsAre("GET /files/index.yaml", "304 /files/index.yaml"));
}

TEST_F(Charts, AreNoticedWhenRepublishedAndNeverServedStale) {
  test::WebServer server;
  credentials = {test::WebServer::trust({&server})};
  const Address address{server.url("/files"), "1.0.0", "kiosk"};
  server.publish({{"a.tgz", package("1.0.0", "old")}});
  index(server);
  Repositories repositories({.cache = cache.path()});
  repositories.set_credentials(credentials);
  repositories.open(address);
  EXPECT_FALSE(repositories.refresh(address.url));

  server.publish({{"a.tgz", package("1.0.0", "new")}});
  index(server);
  EXPECT_TRUE(repositories.refresh(address.url));
  EXPECT_EQ(repositories.open(address).tree->content("file"), "new");
  server.stop();
  EXPECT_THAT(read(address), HasSubstr("cannot fetch " + address.url + "/index.yaml"));
}

TEST_F(Charts, MustMatchTheirDigests) {
  const test::WebServer server;
  credentials = {test::WebServer::trust({&server})};
  const Address address{server.url("/files"), "1.0.0", "kiosk"};
  const std::string promised = package("1.0.0", "a");
  server.publish({{"a.tgz", promised}});
  index(server);
  server.publish({{"a.tgz", package("1.0.0", "swapped")}});
  EXPECT_THAT(read(address), HasSubstr("kiosk-1.0.0.tgz has the digest"));

  server.publish({{"a.tgz", promised}});
  EXPECT_EQ(read(address), "1.0.0 a");
  write_file(fs::directory_iterator(cache.path() / "charts")->path() / to_hex(sha256(promised)), "damaged");
  EXPECT_THAT(read(address), HasSubstr("was damaged"));
  EXPECT_EQ(read(address), "1.0.0 a");
}

TEST_F(Charts, TakeCredentialsToAnotherHostOnlyWhenAsked) {
  const std::string login = "Basic " + to_base64("ann:s3cr3t");
  const test::WebServer server(login);
  const test::WebServer storage(login);
  Address address{server.url("/files"), "1.0.0", "kiosk"};
  const test::Files chart{{"a.tgz", package("1.0.0", "a")}};
  server.publish(chart);
  storage.publish(chart);
  index(server, storage.url("/files"));

  credentials = {test::WebServer::trust({&server, &storage})};
  EXPECT_THAT(read(address), HasSubstr("index.yaml: the server answered 401, so credentials are missing or wrong"));
  credentials.push_back(
      repository_secret({{"url", address.url}, {"type", "helm"}, {"username", "ann"}, {"password", "s3cr3t"}}));
  EXPECT_THAT(read(address), HasSubstr("a.tgz: the server answered 401"));
  EXPECT_THAT(storage.take_requests(), ElementsAre("GET /files/a.tgz"));
  address.pass_credentials = true;
  EXPECT_EQ(read(address), "1.0.0 a");
}

TEST_F(Charts, ComeFromARegistryAsHelmPushedThem) {
  const test::Registry registry;
  credentials = {registry.trust()};
  const std::string url = registry.address() + "/charts";
  for (const std::string version : {"1.0.0", "1.2.0+build.7"}) {
    const test::Folder folder({{"kiosk.tgz", package(version, "a")}});
    test::run(folder.path(),
              {"helm", "push", "--ca-file", registry.folder() / "server.pem", "kiosk.tgz", "oci://" + url});
  }
  EXPECT_EQ(read({url, "1.0.0", "kiosk"}), "1.0.0 a");
  EXPECT_EQ(read({"oci://" + url, "1.2.0+build.7", "kiosk"}), "1.2.0+build.7 a");
  EXPECT_EQ(read({url, "^1", "kiosk"}), "1.2.0+build.7 a");
  EXPECT_EQ(read({url, "1.0", "kiosk"}), "1.0.0 a");
  EXPECT_EQ(read({url, "3.0.0", "kiosk"}), "oci://" + url + "/kiosk:3.0.0 does not exist");
  EXPECT_THAT(read({url, "../../x", "kiosk"}), HasSubstr("is not a tag"));
  EXPECT_THAT(read({url, "1.0.0", "../kiosk"}), HasSubstr("is not a repository in an OCI registry"));

  const test::WebServer server;
  credentials = {test::WebServer::trust({&server, &registry})};
  server.publish({{"index.yaml", "entries: {kiosk: [{version: 1.0.0, urls: ['oci://" + url + "/kiosk:1.0.0']}]}"}});
  EXPECT_EQ(read({server.url("/files"), "1.0.0", "kiosk"}), "1.0.0 a");
}

TEST_F(Charts, ComeFromARegistryThatWantsTokens) {
  const test::Registry registry("s3cr3t");
  registry.push("charts/kiosk", "1.0.0", package("1.0.0", "a"));
  const Address address{registry.address() + "/charts", "1.x", "kiosk"};
  const auto login = [&](const std::string& password) {
    credentials = {
        registry.trust(),
        repository_secret({{"url", address.url}, {"enableOCI", "true"}, {"username", "ann"}, {"password", password}})};
  };
  login("wr0ng");
  EXPECT_THAT(read(address), AllOf(HasSubstr("answered 401"), Not(HasSubstr("wr0ng"))));
  login("s3cr3t");
  EXPECT_EQ(read(address), "1.0.0 a");
}

TEST_F(Charts, KeepARegistrysPasswordFromAHostThatItRedirectsTo) {
  const test::WebServer registry;
  const test::WebServer storage("Bearer unknown");
  registry.redirect_to(storage.url(""));
  write_file(storage.folder() / "challenge", fmt::format(R"(Bearer realm="{}")", storage.url("/files/token")));
  const Address address{registry.address() + "/charts", "1.0.0", "kiosk"};
  credentials = {
      test::WebServer::trust({&registry, &storage}),
      repository_secret({{"url", address.url}, {"enableOCI", "true"}, {"username", "ann"}, {"password", "s3cr3t"}})};
  EXPECT_THAT(read(address), HasSubstr("answered 401"));
  EXPECT_THAT(storage.take_requests(), ElementsAre("GET /v2/charts/kiosk/manifests/1.0.0"));
}

TEST_F(Charts, AreOneKindOfArtifactAmongOthers) {
  test::Registry registry;
  credentials = {registry.trust()};
  const std::string url = "oci://" + registry.address() + "/fleet";
  const std::string old_digest = registry.push("fleet", "latest", test::tgz({{"file", "old"}}), false);
  EXPECT_EQ(read({url, "latest"}), old_digest + " old");
  const std::string new_digest = registry.push("fleet", "latest", test::tgz({{"file", "new"}}), false);
  EXPECT_EQ(read({url, "latest"}), new_digest + " new");
  EXPECT_THAT(read({registry.address(), "latest", "fleet"}), HasSubstr("is not a Helm chart"));

  registry.stop();
  EXPECT_EQ(read({url, old_digest}), old_digest + " old");
  EXPECT_THAT(read({url, "latest"}), HasSubstr("cannot fetch"));
}

}  // namespace
}  // namespace drover::source
