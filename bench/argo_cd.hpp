#pragma once

#include <filesystem>
#include <list>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "sandbox/sandbox.hpp"

namespace drover {

/// A real Argo CD on a sandbox's hub: Redis, the repo server and the controllers, with their rate limits raised.
///
/// Its application controller serves metrics on every interface, and no flag changes that. So it starts only where
/// there is no interface but loopback: run the program that uses it, sandbox and all, under `bench/loopback-only`.
class ArgoCd {
 public:
  struct Options {
    std::filesystem::path program;  ///< the one `argocd` binary
    std::filesystem::path crds;     ///< a file or folder for kubectl to apply; empty for drover's
    std::string ns = "argocd";
    bool application_sets = false;  ///< also run the ApplicationSet controller
  };

  /// Gives the hub what it lacks: CRDs, the namespace, Argo CD's settings and the default project. Clusters are
  /// registered by the caller.
  ArgoCd(const sandbox::Sandbox& sandbox, Options options);

  /// Returns as soon as the controllers have been launched. Throws if it cannot start.
  void start();
  /// Kills its processes, as the destructor does. It may then start again.
  void stop() { parts_.clear(); }

  std::vector<pid_t> process_ids() const;
  /// Throws, with the log, if a process has ended.
  void require_running();
  /// The last warnings and errors of each process.
  std::string log() const;

 private:
  struct Part {
    Part(std::string part_name, const Command& command, const std::filesystem::path& log)
        : name(std::move(part_name)), process(command, log) {}

    std::string name;
    Process process;
  };

  void launch(const std::string& name, std::vector<std::string> arguments);
  void await_port(int port);

  std::filesystem::path kubeconfig_;
  Options options_;
  TemporaryFolder home_;
  std::list<Part> parts_;
};

}  // namespace drover
