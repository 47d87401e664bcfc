#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "sandbox/sandbox.hpp"

namespace drover::cli {

int sandbox_command(SandboxAction action, const SandboxFlags& flags) {
  const sandbox::Sandbox sandbox(flags.folder.empty() ? cache_folder() / "sandbox"
                                                      : std::filesystem::path(flags.folder));
  switch (action) {
    case SandboxAction::Up:
      if (!net::run_until_terminated(sandbox.up(flags.clusters, std::filesystem::canonical("/proc/self/exe"))))
        return 1;
      print(
          fmt::format("A hub and {} are up. Their nodes are simulated: Pods look ready, and no container runs.\n"
                      "  export KUBECONFIG={}\n",
                      count_of(flags.clusters, "cluster"), sandbox.kubeconfig().string()));
      break;
    case SandboxAction::Down:
      sandbox.down();
      break;
    case SandboxAction::Stop:
      sandbox.stop(flags.cluster);
      break;
    case SandboxAction::Start:
      net::run(sandbox.start(flags.cluster));
      break;
    case SandboxAction::Simulate:
      net::run(sandbox.simulate());
      break;
  }
  return 0;
}

}  // namespace drover::cli
