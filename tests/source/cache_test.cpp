#include <chrono>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "source/disk_cache.hpp"
#include "source/repositories.hpp"
#include "source/tree_reader.hpp"
#include "support/fixtures.hpp"

namespace drover::source {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::UnorderedElementsAre;

void set_age(const fs::path& path, std::chrono::minutes age) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - age);
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

/// A process that has fetched one commit, and has yet to read its file.
struct Fetched {
  Fetched() { repositories.open(url, "main"); }

  fs::path folder() const {
    const fs::path any = fs::directory_iterator(cache.path() / "git")->path();
    return any.parent_path() / any.stem();
  }
  fs::path object(const std::string& revision) const {
    const std::string id = origin.git({"rev-parse", revision});
    return folder() / "objects" / id.substr(0, 2) / id.substr(2);
  }
  /// As the controller does: a failure is read again only if a poll reports a change.
  std::string read_within_two_polls() {
    std::string text;
    const auto read = [&] {
      return test::failure_of([&] { text = TreeReader(repositories.open(url, "main").tree).read("file")->text(); });
    };
    repositories.refresh(url);
    const std::string failure = read();
    return failure.empty() || (repositories.refresh(url) && read().empty()) ? text : failure;
  }

  test::GitRepository origin{{{"file", "one"}}};
  std::string url = origin.path();
  test::Folder cache;
  Repositories repositories{{.cache = cache.path()}};
};

TEST(DiskCache, MendsItself) {
  const std::map<std::string, void (*)(const Fetched&)> damages{
      {"deleted", [](const Fetched& it) { fs::remove_all(it.cache.path() / "git"); }},
      {"lost file", [](const Fetched& it) { fs::remove(it.object("HEAD:file")); }},
      {"empty file", [](const Fetched& it) { write_file(it.object("HEAD:file"), ""); }},
      {"cut file",
       [](const Fetched& it) { write_file(it.object("HEAD:file"), read_file(it.object("HEAD:file")).substr(0, 5)); }},
      {"garbled commit", [](const Fetched& it) { write_file(it.object("HEAD"), "garbled"); }},
      {"no HEAD", [](const Fetched& it) { fs::remove(it.folder() / "HEAD"); }},
      {"cut settings", [](const Fetched& it) { write_file(it.folder() / "config", "[co"); }},
      {"empty reference",
       [](const Fetched& it) { write_file(it.folder() / "refs/fetched" / std::string(40, 'a'), ""); }}};
  for (const auto& [name, damage] : damages) {
    for (const bool has_commit : {false, true}) {
      Fetched fetched;
      damage(fetched);
      if (has_commit) fetched.origin.commit({{"other", "two"}});
      EXPECT_EQ(fetched.read_within_two_polls(), "one") << name << (has_commit ? ", and a commit" : "");
    }
  }
}

TEST(DiskCache, DropsWhatAKilledFetchLeftAndOldReferences) {
  Fetched fetched;
  const std::string next = fetched.origin.commit({{"file", "two"}});
  const fs::path references = fetched.folder() / "refs/fetched";
  const std::vector<fs::path> debris{references / (next + ".lock"), fetched.folder() / "packed-refs.lock",
                                     fetched.folder() / "objects/pack/tmp_pack_a1b2c3",
                                     fetched.folder() / "objects/pack/pack-1.pack"};
  for (const fs::path& path : debris) write_file(path, "half");
  for (int number = 0; number < 40; ++number) {
    write_file(references / std::to_string(number), fetched.origin.git({"rev-parse", "HEAD~"}) + "\n");
    set_age(references / std::to_string(number), 1h);
  }
  EXPECT_EQ(fetched.read_within_two_polls(), "two");
  for (const fs::path& path : debris) EXPECT_FALSE(fs::exists(path)) << path;
  EXPECT_EQ(names_in(references).size(), 17);
}

TEST(DiskCache, IsLeftAloneWhileTheServerIsDown) {
  Fetched fetched;
  const std::string pinned = fetched.origin.git({"rev-parse", "HEAD"});
  const FileTreePtr files = fetched.repositories.open(fetched.url, pinned).tree;
  fs::remove_all(fetched.origin.path() / ".git");
  EXPECT_TRUE(fetched.repositories.refresh(fetched.url));
  EXPECT_EQ(fetched.repositories.open(fetched.url, pinned).tree, files);
  EXPECT_FALSE(fetched.repositories.refresh(fetched.url));
}

TEST(DiskCache, KeepsWhatIsFollowedHoweverRareThePolls) {
  Fetched fetched;
  Repositories repositories({.cache = fetched.cache.path()});
  repositories.commit({fetched.url, "main"});
  write_file(fetched.folder() / "witness", "kept");
  set_age(fetched.folder(), std::chrono::days(31));
  fs::remove(fetched.cache.path() / "trimmed");
  repositories.refresh(fetched.url);
  EXPECT_TRUE(fs::exists(fetched.cache.path() / "trimmed"));
  EXPECT_TRUE(fs::exists(fetched.folder() / "witness"));
}

TEST(DiskCache, DropsTheLeastRecentlyUsedAndNothingInUseOrForeign) {
  const test::Folder cache;
  const std::map<char, std::chrono::minutes> ages{{'a', std::chrono::days(31)}, {'b', 5h}, {'c', 1h}, {'d', 1min}};
  const auto repository = [&](char letter) { return cache.path() / "git" / std::string(32, letter); };
  const fs::path charts = cache.path() / "charts" / std::string(32, '0');
  for (const auto& [letter, age] : ages) {
    write_file(repository(letter) / "pack", std::string(1 << 20, 'x'));
    write_file(charts / std::string(64, letter), std::string(1 << 20, 'x'));
    set_age(repository(letter), age);
    set_age(charts / std::string(64, letter), age);
  }
  const std::vector<fs::path> foreign{cache.path() / "git/clone", cache.path() / "charts/mine/web.tgz",
                                      charts / "notes", cache.path() / "elsewhere" / std::string(64, 'a')};
  for (const fs::path& path : foreign) {
    write_file(path, "not the cache's");
    set_age(path, std::chrono::days(99));
  }
  fs::create_directory_symlink(cache.path() / "elsewhere", cache.path() / "charts" / std::string(32, '1'));
  const auto kept_under = [&](uintmax_t mib) {
    trim_cache(cache.path(), mib << 20);
    std::string letters;
    for (const auto& [letter, age] : ages) {
      if (fs::exists(repository(letter))) letters += letter;
    }
    return letters;
  };
  EXPECT_EQ(kept_under(100), "bcd");
  EXPECT_EQ(kept_under(5), "cd");
  {
    const Descriptor fetching = lock_cached_repository(repository('c'));
    EXPECT_EQ(kept_under(0), "cd");
  }
  EXPECT_EQ(kept_under(0), "d");
  EXPECT_THAT(names_in(charts), UnorderedElementsAre("notes", std::string(64, 'd')));
  for (const fs::path& path : foreign) EXPECT_TRUE(fs::exists(path)) << path;
}

}  // namespace
}  // namespace drover::source
