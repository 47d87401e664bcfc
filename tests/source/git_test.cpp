#include <future>

#include <gmock/gmock.h>

#include "base/text.hpp"
#include "source/credentials.hpp"
#include "source/repositories.hpp"
#include "source/servers.hpp"
#include "source/tree_reader.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using test::failure_of;
using test::repository_secret;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// The file's text, or else why not.
std::string read(Repositories& repositories, const Address& address, const std::string& path = "file") {
  std::string text;
  const std::string failure =
      failure_of([&] { text = TreeReader(repositories.open(address).tree).read(path)->text(); });
  return failure.empty() ? text : failure;
}

class Git : public testing::Test {
 protected:
  /// As a new process with the same cache would read it.
  std::string read_anew(const Address& address, const std::vector<Value>& credentials = {}) const {
    Repositories fresh({.cache = cache.path()});
    fresh.set_credentials(credentials);
    return read(fresh, address);
  }

  test::GitRepository origin{{{"file", "one"}}};
  std::string url = origin.path();
  std::string first = origin.git({"rev-parse", "HEAD"});
  test::Folder cache;
  Repositories repositories{{.cache = cache.path()}};
};

TEST_F(Git, ReadsEveryKindOfRevision) {
  origin.git({"tag", "--annotate", "--message=Release", "v1.0.0"});
  origin.git({"tag", "app/v3.0.0"});
  const std::string second = origin.commit({{"file", "two"}});
  origin.git({"tag", "v1.1.0"});
  origin.git({"branch", "team/stable"});
  origin.git({"checkout", "--quiet", "--detach"});
  const std::string proposed = origin.commit({{"file", "proposed"}});
  origin.git({"update-ref", "refs/pull/7/head", proposed});
  const std::string loose = origin.commit({{"file", "loose"}});
  origin.git({"checkout", "--quiet", "main"});
  const std::string third = origin.commit({{"file", "three"}});
  origin.git({"tag", "v2.0.0-rc.1"});

  for (const auto& [revision, commit] : test::Files{{"", third},
                                                    {"HEAD", third},
                                                    {"main", third},
                                                    {"refs/heads/main", third},
                                                    {"team/stable", second},
                                                    {"v1.0.0", first},
                                                    {"1.x", second},
                                                    {"*", second},
                                                    {">=1.0.0-0", third},
                                                    {first, first},
                                                    {second.substr(0, 7), second},
                                                    {first.substr(0, 12), first},
                                                    {"refs/pull/7/head", proposed},
                                                    {proposed.substr(0, 8), proposed},
                                                    {loose, loose}}) {
    const test::Folder empty;
    EXPECT_EQ(Repositories({.cache = empty.path()}).open(url, revision).revision, commit) << revision;
  }
  EXPECT_EQ(repositories.open({.url = url, .revision = "*", .tag_prefix = "app/"}).revision, first);
  EXPECT_EQ(read(repositories, {"file://" + url, "v1.1.0"}), "two");
  for (const std::string& revision :
       {std::string("nowhere"), std::string("9.x"), std::string(40, 'a'), std::string("abcdef0"), std::string("main~1"),
        std::string("--all"), std::string("main:refs/heads/x")}) {
    EXPECT_EQ(read(repositories, {url, revision}),
              fmt::format("{} has no branch, tag or commit \"{}\"", url, revision));
  }
}

TEST_F(Git, KeepsItsAnswerUntilRefreshed) {
  EXPECT_EQ(read(repositories, {url, "main"}), "one");
  EXPECT_THAT(read(repositories, {url, "later"}), HasSubstr("has no branch"));
  const FileTreePtr before = repositories.open(url, "main").tree;
  origin.git({"branch", "unasked"});
  EXPECT_FALSE(repositories.refresh(url));
  EXPECT_EQ(repositories.open(url, "main").tree, before);

  origin.commit({{"file", "two"}});
  EXPECT_EQ(read(repositories, {url, "main"}), "one");
  EXPECT_TRUE(repositories.refresh(url + "/"));
  EXPECT_EQ(read(repositories, {url, "main"}), "two");
  origin.git({"branch", "later"});
  EXPECT_TRUE(repositories.refresh(url));
  EXPECT_EQ(read(repositories, {url, "later"}), "two");

  // A revision that went unread between refreshes is still watched.
  EXPECT_FALSE(repositories.refresh(url));
  EXPECT_FALSE(repositories.refresh(url));
  origin.commit({{"file", "three"}});
  EXPECT_TRUE(repositories.refresh(url));
  EXPECT_EQ(read(repositories, {url, "later"}), "two");
}

TEST_F(Git, ReportsAChangeOnceToEachRepositoryThatNamesIt) {
  const std::vector<std::string> askers{"/one", "/two", url};
  for (const std::string& asker : askers) repositories.open({url, "main"}, asker);
  origin.commit();
  for (const std::string& asker : askers) EXPECT_TRUE(repositories.refresh(asker)) << asker;
  for (const std::string& asker : askers) EXPECT_FALSE(repositories.refresh(asker)) << asker;
  EXPECT_FALSE(repositories.refresh("/unrelated"));
}

TEST_F(Git, AsksAgainWhenFilesNameARepositoryThatNobodyPolled) {
  const test::GitRepository parent(test::Files{{"file", "names it"}});
  const std::string asker = parent.path();
  repositories.open(asker, "main");
  EXPECT_EQ(repositories.open({url, "main"}, asker).revision, first);
  parent.commit({{"file", "does not"}});
  EXPECT_TRUE(repositories.refresh(asker));
  const std::string second = origin.commit();
  parent.commit({{"file", "names it again"}});
  EXPECT_TRUE(repositories.refresh(asker));
  EXPECT_EQ(repositories.open({url, "main"}, asker).revision, second);
  origin.commit();
  EXPECT_EQ(repositories.open({url, "main"}, asker).revision, second);
}

TEST_F(Git, StopsWatchingRevisionsThatNobodyWantsAnyMore) {
  origin.git({"branch", "abandoned"});
  repositories.open(url, "abandoned");
  for (int round = 0; round < 2; ++round) {
    repositories.open(url, "main");
    for (int i = 0; i < 32; ++i) read(repositories, {url, fmt::format("passing-{}-{}", round, i)});
    EXPECT_TRUE(repositories.refresh(url));
  }
  const std::string second = origin.commit();
  EXPECT_TRUE(repositories.refresh(url));
  origin.git({"branch", "--force", "abandoned", second});
  EXPECT_FALSE(repositories.refresh(url));
  EXPECT_EQ(repositories.open(url, "abandoned").revision, second);
}

TEST_F(Git, GivesEachCallerItsOwnFailure) {
  for (int i = 0; i < 2; ++i) {
    try {
      repositories.open(url, "nowhere");
      ADD_FAILURE();
    } catch (NoSuchRevision& error) {
      EXPECT_TRUE(error.diagnostic.trace.empty());
      error.diagnostic.trace.push_back({{}, "included from here"});
    }
  }
}

TEST_F(Git, FollowsForcePushesAndDeletedBranches) {
  origin.git({"branch", "topic"});
  EXPECT_EQ(read_anew({url, "topic"}), "one");
  origin.write({{"file", "rewritten"}});
  origin.git({"commit", "--quiet", "--all", "--amend", "--no-edit"});
  origin.git({"branch", "--delete", "--force", "topic"});
  origin.git({"branch", "topic/below"});
  EXPECT_EQ(read_anew({url, "main"}), "rewritten");
  EXPECT_EQ(read_anew({url, "topic/below"}), "rewritten");
  EXPECT_THAT(read_anew({url, "topic"}), HasSubstr("has no branch"));
}

TEST_F(Git, ServesOnlyPinnedCommitsFromTheCacheAlone) {
  origin.commit({{"file", "two"}});
  EXPECT_EQ(read(repositories, {url, "main"}), "two");
  fs::remove_all(origin.path() / ".git");
  EXPECT_TRUE(repositories.refresh(url));
  EXPECT_THAT(read(repositories, {url, "main"}), HasSubstr("cannot fetch " + url));
  EXPECT_FALSE(repositories.refresh(url));
  EXPECT_THAT(read_anew({url, "main"}), HasSubstr("cannot fetch"));
  EXPECT_EQ(read_anew({url, first}), "one");
}

TEST_F(Git, FetchesAgainWhatAnInterruptedFetchLeftIncomplete) {
  EXPECT_EQ(read_anew({url, "main"}), "one");
  const std::string second = origin.commit({{"file", "two"}});
  const fs::path object = fs::path("objects") / second.substr(0, 2) / second.substr(2);
  for (const auto& entry : fs::directory_iterator(cache.path() / "git")) {
    if (entry.is_directory()) write_file(entry.path() / object, read_file(origin.path() / ".git" / object));
  }
  EXPECT_EQ(read_anew({url, second}), "two");
}

TEST_F(Git, SharesACacheBetweenIndependentUsers) {
  std::vector<std::future<std::string>> readers;
  for (int i = 0; i < 6; ++i)
    origin.git({"branch", fmt::format("b{}", i), origin.commit({{"file", std::to_string(i)}})});
  readers.reserve(6);
  for (int i = 0; i < 6; ++i) {
    readers.push_back(std::async(std::launch::async, [this, i] { return read_anew({url, fmt::format("b{}", i)}); }));
  }
  for (int i = 0; i < 6; ++i) EXPECT_EQ(readers[i].get(), std::to_string(i));
}

TEST_F(Git, RefusesAddressesThatAreNotRepositories) {
  for (const char* address :
       {"", "--upload-pack=true", "ext::true", "fd::1", "helper://x", "ssh://-oBatchMode=yes/x", "a\nb", "~/x"}) {
    EXPECT_THAT(read(repositories, {address}), HasSubstr("is not an HTTPS, SSH or local address")) << address;
  }
  EXPECT_THAT(read(repositories, {cache.path() / "git/0123"}), HasSubstr("lies in drover's own cache"));
}

TEST_F(Git, ReadsLinksAndNamesFilesByBlob) {
  fs::create_symlink("../file", origin.path() / "inside");
  fs::create_symlink("sub/a", origin.path() / "link");
  origin.commit({{"sub/a", "text"}, {"sub.b", ""}});
  const FileTreePtr tree = repositories.open(url, "").tree;
  EXPECT_EQ(read(repositories, {url}, "link"), "text");
  EXPECT_EQ(read(repositories, {url}, "inside"), "the link inside leaves the repository");
  EXPECT_EQ(tree->content_id("sub/a").hex(), origin.git({"rev-parse", "HEAD:sub/a"}).substr(0, 32));
  EXPECT_EQ(tree->list(""), open_folder(origin.path())->list(""));
}

TEST_F(Git, ReadsSubmodulesOrSaysWhyNot) {
  const test::GitRepository library(test::Files{{"deep/file", "pinned"}});
  origin.git({"-c", "protocol.file.allow=always", "submodule", "add", "../" + library.path().filename().string(),
              "vendor/lib"});
  origin.commit();
  library.commit({{"deep/file", "newer"}});
  EXPECT_EQ(read(repositories, {url}, "vendor/lib/deep/file"), "pinned");

  origin.git({"submodule", "deinit", "--all"});
  Repositories mapped({.cache = cache.path(), .mapped = {{url, origin.path()}}});
  EXPECT_THAT(failure_of([&] { mapped.open(url, "").tree->list("vendor/lib"); }), HasSubstr("is not checked out"));

  const test::WebServer server;
  origin.git({"config", "--file=.gitmodules", "submodule.vendor/lib.url", library.path()});
  origin.commit();
  repositories.set_credentials({test::WebServer::trust({&server})});
  EXPECT_THAT(read(repositories, {server.publish(origin, "a")}, "vendor/lib/deep/file"),
              HasSubstr("may not be a path of this machine"));
}

TEST_F(Git, ServesAMappedFolderAsItStandsAndABareOneByRevision) {
  const std::string name = "https://git.example.test/fleet.git";
  Repositories mapped({.cache = cache.path(), .mapped = {{"https://git.example.test/fleet", origin.path()}}});
  origin.write({{"file", "edited"}});
  EXPECT_EQ(read(mapped, {name, first}), "edited");
  origin.write({{"unread", "x"}});
  EXPECT_FALSE(mapped.refresh(name));
  origin.write({{"file", "EDITED"}});
  EXPECT_THAT(read(mapped, {name, first}), HasSubstr("file changed while it was being read"));
  EXPECT_TRUE(mapped.refresh(name));
  EXPECT_EQ(read(mapped, {name, first}), "EDITED");

  Repositories bare({.cache = cache.path(), .mapped = {{name, origin.path() / ".git"}}});
  EXPECT_EQ(read(bare, {name, "main"}), "one");
  origin.commit();
  EXPECT_TRUE(bare.refresh(name));
  EXPECT_EQ(read(bare, {name, "main"}), "EDITED");
  EXPECT_EQ(read(bare, {name, first.substr(0, 7)}), "one");
  EXPECT_THAT(read(bare, {name, "nowhere"}), HasSubstr(name + " has no branch"));
}

TEST_F(Git, LetsACheckoutStandInForTheBranchBeingWorkedOn) {
  origin.git({"tag", "v1"});
  origin.git({"branch", "staging"});
  origin.commit({{"file", "two"}});
  const test::Folder clone;
  const auto git = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"-C", clone.path()});
    origin.git(arguments);
  };
  git({"clone", "--quiet", url, "."});
  const auto reads = [&] {
    clone.write({{"file", "draft"}, {"sub/x", ""}});
    Repositories local({.cache = cache.path(), .checkout = find_checkout(clone.path() / "sub")});
    std::vector<std::string> texts;
    for (const std::string& revision : std::vector<std::string>{"HEAD", "main", "staging", "v1", first.substr(0, 9)}) {
      texts.push_back(read(local, {url, revision}));
    }
    return texts;
  };
  EXPECT_THAT(reads(), ElementsAre("draft", "draft", "one", "one", "one"));
  git({"switch", "--quiet", "--create", "feature"});
  EXPECT_THAT(reads(), ElementsAre("draft", "draft", "one", "one", "one"));
  git({"switch", "--quiet", "--force", "staging"});
  EXPECT_THAT(reads(), ElementsAre("two", "two", "draft", "one", "one"));
  fs::remove_all(origin.path() / ".git");
  EXPECT_THAT(reads(), ElementsAre(HasSubstr("cannot fetch"), HasSubstr("cannot fetch"), "draft", "one", "one"));
}

TEST_F(Git, ACheckoutHidesIgnoredFilesAndCannotStandInWhenItIsBehind) {
  const test::Folder clone;
  origin.git({"-C", clone.path(), "clone", "--quiet", url, "."});
  clone.write({{".git/info/exclude", "*.local\ntmp/\n"}, {"sub/new", ""}, {"sub/key.local", ""}, {"tmp/a", ""}});
  {
    Repositories local({.cache = cache.path(), .checkout = clone.path()});
    const FileTreePtr files = local.open(url, "main").tree;
    EXPECT_THAT(files->list("sub"), ElementsAre(FolderEntry{"new", FileKind::File}));
    EXPECT_EQ(files->kind("sub/key.local"), FileKind::Missing);
    EXPECT_EQ(files->kind("tmp"), FileKind::Missing);
  }
  origin.commit({{"file", "two"}});
  origin.git({"-C", clone.path(), "fetch", "--quiet"});
  Repositories local({.cache = cache.path(), .checkout = clone.path()});
  EXPECT_THAT(read(local, {url, "main"}), HasSubstr("stands in for origin/main and lacks 1 of its commits"));
}

TEST_F(Git, CostsOneRequestWhenNothingChanged) {
  const test::WebServer server;
  url = server.publish(origin, "fleet");
  EXPECT_THAT(read_anew({url}), HasSubstr("certificate"));
  EXPECT_EQ(read_anew({url}, {repository_secret({{"url", url}, {"insecure", "true"}})}), "one");
  repositories.set_credentials({test::WebServer::trust({&server})});
  server.take_requests();

  std::vector<std::future<std::string>> readers;
  for (const char* revision : {"main", "main", "HEAD", ""}) {
    readers.push_back(std::async(std::launch::async, [this, revision] { return read(repositories, {url, revision}); }));
  }
  for (auto& reader : readers) EXPECT_EQ(reader.get(), "one");
  EXPECT_THAT(server.take_requests(), ElementsAre("GET /git/fleet/info/refs"));
  EXPECT_FALSE(repositories.refresh(url));
  EXPECT_THAT(server.take_requests(), ElementsAre("GET /git/fleet/info/refs"));
}

TEST_F(Git, LogsInWithAPasswordAndKeepsItToItself) {
  const std::string password = "s3cr3t $(x) %s '\\n";
  const test::WebServer server("Basic " + to_base64("ann:" + password));
  const Value trust = test::WebServer::trust({&server});
  url = server.publish(origin, "fleet");
  const auto login = [&](const std::string& where, const std::string& with, std::string_view type = "repository") {
    return repository_secret({{"url", where}, {"username", "ann"}, {"password", with}}, type);
  };

  EXPECT_THAT(read_anew({url}, {trust}), HasSubstr("terminal prompts disabled"));
  EXPECT_THAT(read_anew({url}, {trust, login(url, "wr0ng")}),
              AllOf(HasSubstr("Authentication failed"), Not(HasSubstr("wr0ng"))));
  EXPECT_EQ(read_anew({url}, {trust, login(url + ".git", password + "\n")}), "one");
  EXPECT_EQ(read_anew({url}, {trust, login(server.url(""), "wr0ng", "repo-creds"),
                              login(server.url("/git/"), password, "repo-creds")}),
            "one");
  EXPECT_EQ(read_anew({replace_all(url, "://", "://ann:" + net::url_escape(password) + "@")}, {trust}), "one");
  EXPECT_THAT(read_anew({replace_all(url, "://", "://ann:wr0ng@")}, {trust}),
              AllOf(HasSubstr("cannot fetch"), Not(HasSubstr("wr0ng"))));
  for (const auto& entry : fs::recursive_directory_iterator(cache.path())) {
    if (entry.is_regular_file()) EXPECT_THAT(read_file(entry.path()), Not(HasSubstr("s3cr3t"))) << entry.path();
  }

  const test::WebServer elsewhere("Basic unknown");
  server.redirect_to(elsewhere.url(""));
  const std::string moved = server.url("/moved/git/fleet");
  EXPECT_THAT(read_anew({moved}, {test::WebServer::trust({&server, &elsewhere}), login(moved, password)}),
              HasSubstr("cannot fetch"));
  EXPECT_THAT(elsewhere.take_requests(), AllOf(Not(testing::IsEmpty()), Each(Not(HasSubstr("Basic")))));
}

TEST_F(Git, KeepsAProjectsCredentialsAndWhatTheyFetchedToThatProject) {
  const test::WebServer server("Bearer t0ken");
  url = server.publish(origin, "fleet");
  repositories.set_credentials({test::WebServer::trust({&server}),
                                repository_secret({{"url", url}, {"bearerToken", "t0ken"}, {"project", "shop"}})});
  EXPECT_EQ(read(repositories, {.url = url, .project = "shop"}), "one");
  EXPECT_THAT(read(repositories, {.url = url, .project = "other"}), HasSubstr("cannot fetch"));
  EXPECT_THAT(read(repositories, {.url = url, .revision = first, .project = "other"}), HasSubstr("cannot fetch"));
}

TEST_F(Git, UsesAClientCertificateAndAProxy) {
  const test::WebServer server("", true);
  test::ProxyServer proxy;
  const Value trust = test::WebServer::trust({&server});
  url = server.publish(origin, "fleet");
  test::Files fields{{"url", url},
                     {"tlsClientCertData", read_file(server.folder() / "client.pem")},
                     {"tlsClientCertKey", read_file(server.folder() / "client.key")},
                     {"proxy", "http://" + proxy.address()}};
  EXPECT_THAT(read_anew({url}, {trust}), HasSubstr("cannot fetch"));
  EXPECT_EQ(read_anew({url}, {trust, repository_secret(fields)}), "one");
  proxy.stop();
  EXPECT_THAT(read_anew({url}, {trust, repository_secret(fields)}), HasSubstr("cannot fetch"));
  fields["noProxy"] = "example.test, 127.0.0.1";
  EXPECT_EQ(read_anew({url}, {trust, repository_secret(fields)}), "one");
}

TEST_F(Git, FetchesOverSshFromKnownHostsOnly) {
  const test::SshServer server;
  url = server.url(origin);
  const auto hosts = [](const std::string& lines) {
    Value config = test::yaml("{kind: ConfigMap, metadata: {name: argocd-ssh-known-hosts-cm}}");
    config.edit("data").set("ssh_known_hosts", lines);
    return config;
  };
  const std::string key = replace_all(trim(read_file(server.folder() / "client")), "\n", "\r\n");
  const Value secret = repository_secret({{"url", url}, {"sshPrivateKey", key}});
  const Value known = hosts(server.known_hosts());
  const Value other_key =
      hosts(std::string(split(server.known_hosts(), ' ')[0]) + " " + read_file(server.folder() / "client.pub"));

  EXPECT_EQ(read_anew({url}, {secret, known}), "one");
  EXPECT_THAT(read_anew({url}, {secret}), HasSubstr("Host key verification failed"));
  EXPECT_THAT(read_anew({url}, {secret, other_key}), HasSubstr("IDENTIFICATION HAS CHANGED"));
  EXPECT_EQ(read_anew({url}, {repository_secret({{"url", url}, {"sshPrivateKey", key}, {"insecure", "true"}})}), "one");
  EXPECT_THAT(
      read_anew({url},
                {known, repository_secret({{"url", url}, {"sshPrivateKey", read_file(server.folder() / "host")}})}),
      HasSubstr("Permission denied"));
}

TEST(Credentials, GoOnlyWhereTheyBelong) {
  Diagnostics warnings;
  const Credentials credentials(
      {repository_secret({{"url", "https://git.example.test"}, {"password", "host"}}, "repo-creds"),
       repository_secret({{"url", "https://git.example.test/team/"}, {"password", "team"}}, "repo-creds"),
       repository_secret({{"url", "https://git.example.test/team/own"}, {"password", "own"}}),
       repository_secret({{"url", "https://git.example.test/team/bare"}}),
       repository_secret({{"url", "registry.example.test:5000"}, {"enableOCI", "true"}, {"password", "registry"}}),
       repository_secret({{"password", "lost"}})},
      warnings);
  EXPECT_EQ(warnings.size(), 1);
  for (const auto& [url, password] : test::Files{{"https://git.example.test/a", "host"},
                                                 {"https://git.example.test/team/a", "team"},
                                                 {"https://git.example.test/team2/a", "host"},
                                                 {"https://git.example.test/Team/own.git", "own"},
                                                 {"https://git.example.test/team/own/below", "team"},
                                                 {"https://git.example.test/team/bare", "team"},
                                                 {"https://git.example.test.other.test/a", ""},
                                                 {"https://git.example.test:8443/a", ""},
                                                 {"http://git.example.test/a", ""},
                                                 {"https://git.example.test@other.test/a", ""},
                                                 {"oci://registry.example.test:5000/charts/a", "registry"},
                                                 {"oci://registry.example.test:5001/charts/a", ""}}) {
    EXPECT_EQ(credentials.access_for(url, "").password, password) << url;
  }
}

TEST(Credentials, RefuseWhatTheyCannotUse) {
  for (const auto& [fields, problem] :
       test::Files{{"githubAppPrivateKey: k", "githubAppPrivateKey in the Secret access is not supported"},
                   {"useAzureWorkloadIdentity: 'true'", "is not supported"},
                   {"insecure: maybe", "must be true or false"},
                   {"password: 1234", "password in the Secret access must be a string"},
                   {R"(password: "a\nb")", "hold a line break"}}) {
    Value secret = repository_secret({{"url", "https://git.example.test/a"}});
    secret.set("stringData", test::yaml(fields));
    Diagnostics warnings;
    const Credentials credentials({secret}, warnings);
    EXPECT_THAT(failure_of([&] { credentials.access_for("https://git.example.test/a", ""); }), HasSubstr(problem));
    EXPECT_EQ(failure_of([&] { credentials.access_for("https://git.example.test/b", ""); }), "");
  }
}

}  // namespace
}  // namespace drover::source
