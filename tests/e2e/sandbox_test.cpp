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

TEST_F(Sandbox, WebhooksReachNothingButLoopback) {
  small.apply(fill(own_namespace()));
  small.kubectl({"create", "-n", ns, "service", "externalname", "hook", "--external-name=localhost"});
  const std::string own = small.client.connection().server;
  // The server itself answers on loopback, with a certificate that it does not trust.
  for (const auto& [target, failure] : std::vector<std::pair<std::string, std::string>>{
           {"service: {name: hook, namespace: $NS}", "proxyconnect tcp: dial tcp 127.0.0.1:0"},
           {"url: '" + own + "'", "x509"}}) {
    small.apply(fill(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
- name: hook.example.test
  admissionReviewVersions: [v1]
  sideEffects: None
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
  clientConfig: {)" + target +
                     "}"));
    const auto probe = [&] { small.kubectl({"create", "-n", ns, "secret", "generic", "probe", "--dry-run=server"}); };
    EXPECT_TRUE(eventually([&] { return contains(failure_of(probe), failure); })) << failure_of(probe);
    small.kubectl({"delete", "validatingwebhookconfiguration", ns});
  }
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
