#include "net/coordination.hpp"

#include <thread>

#include <gmock/gmock.h>

#include "net/http.hpp"
#include "net/in_turns.hpp"
#include "support/fixtures.hpp"

namespace drover::net {
namespace {

using test::failure_of;

Task<> count_when_notified(Signal& signal, int& count) {
  co_await signal.wait();
  ++count;
}

TEST(Scope, CancelsItsTasksEvenAfterTheyWereWoken) {
  Signal signal;
  int cancelled = 0;
  int kept = 0;
  Scope lasting;
  {
    Scope brief;
    brief.spawn(count_when_notified(signal, cancelled));
    lasting.spawn(count_when_notified(signal, kept));
    signal.notify();
  }
  run(lasting.join());
  EXPECT_EQ(cancelled, 0);
  EXPECT_EQ(kept, 1);
}

Task<> double_unless_zero(int& number) {
  if (number == 0) throw std::runtime_error("zero");
  number = co_await offload([copy = number] { return copy * 2; });
}

Task<> assign(int& number, int value) {
  number = value;
  co_return;
}

TEST(ForEach, FinishesTheOthersBeforeItThrows) {
  std::vector<int> numbers{1, 0, 3};
  EXPECT_EQ(failure_of([&] { run(for_each(numbers, double_unless_zero)); }), "zero");
  EXPECT_THAT(numbers, testing::ElementsAre(2, 0, 6));
}

TEST(ForEachInTurns, LetsOtherWorkInThoughNoActionWaits) {
  std::vector<int> numbers(1000);
  int has_run = 0;
  defer([&] { has_run = 1; });
  run(for_each_in_turns(numbers, 2, [&](int& number) { return assign(number, has_run); }));
  EXPECT_EQ(numbers.front(), 0);
  EXPECT_EQ(numbers.back(), 1);
}

TEST(FirstOf, EndsAsTheFirstDoesAndCancelsTheOther) {
  Signal signal;
  int cancelled = 0;
  int number = 2;
  run(first_of(count_when_notified(signal, cancelled), double_unless_zero(number)));
  EXPECT_EQ(number, 4);
  signal.notify();
  number = 0;
  EXPECT_EQ(failure_of([&] { run(first_of(signal.wait(), double_unless_zero(number))); }), "zero");
  EXPECT_EQ(cancelled, 0);
}

Task<> note_rounds_ended(Rounds& rounds, size_t& ended) {
  co_await rounds.ask_and_wait();
  ended = rounds.ended();
}

TEST(Rounds, OneThatIsUnderWayDoesNotAnswerANewRequest) {
  Rounds rounds;
  size_t ended = 0;
  Scope asking;
  rounds.begin();
  asking.spawn(note_rounds_ended(rounds, ended));
  rounds.end();
  run(pause(Duration::zero()));
  run(rounds.await_request());
  rounds.begin();
  rounds.end();
  run(asking.join());
  EXPECT_EQ(ended, 2);
}

TEST(Offload, RunsOnAnotherThreadAndCarriesFailuresBack) {
  EXPECT_NE(run(offload([] { return std::this_thread::get_id(); })), std::this_thread::get_id());
  EXPECT_EQ(failure_of([] { run(offload([]() -> int { throw std::runtime_error("broke"); })); }), "broke");
}

TEST(Signal, GivesUpAtTheDeadline) {
  Signal signal;
  EXPECT_FALSE(run(signal.wait_until([] { return false; }, now() + Duration(1))));
  EXPECT_TRUE(run(signal.wait_until([] { return true; }, now())));
}

Task<> take_permit(Semaphore& semaphore, int& count) {
  const auto permit = co_await semaphore.acquire();
  ++count;
}

TEST(Semaphore, ACancelledWaiterPassesItsTurnOn) {
  Semaphore semaphore(1);
  auto held = run(semaphore.acquire());
  int count = 0;
  Scope second;
  {
    Scope first;
    first.spawn(take_permit(semaphore, count));
    second.spawn(take_permit(semaphore, count));
    EXPECT_EQ(count, 0);
    held.reset();
  }
  run(second.join());
  EXPECT_EQ(count, 1);
}

TEST(Batcher, CallersShareARunThatBeganAfterThem) {
  Batcher batcher;
  Signal finish;
  int started = 0;
  int finished = 0;
  const auto action = [&] {
    ++started;
    return count_when_notified(finish, finished);
  };
  Scope callers;
  for (int i = 0; i < 3; ++i) callers.spawn(batcher.run(action));
  run_until([&] { return started == 1; });
  for (int i = 0; i < 3; ++i) callers.spawn(batcher.run(action));
  finish.notify();
  run_until([&] { return started == 2; });
  finish.notify();
  run(callers.join());
  EXPECT_EQ(finished, 2);
}

TEST(Http, TextStaysText) {
  EXPECT_EQ(url_escape("a/b c?d=é"), "a%2Fb%20c%3Fd%3D%C3%A9");
  HttpClient client;
  EXPECT_EQ(failure_of([&] { run(client.send({.url = "http://127.0.0.1/", .headers = {{"X", "a\r\nY: b"}}})); }),
            "the header X holds a line break");
}

}  // namespace
}  // namespace drover::net
