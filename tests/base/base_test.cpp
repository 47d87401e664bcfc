#include <csignal>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/glob.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/sweeper.hpp"
#include "base/text.hpp"
#include "support/fixtures.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::failure_of;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, SplitsTrimsAndReplaces) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(split("", ','), ElementsAre(""));
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim("  "), "");
  EXPECT_EQ(replace_all("aaa", "a", "aa"), "aaaaaa");
  EXPECT_EQ(to_lower("AÄz"), "aÄz");
  EXPECT_EQ(count_of(1, "cluster"), "1 cluster");
  EXPECT_EQ(count_of(0, "cluster"), "0 clusters");
}

TEST(Text, EncodesBase64AsRfc4648) {
  for (const auto& [plain, encoded] :
       test::Files{{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foobar", "Zm9vYmFy"}, {"\xFB\xFF", "+/8="}}) {
    EXPECT_EQ(to_base64(plain), encoded);
    EXPECT_EQ(from_base64(encoded), plain);
  }
  EXPECT_EQ(from_base64("Zm9v\r\nYmFy\n"), "foobar");
  for (const char* text : {"Zg", "Zg=", "Z===", "Zg==Zg==", "Zm9 v", "Zm-_"})
    EXPECT_EQ(from_base64(text), std::nullopt) << text;
  EXPECT_TRUE(rc::check([](const std::string& bytes) { return from_base64(to_base64(bytes)) == bytes; }));
}

TEST(Digest, IsTheStartOfSha256) {
  EXPECT_EQ(to_hex(sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(Digest::of("abc").hex(), "ba7816bf8f01cfea414140de5dae2223");
  EXPECT_EQ(Digest::from_hex("ba7816bf8f01cfea414140de5dae2223"), Digest::of("abc"));
  EXPECT_EQ(Digest::from_hex("ba"), std::nullopt);
  EXPECT_EQ(Digest::from_hex(std::string(32, 'g')), std::nullopt);
  EXPECT_NE(random_bytes(16), random_bytes(16));
}

TEST(Clock, ReadsAndWritesTimesAndDurations) {
  EXPECT_EQ(format_time(Time(1'700'000'000s)), "2023-11-14T22:13:20Z");
  for (const char* text : {"2023-11-14T22:13:20Z", "2023-11-14T22:13:20.75Z", "2023-11-15T00:13:20+02:00"}) {
    EXPECT_EQ(parse_time(text), Time(1'700'000'000s)) << text;
  }
  for (const char* text : {"", "2023-11-14", "2023-11-14T22:13:20Z later"})
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("0.5s250ms"), 750ms);
  EXPECT_EQ(parse_duration("0"), 0s);
  for (const char* text : {"", "5", "1d", "s", "1s "}) EXPECT_EQ(parse_duration(text), std::nullopt) << text;
}

TEST(Glob, MatchesInEachSyntax) {
  using enum Glob::Syntax;
  const std::vector<std::tuple<const char*, Glob::Syntax, const char*, bool>> cases{
      {"a/*", Path, "a/b", true},         {"a/*", Path, "a/b/c", false},      {"a/*", Text, "a/b/c", true},
      {"a/*", Separated, "a/b/c", false}, {"a/**", Separated, "a/b/c", true}, {"a?c", Path, "a/c", false},
      {"{a,b}.y", Text, "b.y", true},     {"{a,b}.y", Path, "b.y", false},    {"a.y", Path, "axy", false},
      {"[a-c]", Path, "b", true},         {"[^a-c]", Path, "b", false},       {"[!a-c]", Text, "d", true},
      {R"(\*)", Path, "*", true},         {R"(\*)", Path, "a", false},        {"{a,{b,c}}", Text, "c", true}};
  for (const auto& [pattern, syntax, text, matches] : cases) {
    EXPECT_EQ(Glob(pattern, syntax).matches(text), matches) << pattern << " on " << text;
  }
  for (const char* pattern : {"[a", "{a", "a\\"}) {
    EXPECT_THAT(failure_of([&] { Glob(pattern, Text).matches(""); }), HasSubstr("is not a valid wildcard pattern"));
  }
}

TEST(Files, AreWrittenPrivatelyAndGoWithTheirFolder) {
  fs::path file;
  {
    const TemporaryFolder folder;
    file = folder.path() / "new/file";
    write_file(file, "a longer first text");
    write_file(file, std::string("a\0b", 3));
    EXPECT_EQ(read_file(file), std::string("a\0b", 3));
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_EQ(fs::status(folder.path()).permissions(), fs::perms::owner_all);
    EXPECT_EQ(std::distance(fs::directory_iterator(file.parent_path()), {}), 1);
  }
  EXPECT_THAT(failure_of([&] { read_file(file); }), HasSubstr("cannot read " + file.string()));
}

TEST(Process, GetsItsArgumentsEnvironmentFolderAndInput) {
  const test::Folder folder(test::Files{{"here", ""}});
  const std::string script = R"sh(echo "$1|$ADDED|${HOME-none}|$(ls)|$(cat)"; echo bad >&2; exit 3)sh";
  const Completed done = run_command({.arguments = {"sh", "-c", script, "sh", "$x; y"},
                                      .environment = {{"ADDED", "a b"}, {"HOME", std::nullopt}},
                                      .folder = folder.path(),
                                      .input = "typed"});
  EXPECT_EQ(done.output, "$x; y|a b|none|here|typed\n");
  EXPECT_EQ(done.errors, "bad\n");
  EXPECT_EQ(done.status, 3);
  const std::string large(1 << 20, 'x');
  EXPECT_EQ(run_command({.arguments = {"cat"}, .input = large}).output, large);
}

TEST(Process, ReportsHowItFailed) {
  EXPECT_EQ(run_command({.arguments = {"sh", "-c", "kill -TERM $$"}}).status, 128 + SIGTERM);
  EXPECT_THAT(failure_of([] { run_command({.arguments = {"no-such-program"}}); }),
              HasSubstr("cannot run no-such-program"));
  EXPECT_THAT(failure_of([] { run_command({.arguments = {"sleep", "1000"}, .timeout = 1ms}); }),
              HasSubstr("sleep gave no answer"));
}

TEST(Sweeper, KeepsFewLapsedEntriesAndLooksAtEachFewTimes) {
  constexpr int lasting = 1000;
  constexpr int all = 100 * lasting;
  std::vector<int> entries;
  Sweeper sweeper;
  size_t looks = 0;
  for (int entry = 0; entry < all; ++entry) {
    sweeper.sweep(entries, [&](int one) {
      ++looks;
      return one >= lasting;
    });
    entries.push_back(entry);
    ASSERT_LE(entries.size(), 3 * lasting);
  }
  EXPECT_EQ(entries[lasting - 1], lasting - 1);
  EXPECT_LE(looks, 3 * all);
}

TEST(Parallel, CallsEachIndexOnce) {
  std::vector<std::atomic<int>> calls(1000);
  in_parallel(calls.size(), 4, [&](size_t index) { ++calls[index]; });
  EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), 1000);
}

}  // namespace
}  // namespace drover
