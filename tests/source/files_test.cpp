#include <gmock/gmock.h>

#include "base/text.hpp"
#include "source/archive.hpp"
#include "source/path.hpp"
#include "source/semver.hpp"
#include "source/servers.hpp"
#include "source/tree_reader.hpp"
#include "source/url.hpp"
#include "value/json.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using test::failure_of;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Path, JoinsWithoutLeavingTheRoot) {
  EXPECT_EQ(join_path("a/b", "../c/./d/"), "a/c/d");
  EXPECT_EQ(join_path("a", ".."), "");
  EXPECT_EQ(join_path("a", "../.."), std::nullopt);
  EXPECT_EQ(join_path("a", "/b"), std::nullopt);
  EXPECT_TRUE(is_within("a/b", "a"));
  EXPECT_FALSE(is_within("ab", "a"));
}

TEST(TreeReader, FollowsLinksThatStayInside) {
  const test::Folder folder({{"real/deep/file", "text"}, {"real/beside", "near"}});
  fs::create_symlink("real/deep", folder.path() / "short");
  fs::create_symlink(folder.path() / "real/deep/file", folder.path() / "absolute");
  TreeReader files(open_folder(folder.path()));

  EXPECT_EQ(files.read("short/file")->text(), "text");
  EXPECT_EQ(files.read("absolute")->text(), "text");
  EXPECT_EQ(files.resolve("short", "../beside"), "real/beside");
  EXPECT_EQ(files.kind("short/file/below"), FileKind::Missing);
  EXPECT_THAT(files.list(""), ElementsAre(FolderEntry{"absolute", FileKind::Link},
                                          FolderEntry{"real", FileKind::Folder}, FolderEntry{"short", FileKind::Link}));
}

TEST(TreeReader, RefusesWhatItMustNotRead) {
  const test::Folder outer({{"private", "x"},
                            {"root/file", "x"},
                            {"root/sub/file", "x"},
                            {"root/.git/config", "x"},
                            {"root/big.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"}});
  const fs::path root = outer.path() / "root";
  for (const auto& [link, target] : test::Files{{"up", "../private"},
                                                {"absolute", outer.path() / "private"},
                                                {"sub/top", ".."},
                                                {"one", "two"},
                                                {"two", "one"},
                                                {"dangling", "nothing"}}) {
    fs::create_symlink(target, root / link);
  }
  for (const auto& [path, problem] : test::Files{{"../private", "the path ../private leaves the repository"},
                                                 {outer.path() / "private", "leaves the repository"},
                                                 {"up", "up leaves the repository"},
                                                 {"absolute", "absolute leaves the repository"},
                                                 {"sub/top/../private", "sub/top leaves the repository"},
                                                 {"one", "leads in a circle"},
                                                 {"dangling", "nothing does not exist"},
                                                 {".git/config", "does not exist"},
                                                 {"sub", "is a folder, not a file"},
                                                 {"big.bin", "is stored in Git LFS"}}) {
    EXPECT_THAT(failure_of([&] { TreeReader(open_folder(root)).read(path); }), HasSubstr(problem)) << path;
  }
}

TEST(Footprint, HoldsUntilSomethingThatWasReadChanges) {
  const test::Files original{{"read", "1"}, {"listed/a", "1"}, {"unread", "1"}};
  const test::Folder folder(original);
  TreeReader files(open_folder(folder.path()));
  files.read("read");
  files.list("listed");
  files.kind("absent");

  const std::vector<std::pair<test::Files, bool>> changes{{{}, true},
                                                          {{{"unread", "2"}, {"new", "1"}, {"listed/a", "2"}}, true},
                                                          {{{"read", "2"}}, false},
                                                          {{{"listed/b", "1"}}, false},
                                                          {{{"absent", ""}}, false}};
  for (const auto& [change, holds] : changes) {
    const test::Folder other(original);
    other.write(change);
    EXPECT_EQ(files.footprint().holds_in(*open_folder(other.path())), holds) << testing::PrintToString(change);
  }
}

TEST(Archive, ReadsWhatTarWritesInEachFormat) {
  const std::string deep = std::string(90, 'd') + "/" + std::string(90, 'f');
  const test::Folder folder({{"chart/Chart.yaml", "name: a"}, {"chart/" + deep, "far"}, {"chart/empty", ""}});
  fs::create_symlink("Chart.yaml", folder.path() / "chart/soft");
  fs::create_hard_link(folder.path() / "chart/Chart.yaml", folder.path() / "chart/hard");
  for (const std::string format : {"ustar", "gnu", "posix"}) {
    const std::string bytes = test::run(folder.path(), {"tar", "-cz", "--format=" + format, "chart"});
    TreeReader whole(open_archive("a.tgz", bytes));
    EXPECT_EQ(whole.read("chart/" + deep)->text(), "far") << format;
    EXPECT_EQ(whole.read("chart/empty")->name(), "a.tgz/chart/empty");
    TreeReader chart(open_chart_archive("a.tgz", bytes));
    for (const char* name : {"Chart.yaml", "soft", "hard"}) EXPECT_EQ(chart.read(name)->text(), "name: a") << format;
    EXPECT_EQ(chart.list("").size(), 5);
  }
}

TEST(Archive, RefusesDamageEscapesAndExcess) {
  const test::Folder folder({{"file", std::string(3 << 20, 'x')}});
  const auto pack = [&](const std::string& name) {
    return test::run(folder.path(), {"tar", "-czP", "--transform=s,.*," + name + ",", "file"});
  };
  const auto open = [](const std::string& bytes, size_t limit = max_archive_bytes) {
    return failure_of([&] { open_archive("a.tgz", bytes, limit); });
  };
  const std::string good = pack("file");
  EXPECT_EQ(open(good), "");
  EXPECT_EQ(open(good, 2 << 20), "a.tgz unpacks to more than 2 MiB");
  EXPECT_EQ(open(pack("../file")), "the path ../file leaves the archive a.tgz");
  EXPECT_EQ(open(pack("/file")), "the path /file leaves the archive a.tgz");
  const std::string plain = test::run(folder.path(), {"tar", "-c", "file"});
  for (const std::string& bad : {std::string(), std::string("<html>"), good.substr(0, good.size() - 9),
                                 plain.substr(0, 2000), "y" + plain.substr(1)}) {
    EXPECT_EQ(open(bad), "a.tgz is damaged, or is not a tar archive");
  }
}

TEST(Version, ParsesLooselyOrStrictly) {
  EXPECT_EQ(to_string(*Version::parse("v1.02-rc.1+b7")), "1.2.0-rc.1+b7");
  for (const char* text : {"", "v", "1.", "1.2.3.4", "1.2.3-", "1.2.3-01", "1.x", " 1", "99999999999999999999"}) {
    EXPECT_FALSE(Version::parse(text)) << text;
  }
  EXPECT_TRUE(Version::parse_strict("1.2.3-rc.1"));
  for (const char* text : {"v1.2.3", "1.2", "01.2.3"}) EXPECT_FALSE(Version::parse_strict(text)) << text;
  for (const char* text : {"", "main", "1 ||", ">= ", "1,", "1 -2", "<>1", "1x", "1>2"}) {
    EXPECT_FALSE(VersionRange::parse(text)) << text;
  }
}

TEST(Version, RangesAllowWhatHelmAllows) {
  const std::vector<std::string> versions{"0.0.0",         "0.0.3",          "0.0.4",         "0.2.0",   "0.2.5",
                                          "0.3.0",         "1.0.0",          "v1.2",          "1.2.0-0", "1.2.3-alpha",
                                          "1.2.3-alpha.2", "1.2.3-alpha.10", "1.2.3-alpha.b", "1.2.3",   "1.2.3+b",
                                          "1.2.9",         "1.3.0-rc",       "1.3.0",         "2.0.0",   "2.1.0-gke.1"};
  std::vector<std::string> ranges{"1.2 - 1.3",       "0.2.0 - 1.2.3 || 2", ">=1.2, <2",
                                  ">= 1.2.0-0 <1.3", "1 - 2, !=1.2.3",     "<0.1 || >1.2.3-0"};
  for (const std::string operation : {"", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"}) {
    for (const char* bound : {"*", "0", "0.0", "0.0.0", "0.0.3", "0.2", "0.2.3", "1", "1.x", "v1.2", "1.2.*", "1.2-0",
                              "1-0", "x-0", "1.2.3", "1.2.3-alpha.2"}) {
      ranges.push_back(operation + bound);
    }
  }
  const test::Folder chart(
      {{"Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"},
       {"values.yaml", to_json(Value::map({{"ranges", to_list(ranges)}, {"versions", to_list(versions)}}))},
       {"templates/a.yaml",
        "answers:{{ range $r := .Values.ranges }}\n- a{{ range $.Values.versions }}"
        "{{ semverCompare $r . | ternary 1 0 }}{{ end }}{{ end }}"}});
  const Value answers = test::yaml(test::run(chart.path(), {"helm", "template", "."}))["answers"];
  ASSERT_EQ(answers.size(), ranges.size());
  for (size_t i = 0; i < ranges.size(); ++i) {
    std::string ours = "a";
    for (const std::string& version : versions) {
      ours += VersionRange::parse(ranges[i]).value().allows(Version::parse(version).value()) ? '1' : '0';
    }
    EXPECT_EQ(ours, answers.items()[i].text()) << ranges[i];
  }
}

TEST(Url, HasOneSpelling) {
  for (const auto& [url, normal] :
       test::Files{{" HTTPS://ann:pw@Git.Example.test:443/Org/Fleet.git/", "https://git.example.test/org/fleet"},
                   {"git@git.example.test:org/fleet.git", "ssh://git@git.example.test/org/fleet"},
                   {"ssh://git@git.example.test:22/org/fleet", "ssh://git@git.example.test/org/fleet"},
                   {"ssh://git@[::1]:2222/fleet", "ssh://git@[::1]:2222/fleet"},
                   {"file:///srv/./Fleet.git/", "/srv/Fleet.git"}}) {
    EXPECT_EQ(normalize_url(url), normal);
    EXPECT_EQ(normalize_url(normal), normal);
  }
}

TEST(Url, ResolvesReferencesAndHidesCredentials) {
  EXPECT_EQ(resolve_url("https://a.test/x/y/", "../z.git"), "https://a.test/x/z.git");
  EXPECT_EQ(resolve_url("https://a.test/x", "/z.tgz"), "https://a.test/z.tgz");
  EXPECT_EQ(resolve_url("https://a.test/x", "oci://b.test/z"), "oci://b.test/z");
  EXPECT_EQ(resolve_url("git@a.test:y.git", "../z.git"), "git@a.test:z.git");
  EXPECT_EQ(without_credentials("https://token@a.test/x and ssh://git@b.test and socks5://u:p@c.test"),
            "https://a.test/x and ssh://git@b.test and socks5://c.test");
}

}  // namespace
}  // namespace drover::source
