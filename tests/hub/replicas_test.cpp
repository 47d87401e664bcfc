#include <fmt/format.h>
#include <gmock/gmock.h>

#include "hub/lease.hpp"
#include "hub/roster.hpp"
#include "support/fixtures.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> sites(int count) {
  std::vector<std::string> names;
  names.reserve(count);
  for (int number = 0; number < count; ++number) names.push_back(fmt::format("site{}", number));
  return names;
}

TEST(Roster, SharesEvenlyAndMovesOnlyTheShareOfASeatThatComesOrGoes) {
  std::map<Seat, int> counts;
  for (const std::string& cluster : sites(3500)) {
    const Seat owner = owner_among({0, 1, 2, 3}, cluster);
    ++counts[owner];
    EXPECT_EQ(owner_among({3, 1, 0, 2}, cluster), owner);
    if (owner != 1) EXPECT_EQ(owner_among({0, 2, 3}, cluster), owner);
  }
  for (const Seat seat : {0, 1, 2, 3}) EXPECT_NEAR(counts[seat], 875, 90);
  EXPECT_EQ(owner_among({2, 0, 1}, "in-cluster"), 2);
  // Replicas of two releases run side by side, so these never change within a format.
  EXPECT_EQ(owner_among({0, 1, 2}, "cluster01"), 1);
  EXPECT_EQ(owner_among({0, 1, 2}, "cluster02"), 0);
}

TEST(Roster, GoesBySeniorityAndSurvivesItsText) {
  EXPECT_EQ(roster_of({{0, {.rank = 7}}, {1, {.rank = 2}}, {2, {.rank = 7}}}), (Roster{1, 0, 2}));
  const Statement said{3, 9, {1, 0}, Value::map({{"question", 1}})};
  EXPECT_EQ(said.encode(), R"({"format":1,"notes":{"question":1},"rank":3,"roster":[1,0],"turn":9})");
  EXPECT_EQ(Statement::parse(said.encode()).encode(), said.encode());
  for (const char* text : {"", "{", R"({"format":2,"roster":[0]})"}) EXPECT_EQ(Statement::parse(text).roster, Roster());
}

TEST(Share, HasAClusterOnlyWhileItAloneClaimsIt) {
  // Seat 1 scores above seat 0 for cluster01, and below it for cluster02.
  const std::vector<std::tuple<std::string, Share, std::string>> cases{
      {"alone", {0, {0}, {{0, {0}}}}, "in-cluster cluster01 cluster02 "},
      {"its claim has yet to be seen", {0, {0}, {}}, ""},
      {"a newcomer waits for the old owner", {1, {0, 1}, {{0, {0}}, {1, {0, 1}}}}, ""},
      {"the old owner stops before it says so", {0, {0, 1}, {{0, {0}}}}, "in-cluster cluster02 "},
      {"the old owner has let go", {1, {0, 1}, {{0, {0, 1}}, {1, {0, 1}}}}, "cluster01 "},
      {"it claims an orphan before it starts", {1, {1}, {{1, {0, 1}}}}, "cluster01 "},
      {"it has claimed the orphans", {1, {1}, {{1, {1}}}}, "in-cluster cluster01 cluster02 "},
      {"two joined unaware of each other", {0, {0}, {{0, {0}}, {1, {1}}}}, ""},
      {"another's statement cannot be read", {0, {0, 1}, {{0, {0, 1}}, {1, {}}}}, ""},
  };
  for (const auto& [name, share, expected] : cases) {
    std::string had;
    for (const char* cluster : {"in-cluster", "cluster01", "cluster02"}) {
      if (share.has(cluster)) had += fmt::format("{} ", cluster);
    }
    EXPECT_EQ(had, expected) << name;
  }
}

TEST(Term, EndsByWhicheverClockHasRunFurther) {
  const std::vector<std::tuple<std::string, Moment, Duration>> cases{
      {"just renewed", {100s, 500s}, 10s},
      {"both have run", {104s, 504s}, 6s},
      {"two thirds have passed", {110s, 510s}, 0s},
      {"the wall clock was set back", {111s, 0s}, 0s},
      {"a virtual machine was paused", {101s, 900s}, 0s},
  };
  for (const auto& [name, now, left] : cases) EXPECT_EQ(time_left({100s, 500s}, now, 15s), left) << name;
}

TEST(Term, FencesWritesAndIsNotRevivedByALateRenewal) {
  const Moment now = Moment::now();
  EXPECT_EQ(Term::fence(std::make_shared<Term>(1h, now))({.timeout = 5s}), 5s);
  const auto lapsed = std::make_shared<Term>(1h, Moment{now.since_boot - 41min, now.wall});
  lapsed->extend(now);
  EXPECT_THROW(Term::fence(lapsed)({}), kube::Fenced);
}

TEST(Presence, ShowsAnEndOnlyOfTheVeryHolder) {
  const test::Folder folder;
  const std::filesystem::path file = folder.path() / "replicas/seat";
  EXPECT_FALSE(Presence::has_ended(file, "one"));
  {
    const Presence presence(file, "one");
    const Presence rival(file, "two");
    EXPECT_FALSE(Presence::has_ended(file, "one"));
  }
  EXPECT_TRUE(Presence::has_ended(file, "one"));
  EXPECT_FALSE(Presence::has_ended(file, "two"));
}

}  // namespace
}  // namespace drover::hub
