#pragma once

#include "e2e/fleet.hpp"

namespace drover::test {

/// Somebody who types "drover" or "argocd", with a home folder of their own and no kubeconfig.
class TerminalUser {
 public:
  explicit TerminalUser(std::string_view program)
      : program_(program.starts_with("drover") ? drover_program().string() : environment("DROVER_TEST_ARGOCD")) {}

  bool has_program() const { return !program_.empty(); }

  Completed run(Arguments arguments) const {
    arguments.insert(arguments.begin(), flags.begin(), flags.end());
    arguments.insert(arguments.begin(), program_);
    return run_command({.arguments = std::move(arguments),
                        .environment = {{"HOME", home.path()},
                                        {"KUBECONFIG", {}},
                                        {"XDG_CONFIG_HOME", {}},
                                        {"ARGOCD_SERVER", {}},
                                        {"ARGOCD_AUTH_TOKEN", {}},
                                        {"ARGOCD_OPTS", {}}},
                        .folder = home.path(),
                        .timeout = std::chrono::minutes(3)});
  }

  /// Throws if it fails.
  std::string output(const Arguments& arguments) const {
    const Completed done = run(arguments);
    if (done.status != 0)
      throw std::runtime_error(testing::PrintToString(arguments) + ": " + done.output + done.errors);
    return done.output;
  }

  Folder home;
  Arguments flags;  ///< before each command

 private:
  std::string program_;
};

}  // namespace drover::test
