#include <gtest/gtest.h>

#include "hub/status_writer.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

class Lull : public testing::Test {
 protected:
  void expect_news(size_t count) {
    while (syncs.size() < count) syncs.push_back(turns.expect_news());
  }

  /// Whether it has ended once the loop has done all that is ready.
  bool has_ended() const {
    net::run(net::pause(0ms));
    return has_ended_;
  }

  void begin(Duration patience) { waiting_.spawn(wait(patience)); }
  void finish() { net::run(waiting_.join()); }

  StatusTurns turns;
  std::vector<std::shared_ptr<void>> syncs;
  net::Signal wake;
  bool is_urgent = false;

 private:
  net::Task<> wait(Duration patience) {
    co_await turns.await_lull(net::now() + patience, wake, [this] { return is_urgent; });
    has_ended_ = true;
  }

  bool has_ended_ = false;
  net::Scope waiting_;
};

TEST_F(Lull, IsNotAwaitedBesideAFewSyncs) {
  expect_news(10);
  begin(1h);
  EXPECT_TRUE(has_ended());
}

TEST_F(Lull, ComesWhenTheLastSyncOfARushIsReported) {
  expect_news(100);
  begin(1h);
  syncs.resize(1);
  wake.notify();
  EXPECT_FALSE(has_ended());
  syncs.clear();
  finish();
  EXPECT_TRUE(has_ended());
}

TEST_F(Lull, IsGivenUpForNews) {
  expect_news(100);
  begin(1h);
  EXPECT_FALSE(has_ended());
  is_urgent = true;
  wake.notify();
  finish();
  EXPECT_TRUE(has_ended());
}

TEST_F(Lull, IsGivenUpAtTheDeadline) {
  expect_news(100);
  begin(1ms);
  finish();
  EXPECT_TRUE(has_ended() && turns.is_rush());
}

}  // namespace
}  // namespace drover::hub
