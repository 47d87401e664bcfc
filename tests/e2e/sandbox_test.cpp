#include "base/text.hpp"
#include "e2e/fleet.hpp"
#include "e2e/manifests.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;

using Sandbox = FleetTest;

TEST_F(Sandbox, SimulatedNodesRunPodsAndFinishJobs) {
  small.apply(fill(own_namespace()));
  small.kubectl({"apply", "-n", ns, "-f", "-"}, replace_all(deployment("agent", -1), "Deployment", "DaemonSet"));
  small.kubectl({"create", "-n", ns, "job", "once", "--image=registry.example.test/once"});
  EXPECT_TRUE(eventually([&] { return small.get("DaemonSet.apps", ns, "agent")["status"]["numberAvailable"] == 2; }));
  EXPECT_TRUE(
      eventually([&] { return condition_of(small.get("Job.batch", ns, "once"), "Complete")["status"] == "True"; }));
}

TEST_F(Sandbox, DownLeavesNoProcessBehind) {
  const fs::path folder = hub_files.path() / "sandbox";
  ASSERT_TRUE(exits(drover({"sandbox", "up", "--clusters", "0", "--dir", folder}), 0));
  EXPECT_THAT(drover({"sandbox", "up", "--dir", folder}).errors, testing::HasSubstr("already running"));
  const auto processes = [&] {
    size_t count = 0;
    for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
      std::error_code unreadable;
      if (fs::read_symlink(process.path() / "cwd", unreadable) == folder / "run") ++count;
    }
    return count;
  };
  EXPECT_EQ(processes(), 4);
  EXPECT_TRUE(exits(drover({"sandbox", "down", "--dir", folder}), 0));
  EXPECT_EQ(processes(), 0);
}

TEST_F(Sandbox, NeverTouchesAFolderThatIsNotItsOwn) {
  hub_files.write({{"kubeconfig", "mine"}, {"other/run/notes", "mine"}});
  EXPECT_TRUE(exits(drover({"sandbox", "up", "--dir", "."}), 1));
  EXPECT_TRUE(exits(drover({"sandbox", "up", "--dir", "other"}), 1));
  EXPECT_TRUE(exits(drover({"sandbox", "down", "--dir", "other"}), 1));
  EXPECT_EQ(read_file(hub_files.path() / "kubeconfig") + read_file(hub_files.path() / "other/run/notes"), "minemine");
}

}  // namespace
}  // namespace drover::test
