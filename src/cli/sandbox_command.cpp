#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "sandbox/sandbox.hpp"

namespace drover::cli {
namespace {

struct SandboxFlags {
  std::string folder;
  int clusters = 3;
  std::string cluster;
};

using Action = bool (*)(const sandbox::Sandbox&, const SandboxFlags&);

bool bring_up(const sandbox::Sandbox& sandbox, const SandboxFlags& flags) {
  if (flags.clusters < 0 || flags.clusters > sandbox::max_clusters) {
    throw Error({}, "--clusters: {} is not in the range 0 to {}", flags.clusters, sandbox::max_clusters);
  }
  if (!net::run_until_terminated(sandbox.up(flags.clusters, std::filesystem::canonical("/proc/self/exe"))))
    return false;
  print(
      fmt::format("A hub and {} are up. Their nodes are simulated: Pods look ready, and no container runs.\n"
                  "  export KUBECONFIG={}\n",
                  count_of(flags.clusters, "cluster"), sandbox.kubeconfig().string()));
  return true;
}

}  // namespace

Command sandbox_command() {
  const auto flags = std::make_shared<SandboxFlags>();
  const auto command = [&](const char* name, const char* summary, const Flags& own, Action action) -> Command {
    const Flag folder{"--dir", &flags->folder, "DIR", "Holds its kubeconfig, data and logs [~/.cache/drover/sandbox]"};
    return {name, summary, own + Flags{folder}, [flags, action] {
              const sandbox::Sandbox sandbox(flags->folder.empty() ? cache_folder() / "sandbox"
                                                                   : std::filesystem::path(flags->folder));
              return action(sandbox, *flags) ? 0 : 1;
            }};
  };
  const Flag cluster{.names = "CLUSTER", .target = &flags->cluster, .required = true};
  return {.name = "sandbox",
          .summary = "A practice fleet of real API servers on this machine",
          .subcommands = {
              command("up", "Start a hub and clusters",
                      {{"--clusters", &flags->clusters, "N", "How many beside the hub [3]"}}, bring_up),
              command("down", "End every process of it", {},
                      [](const auto& sandbox, const auto&) {
                        sandbox.down();
                        return true;
                      }),
              command("stop", "Stop one cluster, as in an outage", {cluster},
                      [](const auto& sandbox, const auto& given) {
                        sandbox.stop(given.cluster);
                        return true;
                      }),
              command("start", "Start it again", {cluster},
                      [](const auto& sandbox, const auto& given) {
                        net::run(sandbox.start(given.cluster));
                        return true;
                      }),
              // The node simulator, which `up` starts.
              command("simulate", "", {},
                      [](const auto& sandbox, const auto&) {
                        net::run(sandbox.simulate());
                        return true;
                      }),
          }};
}

}  // namespace drover::cli
