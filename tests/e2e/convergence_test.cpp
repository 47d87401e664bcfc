#include <array>
#include <csignal>

#include "base/files.hpp"
#include "base/text.hpp"
#include "e2e/model.hpp"

// Random commits, manual edits, restarts and crashes. DROVER_TEST_SEED and DROVER_TEST_STEPS choose other and longer
// runs.
namespace drover::test {
namespace {

class Convergence : public ModelTest {
 protected:
  void TearDown() override {
    stop(SIGTERM);
    ModelTest::TearDown();
  }

  void take_step() {
    static constexpr auto steps = std::to_array<void (Convergence::*)()>(
        {&Convergence::add, &Convergence::add, &Convergence::change, &Convergence::change, &Convergence::remove,
         &Convergence::move, &Convergence::move, &Convergence::rename_folder, &Convergence::break_folder,
         &Convergence::edit_by_hand, &Convergence::edit_by_hand, &Convergence::delete_by_hand, &Convergence::strip_mark,
         &Convergence::add_stranger, &Convergence::toggle_controller, &Convergence::crash_during_sync});
    (this->*steps.at(below(steps.size())))();
  }

  testing::AssertionResult comes_to_rest() {
    publish();
    if (!running_) start();
    return converges();
  }

 private:
  std::string logs() const override { return read_file(logs_.path() / "log"); }

  void start() {
    note("start");
    logs_.write({{"log", ""}});
    running_.emplace(command({"serve", "--poll", "50ms", "--listen", "127.0.0.1:0"}), logs_.path() / "log");
    EXPECT_TRUE(eventually([&] { return contains(logs(), "serving"); })) << logs();
  }

  void stop(int signal) {
    if (!running_) return;
    note(signal == SIGKILL ? "kill" : "stop");
    running_->signal(signal);
    const std::optional<int> status = running_->wait(std::chrono::seconds(90));
    EXPECT_TRUE(signal == SIGKILL ? status.has_value() : status == 0) << logs();
    running_.reset();
  }

  void toggle_controller() {
    if (!running_) return start();
    stop(below(2) == 0 ? SIGKILL : SIGTERM);
    if (below(2) == 0) start();
  }

  /// Kills the controller as soon as it has written an object of a commit that also moves others.
  void crash_during_sync() {
    if (!running_) start();
    rename_folder();
    const std::string name = add_map();
    // Its Application may be one whose removal is held.
    EXPECT_TRUE(eventually([&] { return live(small, name).is_map() || find_difference(small).empty(); })) << story();
    stop(SIGKILL);
  }

  Folder logs_;
  std::optional<Process> running_;
};

TEST_F(Convergence, TheClusterEndsAsGitSaysAndNothingElseIsTouched) {
  deliver_to({&small});
  ASSERT_TRUE(comes_to_rest());
  for (unsigned left = setting("DROVER_TEST_STEPS", 60); left-- > 0;) {
    take_step();
    if (left == 0 || below(8) == 0) ASSERT_TRUE(comes_to_rest());
  }
}

}  // namespace
}  // namespace drover::test
